// A variance is the mean of the squared deviations from a centre, which is the mean as a double.
// Both means depend only on their true sums, and so the variance does not depend on any order.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/accumulate/means/kernels/quotients.h"
#include "cpu/ops/reduce_by/job.h"

namespace tallymark::cpu::reduce_by {

// Whether squares overflowed or vanished. Any value that differs from a larger centre does so by
// enough for its square.
inline bool needs_scaling(double centre, double mean_square) {
  return std::isinf(mean_square) || (std::abs(centre) < 0x1p-380 && mean_square < 0x1p-900);
}

// A centre's own rounding, 2^-53 of it, adds its square. Below 2^-48 of the variance that stays.
inline bool is_off_centre(double centre, double mean_square) {
  const double error = centre * 0x1p-29;
  // One comparison, since groups of equal values would make a branch for zero unpredictable.
  return std::min(error * error - mean_square, mean_square) > 0;
}

// The later ones bring the squares of the largest and the smallest doubles into range.
constexpr std::array kScales{1.0, 0x1p-600, 0x1p600};

inline std::uint8_t scaling_power(double centre, double mean_square) {
  if (!needs_scaling(centre, mean_square)) return 0;
  return std::isinf(mean_square) ? 1 : 2;
}

// What each cell's values deviate from. Powers and offsets are empty unless some cell needs them.
struct Centres {
  std::span<const double> means;
  std::span<const std::uint8_t> powers{};  // Which of kScales. Only doubles are scaled.
  std::span<const double> offsets{};

  double scale_of(std::size_t cell) const { return powers.empty() ? 1 : kScales[powers[cell]]; }
  bool is_off(std::size_t cell, double mean_square) const {
    return is_off_centre(means[cell] * scale_of(cell), mean_square);
  }

  // As doubles.
  Payload deviations(const Layout& values, bool squared) const;

  // Takes the scales out of some of the results.
  void unscale(Aggregate op, std::size_t first, std::size_t size, std::byte* results) const;
};

// The payloads of a few stretches of elements, as 8-byte words.
Buffer<std::uint64_t> sample_payloads(const Job& job, const Payload& payload);

// From mean squares in `high`, which it overwrites. It reads the counts only if there is a ddof.
void write_spreads(const Job& job, Estimates& squares, std::size_t size, std::byte* results);

}  // namespace tallymark::cpu::reduce_by
