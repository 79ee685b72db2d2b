// Every schedule of bincount, imposed on every instruction set, against sums done on paper.
#include "cpu/ops/bincount/bincount.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <map>
#include <random>
#include <string>
#include <variant>

#include <gtest/gtest.h>

#include "bincount_reference.h"
#include "core/dims.h"
#include "core/errors.h"
#include "cpu/read/sample.h"
#include "laid_out.h"
#include "on_each_isa.h"
#include "reference.h"

namespace tallymark::test {
namespace {

using cpu::accumulate::Plan;
using cpu::accumulate::Schedule;

struct Case {
  Input x;
  std::optional<Input> weights{};
  std::array<std::size_t, 3> shape{};  // The axis is the middle one.
  BincountOptions options{.axis = 1};
  std::array<std::optional<ArrayView>, 2> views{};  // Of x and weights, unless they are packed.
};

// Floats whose exponents span anything from nothing to the whole range. Few significant bits make
// ties, negated copies cancel, and rare extremes slip past the sample.
Input make_weights(DType dtype, std::size_t size, Random& random) {
  const ElementFormat format = format_of(dtype);
  Input weights = make_input(dtype, static_cast<Pattern>(random() % kPatterns), size, random);
  if (format.kind != Kind::kFloat || random() % 4 == 0) return weights;

  const auto fraction_bits = static_cast<std::uint64_t>(std::countr_zero(format.infinity));
  const std::uint64_t fields = format.infinity >> fraction_bits;
  const std::uint64_t spread = std::min(fields, std::uint64_t{1} << random() % 12);
  const std::uint64_t lowest =
      std::array{0UL, fields - spread, random() % (fields - spread + 1)}[random() % 3];
  const std::uint64_t coarse = random() % 2 * (random() % fraction_bits);
  const std::uint64_t rarity = std::uint64_t{2} << random() % 14;
  for (std::size_t i = 0; i < size; ++i) {
    std::uint64_t bits = (lowest + random() % spread) << fraction_bits |
                         (random() >> (64 - fraction_bits) >> coarse << coarse);
    if (i > 0 && random() % 3 == 0)
      bits = weights.bits[i - 1 - random() % std::min<std::size_t>(i, 4)];
    if (random() % rarity == 0 && rarity > 100) bits = random() & format.all_bits();
    weights.bits[i] = bits ^ (random() % 2 * format.sign_bit());
  }
  return weights;
}

// A number of so many digits, a half or a quarter of its last place, and a few others that decide
// the tie from far below, or cancel. Exponents are within `range` of zero.
std::vector<double> near_tie(int digits, int range, Random& random) {
  std::vector<double> weights;
  const auto below = [&](int most) { return std::uniform_int_distribution(0, most - 1)(random); };
  const auto add = [&](double weight, int exponent) {
    weights.push_back(std::ldexp(random() % 2 == 0 ? weight : -weight, exponent));
  };
  const int top = std::min(below(2 * range) - range, 1024);
  const auto significand = std::array{1UL << 63, ~0UL, random() | 1UL << 63}[random() % 3];
  add(static_cast<double>(significand >> (64 - digits)), top - digits);
  add(1, top - digits - 1 - below(2));
  for (int others = below(4); others > 0; --others) {
    add(1 + below(8), top - digits - 4 - below(1 << below(9)));
    if (random() % 4 == 0) add(1, std::min(top + below(range), 1023));
    if (random() % 2 == 0) weights.push_back(-weights.back());
  }
  return weights;
}

Case make_case(Random& random, std::size_t max_size) {
  Case test{{static_cast<DType>(random() % 9), {}}};
  const bool batched = random() % 3 == 0;
  const std::size_t outer = batched ? 1 + random() % 12 : 1;
  const std::size_t inner = batched ? 1 + random() % 2 * (random() % 5) : 1;
  test.shape = {outer, random() % (max_size / (outer * inner) + 2), inner};
  const std::size_t size = outer * test.shape[1] * inner;

  const ElementFormat format = format_of(test.x.dtype);
  const std::uint64_t bins =
      1 +
      random() % std::min(format.sign_bit(), std::uint64_t{1} << random() % (batched ? 12 : 18));
  const std::uint64_t repeats = random() % 4 * (random() % 30);
  const bool drop = random() % 3 == 0;
  for (std::uint64_t value = 0; test.x.bits.size() < size;) {
    if (random() % (repeats + 1) == 0) value = random() % bins;
    const bool negative = drop && format.kind == Kind::kSigned && random() % 9 == 0;
    test.x.bits.push_back(negative ? value | format.sign_bit() : value);
  }
  if (drop) test.options.out_of_range = OutOfRange::kDrop;
  if (random() % 2 == 0) {
    test.options.length = drop ? random() % (bins + 2) : bins + 1;
  } else {
    test.options.minlength = static_cast<std::int64_t>(random() % (2 * bins));
  }

  if (random() % 4 != 0) {
    test.weights =
        make_weights(static_cast<DType>(random() % 2 == 0 ? random() % kDTypes : 9 + random() % 4),
                     size, random);
  }
  const bool floats = test.weights && format_of(test.weights->dtype).kind == Kind::kFloat;
  test.options.dtype = std::array{DType::kFloat32, DType::kFloat64, DType::kInt32,
                                  DType::kInt64}[random() % (floats ? 2 : 4)];
  return test;
}

// The bits of every cell, or the index of the first that overflows.
using Answer = std::variant<std::vector<std::uint64_t>, std::string>;

Answer on_paper(const Case& test) {
  const auto [outer, depth, inner] = test.shape;
  auto bins = static_cast<std::size_t>(test.options.length.value_or(test.options.minlength));
  std::map<std::array<std::size_t, 3>, PaperSum> sums;
  for (std::size_t i = 0; i < test.x.bits.size(); ++i) {
    const long double value = value_of(test.x.dtype, test.x.bits[i]);
    if (value < 0 || (test.options.length && value >= bins)) continue;
    const auto bin = static_cast<std::size_t>(value);
    bins = std::max(bins, bin + 1);
    sums[{i / (depth * inner), bin, i % inner}].add(
        test.weights ? value_of(test.weights->dtype, test.weights->bits[i]) : 1);
  }
  std::vector<std::uint64_t> cells(outer * bins * inner);
  for (const auto& [place, sum] : sums) {
    const std::optional<std::uint64_t> bits = sum.as(test.options.dtype.value_or(DType::kInt64));
    if (!bits) return tuple_text(std::vector<std::int64_t>(place.begin(), place.end()));
    cells[(place[0] * bins + place[1]) * inner + place[2]] = *bits;
  }
  return cells;
}

Answer computed(const Case& test, std::size_t threads, const Plan* plan) {
  const std::vector<std::int64_t> shape(test.shape.begin(), test.shape.end());
  const std::vector<std::byte> x_bytes = test.x.packed();
  const std::vector<std::byte> weight_bytes = test.weights.value_or(test.x).packed();
  const auto x = test.views[0].value_or(ArrayView{x_bytes.data(), test.x.dtype, shape});
  const auto weights = test.views[1].value_or(
      ArrayView{weight_bytes.data(), test.weights.value_or(test.x).dtype, shape});
  try {
    const Array result = cpu::bincount::compute(
        check_bincount(x, test.weights ? &weights : nullptr, test.options, nullptr),
        cpu::this_machine(threads), plan);
    const ElementFormat format = format_of(result.dtype);
    std::vector<std::uint64_t> cells(result.data.size() / format.width);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      std::memcpy(&cells[i], &result.data[i * format.width], format.width);
      if (format.kind == Kind::kFloat && (cells[i] & ~format.sign_bit()) > format.infinity)
        cells[i] = UINT64_MAX;
    }
    return cells;
  } catch (const std::overflow_error& error) {
    const std::string text = error.what();
    return text.substr(text.find('('), text.find(')') + 1 - text.find('('));
  }
}

class Bincount : public OnEachIsa {
 protected:
  void check_every_schedule(const Case& test) { check_every_schedule(test, 1 + random_() % 4); }

