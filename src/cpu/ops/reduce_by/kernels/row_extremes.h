// Comparing the rows of each of some groups.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/order.h"
#include "cpu/ops/reduce_by/kernels/segments.h"
#include "cpu/read/block.h"

namespace tallymark::cpu::reduce_by {

// Each cell's largest key, as wide as the elements, and for the arg forms the first row with it.
struct Leaders {
  Block<std::uint64_t> keys;
  Block<std::uint32_t> rows;
};

struct RowExtremeKernels {
  static const RowExtremeKernels& get();

  // Writes the extremes, up to the first group that is longer than a stack. Returns how many it
  // did. It may spoil the other groups' results.
  std::size_t (*write)(const Segments& segments, Ranking ranking, const ResultRows& results);

  // For groups that are not empty, and make at most a block of cells. It goes by RankOrder if it
  // finds the rows, else by ValueOrder.
  void (*lead)(const Segments& segments, Ranking ranking, bool finds_rows, Leaders& leaders);

  // From ValueOrder's keys back to elements.
  void (*decode)(const Leaders& leaders, std::size_t size, Ranking ranking, std::byte* elements);
};

}  // namespace tallymark::cpu::reduce_by
