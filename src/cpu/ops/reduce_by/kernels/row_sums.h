// Adding the rows of each of some groups.
#pragma once

#include <cstddef>

#include "core/element_format.h"
#include "cpu/accumulate/means/kernels/quotients.h"
#include "cpu/ops/reduce_by/kernels/segments.h"
#include "cpu/read/block.h"

namespace tallymark::cpu::reduce_by {

struct RowSumKernels {
  static const RowSumKernels& get();

  // For groups that are not empty, and make at most a block of cells. Returns whether
  // QuotientKernels::round_exact will do, and then writes no `low` or `doubt`.
  bool (*add)(const Segments& segments, ElementFormat format, bool skips_nan, Estimates& sums);

  // The same for the squares of floats' deviations from each cell's centre.
  void (*add_squares)(const Segments& segments, ElementFormat format, bool skips_nan,
                      const Block<double>& centres, Estimates& sums);
};

}  // namespace tallymark::cpu::reduce_by
