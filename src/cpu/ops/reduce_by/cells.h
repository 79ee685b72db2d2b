// Passes over the cells of a result, on all threads.
#pragma once

#include <algorithm>
#include <cstddef>

#include "cpu/accumulate/float_mode.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {

// A cell takes about as long as streaming this many bytes.
inline constexpr std::size_t kCellBytes = 16;

// Without branches, since empty cells may lie anywhere.
template <class Bits>
Bits chosen(bool wanted, Bits value, Bits otherwise) {
  return static_cast<Bits>(otherwise ^ ((value ^ otherwise) & (0 - static_cast<Bits>(wanted))));
}

// Calls visit(cell), in the default floating-point mode.
template <class Visitor>
void for_each_cell(const Job& job, const Visitor& visit) {
  for_each_streamed_chunk(job.cells(), kCellBytes, job.machine.threads,
                          [&](std::size_t begin, std::size_t end) {
                            const accumulate::DefaultFloatMode mode;
                            for (const Visitor own = visit; begin < end; ++begin) own(begin);
                          });
}

// Calls visit(first cell, number of cells, cell of `coarse`) for all that one of those stands for
// in a slab. `coarse` is the job itself, or has one cell for each group.
template <class Visitor>
void for_each_run(const Job& job, const Job& coarse, const Visitor& visit) {
  if (coarse.cells() == job.cells())
    return for_each_cell(job, [=](std::size_t cell) { visit(cell, std::size_t{1}, cell); });
  for_each_streamed_chunk(job.slabs * job.groups, kCellBytes * job.width, job.machine.threads,
                          [&](std::size_t row, std::size_t end) {
                            const accumulate::DefaultFloatMode mode;
                            for (std::size_t group = row % job.groups; row < end; ++row) {
                              visit(row * job.width, job.width, group);
                              if (++group == job.groups) group = 0;
                            }
                          });
}

}  // namespace tallymark::cpu::reduce_by
