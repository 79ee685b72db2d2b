// The steps of tallymark.dask: sums against one wide sum for each cell, and ranges against a
// search.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "cpu/accumulate/means/means.h"
#include "cpu/ops/parts/chunk.h"
#include "cpu/ops/parts/ranges.h"
#include "on_each_isa.h"

namespace tallymark::test {
namespace {

namespace parts = cpu::parts;

parts::SumsView view_of_sums(const parts::Sums& sums) {
  return {sums.high, sums.low, sums.long_terms};
}

class Parts : public OnEachIsa {
 protected:
  // The wider the span of exponents, the later the arithmetic that holds them.
  std::vector<double> draw_values(std::size_t size, int span) {
    constexpr double kLargest = std::numeric_limits<double>::max();
    constexpr std::array kRare{kLargest, kLargest, -kLargest, 5e-324, HUGE_VAL, -HUGE_VAL};
    const bool has_rare = random_() % 2 == 0;
    const std::uint64_t digits = std::uint64_t{1} << (span == 1 ? 12 : 53);
    std::vector<double> values(size);
    for (double& value : values) {
      const auto exponent = static_cast<int>(random_() % static_cast<unsigned>(span)) - span / 2;
      value = std::ldexp(static_cast<double>(random_() % digits), exponent - 53);
      if (random_() % 3 == 0) value = -value;
      if (has_rare && random_() % 500 == 0) value = kRare.at(random_() % kRare.size());
    }
    return values;
  }

  void check(std::size_t size, std::size_t groups, int span) {
    const std::size_t threads = 1 + random_() % 3;
    std::vector<cpu::WideSum> expected(groups);
    std::vector<std::int64_t> counts(groups);
    std::vector<parts::Sums> chunks;
    for (int chunk = 0; chunk < 3; ++chunk) {
      const std::vector<double> values = draw_values(size, span);
      std::vector<std::uint32_t> ids(size);
      for (std::size_t i = 0; i < size; ++i) {
        ids[i] = static_cast<std::uint32_t>(random_() % groups);
        expected[ids[i]].add(values[i]);
        ++counts[ids[i]];
      }
      ReduceByOptions options;
      if (chunk == 0) options.length = groups;
      const ReduceByCall call =
          check_reduce_by(view_of(ids), view_of(values), Aggregate::kSum, options);
      auto found = parts::sum_chunk(call, groups, cpu::this_machine(threads));
      if (!found) FAIL() << "there are not too many groups";
      chunks.push_back(std::move(found->sums));
    }
    const auto merge = [&](const parts::Sums& a, const parts::Sums& b) {
      const std::array<parts::Addend, 2> addends{{{view_of_sums(a), {}}, {view_of_sums(b), {}}}};
      return parts::merge_sums(addends, groups, 1, threads);
    };
    const parts::Sums total = merge(chunks[2], merge(chunks[0], chunks[1]));

    for (const DType dtype : {DType::kFloat64, DType::kFloat32, DType::kBFloat16}) {
      const cpu::Quotient quotient{format_of(dtype), dtype == DType::kFloat64 && span % 2 == 0};
      const std::size_t width = quotient.result.width;
      std::vector<std::byte> found(groups * width);
      std::vector<std::byte> wanted(groups * width);
      parts::round_sums(view_of_sums(total), std::span(counts).first(quotient.divides ? groups : 0),
                        quotient.result, found.data(), threads);
      for (std::size_t group = 0; group < groups; ++group) {
        cpu::accumulate::write_quotient(expected[group], static_cast<double>(counts[group]),
                                        quotient, &wanted[group * width]);
      }
      ASSERT_TRUE(found == wanted) << size << " in " << groups << ", span " << span;
    }
  }
};

TEST_P(Parts, SumsOfChunksAreRoundedOnce) {
  for (const int span : {1, 8, 41, 200, 2001}) {
    check(random_() % 20, 3, span);
    check(20'000, 1 + random_() % 100, span);
    check(5000, 3000, span);
  }
}

INSTANTIATE_TEST_SUITE_P(, Parts, testing::ValuesIn(cpu::usable_isas()));

TEST(Pairs, ALongSumWithoutItsTermsIsRefused) {
  cpu::WideSum sum;
  const std::vector<double> unfinished{0, 1};
  for (const double place : {1.0, 3.0, -1.0})
    EXPECT_THROW(cpu::accumulate::add_pair(sum, {NAN, place}, unfinished), std::invalid_argument);
}

parts::Ascending ascending(const std::vector<std::int16_t>& keys) {
  return {{c_order("", "", view_of(keys))}, std::nullopt};
}

TEST(Ranges, CountsTheKeysBelowEachBound) {
  Random random(seed());
  const auto draw = [&] {
    std::vector<std::int16_t> keys(random() % (1U << random() % 10));
    std::ranges::generate(keys, [&] { return static_cast<std::int16_t>(random() % 999 - 500); });
    std::ranges::sort(keys);
    return keys;
  };
  for (int round = 0; round < 200; ++round) {
    const std::vector<std::int16_t> keys = draw();
    const std::vector<std::int16_t> bounds = draw();
    const Buffer<std::int64_t> counts = parts::count_below(ascending(keys), ascending(bounds));
    for (std::size_t i = 0; i < bounds.size(); ++i)
      ASSERT_EQ(counts[i], std::ranges::lower_bound(keys, bounds[i]) - keys.begin());
  }
}

}  // namespace
}  // namespace tallymark::test
