// Reducing the rows of each of some groups, in registers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/order.h"
#include "cpu/accumulate/means/kernels/quotients.h"
#include "cpu/read/block.h"

namespace tallymark::cpu::reduce_by {

// Some columns of the rows of some groups, which make at most a block of cells. The rows are listed
// by group, and a slot is a place in that list. No group here is empty.
struct Segments {
  const std::byte* data;  // The first of those columns, in row zero.
  std::ptrdiff_t stride;  // From row to row, in bytes.
  std::size_t width;
  const std::uint32_t* rows;     // By slot. Null if each row's slot is its own number.
  std::size_t slots;             // In the whole list.
  const std::uint32_t* offsets;  // Each group's first slot, and then the last one's end.
  std::size_t groups;

  std::size_t row_at(std::size_t slot) const { return rows == nullptr ? slot : rows[slot]; }
  const std::byte* address(std::size_t slot) const {
    return data + static_cast<std::ptrdiff_t>(row_at(slot)) * stride;
  }
};

// Each cell's largest key, as wide as the elements, and for the arg forms the first row with it.
struct Leaders {
  Block<std::uint64_t> keys;
  Block<std::uint32_t> rows;
};

// The sums of so few bfloat16 are mostly exact in floats. They always make one stack.
inline constexpr std::size_t kMaxFewRows = 6;

struct SegmentKernels {
  static const SegmentKernels& get();

  // Writes the sums or means of at most kMaxFewRows bfloat16 each, faster than `add` and rounding.
  // Returns false if they may be wrong, or one is a NaN.
  bool (*add_few)(const Segments& segments, bool divides, std::byte* results);

  // Returns whether QuotientKernels::round_exact will do, and then writes no `low` or
  // `doubt`.
  bool (*add)(const Segments& segments, ElementFormat format, bool skips_nan, Estimates& sums);

  // The same for the squares of floats' deviations from each cell's centre.
  void (*add_squares)(const Segments& segments, ElementFormat format, bool skips_nan,
                      const Block<double>& centres, Estimates& sums);

  // By RankOrder if it finds the rows, else by ValueOrder.
  void (*lead)(const Segments& segments, Ranking ranking, bool finds_rows, Leaders& leaders);

  // From ValueOrder's keys back to elements.
  void (*decode)(const Leaders& leaders, std::size_t size, Ranking ranking, std::byte* elements);
};

}  // namespace tallymark::cpu::reduce_by
