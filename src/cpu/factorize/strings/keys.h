// A string as one key: itself if it is short, and otherwise a hash.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "core/strings.h"
#include "cpu/keys/key_reader.h"

namespace tallymark::cpu {

template <class Word>
Word word_at(const std::byte* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// A string's first 16 bytes, and zeros after its end.
struct Head {
  static constexpr std::size_t kBytes = 16;

  std::uint64_t low;
  std::uint64_t high;

  [[gnu::always_inline]] static Head of_padded(const std::byte* data, std::size_t bytes) {
    static constexpr std::array<std::uint64_t, 4> kWindow{UINT64_MAX, UINT64_MAX, 0, 0};
    const std::byte* mask =
        reinterpret_cast<const std::byte*>(&kWindow[2]) - std::min(bytes, kBytes);
    return {word_at<std::uint64_t>(data) & word_at<std::uint64_t>(mask),
            word_at<std::uint64_t>(data + 8) & word_at<std::uint64_t>(mask + 8)};
  }

  template <bool kPadded>
  [[gnu::always_inline]] static Head of(const std::byte* data, std::size_t bytes) {
    return kPadded ? of_padded(data, bytes) : of(data, bytes);
  }

  // Two loads that overlap, and touch nothing beyond the string.
  [[gnu::always_inline]] static Head of(const std::byte* data, std::size_t bytes) {
    if (bytes >= kBytes) return {word_at<std::uint64_t>(data), word_at<std::uint64_t>(data + 8)};
    if (bytes > 8)
      return {word_at<std::uint64_t>(data),
              word_at<std::uint64_t>(data + bytes - 8) >> 8 * (kBytes - bytes)};
    const auto placed = [=]<class Word>(Word, std::size_t at) {
      return std::uint64_t{word_at<Word>(data + at)} << 8 * at;
    };
    if (bytes >= 4) return {placed(std::uint32_t{}, 0) | placed(std::uint32_t{}, bytes - 4), 0};
    if (bytes == 0) return {0, 0};
    return {placed(std::uint8_t{}, 0) | placed(std::uint8_t{}, bytes / 2) |
                placed(std::uint8_t{}, bytes - 1),
            0};
  }
};

// Calls visit(offset) for pieces as long as a head that cover the rest of a string. The last may
// overlap.
template <class Visitor>
[[gnu::always_inline]] inline void for_each_tail_piece(std::size_t bytes, const Visitor& visit) {
  if (bytes <= Head::kBytes) return;
  const std::size_t last = bytes - Head::kBytes;
  for (std::size_t at = Head::kBytes; at < last; at += Head::kBytes) visit(at);
  visit(last);
}

[[gnu::always_inline]] inline bool are_equal(Text a, Text b) {
  const std::size_t bytes = a.bytes();
  if (a.extent != b.extent) return false;
  // The library's call is repaid only by longer strings.
  if (bytes < 8 || bytes > 6 * Head::kBytes) return std::memcmp(a.data, b.data, bytes) == 0;
  const auto difference_at = [&](std::size_t at) {
    return word_at<std::uint64_t>(a.data + at) ^ word_at<std::uint64_t>(b.data + at);
  };
  std::uint64_t difference = difference_at(0) | difference_at(std::min<std::size_t>(bytes - 8, 8));
  for_each_tail_piece(
      bytes, [&](std::size_t at) { difference |= difference_at(at) | difference_at(at + 8); });
  return difference == 0;
}

// A block of strings as their keys see them. Those of small code points are narrowed to bytes,
// which leaves a quarter to hash and compare.
class TextBlock {
 public:
  // Whether a string that has been narrowed is its own key.
  static bool is_short(Text text) { return std::rotr(text.extent, 2) < sizeof(std::uint64_t); }

  void read(const StringSource& strings, std::size_t begin, std::size_t count);
  void gather(const StringSource& strings, std::span<const std::size_t> positions);

  // Takes texts as they are, without narrowing.
  void borrow(std::span<const Text> texts, bool padded);

  // These last only until the next block is read.
  std::span<const Text> texts() const { return {texts_, size_}; }
  bool padded() const { return padded_; }

  // The same string in the source's own memory.
  Text original(std::size_t i) const { return originals_[i]; }

  // Which strings are not short. Calls visit(i, text) for each, short or not, on the way.
  template <class Visitor>
  void list_long(const Visitor& visit) {
    const Text* texts = texts_;
    std::size_t count = 0;
    for (std::size_t i = 0, size = size_; i < size; ++i) {
      const Text text = texts[i];
      __builtin_prefetch(text.data + kReadAheadBytes, 0, 2);
      visit(i, text);
      long_[count] = static_cast<std::uint32_t>(i);
      count += is_short(text) ? 0 : 1;
    }
    long_count_ = count;
  }
  std::span<const std::uint32_t> long_ones() const { return {long_.data(), long_count_}; }

 private:
  void narrow(const StringSource& strings);

  Block<Text> read_;
  Block<Text> narrowed_;
  Block<std::uint32_t> long_;
  const Text* originals_ = nullptr;
  const Text* texts_ = nullptr;
  std::size_t size_ = 0;
  std::size_t long_count_ = 0;
  bool padded_ = false;
  Scratch<std::byte> room_;
};

// Up to seven units below 256 lie above their number, so such keys order as their strings do, with
// that of a missing one last. Any other string's key has kHashed set.
class StringKeys : public KeySource<std::uint64_t> {
 public:
  static constexpr std::uint64_t kHashed = 8;

  // Tests make strings collide by keeping few bits of the hash.
  StringKeys(const StringSource& strings, std::uint64_t hash_mask);

  void read(std::size_t begin, std::size_t count, std::uint64_t* keys) const override;
  void gather(std::span<const std::size_t> positions, std::uint64_t* keys) const override;

  // For a block of any texts, as they are: one of four-byte units always gets a hash.
  void keys_of(std::span<const Text> texts, bool padded, std::uint64_t* keys) const;

  // Writes the keys of a block that has been read, and lists its long strings.
  void make(TextBlock& block, std::uint64_t* keys) const;

  // Whether any key so far was a hash.
  bool met_hashes() const { return met_hashes_; }

 private:
  template <bool kPadded>
  void make_from(TextBlock& block, std::uint64_t* keys) const;

  const StringSource& strings_;
  std::uint64_t hash_mask_;
  std::array<std::uint64_t, 3> secrets_;  // New for each call, so no input collides on purpose.
  mutable std::atomic<bool> met_hashes_ = false;
};

}  // namespace tallymark::cpu
