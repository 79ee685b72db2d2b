// Entries of any type as strings of bytes, which are equal just where the entries are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

#include "core/sets.h"
#include "core/strings.h"
#include "cpu/factorize/strings/keys.h"
#include "cpu/ops/sets/index.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::sets {

struct TextBatch {
  std::size_t size;
  bool padded;
};

// For one thread. A single string is its bytes or its UTF-8. For a row, a missing text means that
// it equals nothing.
class TextReader {
 public:
  virtual ~TextReader() = default;

  // From one to `count` entries, at most a block, which are valid until the next call.
  virtual TextBatch read(std::size_t begin, std::size_t count, Text* texts) = 0;
};

std::unique_ptr<TextReader> text_reader(const Entries& entries, const Comparison& comparison);

// A copy of all those texts, whose source is locked.
class TextStore final : public StringSource {
 public:
  TextStore(const Entries& entries, const Comparison& comparison, std::size_t threads);

  bool read(std::size_t begin, std::size_t count, Text* texts) const override;
  Encoding encoding() const override { return encoding_; }
  bool missing_is_nan() const override { return missing_is_nan_; }

  // All texts, end to end.
  std::span<const std::byte> bytes() const { return {bytes_.data(), starts_[size()] >> 1}; }

  [[gnu::always_inline]] void prefetch(std::size_t position) const {
    __builtin_prefetch(&starts_[position], 0, 2);
  }

  Text text(std::size_t position) const {
    const std::uint64_t start = starts_[position] >> 1;
    const Text text = Text::of(&bytes_[start], (starts_[position + 1] >> 1) - start);
    return {text.data, text.extent | (starts_[position] & 1) * Text::kMissing};
  }

 private:
  Buffer<std::byte> bytes_;
  Buffer<std::uint64_t> starts_;  // Each above a bit for whether it is missing.
  Encoding encoding_ = Encoding::kBytes;
  bool missing_is_nan_ = false;
};

}  // namespace tallymark::cpu::sets
