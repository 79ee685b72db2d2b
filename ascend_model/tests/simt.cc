// Compiled for Ascend 950, and linked with the tests for Atlas A2.
#include "asc_bf16.h"
#include "asc_fp16.h"
#include "device_atomic_functions.h"
#include "harness.h"
#include "kernel_tiling/kernel_tiling.h"
#include "simt_api/asc_simt.h"

namespace tallymark::ascend_model {
namespace {

using namespace AscendC;

template <typename T>
__simt_vf__ __aicore__ LAUNCH_BOUND(1024) inline void count(__ubuf__ T* bins, int64_t items,
                                                            uint32_t modulus) {
  for (int64_t i = threadIdx.x; i < items; i += blockDim.x) asc_atomic_add(bins + i % modulus, 1);
}

__simt_vf__ __launch_bounds__(2048) inline void number(__gm__ int32_t* out) {
  const uint32_t thread = Simt::GetThreadIdx() + Simt::GetThreadNum() * Simt::GetThreadIdx<1>();
  out[thread] = static_cast<int32_t>(thread);
}

TEST(Simt, CountsInTheUnifiedBufferAndAddsUp) {
  const auto body = [](Kernel& k) {
    TQue<TPosition::VECOUT, 1> queue;
    k.pipe.InitBuffer(queue, 1, unified_buffer_bytes(Chip::kAscend950));
    const auto sums = global<float>(k.fresh);
    if (GetBlockIdx() == 0) InitOutput(sums, 3, 0.0F);
    SyncAll();
    auto bins = queue.AllocTensor<float>();
    Duplicate(bins, 0.0F, 3);
    asc_vf_call<count<float>>(dim3{1024}, (__ubuf__ float*)bins.GetPhyAddr(), 3001, 3U);  // NOLINT
    queue.EnQue(bins);
    bins = queue.DeQue<float>();
    SetAtomicAdd<float>();
    DataCopyPad(sums, bins, {1, 12, 0, 0, 0});
    SetAtomicNone();
    queue.FreeTensor(bins);
    Simt::VF_CALL<count<float>>(Simt::Dim3{2}, sums.GetPhyAddr(), 2, 3U);
    SyncAll();
    EXPECT_TRUE(sums.GetValue(0) == 4008 && sums.GetValue(1) == 4004 && sums.GetValue(2) == 4000);
  };
  expect_clean(body, {.cores = 4});
}

TEST(Simt, PlainStoresDefineData) {
  expect_clean([](Kernel& k) {
    const auto x = k.undefined<int32_t>(8);
    asc_vf_call<number>(dim3{4, 2}, x.GetPhyAddr());
    asc_vf_call<number>(dim3{8}, global(k.fresh).GetPhyAddr());
    EXPECT_TRUE(x.GetValue(7) == 7 && global(k.fresh).GetValue(7) == 7);
    const auto signs = k.undefined<int64_t>(1);
    Sign(signs, k.filled<int64_t>(1, INT64_MIN), 1);
    EXPECT_EQ(signs.GetValue(0), -1);
  });
}

TEST(Simt, Checks) {
  expect_fault(Check::kBounds, [](Kernel& k, bool faulty) {
    asc_vf_call<count<float>>(dim3{32}, k.filled(8).GetPhyAddr(), 32, faulty ? 9U : 8U);
  });
  expect_fault(Check::kBounds, [](Kernel& k, bool faulty) {
    asc_vf_call<count<int64_t>>(dim3{32}, global<int64_t>(k.zeros).GetPhyAddr(), 600,
                                faulty ? 513U : 512U);
  });
  expect_fault(Check::kBounds, [](Kernel& k, bool faulty) {
    asc_vf_call<number>(dim3{faulty ? 1025U : 1024U}, global(k.fresh).GetPhyAddr());
  });
  expect_fault(Check::kBounds, [](Kernel& k, bool faulty) {
    asc_vf_call<number>(dim3{faulty ? 65U : 64U}, k.filled<int32_t>(64).GetPhyAddr());
  });
  expect_fault(Check::kParameter, [](Kernel& k, bool faulty) {
    asc_vf_call<count<half>>(dim3{faulty ? 2049U : 2048U}, k.filled<half>(8).GetPhyAddr(), 1, 1U);
  });
  expect_fault(Check::kUndefined, [](Kernel& k, bool faulty) {
    asc_vf_call<count<float>>(dim3{1}, (faulty ? k.undefined<float>(8) : k.filled(8)).GetPhyAddr(),
                              1, 1U);
  });
  expect_fault(Check::kUnsupported, [](Kernel& k, bool faulty) {
    asc_vf_call<count<int64_t>>(
        dim3{1}, faulty ? k.filled<int64_t>(4).GetPhyAddr() : global<int64_t>(k.zeros).GetPhyAddr(),
        1, 1U);
  });
  expect_fault(Check::kHazard, [](Kernel& k, bool faulty) {
    const auto x = k.undefined<int32_t>(16);
    asc_vf_call<number>(dim3{16}, x.GetPhyAddr());
    if (!faulty) order<HardEvent::V_MTE3>();
    DataCopy(global(k.fresh), x[8], 8);
  });
  expect_fault(Check::kRace,
               [](Kernel& k, bool faulty) {
                 if (GetBlockIdx() == 0) InitOutput(global(k.fresh), 8, 0);
                 faulty ? PipeBarrier<PIPE_ALL>() : SyncAll();
                 asc_vf_call<count<int32_t>>(dim3{8}, global(k.fresh).GetPhyAddr(), 8, 8U);
               },
               {.cores = 2});
}

}  // namespace
}  // namespace tallymark::ascend_model
