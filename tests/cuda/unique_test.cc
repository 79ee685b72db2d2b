#include "cuda/unique/unique.h"

#include "device.h"

namespace tallymark::test {
namespace {

using cuda::UniquePlan;
using enum cuda::UniqueSchedule;

class CudaUnique : public OnDevice {
 protected:
  UniqueOptions any_options() {
    UniqueOptions options = options_numbered(random() % 16);
    options.sorted = below(3) != 0;
    return options;
  }

  void expect_integers(const cuda::DeviceArray& actual, bool wanted, Buffer<std::int64_t> expected,
                       std::optional<Shape> shape = {}) {
    if (!wanted) {
      EXPECT_EQ(actual.data, nullptr);
      return;
    }
    if (!shape) shape = {std::ssize(expected)};
    expect_same(actual, array_of(std::move(expected), DType::kInt64, *shape));
  }

  void compare(const Mirrored& x, std::optional<std::int64_t> axis, bool consecutive,
               const UniquePlan* plan = nullptr, std::optional<UniqueOptions> chosen = {}) {
    const UniqueOptions options = chosen ? *chosen : any_options();
    SCOPED_TRACE(describe(x.on_host()) + "; " + describe({x.view.dtype, {}}, options) +
                 (options.sorted ? "" : ", unsorted"));
    cuda::Queue queue("unique", context);
    shrink_at_random(queue.limits);
    const cuda::UniqueArrays actual =
        cuda::unique(queue, {x.on_device(), axis, options, consecutive, plan});

    UniqueSlices expected;
    if (axis) {
      expected =
          (consecutive ? unique_consecutive_along : unique_along)(x.on_host(), *axis, options);
    } else {
      auto flat =
          consecutive ? unique_consecutive(x.on_host(), options) : unique(x.on_host(), options);
      const Shape shape{
          static_cast<std::int64_t>(flat.values.size() / format_of(x.view.dtype).width)};
      expected = {array_of(std::move(flat.values), x.view.dtype, shape), std::move(flat.index),
                  std::move(flat.inverse), std::move(flat.counts)};
    }
    expect_same(actual.values, std::move(expected.values));
    expect_integers(actual.index, options.index, std::move(expected.index));
    expect_integers(actual.inverse, options.inverse, std::move(expected.inverse),
                    axis ? std::nullopt : std::optional(x.view.shape));
    expect_integers(actual.counts, options.counts, std::move(expected.counts));
  }

  Mirrored any_input(DType dtype) {
    const std::vector<Shape> shapes{
        {}, {below(3)}, {below(200)}, {below(6000)}, {1 + below(9), 1 + below(300)}};
    return mirror(dtype, any_pattern(), shapes[random() % shapes.size()], any_placing());
  }

  // Each row is one of a few, perhaps with an element changed.
  Mirrored make_rows(std::size_t rows, std::size_t columns) {
    const std::size_t kinds = 1 + random() % 30;
    const Input pool = make_input(any_dtype(), any_pattern(), kinds * columns, random);
    Input input{pool.dtype, {}};
    for (std::size_t row = 0, kind = 0; row < rows; ++row) {
      if (below(2) == 0) kind = random() % kinds;
      for (std::size_t i = 0; i < columns; ++i) input.bits.push_back(pool.bits[kind * columns + i]);
      if (columns > 0 && below(8) == 0) input.bits.back() = pool.bits[random() % pool.bits.size()];
    }
    return mirror(input, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns)},
                  any_placing());
  }
};

TEST_F(CudaUnique, MatchesTheCpu) {
  for (std::size_t trial = 0; trial < trials(400); ++trial)
    compare(any_input(any_dtype()), {}, false);
}

TEST_F(CudaUnique, EveryScheduleMatchesTheCpu) {
  // The smaller hash table often fills up, and hands over.
  for (const UniquePlan plan : {UniquePlan{kHash, 8000}, {kHash, 40}, {kRadixSort}, {kMergeSort}}) {
    SCOPED_TRACE(static_cast<int>(plan.schedule));
    for (std::size_t trial = 0; trial < trials(120); ++trial)
      compare(any_input(any_dtype()), {}, false, &plan);
  }
}

