// Integers of any type as 32- or 64-bit words.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_format.h"

namespace tallymark::cpu {

struct IntegerKernels {
  static const IntegerKernels& get();

  // Writes the low 32 bits of each integer, and returns the largest. With one that is negative or
  // from 2^32 on, that is 2^64 - 1.
  std::uint64_t (*narrow)(const std::byte* elements, std::size_t size, ElementFormat format,
                          std::uint32_t* words);

  // The same for only those whose bits are set, which it packs in a padded array. `size` becomes
  // their number.
  std::uint64_t (*narrow_kept)(const std::byte* elements, const std::uint8_t* kept,
                               std::size_t& size, ElementFormat format, std::uint32_t* words);

  // The same for those, with `filler` in place of each other.
  std::uint64_t (*narrow_or)(const std::byte* elements, const std::uint8_t* kept, std::size_t size,
                             ElementFormat format, std::uint32_t filler, std::uint32_t* words);

  // Writes each element as a 64-bit word: an integer's value, or a float's bits.
  void (*widen)(const std::byte* elements, std::size_t size, ElementFormat format,
                std::uint64_t* words);
};

}  // namespace tallymark::cpu
