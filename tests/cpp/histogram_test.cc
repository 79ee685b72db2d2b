// Histograms and joint counts, under every schedule and instruction set, against a plain search.
#include "cpu/ops/histogram/histogram.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <deque>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "cpu/ops/bincount/bincount.h"
#include "laid_out.h"
#include "on_each_isa.h"
#include "reference.h"

namespace tallymark::test {
namespace {

using cpu::accumulate::Plan;
using cpu::accumulate::Schedule;

std::vector<long double> values_in(const Input& input) {
  std::vector<long double> values(input.bits.size());
  std::ranges::transform(input.bits, values.begin(),
                         [&](std::uint64_t bits) { return value_of(input.dtype, bits); });
  return values;
}

// For a type of 32 bits or more, or integers: a value beside this one, or the same.
std::uint64_t bits_near(long double value, DType dtype, Random& random) {
  const ElementFormat format = format_of(dtype);
  std::uint64_t bits = random();
  if (dtype == DType::kFloat64) bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
  if (dtype == DType::kFloat32) bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (format.kind != Kind::kFloat && std::abs(value) < 0x1p64L)
    bits = static_cast<std::uint64_t>(static_cast<__int128>(value));
  return (bits + random() % 3 - 1) & format.all_bits();
}

// Edges of any type: even, growing or taken from the bit patterns that trouble keys.
Input make_edges(Random& random) {
  const std::size_t count = 2 + random() % (2UL << random() % 10);
  Input edges{static_cast<DType>(random() % 2 == 0 ? 11 + random() % 2 : random() % kDTypes), {}};
  const std::uint64_t kind = random() % 4;
  if (kind == 0 || format_of(edges.dtype).width < 4) {
    edges = make_input(edges.dtype, static_cast<Pattern>(random() % kPatterns), count, random);
  } else {
    const long double step = std::ldexp(1.L + random() % 2 * (random() % 100) / 7.L,
                                        static_cast<int>(random() % (2UL << random() % 6)) - 4);
    const long double first = step * (static_cast<long double>(random() % 300) - 200);
    for (std::size_t i = 0; i < count; ++i) {
      const long double edge = kind == 1 ? step * std::pow(1.05L, i) : first + step * i;
      edges.bits.push_back(bits_near(edge, edges.dtype, random));
    }
  }
  const auto value = [&](std::uint64_t bits) { return value_of(edges.dtype, bits); };
  std::erase_if(edges.bits, [&](std::uint64_t bits) { return std::isnan(value(bits)); });
  std::ranges::sort(edges.bits, {}, value);
  return edges;
}

Input make_values(const Input& edges, std::size_t size, Random& random) {
  const auto dtype = random() % 2 == 0 ? edges.dtype : static_cast<DType>(random() % kDTypes);
  Input x = make_input(dtype, static_cast<Pattern>(random() % kPatterns), size, random);
  const std::vector<long double> at = values_in(edges);
  for (std::uint64_t& bits : x.bits) {
    if (at.empty() || random() % 8 == 0) continue;
    const long double edge = at[random() % at.size()];
    const long double between = (edge + at[random() % at.size()]) / 2;
    bits = bits_near(random() % 3 == 0 ? between : edge, dtype, random);
  }
  return x;
}

constexpr std::size_t kNone = SIZE_MAX;

std::size_t bin_of(long double value, const std::vector<long double>& edges) {
  if (edges.size() < 2 || std::isnan(value) || value < edges.front() || value > edges.back())
    return kNone;
  return static_cast<std::size_t>(std::upper_bound(edges.begin(), edges.end() - 1, value) -
                                  edges.begin() - 1);
}

// Arrays in random layouts, and the flat index of each element's bins.
class Joined {
 public:
  Joined(std::vector<std::int64_t> shape, Random& random)
      : cells(static_cast<std::size_t>(shape[0] * shape[1])),
        shape_(std::move(shape)),
        random_(random) {}

  template <class Find>
  void add(const Input& x, std::size_t length, const Find& find_bin) {
    arrays.push_back(kept.emplace_back(x, shape_, false, random_).read_only());
    const std::vector<long double> values = values_in(kept.back().elements());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t bin = find_bin(values[i]);
      cells[i] = bin == kNone || cells[i] == kNone ? kNone : cells[i] * length + bin;
    }
    bins *= length;
  }

  std::vector<std::uint64_t> totals(const Input* weights, std::optional<std::int64_t> axis) const {
    const auto rows = static_cast<std::size_t>(shape_[0]);
    const auto columns = static_cast<std::size_t>(shape_[1]);
    const std::size_t inner = axis == 0 ? columns : 1;
    const std::size_t outer = axis == 1 ? rows : 1;
    std::vector<std::uint64_t> sums(outer * bins * inner);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i] == kNone) continue;
      sums[(i / columns % outer * bins + cells[i]) * inner + i % inner] +=
          weights != nullptr ? weights->bits[i] : 1;
    }
    return sums;
  }

  std::deque<LaidOut> kept;
  std::vector<ArrayView> arrays;
  std::vector<std::size_t> cells;
  std::size_t bins = 1;

 private:
  std::vector<std::int64_t> shape_;
  Random& random_;
};

class Histograms : public OnEachIsa {
 protected:
  // compute(machine, plan) gives int64 totals.
  template <class Compute>
  void check_every_schedule(const std::vector<std::uint64_t>& expected, const Compute& compute) {
    const std::size_t threads = 1 + random_() % 4;
    const cpu::Machine machine = cpu::this_machine(threads);
    ASSERT_EQ(elements_of(compute(machine, nullptr)).bits, expected) << "as planned";
    const std::array plans{Plan{Schedule::kDirect, threads}, Plan{Schedule::kPrivate, threads},
                           Plan{Schedule::kWindowed, threads, 8}};
    const Plan& plan = plans[random_() % 3];
    ASSERT_EQ(elements_of(compute(machine, &plan)).bits, expected) << &plan - plans.data();
  }

