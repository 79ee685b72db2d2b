// The steps of looking a block of keys up, in any form of set. Ids are below 2^31.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/keyset/kernels/bitmap.h"

namespace tallymark::cpu {

// The id of a key that a set lacks.
inline constexpr std::uint32_t kAbsent = UINT32_MAX;

template <class Key>
struct LookupKernels {
  static const LookupKernels& get();

  // Writes each key's first place among a few, or kAbsent.
  void (*compare)(const Key* keys, std::size_t size, const Key* few, std::size_t count,
                  std::uint32_t* ids);

  // Writes whether the bits of each element, of any width, are among a few patterns, or with
  // `invert` whether they are not.
  void (*match)(const std::byte* elements, std::size_t size, std::size_t width,
                std::span<const std::uint64_t> patterns, bool invert, std::uint8_t* found);

  // Writes key - base, or `limit` if that is less.
  void (*offsets)(const Key* keys, std::size_t size, Key base, std::uint32_t limit,
                  std::uint32_t* offsets);

  // Makes the id kAbsent wherever a key is not its resident. Lists those whose id was not 0, in a
  // padded array, and returns their number.
  std::size_t (*settle)(const Key* keys, const Key* residents, std::size_t size, std::uint32_t* ids,
                        std::uint32_t* strays);

  // Writes each offset's bit as a bool.
  void (*test)(const BitmapWord* bitmap, const std::uint32_t* offsets, std::size_t size,
               std::uint8_t* found);

  // Lists where the ids are not kAbsent, in a padded array, and returns how often.
  std::size_t (*list)(const std::uint32_t* ids, std::size_t size, std::uint32_t* places);

  // These write whether each id is not kAbsent, and first + id or -1.
  void (*flags)(const std::uint32_t* ids, std::size_t size, std::uint8_t* found);
  void (*positions)(const std::uint32_t* ids, std::size_t size, std::int64_t first,
                    std::int64_t* positions);
};

}  // namespace tallymark::cpu
