// What the kernels that reduce the rows of each of some groups, in registers, work on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace tallymark::cpu::reduce_by {

// A stack is the rows that are reduced in registers, a vector or two of columns at a time. It is
// short enough for its sums of floats to be exact in doubles, nearly always.
inline constexpr std::size_t kMaxStack = 128;

// A stack is read in strips of rows, while the next strip is asked for. With both in the L1 cache,
// wide rows came from memory almost twice as fast as in strips of 32.
constexpr std::size_t strip_for(std::size_t row_bytes) {
  return std::clamp<std::size_t>(16384 / row_bytes, 8, 32);
}

// At most a block of the columns of the rows of some groups. The rows are listed by group, and a
// slot is a place in that list.
struct Segments {
  const std::byte* data;  // The first of those columns, in row zero.
  std::ptrdiff_t stride;  // From row to row, in bytes.
  std::size_t width;
  const std::uint32_t* rows;     // By slot.
  std::size_t slots;             // In the whole list.
  const std::uint32_t* offsets;  // Each group's first slot, and then the last one's end.
  std::size_t groups;

  std::size_t strip;

  const std::byte* address(std::uint32_t row) const {
    return data + static_cast<std::ptrdiff_t>(row) * stride;
  }
};

// Where the results of those groups and columns go.
struct ResultRows {
  std::byte* data;
  std::size_t pitch;    // From group to group, in bytes.
  std::uint64_t empty;  // The bits for a group with no rows.
};

}  // namespace tallymark::cpu::reduce_by
