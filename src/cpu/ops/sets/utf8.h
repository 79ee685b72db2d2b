// Text of code points as UTF-8, in which strings of any two forms can be compared.
#pragma once

#include <cstddef>
#include <span>

#include "core/strings.h"
#include "cpu/runtime/memory.h"

namespace tallymark::cpu::sets {

// Surrogates are encoded as any others, and numbers beyond Unicode stay distinct.
class Utf8Encoder {
 public:
  // Replaces a block of texts by padded ones, which last until the next call.
  void encode(std::span<Text> texts, bool padded);

 private:
  Scratch<std::byte> narrowed_;
  Scratch<std::byte> encoded_;
};

}  // namespace tallymark::cpu::sets
