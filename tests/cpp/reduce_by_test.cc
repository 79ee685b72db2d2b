// Every schedule of reduce_by, on every instruction set, against each group taken by itself. The
// Python tests hold the arithmetic of sums, means and variances to rational numbers.
#include "cpu/ops/reduce_by/reduce_by.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "core/order.h"
#include "cpu/accumulate/means/means.h"
#include "laid_out.h"
#include "on_each_isa.h"

namespace tallymark::test {
namespace {

using cpu::accumulate::Plan;
using cpu::accumulate::Schedule;
using enum Aggregate;

constexpr std::uint64_t kFill = 1;

struct Case {
  std::vector<std::int32_t> ids;
  std::size_t slabs, width, groups;
  Input values;
  bool skip_nan;
};

cpu::WideSum sum_of(const std::vector<std::uint64_t>& members, ElementFormat format) {
  cpu::WideSum sum;
  for (const std::uint64_t bits : members) {
    if (format.kind != Kind::kFloat) {
      const bool negative = format.kind == Kind::kSigned && bits >= format.sign_bit();
      sum.add(exact::integer_term(
          negative ? bits | ~format.all_bits() : std::min(bits, format.max_key()), negative));
    } else if (const unsigned infinities = exact::infinities_in(bits, format.float_format())) {
      sum.add(std::bit_cast<double>(
          exact::non_finite_float(infinities, format_of(DType::kFloat64).float_format())));
    } else {
      sum.add(exact::float_term(bits, format.float_format()));
    }
  }
  return sum;
}

std::uint64_t reduce_cell(const Case& test, Aggregate op, const std::vector<std::uint64_t>& members,
                          const std::vector<std::size_t>& places) {
  const ElementFormat format = format_of(test.values.dtype);
  if (members.empty()) return kFill;
  if (op == kCount) return members.size();
  if (op == kFirst || op == kLast)
    return std::min(op == kFirst ? members.front() : members.back(), format.max_key());
  if (op == kSum || op == kMean) {
    std::uint64_t bits = 0;
    cpu::accumulate::write_quotient(sum_of(members, format), static_cast<double>(members.size()),
                                    {format_of(result_dtype(op, test.values.dtype)), op == kMean},
                                    reinterpret_cast<std::byte*>(&bits));
    return bits;
  }
  return visit_width(format.width, [&]<class Bits>(Bits) -> std::uint64_t {
    const Ranking ranking{format, op == kMax || op == kArgMax};
    const ValueOrder<Bits> order(ranking);
    const auto best = std::ranges::max_element(members, {}, [&](std::uint64_t bits) {
      const auto own = static_cast<Bits>(bits);
      return finds_places(op) ? RankOrder<Bits>(ranking).key(own) : order.key(own);
    });
    if (finds_places(op)) return places[static_cast<std::size_t>(best - members.begin())];
    return order.element(order.key(static_cast<Bits>(*best)));
  });
}

std::vector<std::uint64_t> reference(const Case& test, Aggregate op) {
  const std::size_t cells = test.slabs * test.groups * test.width;
  std::vector<std::vector<std::uint64_t>> members(cells);
  std::vector<std::vector<std::size_t>> places(cells);
  for (std::size_t i = 0; i < test.values.bits.size(); ++i) {
    const std::size_t row = i / test.width % test.ids.size();
    const auto group = static_cast<std::size_t>(test.ids[row]);
    const std::uint64_t bits = test.values.bits[i];
    if (group >= test.groups || (test.skip_nan && format_of(test.values.dtype).is_nan(bits)))
      continue;
    const std::size_t slab = i / test.width / test.ids.size();
    const std::size_t cell = (slab * test.groups + group) * test.width + i % test.width;
    members[cell].push_back(bits);
    places[cell].push_back(row);
  }
  std::vector<std::uint64_t> results(cells);
  for (std::size_t cell = 0; cell < cells; ++cell)
    results[cell] = reduce_cell(test, op, members[cell], places[cell]);
  return results;
}

Case make_case(Random& random, std::size_t elements) {
  Case test{};
  test.slabs = random() % 3 == 0 ? 1 + random() % 14 : 1;
  test.width = std::array<std::size_t, 9>{1, 1, 1, 3, 6, 8, 19, 64, 530}[random() % 9];
  test.ids.resize(1 + random() % (elements / (test.slabs * test.width) + 3));
  test.groups = 1 + random() % (1 + (test.ids.size() >> random() % 12));
  test.skip_nan = random() % 2 == 0;
  const std::size_t beyond = random() % 3 == 0 ? 1 : 0;
  const bool skewed = random() % 3 == 0;
  for (std::int32_t& id : test.ids) {
    id = static_cast<std::int32_t>(random() % (test.groups + 2 * beyond) - beyond);
    if (skewed && random() % 4 != 0) id = static_cast<std::int32_t>(test.groups / 2);
  }
  if (random() % 4 == 0) std::ranges::sort(test.ids);
  const auto dtype = static_cast<DType>(random() % 2 == 0 ? random() % kDTypes : 9 + random() % 4);
  test.values = make_input(dtype, static_cast<Pattern>(random() % kPatterns),
                           test.slabs * test.ids.size() * test.width, random);
  // Exponents near that of 1, and few digits, make ties.
  if (const ElementFormat format = format_of(dtype); format.infinity != 0 && random() % 2 == 0) {
    const int fraction = std::countr_zero(format.infinity);
    const std::uint64_t kept = ~std::uint64_t{0} << random() % static_cast<unsigned>(fraction);
    for (std::uint64_t& bits : test.values.bits) {
      bits = (((format.infinity >> 1) - (random() >> (61 - fraction))) & kept) |
             random() % 2 * format.sign_bit();
    }
  }
  return test;
}

class ReduceBy : public OnEachIsa {
 protected:
  void check(Case test, Aggregate op) {
    const bool is_float = format_of(test.values.dtype).kind == Kind::kFloat;
    if (op == kSum && !is_float) op = kMean;
    const auto signed_size = [](std::size_t size) { return static_cast<std::int64_t>(size); };
    const LaidOut values(test.values,
                         {signed_size(test.slabs), std::ssize(test.ids), signed_size(test.width)},
                         random_() % 4 != 0, random_);
    test.values = values.elements();
    const std::vector<std::byte> packed = test.values.packed();
    const ArrayView fill{&kFill, result_dtype(op, test.values.dtype)};
    const ReduceByOptions options{signed_size(test.groups), 1, test.skip_nan, &fill,
                                  OutOfRange::kDrop};
    const auto run = [&](const ArrayView& view, std::size_t threads, const Plan* plan) {
      Input found = elements_of(
          cpu::reduce_by::compute(check_reduce_by(view_of(test.ids), view, op, options),
                                  {threads, std::size_t{64} << 10, std::size_t{1} << 20}, plan));
      return found.bits;
    };
    const ArrayView plain{packed.data(), test.values.dtype, values.view.shape};
    const std::vector<std::uint64_t> expected =
        op == kVar || op == kStd ? run(plain, 1, nullptr) : reference(test, op);
    SCOPED_TRACE(testing::Message()
                 << kAggregateNames[static_cast<std::size_t>(op)] << " of "
                 << name_of(test.values.dtype) << ", " << test.slabs << " x " << test.ids.size()
                 << " x " << test.width << " into " << test.groups);
    const std::size_t threads = 1 + random_() % 4;
    ASSERT_EQ(run(plain, threads, nullptr), expected);
    ASSERT_EQ(run(values.read_only(), threads, nullptr), expected);
    const Plan plan{static_cast<Schedule>(random_() % 3), threads, 7};
    ASSERT_EQ(run(plain, threads, &plan), expected) << static_cast<int>(plan.schedule);
  }
};

TEST_P(ReduceBy, MatchesEachGroupTakenByItself) {
  for (std::size_t i = 0; i < 330 && !HasFailure(); ++i)
    check(make_case(random_, 3000), static_cast<Aggregate>(i % kAggregateNames.size()));
}

TEST_P(ReduceBy, SharesLargeInputsAmongThreads) {
  for (std::size_t i = 0; i < 22 && !HasFailure(); ++i)
    check(make_case(random_, 200'000), static_cast<Aggregate>(i % kAggregateNames.size()));
}

TEST_P(ReduceBy, AddsFloatsAlongTheLastAxis) {
  for (std::size_t done = 0; done < 40 && !HasFailure();) {
    Case test = make_case(random_, 3000);
    const ElementFormat format = format_of(test.values.dtype);
    if (test.slabs * test.width < 3 || !is_float(format)) continue;
    test.slabs *= std::exchange(test.width, 1);
    test.skip_nan = false;
    check(test, ++done % 2 == 0 ? kSum : kMean);
  }
}

// Exponents around the least, the largest and that of 1, from a narrow range or a wide one.
TEST_P(ReduceBy, RoundsShortGroupsOfRows) {
  for (std::size_t i = 0; i < 240 && !HasFailure(); ++i) {
    Case test{};
    test.slabs = 1;
    test.width = 6 + random_() % 40;
    test.ids.resize(1 + random_() % 150);
    test.groups = 1 + 3 * test.ids.size() / (1U << random_() % 9);
    for (std::int32_t& id : test.ids) id = static_cast<std::int32_t>(random_() % test.groups);
    test.values =
        make_input(static_cast<DType>(9 + i % 4), Pattern{}, test.ids.size() * test.width, random_);
    const ElementFormat format = format_of(test.values.dtype);
    const int fraction = std::countr_zero(format.infinity);
    const std::uint64_t fields = format.infinity >> fraction;
    const std::uint64_t span = std::min(1 + random_() % (2U << random_() % 7), fields);
    const std::uint64_t least = (fields - span) * (random_() % 3) / 2;
    const std::uint64_t kept = ~std::uint64_t{0}
                               << random_() % 2 * (random_() % static_cast<unsigned>(fraction));
    for (std::uint64_t& bits : test.values.bits) {
      bits = (((least << fraction) + random_() % (span << fraction)) & kept) |
             random_() % 2 * format.sign_bit();
    }
    check(test, i / 4 % 2 == 0 ? kSum : kMean);
  }
}

// The search from one end stops at different points.
TEST_P(ReduceBy, FindsAGroupThatComesLate) {
  constexpr std::size_t kRows = 20'000;
  for (const std::size_t late : {100U, 5000U, 15'000U, 19'900U}) {
    Case test{std::vector<std::int32_t>(kRows),
              1,
              1,
              2,
              make_input(DType::kFloat32, Pattern{}, kRows, random_),
              false};
    test.ids[late] = test.ids[late + 1] = 1;
    for (const Aggregate op : {kFirst, kLast}) check(test, op);
  }
}

INSTANTIATE_TEST_SUITE_P(, ReduceBy, testing::ValuesIn(cpu::usable_isas()));

TEST(ReduceByApi, TakesRanges) {
  const std::vector<int> ids{0, 1, 0};
  const std::vector<double> prices{1e308, 2, 1e308};
  const Buffer<double> means(reduce_by(ids, prices, kMean).data);
  EXPECT_EQ(std::vector(means.begin(), means.end()), (std::vector<double>{1e308, 2}));
  EXPECT_THROW(reduce_by(ids, ids, kMax, {.length = 3}), std::invalid_argument);
}

}  // namespace
}  // namespace tallymark::test
