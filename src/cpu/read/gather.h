// Copying elements out of any layout, and into one.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "core/layout.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu {

// Below a cache line, two moves that overlap cost much less than a call to memcpy.
template <std::size_t kMove = 32>
[[gnu::always_inline]] inline void copy_bytes(const std::byte* from, std::size_t bytes,
                                              std::byte* to) {
  if (kMove == 32 && bytes > 2 * kMove) {
    std::memcpy(to, from, bytes);
  } else if (bytes >= kMove) {
    std::memcpy(to, from, kMove);
    std::memcpy(to + bytes - kMove, from + bytes - kMove, kMove);
  } else if constexpr (kMove > 1) {
    copy_bytes<kMove / 2>(from, bytes, to);
  }
}

// The same for each step along `rows`, with the size of the moves chosen once.
void copy_rows(const std::byte* from, Axis rows, std::size_t bytes, std::byte* to,
               std::ptrdiff_t to_stride);

// Copies `count` elements, from position `begin` on, to `out`: packed, in native byte order.
void gather(const Layout& layout, std::size_t begin, std::size_t count, std::byte* out);

// The same for each step along `rows`, to rows that lie `row_bytes` apart, a column at a time.
// `begin` and `count` are multiples of the inner axis's size.
void gather_columns(const Layout& layout, std::size_t begin, std::size_t count, Axis rows,
                    std::byte* out, std::size_t row_bytes);

// The same for scattered positions.
void gather(const Layout& layout, std::span<const std::size_t> positions, std::byte* out);

// One element, zero-extended.
std::uint64_t bits_at(const Layout& layout, std::size_t position);

// All of them in a new array, and likewise some, with bools as 0 or 1.
Buffer<std::byte> packed(const Layout& layout, std::size_t threads);
Buffer<std::byte> elements_at(const Layout& layout, std::span<const std::int64_t> positions,
                              std::size_t threads);

// Copies packed elements to all of `layout`, whose memory must be writable.
void scatter(const std::byte* elements, const Layout& layout);

}  // namespace tallymark::cpu
