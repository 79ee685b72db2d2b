// Assigning keys to ranges by a search tree of splitters.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tallymark/buffer.h"

namespace tallymark::cpu {

// With 128 ranges each level of the tree fits a few AVX-512 registers, and the lines being filled
// fit the L1 cache.
inline constexpr std::size_t kQuickRanges = 128;
inline constexpr std::size_t kMinRanges = 8;

// More ranges take two bytes to name. The lines being filled for the most still fit the L2 cache.
inline constexpr std::size_t kMaxByteRanges = 256;
inline constexpr std::size_t kMaxRanges = 2048;

// Enough that a cell seldom holds more than three splitters, even of floats with both signs.
inline constexpr std::size_t kGridCellsPerRange = 128;
// The grid must leave room in the L2 cache.
inline constexpr std::size_t kMaxGridCells = 65536;

// Range r holds the keys above splitter r - 1, up to splitter r.
template <class Key>
struct SplitterTree {
  std::size_t ranges;  // A power of two.
  // Ascending, and then the largest key, for twice the ranges and at least twice kQuickRanges.
  Buffer<Key> splitters;
  // For wide vectors and quick ranges. Node 1 is the root, and node i has the children 2i and 2i
  // + 1.
  std::array<Key, kQuickRanges> nodes;

  // For the others. Even cells cover the keys from the first splitter to `top`. A search begins at
  // the lowest range of a key's cell, and has fewer than 2 * `first_step` splitters to pass.
  Key top;
  int cell_shift;
  std::size_t first_step;
  Buffer<std::uint16_t> lowest_ranges;
};

template <class Key>
struct ClassifyKernels {
  static const ClassifyKernels& get();

  // For at most a block of keys.
  void (*classify)(const Key* keys, std::size_t size, const SplitterTree<Key>& tree,
                   std::uint8_t* ranges);
  void (*classify_wide)(const Key* keys, std::size_t size, const SplitterTree<Key>& tree,
                        std::uint16_t* ranges);

  // Adds to counts[r] how often r occurs, for each r below `range_count`.
  void (*count)(const std::uint8_t* ranges, std::size_t size, std::size_t range_count,
                std::size_t* counts);

  // Lists where the range is not `excluded`, in a padded array, and returns how often.
  std::size_t (*find_others)(const std::uint16_t* ranges, std::size_t size, std::uint16_t excluded,
                             std::uint32_t* positions);
};

}  // namespace tallymark::cpu
