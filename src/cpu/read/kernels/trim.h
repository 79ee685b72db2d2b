// Strings without their padding: the zeros that fill a cell, and the high bytes of small units.
#pragma once

#include <cstddef>
#include <span>

#include "core/strings.h"

namespace tallymark::cpu {

struct TrimKernels {
  static constexpr std::size_t kOverread = 128;
  // What `narrow` may write after the last string, and so leaves it padded.
  static constexpr std::size_t kSpareRoom = Text::kPaddedBytes;

  static const TrimKernels& get();

  // Gives each the extent of `cell`, less the units of zero at its end. With `may_overread`,
  // kOverread more bytes can be read after each cell.
  void (*trim)(std::span<Text> texts, Text cell, bool may_overread);

  // Copies the texts to `narrowed`. Those with at most `max_units` units of four bytes, all below
  // 256, become strings of bytes in `room`.
  void (*narrow)(std::span<const Text> texts, bool padded, std::size_t max_units, std::byte* room,
                 Text* narrowed);

  // Writes units of four bytes as bytes. Returns whether all are below 256.
  bool (*narrow_all)(const std::byte* units, std::size_t count, std::byte* bytes);
};

}  // namespace tallymark::cpu