  void check_every_schedule(const Case& test, std::size_t threads) {
    const Answer expected = on_paper(test);
    const bool few_bins = expected.index() == 0 && std::get<0>(expected).size() < 5000;
    const std::array plans{
        Plan{Schedule::kDirect}, Plan{Schedule::kPrivate, threads},
        Plan{Schedule::kDirect, threads},
        Plan{Schedule::kWindowed, threads,
             static_cast<int>(few_bins ? 1 + random_() % 9 : 10 + random_() % 7)}};
    ASSERT_TRUE(computed(test, threads, nullptr) == expected) << "as planned";
    for (const Plan& plan : plans) {
      ASSERT_TRUE(computed(test, threads, &plan) == expected) << "plan " << &plan - plans.data();
    }
  }
};

TEST_P(Bincount, RandomCases) {
  for (std::size_t trial = 0; trial < 400 && !HasFailure(); ++trial) {
    SCOPED_TRACE("trial " + std::to_string(trial));
    check_every_schedule(make_case(random_, trial % 20 == 0 ? 30000 : 70 + trial % 2 * 1100));
  }
}

TEST_P(Bincount, ManyThreads) {
  for (std::size_t trial = 0; trial < 9 && !HasFailure(); ++trial)
    check_every_schedule(make_case(random_, 30000), 16UL << trial % 3 * 2);
}

TEST_P(Bincount, NearTiesOfEveryRange) {
  for (std::size_t trial = 0; trial < 40 && !HasFailure(); ++trial) {
    const DType result = trial % 2 == 0 ? DType::kFloat32 : DType::kFloat64;
    const exact::FloatFormat format = format_of(result).float_format();
    const auto range = trial % 4 < 2 ? 6 - format.min_exponent() : 1L << random_() % 5;
    std::vector<std::pair<std::uint64_t, double>> elements;
    for (std::uint64_t bin = 0; bin < 300; ++bin) {
      for (const double weight :
           near_tie(static_cast<int>(format.fraction_bits) + 1, static_cast<int>(range), random_))
        elements.emplace_back(bin, weight);
    }
    std::ranges::shuffle(elements, random_);

    Case test{{DType::kUInt16, {}}, Input{DType::kFloat64, {}}, {1, elements.size(), 1}};
    test.options.dtype = result;
    for (const auto& [bin, weight] : elements) {
      test.x.bits.push_back(bin);
      test.weights->bits.push_back(std::bit_cast<std::uint64_t>(weight));
    }
    check_every_schedule(test);
  }
}

TEST_P(Bincount, AnyLayout) {
  for (std::size_t trial = 0; trial < 100 && !HasFailure(); ++trial) {
    Case test = make_case(random_, 1500);
    if (test.x.bits.empty()) continue;
    const std::vector<std::int64_t> shape(test.shape.begin(), test.shape.end());
    const LaidOut x(test.x, shape, false, random_);
    const LaidOut weights(test.weights.value_or(test.x), shape, false, random_);
    test.x = x.elements();
    if (test.weights) test.weights = weights.elements();
    test.views = {x.read_only(), weights.read_only()};
    check_every_schedule(test);
  }
}

TEST_P(Bincount, InexactSumsOfSmallIntegersAreRightToo) {
  for (std::size_t trial = 0; trial < 60 && !HasFailure(); ++trial) {
    Case test = make_case(random_, 2000);
    const auto dtype = static_cast<DType>(9 + trial % 4);
    const ElementFormat format = format_of(dtype);
    const int fraction_bits = std::countr_zero(format.infinity);
    const std::uint64_t one = format.infinity >> fraction_bits >> 1;
    test.weights = {dtype, std::vector<std::uint64_t>(test.x.bits.size())};
    for (std::uint64_t& bits : test.weights->bits) {
      bits = random_() % 500 == 0 ? format.infinity + random_() % 2
                                  : (one + random_() % 4) << fraction_bits;
      bits |= random_() % 2 * format.sign_bit();
    }
    test.options.exact = false;
    test.options.dtype = random_() % 2 == 0 ? DType::kFloat32 : DType::kFloat64;
    check_every_schedule(test);
  }
}

TEST_P(Bincount, WeightsThatTheSampleMissesAreAddedToo) {
  // Two percent of the weights are tiny, and every third of those tinier still.
  Case test{{DType::kUInt8, {}}, Input{DType::kFloat64, {}}, {1, 40000, 1}};
  const Buffer<std::size_t> sampled = cpu::sample_positions(40000, 256, 0);
  for (std::size_t i = 0; i < 40000; ++i) {
    const bool tiny = i % 50 == 0 && !std::ranges::binary_search(sampled, i);
    test.x.bits.push_back(tiny ? 1 + random_() % 9 : 0);
    test.weights->bits.push_back(
        std::bit_cast<std::uint64_t>(tiny ? std::ldexp(1.0, i % 3 == 0 ? -900 : -200) : 1));
  }
  test.options.dtype = DType::kFloat64;
  check_every_schedule(test);
}

TEST_P(Bincount, IntegerSumsWidenBeforeTheyOverflow) {
  constexpr std::size_t kSize = 4095;
  for (const DType dtype : {DType::kInt64, DType::kUInt64}) {
    for (int bits = 49; bits < 54; ++bits) {
      for (const std::uint64_t weight : {(1UL << bits) - 1, 1UL << bits, 0 - (1UL << bits)}) {
        Case test{{DType::kUInt8, {}}, Input{dtype, {}}, {1, kSize, 1}};
        test.x.bits.resize(kSize);
        test.weights->bits.resize(kSize, weight);
        // In some, the first batch is harmless.
        std::fill_n(test.weights->bits.begin(), random_() % 2 * 2100, 1);
        test.options.dtype = random_() % 2 == 0 ? DType::kInt64 : DType::kFloat64;
        check_every_schedule(test);
      }
    }
  }
}

TEST_P(Bincount, IgnoresTheRoundingMode) {
  for (std::size_t trial = 0; trial < 50; ++trial) {
    const Case test = make_case(random_, 300);
    const int mode = std::array{FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[trial % 3];
    std::fesetround(mode);
    const auto found = computed(test, 1, nullptr);
    EXPECT_EQ(std::fegetround(), mode);
    std::fesetround(FE_TONEAREST);
    ASSERT_TRUE(found == on_paper(test));
  }
}

INSTANTIATE_TEST_SUITE_P(, Bincount, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace tallymark::test
