// Sums that are not yet rounded, in a form that can travel between machines.
#pragma once

#include <cmath>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/element_format.h"
#include "cpu/accumulate/output.h"
#include "cpu/accumulate/sums/cascade.h"
#include "cpu/accumulate/sums/kernels/integers.h"
#include "cpu/accumulate/sums/wide_sum.h"

namespace tallymark::cpu::accumulate {

// The sum is exactly high + low, and `high` is the double nearest to it. If that is not finite,
// `low` is zero, unless the sum is a *long* one, which two doubles cannot hold. Then `high` is NaN,
// and `low` is one more than where its terms begin in a list.
struct Pair {
  double high = 0;
  double low = 0;

  bool is_long() const { return std::isnan(high) && low != 0; }
};

// As the result of an exact sum, it asks for pairs.
inline constexpr ElementFormat kPairFormat{Kind::kFloat, sizeof(Pair)};

// Two doubles hold the sum of 2^42 integers, more than any chunk has.
template <class Total>
void write_integer_pairs(const Total* totals, std::size_t count, std::byte* pairs) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto high = static_cast<double>(totals[i]);
    const auto low = static_cast<double>(Int128{totals[i]} - static_cast<Int128>(high));
    reinterpret_cast<Pair*>(pairs)[i] = {high, low};
  }
}

// For a grid that suits anchors, with limbs of at most 43 bits.
void write_pairs(const exact::Limb* sums, std::size_t count, exact::Grid grid, std::byte* pairs);

// Leaves open those that have lost any bits. A sum whose `high` is not finite gives that.
void write_pairs(const Cascade* sums, std::size_t first, std::size_t count, std::byte* pairs,
                 OpenCells& open);

// Nothing if the cascade has lost any bits, or is not finite.
inline std::optional<Pair> exact_pair(Cascade sum) {
  const double lost = sum.slack + std::abs(add_exactly(sum.low, sum.pending));
  const double low = add_exactly(sum.high, sum.low);
  return lost == 0 && std::isfinite(low) ? std::optional(Pair{sum.high, low}) : std::nullopt;
}

// The terms of long sums. Each has those in units of 2^128, a zero, the plain ones, and a zero.
class LongSums {
 public:
  // Lists the sum's terms if it is long. Many threads may call it at once.
  Pair pair_for(WideSum sum);

  std::span<const double> terms() const { return terms_; }

 private:
  std::mutex mutex_;
  std::vector<double> terms_;
};

// Throws std::invalid_argument if a long sum's terms are not in the list.
void add_pair(WideSum& sum, Pair pair, std::span<const double> long_terms);

}  // namespace tallymark::cpu::accumulate
