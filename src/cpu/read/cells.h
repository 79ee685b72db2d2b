// Elements of any width, such as NumPy's strings.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/read/gather.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/memory.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {

// Copies those at some positions to a new array. `cells` has the first byte of each.
inline Buffer<std::byte> cells_at(const Layout& cells, std::size_t width,
                                  std::span<const std::int64_t> positions, std::size_t threads) {
  // Far enough for a miss to end.
  constexpr std::size_t kLookAhead = 16;
  Buffer<std::byte> taken(positions.size() * width);
  // The bound matters only if another thread changed the input while the positions were found.
  const auto cell = [&](std::size_t i) {
    return address_of(cells, std::min(static_cast<std::size_t>(positions[i]), cells.size - 1));
  };
  for_each_streamed_chunk(positions.size(), kCacheLine + 2 * width, threads,
                          [&](std::size_t begin, std::size_t end) {
                            for (std::size_t i = begin; i < end; ++i) {
                              __builtin_prefetch(cell(std::min(i + kLookAhead, end - 1)), 0, 2);
                              copy_bytes(cell(i), width, &taken[i * width]);
                            }
                          });
  return taken;
}

}  // namespace tallymark::cpu
