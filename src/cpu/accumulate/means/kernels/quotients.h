// From sums that are known closely to their floats, or those of their means.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/element_format.h"
#include "cpu/read/block.h"

namespace tallymark::cpu {

// Each true sum of `count` numbers is within 2 * doubt of high + low. A `high` that is not finite
// is the sum itself if there is no doubt, or if the result is narrower than a double.
struct Estimates {
  Block<double> high;
  Block<double> low;
  Block<double> doubt;
  Block<double> count;

  void clear_errors(std::size_t size) {
    std::memset(low.data(), 0, size * sizeof(double));
    std::memset(doubt.data(), 0, size * sizeof(double));
  }
};

struct Quotient {
  ElementFormat result;  // Any float.
  bool divides;          // Whether it is the mean, rather than the sum.
};

// No step overflows for sums below this. Larger ones are never proved.
inline constexpr double kHugeSum = 0x1p1000;

struct QuotientKernels {
  static const QuotientKernels& get();

  // Writes the first `size` results. Lists the positions of those that the doubt leaves unproved
  // in a padded array, and returns their number. The others depend only on the true sum.
  std::size_t (*round)(const Estimates& sums, std::size_t size, Quotient quotient,
                       std::byte* results, std::uint32_t* unproved);

  // The same, several times faster, where each `high` is the sum itself, of under 2^28 floats that
  // are narrower than a double if it divides. It reads no `low` or `doubt`.
  void (*round_exact)(const Estimates& sums, std::size_t size, Quotient quotient,
                      std::byte* results);

  // Gives those bits to each result, of 2, 4 or 8 bytes, whose count is zero.
  void (*fill_empty)(const double* counts, std::size_t size, std::uint64_t bits, std::size_t width,
                     std::byte* results);
};

}  // namespace tallymark::cpu
