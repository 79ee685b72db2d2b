// Graphs, allocators and errors.
#include <new>

#include "device.h"

namespace tallymark::test {
namespace {

class CudaStream : public OnDevice {
 protected:
  // Results that outlive a graph's launch, as a framework's allocator gives them.
  void use_an_arena() {
    void* arena = nullptr;
    check(cudaMalloc(&arena, kArenaBytes));
    context.results = [owner = std::shared_ptr<void>(arena, cudaFree),
                       used = std::size_t{0}](cuda::DeviceArray& array) mutable {
      array.data = static_cast<std::byte*>(owner.get()) + used;
      used += (size_of(array.shape) * format_of(array.dtype).width + 15) / 16 * 16;
      if (used > kArenaBytes) throw std::bad_alloc();
    };
  }

  // In the strictest mode, where any wait is an error.
  void capture(const std::function<void()>& calls) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(context.stream, cudaStreamCaptureModeGlobal));
    EXPECT_EQ(error_of(calls), "");
    check(cudaStreamEndCapture(context.stream, &graph));
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphDestroy(graph));
    graph_ = {executable, cudaGraphExecDestroy};
  }

  void replay() const { check(cudaGraphLaunch(graph_.get(), context.stream)); }

  void change(Mirrored& array, const Input& input) const {
    for (std::size_t i = 0; i < input.bits.size(); ++i) array.host.set(i, input.bits[i]);
    upload(array);
  }

 private:
  static constexpr std::size_t kArenaBytes = 1 << 20;
  std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> graph_;
};

TEST_F(CudaStream, AGraphFollowsItsInputs) {
  constexpr std::int64_t kSize = 6000;
  Mirrored x = mirror(DType::kUInt8, Pattern::kConstant, {kSize}, Placing::kPlain);
  Mirrored w = mirror(DType::kFloat64, Pattern::kConstant, {kSize}, Placing::kPlain);
  const ArrayView weights = w.on_device();
  const ArrayView host_weights = w.on_host();
  const BincountOptions fixed{.length = 200, .out_of_range = OutOfRange::kDrop};
  const double half = 0.5;
  const ArrayView value{&half, DType::kFloat64};

  use_an_arena();
  cuda::PaddedArrays padded;
  std::vector<cuda::DeviceArray> results;
  capture([&] {
    padded = cuda::unique_padded(context, weights, value, {.size = 100});
    results = {cuda::bincount(context, x.on_device(), nullptr, fixed),
               cuda::bincount(context, x.on_device(), &weights, fixed),
               cuda::argmax(context, weights),
               cuda::minmax(context, weights).second,
               cuda::sign(context, weights),
               cuda::full(context, {kSize}, value)};
  });

  // The weights' range, and so the width of a sum, differs from one launch to the next.
  for (const Pattern pattern : {Pattern::kNarrow, Pattern::kRandom, Pattern::kFew}) {
    change(x, make_input(DType::kUInt8, Pattern::kRandom, kSize, random));
    change(w, make_input(DType::kFloat64, pattern, kSize, random));
    replay();
    auto expected = unique_padded(host_weights, value, {.size = 100});
    expect_same(padded.values, array_of(std::move(expected.values), DType::kFloat64, {100}));
    expect_same(padded.inverse, array_of(std::move(expected.inverse), DType::kInt64, {kSize}));
    expect_same(padded.count, array_of(full(1, expected.count), DType::kInt64, {}));
    expect_same(results.at(0), bincount(x.on_host(), nullptr, fixed));
    expect_same(results.at(1), bincount(x.on_host(), &host_weights, fixed));
    expect_same(results.at(2), argmax(host_weights));
    expect_same(results.at(3), max(host_weights));
    expect_same(results.at(4), sign(host_weights));
    expect_same(results.at(5), full({kSize}, value));
  }
}

TEST_F(CudaStream, CallsThatWaitRefuseACaptureAndLeaveItValid) {
  const Mirrored x = mirror({DType::kInt32, {1, 0, 1}}, {3}, Placing::kPlain);
  const ArrayView view = x.on_device();
  const ArrayView huge{view.data, view.dtype, {std::int64_t{1} << 31}, {0}};
  use_an_arena();
  cuda::DeviceArray largest;
  capture([&] {
    using enum OutOfRange;
    EXPECT_THROW(cuda::unique(context, view), cuda::Error);
    EXPECT_THROW(cuda::unique_along(context, view, 0), cuda::Error);
    EXPECT_THROW(cuda::unique_consecutive(context, view), cuda::Error);
    EXPECT_THROW(cuda::unique_consecutive_along(context, view, 0), cuda::Error);
    EXPECT_THROW(cuda::bincount(context, view, nullptr, {.out_of_range = kDrop}), cuda::Error);
    EXPECT_THROW(cuda::bincount(context, view, nullptr, {.length = 2}), cuda::Error);
    EXPECT_THROW(cuda::bincount(context, view, &view, {.length = 2, .out_of_range = kDrop}),
                 cuda::Error);
    EXPECT_THROW(cuda::bincount(context, huge, nullptr,
                                {.length = 2, .out_of_range = kDrop, .dtype = DType::kInt32}),
                 cuda::Error);
    largest = cuda::max(context, view);
  });
  replay();
  expect_same(largest, max(x.on_host()));
}

TEST_F(CudaStream, DroppingAnEarlierResultLeavesACaptureValid) {
  const Mirrored x = mirror({DType::kInt32, {1, 0, 1}}, {3}, Placing::kPlain);
  cuda::DeviceArray result = cuda::min(context, x.on_device());
  use_an_arena();
  capture([&] { result = cuda::max(context, x.on_device()); });
  replay();
  expect_same(result, max(x.on_host()));
  // This call frees the earlier result.
  expect_same(cuda::min(context, x.on_device()), min(x.on_host()));
}

TEST_F(CudaStream, RefusesHostMemory) {
  const std::array<int, 2> ids{1, 2};
  EXPECT_NE(error_of([&] { cuda::max(context, view_of(ids)); }).find("max: x is in host memory"),
            std::string::npos);
}

TEST_F(CudaStream, SurvivesErrorsOfTheRuntime) {
  const Mirrored x = mirror({DType::kInt32, {1, 0, 1}}, {3}, Placing::kPlain);
  const int one = 1;
  EXPECT_THROW(cuda::full(context, {std::int64_t{1} << 45}, {&one, DType::kInt32}), std::bad_alloc);
  EXPECT_THROW(cuda::max({.device = cuda::device_count()}, x.on_device()), cuda::Error);
  expect_same(cuda::argmin(context, x.on_device()), argmin(x.on_host()));
}

TEST_F(CudaStream, ChecksArgumentsAsTheCpuDoes) {
  const Mirrored x = mirror({DType::kBool, {1, 0, 1}}, {3}, Placing::kPlain);
  const auto expect_same_error = [](const std::function<void()>& on_cpu,
                                    const std::function<void()>& on_device) {
    EXPECT_NE(error_of(on_cpu), "");
    EXPECT_EQ(error_of(on_device), error_of(on_cpu));
  };
  expect_same_error([&] { sign(x.on_host()); }, [&] { cuda::sign(context, x.on_device()); });
  expect_same_error([&] { unique_along(x.on_host(), 1); },
                    [&] { cuda::unique_along(context, x.on_device(), 1); });
  expect_same_error([&] { min(x.on_host(), {.axes = Shape{0, 0}}); },
                    [&] { cuda::min(context, x.on_device(), {.axes = Shape{0, 0}}); });
}

}  // namespace
}  // namespace tallymark::test
