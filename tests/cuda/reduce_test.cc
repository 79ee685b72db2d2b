#include "core/errors.h"
#include "cuda/operators.h"
#include "device.h"

namespace tallymark::test {
namespace {

class CudaReduce : public OnDevice {
 protected:
  void compare(const Mirrored& x, const ReduceOptions& options, Reduction reduction) {
    SCOPED_TRACE(describe(x.on_host()) + ", axes " +
                 (options.axes ? tuple_text(*options.axes) : "all") + ", reduction " +
                 std::to_string(static_cast<int>(reduction)));
    cuda::Queue queue("reduce", context);
    shrink_at_random(queue.limits);
    const auto actual =
        run_reduction(queue, check_reduce("reduce", reduction, x.on_device(), options));
    if (reduction == Reduction::kMinMax) {
      auto [low, high] = minmax(x.on_host(), options);
      expect_same(actual[0], std::move(low));
      return expect_same(actual[1], std::move(high));
    }
    using Function = Array (*)(const ArrayView&, const ReduceOptions&);
    const std::array<Function, 5> on_cpu{max, min, nullptr, argmax, argmin};
    expect_same(actual[0], on_cpu.at(static_cast<std::size_t>(reduction))(x.on_host(), options));
  }

  // Ties and NaNs come from the patterns with few values.
  void compare_at_random(const Shape& shape, Placing placing) {
    const auto reduction = static_cast<Reduction>(below(5));
    ReduceOptions options{.keepdims = below(4) == 0};
    if (!shape.empty() && below(4) != 0) {
      options.axes = {below(std::ssize(shape))};
      for (std::int64_t axis = 0; axis < std::ssize(shape) && !finds_places(reduction); ++axis) {
        if (axis != options.axes->front() && below(4) == 0) options.axes->push_back(axis);
      }
    }
    compare(mirror(any_dtype(), any_pattern(), shape, placing), options, reduction);
  }
};

TEST_F(CudaReduce, MatchesTheCpuOnSmallArraysOfAnyLayout) {
  for (std::size_t trial = 0; trial < trials(1200); ++trial) {
    Shape shape(static_cast<std::size_t>(below(5)));
    for (std::int64_t& size : shape) size = 1 + below(shape.size() > 2 ? 9 : 70);
    compare_at_random(shape, any_placing());
  }
}

// Long and short rows, whole and broken packs, joined rows, and several parts or stages.
TEST_F(CudaReduce, MatchesTheCpuOnEveryPlan) {
  const std::vector<Shape> shapes{
      {40'001},   {3, 20'000},  {3, 9001},    {12'000, 3},  {9001, 5},  {2200, 17},   {160, 256},
      {131, 300}, {2, 8192, 2}, {1100, 4, 8}, {8, 33, 128}, {1500, 16}, {5, 7, 1200}, {20'000, 2}};
  for (std::size_t trial = 0; trial < trials(560); ++trial) {
    compare_at_random(shapes[trial % shapes.size()], any_placing());
  }
}

TEST_F(CudaReduce, FindsTheFirstOfEqualExtremesWhereverItIs) {
  for (const Shape& shape : {Shape{9001, 3}, Shape{3, 9001}, Shape{150, 160}}) {
    for (std::size_t trial = 0; trial < trials(24); ++trial) {
      Input input{any_dtype(), std::vector<std::uint64_t>(size_of(shape))};
      for (int i = 0; i < 3; ++i) input.bits[random() % input.bits.size()] = 1;
      input.bits.back() = 1;
      const Mirrored x = mirror(input, shape, any_placing());
      compare(x, {}, Reduction::kArgMax);
      compare(x, {.axes = Shape{below(2)}},
              trial % 4 == 0 ? Reduction::kArgMin : Reduction::kArgMax);
    }
  }
}

TEST_F(CudaReduce, ReducesSeveralAxesThatDoNotMerge) {
  for (const Shape& shape : {Shape{300, 2, 5, 8}, Shape{3, 2, 2200, 3}}) {
    compare(mirror(DType::kFloat32, Pattern::kNarrow, shape, Placing::kPlain),
            {.axes = Shape{0, 2}}, Reduction::kMinMax);
  }
}

TEST_F(CudaReduce, ReducesNoAxesAndKeepsEmptyOnes) {
  compare(mirror(DType::kBool, Pattern::kRandom, {7, 300}, Placing::kPermuted), {.axes = Shape{}},
          Reduction::kMax);
  compare(mirror(DType::kFloat32, Pattern::kRandom, {0, 3}, Placing::kPlain), {.axes = Shape{1}},
          Reduction::kArgMin);
}

TEST_F(CudaReduce, WritesToAnyOut) {
  for (std::size_t trial = 0; trial < trials(100); ++trial) {
    const Mirrored x = mirror(any_dtype(), any_pattern(), {5, 40, 6}, any_placing());
    const bool places = trial % 2 == 0;
    const Mirrored out = make_out(places ? DType::kInt64 : x.view.dtype, {5, 6});
    (places ? cuda::argmin : cuda::max)(context, x.on_device(),
                                        {.axes = Shape{1}, .out = &out.view});
    const ReduceOptions options{.axes = Shape{1}, .out = &out.host.view};
    if (places) {
      argmin(x.on_host(), options);
    } else {
      max(x.on_host(), options);
    }
    expect_same_memory(out);
  }
}

TEST_F(CudaReduce, OutMayOverlapTheInput) {
  const Mirrored x = mirror(DType::kInt32, Pattern::kRandom, {9000, 4}, Placing::kPlain);
  const MutableArrayView device_out{x.view.data, DType::kInt32, {9000}};
  const MutableArrayView host_out{x.host.view.data, DType::kInt32, {9000}};
  cuda::min(context, x.on_device(), {.axes = Shape{1}, .out = &device_out});
  min(x.on_host(), {.axes = Shape{1}, .out = &host_out});
  expect_same_memory(x);
}

}  // namespace
}  // namespace tallymark::test
