#include "cpu/factorize/strings/keys.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include <hwy/base.h>

#include "cpu/read/kernels/trim.h"

namespace tallymark::cpu {
namespace {

constexpr std::uint64_t kMissingKey = ~StringKeys::kHashed;

// Longer strings stay wide, so that a block's room stays within 64 KiB.
constexpr std::size_t kMaxNarrowedUnits = 120;

// Both halves of the product, so that every bit of each factor reaches every bit of the result.
std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t upper = 0;
  const std::uint64_t lower = hwy::Mul128(a, b, &upper);
  return lower ^ upper;
}

}  // namespace

void TextBlock::read(const StringSource& strings, std::size_t begin, std::size_t count) {
  size_ = count;
  padded_ = strings.read(begin, count, originals_.data());
  narrow(strings);
}

void TextBlock::gather(const StringSource& strings, std::span<const std::size_t> positions) {
  size_ = positions.size();
  padded_ = false;
  for (std::size_t i = 0; i < size_; ++i) {
    originals_[i] = strings.at(positions[i]);
    __builtin_prefetch(originals_[i].data, 0, 2);
  }
  narrow(strings);
}

void TextBlock::narrow(const StringSource& strings) {
  texts_ = originals_.data();
  if (strings.encoding() != Encoding::kCodePoints) return;
  Text all{};
  for (const Text text : texts()) all.extent |= text.extent;
  if (all.unit_shift() < 2) return;
  std::byte* room =
      room_.reserve(size_ * std::min(all.bytes() / 4, kMaxNarrowedUnits) + TrimKernels::kSpareRoom);
  TrimKernels::get().narrow(texts(), padded_, kMaxNarrowedUnits, room, narrowed_.data());
  texts_ = narrowed_.data();
}

StringKeys::StringKeys(const StringSource& strings, std::uint64_t hash_mask)
    : strings_(strings), hash_mask_(hash_mask) {
  constexpr std::uint64_t kGolden = 0x9E37'79B9'7F4A'7C15;
  std::uint64_t seed =
      std::bit_cast<std::uintptr_t>(this) +
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  for (std::uint64_t& secret : secrets_) secret = mix(mix(seed += kGolden, kGolden), kGolden) | 1;
}

// A branch on the length would be a guess. So all get a short string's key, and the long ones then
// a hash.
template <bool kPadded>
void StringKeys::make_from(TextBlock& block, std::uint64_t* __restrict keys) const {
  const auto head_of = kPadded ? Head::of_padded : Head::of;
  block.list_long([=](std::size_t i, Text text) {
    const std::size_t bytes = text.bytes() % sizeof(std::uint64_t);
    keys[i] = __builtin_bswap64(head_of(text.data, bytes).low) | bytes;
  });
  const auto [first_secret, second_secret, extent_secret] = secrets_;
  const std::uint64_t hash_mask = hash_mask_;
  const Text* texts = block.texts().data();
  std::uint64_t all = 0;
  for (const std::uint32_t i : block.long_ones()) {
    const Text text = texts[i];
    const std::size_t bytes = text.bytes();
    const Head head = head_of(text.data, bytes);
    std::uint64_t hash =
        mix(head.low ^ first_secret, head.high ^ (second_secret + text.extent * extent_secret));
    for (std::size_t done = Head::kBytes; done < bytes; done += Head::kBytes) {
      const Head next = Head::of(text.data + std::min(done, bytes - Head::kBytes), Head::kBytes);
      hash = mix(next.low ^ first_secret, next.high ^ hash);
    }
    const std::uint64_t if_missing = 0 - static_cast<std::uint64_t>(text.is_missing());
    all |= keys[i] = ((hash & hash_mask) | kHashed | if_missing) & (kMissingKey | ~if_missing);
  }
  if ((all & kHashed) != 0 && !met_hashes_) met_hashes_ = true;
}

void StringKeys::make(TextBlock& block, std::uint64_t* keys) const {
  block.padded() ? make_from<true>(block, keys) : make_from<false>(block, keys);
}

void StringKeys::gather(std::span<const std::size_t> positions, std::uint64_t* keys) const {
  TextBlock block;
  block.gather(strings_, positions);
  make(block, keys);
}

void StringKeys::read(std::size_t begin, std::size_t count, std::uint64_t* keys) const {
  TextBlock block;
  block.read(strings_, begin, count);
  make(block, keys);
}

}  // namespace tallymark::cpu
