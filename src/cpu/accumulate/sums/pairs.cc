#include "cpu/accumulate/sums/pairs.h"

#include <array>
#include <bit>
#include <cstddef>
#include <limits>

#include "core/errors.h"
#include "cpu/accumulate/sums/kernels/rounding.h"

namespace tallymark::cpu::accumulate {
namespace {

constexpr ElementFormat kDouble = format_of(DType::kFloat64);

// The exponents of the units. In the first, no sum of 2^64 doubles overflows.
constexpr std::array<exact::Count, 2> kUnits{128, 0};
// A smaller sum, in those units, is well within the range of plain doubles.
constexpr double kLeastScaled = 0x1p872;
// Each term takes 53 or more of a sum's 2,162 bits.
constexpr std::size_t kMaxTerms = 48;

double nearest(const WideSum& sum, exact::Count unit) {
  double value = 0;
  sum.write(kDouble, reinterpret_cast<std::byte*>(&value), -unit);
  return value;
}

void add_term(WideSum& sum, double value, exact::Count unit) {
  exact::Term term = exact::float_term(std::bit_cast<exact::Word>(value), kDouble.float_format());
  term.exponent += unit;
  sum.add(term);
}

}  // namespace

void write_pairs(const exact::Limb* sums, std::size_t count, exact::Grid grid, std::byte* pairs) {
  const double low_unit = power_of_two(grid.scale);
  const double top_unit = power_of_two(grid.scale + grid.limb_bits);
  for (std::size_t i = 0; i < count; ++i, sums += grid.limbs) {
    std::array<exact::Limb, 2> limbs{sums[0], grid.limbs == 2 ? sums[1] : 0};
    exact::carry(limbs.data(), 2, grid.limb_bits);
    // In two halves, the top limb converts exactly.
    const exact::Limb middle = limbs[1] & UINT32_MAX;
    Pair pair{static_cast<double>(limbs[1] - middle) * top_unit};
    const double error = add_exactly(pair.high, static_cast<double>(middle) * top_unit);
    // That has at most ten bits, just above those of the low limb, so the two add exactly.
    pair.low = add_exactly(pair.high, error + static_cast<double>(limbs[0]) * low_unit);
    reinterpret_cast<Pair*>(pairs)[i] = pair;
  }
}

void write_pairs(const Cascade* sums, std::size_t first, std::size_t count, std::byte* pairs,
                 OpenCells& open) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::optional<Pair> pair = exact_pair(sums[i]);
    reinterpret_cast<Pair*>(pairs)[i] = pair.value_or(Pair{sums[i].high});
    if (!pair && std::isfinite(sums[i].high)) open.push_back(static_cast<std::uint32_t>(first + i));
  }
}

Pair LongSums::pair_for(WideSum sum) {
  std::array<double, kMaxTerms> terms{};
  std::size_t size = 0;
  for (const exact::Count unit : kUnits) {
    for (;; ++size) {
      const double term = nearest(sum, unit);
      if (!std::isfinite(term)) return {term, 0};
      if (term == 0 || (unit != 0 && std::abs(term) < kLeastScaled)) break;
      add_term(sum, -term, unit);
      terms[size] = term;
    }
    ++size;
  }
  if (terms[0] == 0 && terms[3] == 0) return {terms[1], terms[2]};

  const std::scoped_lock lock(mutex_);
  const auto place = static_cast<double>(terms_.size() + 1);
  terms_.insert(terms_.end(), terms.data(), terms.data() + size);
  return {std::numeric_limits<double>::quiet_NaN(), place};
}

void add_pair(WideSum& sum, Pair pair, std::span<const double> long_terms) {
  if (!pair.is_long()) {
    sum.add(pair.high);
    return sum.add(pair.low);
  }
  const bool is_listed = pair.low >= 1 && pair.low <= static_cast<double>(long_terms.size());
  std::size_t place = is_listed ? static_cast<std::size_t>(pair.low) - 1 : long_terms.size();
  for (const exact::Count unit : kUnits) {
    for (;; ++place) {
      // No real sum reaches 2^1088, and a wide one has no room for much more.
      if (place >= long_terms.size() || (unit != 0 && !(std::abs(long_terms[place]) < 0x1p960)))
        refuse("tallymark", "an unrounded sum is malformed");
      if (long_terms[place] == 0) break;
      add_term(sum, long_terms[place], unit);
    }
    ++place;
  }
}

}  // namespace tallymark::cpu::accumulate
