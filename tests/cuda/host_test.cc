// What only the host launcher can show: waits, scratch, failures at every step, and several
// devices.
#include <new>
#include <thread>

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

  static void in_new_thread(const std::function<void()>& call) { std::thread(call).join(); }

  static cuda::DeviceArray sevens(const cuda::Context& where) {
    const int seven = 7;
    return cuda::full(where, {100}, {&seven, DType::kInt32});
  }

  static void while_capturing(cudaStream_t stream, const std::function<void()>& call) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    call();
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphDestroy(graph));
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

TEST_F(CudaHost, CountsAloneStoreNoInverse) {
  constexpr std::size_t kSize = 60'000;
  // For the table, and then for the hash table, which keeps a slot of 4 bytes for each element.
  for (const auto& [step, bytes] : {std::pair{1ULL, 1UL}, {0x9E37'79B9'7F4A'7C15, 6}}) {
    Input input{DType::kInt64, {}};
    for (std::size_t i = 0; i < kSize; ++i) input.bits.push_back(random() % 500 * step);
    const Mirrored x = mirror(input, {kSize}, Placing::kPlain);
    EXPECT_LT(peak_bytes_of([&] { cuda::unique(context, x.on_device(), {.counts = true}); }),
              bytes * kSize);
  }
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

TEST_F(CudaHost, StartsNoContextOnADeviceThatItDoesNotUse) {
  stand_in::state().devices_used.clear();
  in_new_thread([] { sevens({.device = 1}); });
  EXPECT_EQ(stand_in::state().devices_used, std::set{1});
}

TEST_F(CudaHost, AThreadWithoutAContextStaysOnTheFirstDevice) {
  cuda::DeviceArray result;
  in_new_thread([&] {
    sevens({.device = 1});
    result = sevens({});
  });
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, result.data));
  EXPECT_EQ(attributes.device, 0);
}

TEST_F(CudaHost, NeedsNoPoolWithAllocators) {
  cuda::Context bare{.device = stand_in::kDeviceWithoutPools};
  EXPECT_NE(error_of([&] { sevens(bare); }).find("full: cuda:2 has no memory pools"),
            std::string::npos);

  std::vector<std::shared_ptr<void>> blocks;
  bare.results = bare.scratch = [&](cuda::DeviceArray& array) {
    check(cudaMalloc(&array.data, size_of(array.shape) * format_of(array.dtype).width));
    blocks.emplace_back(array.data, cudaFree);
  };
  const cuda::DeviceArray counts = cuda::unique(bare, sevens(bare).view(), {.counts = true}).counts;
  check(cudaSetDevice(stand_in::kDeviceWithoutPools));
  check(cudaStreamSynchronize(nullptr));
  check(cudaSetDevice(0));
  expect_same(counts, array_of(full(1, std::int64_t{100}), DType::kInt64, {1}));
}

TEST_F(CudaHost, AResultDroppedDuringACaptureIsFreed) {
  cudaStream_t blocking = nullptr;
  check(cudaStreamCreateWithFlags(&blocking, cudaStreamDefault));
  const std::size_t before = stand_in::state().live_bytes;
  // The result's own stream; another; and one that the result's would wait for.
  for (const auto& [own, captured] : {std::pair{context.stream, context.stream},
                                      {context.stream, blocking},
                                      {nullptr, blocking}}) {
    cuda::DeviceArray result = sevens({.stream = own});
    while_capturing(captured, [&] { result = {}; });
    sevens({.stream = own});
    check(cudaStreamSynchronize(own));
    EXPECT_EQ(stand_in::state().live_bytes, before);
  }
  check(cudaStreamDestroy(blocking));
}

// Freed in the dropping thread's own stream, the memory would be gone before it is filled.
TEST_F(CudaHost, AnyThreadMayDropAResultOfAPerThreadStream) {
  const std::size_t before = stand_in::state().live_bytes;
  cuda::DeviceArray result = sevens({.stream = cudaStreamPerThread});
  in_new_thread([&] {
    result = {};
    check(cudaStreamSynchronize(cudaStreamPerThread));
  });
  check(cudaStreamSynchronize(cudaStreamPerThread));
  check(cudaStreamSynchronize(cudaStreamLegacy));
  EXPECT_EQ(stand_in::state().live_bytes, before);
}

}  // namespace
}  // namespace tallymark::test
