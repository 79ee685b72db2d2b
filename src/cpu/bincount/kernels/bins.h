// From the elements of x to the cells of a table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_format.h"

namespace tallymark::cpu {

// How many spare cells stand in for a hot one.
inline constexpr std::uint32_t kSpareCells = 8;

struct BinKernels {
  static const BinKernels& get();

  // Writes the low 32 bits of each integer, and returns the largest, read as unsigned. With a
  // negative one that is 2^64 - 1.
  std::uint64_t (*narrow)(const std::byte* elements, std::size_t size, ElementFormat format,
                          std::uint32_t* bins);

  // Writes each element as a 64-bit word: an integer's value, or a float's bits.
  void (*widen)(const std::byte* elements, std::size_t size, ElementFormat format,
                std::uint64_t* words);

  // Packs the words below `limit`, and their positions, in padded arrays. Returns their number.
  std::size_t (*keep_below)(const std::uint64_t* words, std::size_t size, std::uint64_t limit,
                            std::uint32_t* bins, std::uint32_t* positions);

  // cells[i] = cells[i] * factor + offsets[i]
  void (*multiply_add)(std::uint32_t* cells, std::size_t size, std::uint32_t factor,
                       const std::uint32_t* offsets);

  // Spreads the occurrences of `hot` over the kSpareCells cells from `first_spare` on.
  void (*divert)(std::uint32_t* cells, std::size_t size, std::uint32_t hot,
                 std::uint32_t first_spare);
};

}  // namespace tallymark::cpu
