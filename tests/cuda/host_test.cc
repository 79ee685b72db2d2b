// What only the host launcher can show: waits, scratch, failures at every step, and two devices.
#include <new>

#include "device.h"
#include "stand_in.h"

namespace tallymark::test {
namespace {

class CudaHost : public OnDevice {
 protected:
  static std::size_t waits_of(const std::function<void()>& call) {
    const std::size_t before = stand_in::state().waits;
    call();
    return stand_in::state().waits - before;
  }

  // With the results.
  static std::size_t peak_bytes_of(const std::function<void()>& call) {
    const std::size_t before = stand_in::state().peak_bytes = stand_in::state().live_bytes;
    call();
    return stand_in::state().peak_bytes - before;
  }

  static constexpr BincountOptions kFixed{.length = 9, .out_of_range = OutOfRange::kDrop};
};

TEST_F(CudaHost, WaitsAsOftenAsTheDocsSay) {
  const Mirrored ids = mirror(DType::kUInt8, Pattern::kRandom, {5000}, Placing::kPlain);
  const Mirrored floats = mirror(DType::kFloat32, Pattern::kRandom, {5000}, Placing::kPlain);
  const ArrayView x = ids.on_device();
  const ArrayView w = floats.on_device();
  const float zero = 0;
  EXPECT_EQ(waits_of([&] {
              cuda::bincount(context, x, nullptr, kFixed);
              cuda::bincount(context, x, &w, kFixed);
              cuda::unique_padded(context, w, {&zero, w.dtype});
              cuda::minmax(context, w);
              cuda::sign(context, w);
              cuda::fill(context, floats.view, {&zero, w.dtype});
            }),
            0);
  EXPECT_EQ(waits_of([&] { cuda::bincount(context, x, &w); }), 1);
  EXPECT_EQ(waits_of([&] { cuda::bincount(context, x, &x, kFixed); }), 1);
  EXPECT_EQ(waits_of([&] { cuda::unique_consecutive(context, x); }), 1);
  EXPECT_EQ(waits_of([&] { cuda::unique(context, x, {true, true, true}); }), 2);
}

// The estimate of the distinct keys must lead to the hash table, and that must not hand over.
TEST_F(CudaHost, RepeatedKeysAreNotAllSorted) {
  constexpr std::size_t kSize = 60'000;
  const Input ids = make_input(DType::kInt64, Pattern::kRandom, kSize / 10, random);
  Input input{ids.dtype, {}};
  for (std::size_t i = 0; i < kSize; ++i) input.bits.push_back(ids.bits[i % ids.bits.size()]);
  const Mirrored x = mirror(input, {kSize}, Placing::kPlain);
  EXPECT_LT(peak_bytes_of([&] { cuda::unique(context, x.on_device()); }), 8 * kSize);
}

TEST_F(CudaHost, EveryFailureIsAnExceptionAndLeaksNothing) {
  const Mirrored ids = mirror(DType::kUInt8, Pattern::kRandom, {300}, Placing::kPlain);
  const Mirrored floats = mirror(DType::kFloat64, Pattern::kFew, {300}, Placing::kPlain);
  const ArrayView x = ids.on_device();
  const ArrayView w = floats.on_device();
  const UniqueOptions all{true, true, true, true, false};
  const std::vector<std::function<void()>> calls{
      [&] { cuda::unique(context, x, all); },
      [&] { cuda::unique(context, w, all); },
      [&] { cuda::unique_along(context, {w.data, w.dtype, {100, 3}}, 0, all); },
      [&] { cuda::bincount(context, x, &w); },
      [&] { cuda::minmax(context, w); },
      [&] { cuda::sign(context, w); }};
  stand_in::State& state = stand_in::state();
  const std::size_t before = state.live_bytes;
  for (const auto& call : calls) {
    for (std::int64_t step = 0;; ++step) {
      state.calls_until_failure = step;
      const std::string error = error_of(call);
      const bool failed = std::exchange(state.calls_until_failure, -1) < 0;
      check(cudaStreamSynchronize(context.stream));
      ASSERT_EQ(state.live_bytes, before);
      ASSERT_EQ(error.find("CUDA failed with") != std::string::npos || error.ends_with("bad_alloc"),
                failed)
          << error;
      if (!failed) break;
    }
  }
}

TEST_F(CudaHost, RunsOnTheContextsDeviceAndRestoresTheCallers) {
  const Mirrored on_first = mirror({DType::kInt32, {1, 7, 1}}, {3}, Placing::kPlain);
  const cuda::Context second{.device = 1};
  EXPECT_NE(error_of([&] {
              cuda::max(second, on_first.on_device());
            }).find("x is on the device cuda:0, but the call runs on cuda:1"),
            std::string::npos);

  const int seven = 7;
  const cuda::DeviceArray largest =
      cuda::max(second, cuda::full(second, {100}, {&seven, DType::kInt32}).view());
  int current = -1;
  check(cudaGetDevice(&current));
  EXPECT_EQ(current, 0);
  check(cudaSetDevice(1));
  check(cudaStreamSynchronize(nullptr));
  check(cudaSetDevice(0));
  expect_same(largest, max(on_first.on_host()));
}

}  // namespace
}  // namespace tallymark::test
