// Text of code points as UTF-8, in which strings of any two forms can be compared.
#pragma once

#include <cstddef>

#include "core/strings.h"

namespace tallymark::cpu::sets {

struct Utf8Kernels {
  // The bytes that a text may take, and those that may be written after the last.
  static std::size_t room_for(Text text) { return 2 * text.bytes(); }
  static constexpr std::size_t kSlack = Text::kPaddedBytes;

  static const Utf8Kernels& get();

  // Writes a block of texts one after another, and makes them refer to that. Surrogates are encoded
  // as any others, and numbers beyond Unicode stay distinct.
  void (*encode)(Text* texts, std::size_t count, std::byte* out);
};

}  // namespace tallymark::cpu::sets
