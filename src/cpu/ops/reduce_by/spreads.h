// A variance is the mean of the squared deviations from a centre, which is the mean as a double.
// Both means depend only on their true sums, and so the variance does not depend on any order.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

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
  return error * error > mean_square && mean_square > 0;
}

// From mean squares in `high`, which it overwrites. It reads the counts only if there is a ddof.
void write_spreads(const Job& job, Estimates& squares, std::size_t size, std::byte* results);

}  // namespace tallymark::cpu::reduce_by