  std::vector<std::int64_t> random_shape(std::size_t trial) {
    const auto size = [&](std::size_t most) {
      return static_cast<std::int64_t>(1 + random_() % most);
    };
    return {size(3), size(trial % 8 == 0 ? 3000 : 200)};
  }

  Input small_weights(std::size_t size) {
    Input weights{static_cast<DType>(1 + random_() % 8), std::vector<std::uint64_t>(size)};
    for (std::uint64_t& bits : weights.bits) bits = random_() % 100;
    return weights;
  }
};

TEST_P(Histograms, ValuesOnAndBesideEdgesOfEveryType) {
  for (std::size_t trial = 0; trial < 600 && !HasFailure(); ++trial) {
    SCOPED_TRACE("trial " + std::to_string(trial));
    const std::vector<std::int64_t> shape = random_shape(trial);
    Joined joined(shape, random_);
    const std::size_t size = joined.cells.size();
    std::vector<Binning> binnings;
    while (binnings.size() < (trial % 4 == 1 ? 2 : 1) && joined.bins < 100) {
      Input edges = make_edges(random_);
      if (edges.bits.empty()) edges.bits = {0};
      const std::vector<long double> at = values_in(edges);
      binnings.push_back(
          {joined.kept.emplace_back(edges, std::vector{std::ssize(at)}, true, random_)
               .read_only()});
      joined.add(make_values(edges, size, random_), at.size() - 1,
                 [&](long double value) { return bin_of(value, at); });
    }
    const LaidOut weights(small_weights(size), shape, false, random_);
    const Input addends = weights.elements();
    const ArrayView weights_view = weights.read_only();
    const bool weighted = random_() % 2 == 0;
    const HistogramCall call =
        check_histogram(joined.arrays, binnings, {weighted ? &weights_view : nullptr});
    check_every_schedule(joined.totals(weighted ? &addends : nullptr, std::nullopt),
                         [&](const cpu::Machine& machine, const Plan* plan) {
                           return cpu::histogram::compute(call, machine, plan).counts;
                         });
  }
}

TEST_P(Histograms, JointCountsOfAnyLayoutAndAxis) {
  for (std::size_t trial = 0; trial < 150 && !HasFailure(); ++trial) {
    Joined joined(random_shape(trial), random_);
    std::vector<std::int64_t> lengths;
    while (lengths.size() <= trial % 3) {
      const std::size_t length = 1 + random_() % 6;
      Input x = make_input(static_cast<DType>(random_() % 9), Pattern::kExtremes,
                           joined.cells.size(), random_);
      const std::size_t rarity = 1UL << random_() % 16;
      for (std::uint64_t& bits : x.bits) bits = random_() % rarity == 1 ? bits : random_() % length;
      lengths.push_back(static_cast<std::int64_t>(length));
      joined.add(x, length, [&](long double value) {
        return value < 0 || value >= length ? kNone : static_cast<std::size_t>(value);
      });
    }
    const auto axis = std::array<std::optional<std::int64_t>, 3>{{{}, 0, 1}}[random_() % 3];
    const JointCall call =
        check_joint_bincount(joined.arrays, lengths, nullptr,
                             {.out_of_range = OutOfRange::kDrop, .axis = axis}, nullptr);
    check_every_schedule(joined.totals(nullptr, axis),
                         [&](const cpu::Machine& machine, const Plan* plan) {
                           return cpu::bincount::compute_joint(call, {}, machine, plan);
                         });
  }
}

TEST_P(Histograms, IgnoreTheRoundingMode) {
  std::vector<double> x(5000);
  for (double& value : x) value = static_cast<double>(random_() % 71) / 10;
  const Binning binning{.bins = 70, .range = {{0, 7}}};
  Histogram usual = histogram(view_of(x), binning);
  std::fesetround(FE_UPWARD);
  Histogram upward = histogram(view_of(x), binning);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(elements_of(std::move(upward.edges)).bits, elements_of(std::move(usual.edges)).bits);
  EXPECT_EQ(elements_of(std::move(upward.counts)).bits, elements_of(std::move(usual.counts)).bits);
}

INSTANTIATE_TEST_SUITE_P(, Histograms, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

TEST(HistogramApi, TakesCountsRulesAndEdges) {
  using Bits = std::vector<std::uint64_t>;
  const std::vector<int> x{0, 1, 1, 4};
  const std::vector<double> edges{0, 1, 4};
  EXPECT_EQ(elements_of(histogram(view_of(x), {.bins = 2}).counts).bits, (Bits{3, 1}));
  EXPECT_EQ(elements_of(histogram(view_of(x), {.bins = BinRule::kSqrt}).counts).bits, (Bits{3, 1}));
  EXPECT_EQ(
      elements_of(histogram2d(view_of(x), view_of(x), {.bins = view_of(edges)}, {.bins = 2}).counts)
          .bits,
      (Bits{1, 0, 2, 1}));
  const std::array pair{view_of(x), view_of(x)};
  const std::array<std::int64_t, 2> lengths{2, 2};
  EXPECT_THROW(joint_bincount(pair, lengths, nullptr), std::invalid_argument);
  EXPECT_EQ(
      elements_of(joint_bincount(pair, lengths, nullptr, {.out_of_range = OutOfRange::kDrop})).bits,
      (Bits{1, 0, 0, 2}));
}

}  // namespace
}  // namespace tallymark::test