TEST_F(CudaUnique, TheHashTableTakesTheCodeThatMarksEmptySlots) {
  const UniquePlan plan{kHash, 16};
  const Mirrored x = mirror({DType::kUInt64, {~0ULL, 0, 5, ~0ULL, ~1ULL, 0}}, {6}, Placing::kPlain);
  for (int trial = 0; trial < 8; ++trial) compare(x, {}, false, &plan);
}

// Long enough for each thread to read several batches; with few groups, and with more than fit in
// shared memory, of which one is common.
TEST_F(CudaUnique, CountsLongInputsOfEveryWidth) {
  for (const DType dtype : {DType::kUInt8, DType::kInt16, DType::kFloat32, DType::kInt64}) {
    for (const std::uint64_t distinct : {5U, 40'000U}) {
      Input input{dtype, std::vector<std::uint64_t>(70'001)};
      for (std::uint64_t& bits : input.bits)
        bits = below(3) == 0 ? 3 : random() % distinct & format_of(dtype).all_bits();
      const Mirrored x = mirror(input, {std::ssize(input.bits)}, Placing::kPlain);
      const UniquePlan hash{kHash, 2 * distinct};
      const UniquePlan* plan = dtype == DType::kInt64 ? &hash : nullptr;
      compare(x, {}, false, plan, UniqueOptions{.counts = true});
      compare(x, {}, false, plan);
    }
  }
}

TEST_F(CudaUnique, PlansByTheSpanAndTheRepeats) {
  const cuda::Limits h100{132, 227 << 10, 50 << 20};
  const std::size_t size = 1 << 24;
  EXPECT_EQ(plan_unique(size, size / 4, size / 4, h100).schedule, kTable);
  EXPECT_EQ(plan_unique(size, ~0ULL, size / 8, h100).schedule, kHash);
  EXPECT_EQ(plan_unique(size, ~0ULL, size / 2, h100).schedule, kRadixSort);
}

TEST_F(CudaUnique, RowsMatchTheCpu) {
  for (std::size_t trial = 0; trial < trials(300); ++trial) {
    const std::array<std::size_t, 7> widths{0, 1, 2, 3, 5, 10, 70};
    const Mirrored x = make_rows(trial % 8 == 0 ? random() % 3 : random() % 400,
                                 widths.at(random() % widths.size()));
    compare(x, trial % 6 == 0 ? -1 : 0, trial % 4 == 1);
  }
  for (std::size_t trial = 0; trial < trials(60); ++trial) {
    compare(mirror(any_dtype(), Pattern::kRuns, {4, 30, 3}, any_placing()), below(3),
            trial % 2 == 0);
  }
}

TEST_F(CudaUnique, ConsecutiveMatchesTheCpu) {
  for (std::size_t trial = 0; trial < trials(200); ++trial)
    compare(any_input(any_dtype()), {}, true);
}

TEST_F(CudaUnique, PaddedMatchesTheCpu) {
  for (std::size_t trial = 0; trial < trials(200); ++trial) {
    const Mirrored x = any_input(any_dtype());
    const std::uint64_t bits = random();
    const ArrayView padding{&bits, x.view.dtype};
    PaddedOptions options{.equal_nan = below(2) == 0};
    if (below(3) != 0) options.size = below(trial % 2 == 0 ? 5 : 500);
    SCOPED_TRACE(describe(x.on_host()));
    cuda::Queue queue("unique_padded", context);
    shrink_at_random(queue.limits);
    const auto actual = cuda::unique_padded(
        queue, check_padded(x.on_device(), padding, options.size, options.equal_nan),
        x.on_device());

    auto expected = unique_padded(x.on_host(), padding, options);
    expect_same(actual.values,
                array_of(std::move(expected.values), x.view.dtype, {std::ssize(expected.counts)}));
    expect_integers(actual.counts, true, std::move(expected.counts));
    expect_integers(actual.inverse, true, std::move(expected.inverse), x.view.shape);
    expect_integers(actual.count, true, full(1, expected.count), Shape{});
  }
}

}  // namespace
}  // namespace tallymark::test
