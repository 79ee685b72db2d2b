// From the rows of short groups straight to their sums or means.
#pragma once

#include <cstddef>

#include "cpu/accumulate/means/kernels/quotients.h"
#include "cpu/ops/reduce_by/kernels/segments.h"

namespace tallymark::cpu::reduce_by {

struct ShortSumKernels {
  static const ShortSumKernels& get();

  // Writes the sums or means of floats, up to the first group that is longer than a stack or whose
  // rounding it cannot prove. Returns how many it did. It may spoil the other groups' results.
  std::size_t (*write)(const Segments& segments, Quotient quotient, const ResultRows& results);
};

}  // namespace tallymark::cpu::reduce_by
