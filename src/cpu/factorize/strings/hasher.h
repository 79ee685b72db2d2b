// Reading, comparing and hashing a string, 16 bytes at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/strings.h"
#include "cpu/keys/folded_product.h"

namespace tallymark::cpu {

template <class Word>
Word word_at(const std::byte* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// 16 bytes of a string, with zeros after its end.
struct Piece {
  static constexpr std::size_t kBytes = 16;

  std::uint64_t low;
  std::uint64_t high;

  [[gnu::always_inline]] static Piece of_padded(const std::byte* data, std::size_t bytes) {
    static constexpr std::array<std::uint64_t, 4> kWindow{UINT64_MAX, UINT64_MAX, 0, 0};
    const std::byte* mask =
        reinterpret_cast<const std::byte*>(&kWindow[2]) - std::min(bytes, kBytes);
    return {word_at<std::uint64_t>(data) & word_at<std::uint64_t>(mask),
            word_at<std::uint64_t>(data + 8) & word_at<std::uint64_t>(mask + 8)};
  }

  template <bool kPadded>
  [[gnu::always_inline]] static Piece of(const std::byte* data, std::size_t bytes) {
    return kPadded ? of_padded(data, bytes) : of(data, bytes);
  }

  // Two loads that overlap, and touch nothing beyond the string.
  [[gnu::always_inline]] static Piece of(const std::byte* data, std::size_t bytes) {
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

// Calls visit(offset) for pieces that cover a string after its first. The last may
// overlap.
template <class Visitor>
[[gnu::always_inline]] inline void for_each_tail_piece(std::size_t bytes, const Visitor& visit) {
  if (bytes <= Piece::kBytes) return;
  const std::size_t last = bytes - Piece::kBytes;
  for (std::size_t at = Piece::kBytes; at < last; at += Piece::kBytes) visit(at);
  visit(last);
}

[[gnu::always_inline]] inline bool are_equal(Text a, Text b) {
  const std::size_t bytes = a.bytes();
  if (a.extent != b.extent) return false;
  // The library's call is repaid only by longer strings.
  if (bytes < 8 || bytes > 6 * Piece::kBytes) return std::memcmp(a.data, b.data, bytes) == 0;
  const auto difference_at = [&](std::size_t at) {
    return word_at<std::uint64_t>(a.data + at) ^ word_at<std::uint64_t>(b.data + at);
  };
  std::uint64_t difference = difference_at(0) | difference_at(std::min<std::size_t>(bytes - 8, 8));
  for_each_tail_piece(
      bytes, [&](std::size_t at) { difference |= difference_at(at) | difference_at(at + 8); });
  return difference == 0;
}

// Each has new secrets, so no input collides on purpose.
class StringHasher {
 public:
  static constexpr std::size_t kSecrets = 8;

  // Tests make strings collide with a mask of few bits.
  explicit StringHasher(std::uint64_t mask);

  std::uint64_t mask() const { return mask_; }
  const Piece& secret(std::size_t i) const { return secrets_[i]; }

  [[gnu::always_inline]] std::uint64_t hash(Piece first, Text text) const {
    std::uint64_t so_far =
        folded_product(first.low ^ secrets_[0].low,
                       first.high ^ (secrets_[0].high + text.extent * secrets_[1].low));
    for_each_tail_piece(text.bytes(), [&](std::size_t at) {
      const Piece next = Piece::of(text.data + at, Piece::kBytes);
      so_far = folded_product(next.low ^ secrets_[0].low, next.high ^ so_far);
    });
    return so_far;
  }

 private:
  std::array<Piece, kSecrets> secrets_;
  std::uint64_t mask_;
};

}  // namespace tallymark::cpu
