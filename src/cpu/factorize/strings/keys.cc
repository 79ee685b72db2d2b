#include "cpu/factorize/strings/keys.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "cpu/keys/folded_product.h"
#include "cpu/read/kernels/trim.h"

namespace tallymark::cpu {
namespace {

constexpr std::uint64_t kMissingKey = ~StringKeys::kHashed;

// Longer strings stay wide, so that a block's room stays within 64 KiB.
constexpr std::size_t kMaxNarrowedUnits = 120;

// Most sources keep their strings in order. Fetching the next block's while this one's are hashed
// hides the wait for memory.
class NextBlock {
 public:
  explicit NextBlock(const TextBlock& block) {
    const std::span<const std::uint32_t> picks = block.long_ones();
    if (picks.empty()) return;
    line_ = std::bit_cast<std::uintptr_t>(block.original(picks.back()).data);
    const std::size_t bytes = line_ - std::bit_cast<std::uintptr_t>(block.original(picks[0]).data);
    if (bytes <= kMaxShare * picks.size()) share_ = bytes / picks.size();
  }

  [[gnu::always_inline]] void fetch_share() {
    for (std::size_t at = 0; at < share_; at += kCacheLine)
      __builtin_prefetch(std::bit_cast<const void*>(line_ + at), 0, 2);
    line_ += share_;
  }

 private:
  // A block of longer ones would not stay in the L2 cache.
  static constexpr std::size_t kMaxShare = 384;

  std::uintptr_t line_ = 0;
  std::size_t share_ = 0;
};

}  // namespace

void TextBlock::read(const StringSource& strings, std::size_t begin, std::size_t count) {
  size_ = count;
  padded_ = strings.read(begin, count, read_.data());
  narrow(strings);
}

void TextBlock::gather(const StringSource& strings, std::span<const std::size_t> positions) {
  size_ = positions.size();
  padded_ = false;
  for (std::size_t i = 0; i < size_; ++i) {
    read_[i] = strings.at(positions[i]);
    __builtin_prefetch(read_[i].data, 0, 2);
  }
  narrow(strings);
}

void TextBlock::borrow(std::span<const Text> texts, bool padded) {
  size_ = texts.size();
  padded_ = padded;
  texts_ = originals_ = texts.data();
}

void TextBlock::narrow(const StringSource& strings) {
  texts_ = originals_ = read_.data();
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
  for (std::uint64_t& secret : secrets_)
    secret = folded_product(folded_product(seed += kGolden, kGolden), kGolden) | 1;
}

// A branch on the length would be a guess. So all get a short string's key, and the long ones then
// a hash.
template <bool kPadded>
void StringKeys::make_from(TextBlock& block, std::uint64_t* __restrict keys) const {
  block.list_long([=](std::size_t i, Text text) {
    const std::size_t bytes = text.bytes() % sizeof(std::uint64_t);
    keys[i] = __builtin_bswap64(Head::of<kPadded>(text.data, bytes).low) | bytes;
  });
  const auto [first_secret, second_secret, extent_secret] = secrets_;
  const std::uint64_t hash_mask = hash_mask_;
  const Text* texts = block.texts().data();
  std::uint64_t all = 0;
  NextBlock next_block(block);
  for (const std::uint32_t i : block.long_ones()) {
    next_block.fetch_share();
    const Text text = texts[i];
    const std::size_t bytes = text.bytes();
    const Head head = Head::of<kPadded>(text.data, bytes);
    std::uint64_t hash = folded_product(head.low ^ first_secret,
                                        head.high ^ (second_secret + text.extent * extent_secret));
    for_each_tail_piece(bytes, [&, secret = first_secret](std::size_t at) {
      const Head next = Head::of(text.data + at, Head::kBytes);
      hash = folded_product(next.low ^ secret, next.high ^ hash);
    });
    const std::uint64_t if_missing = 0 - static_cast<std::uint64_t>(text.is_missing());
    all |= keys[i] = ((hash & hash_mask) | kHashed | if_missing) & (kMissingKey | ~if_missing);
  }
  if ((all & kHashed) != 0 && !met_hashes_) met_hashes_ = true;
}

void StringKeys::make(TextBlock& block, std::uint64_t* keys) const {
  block.padded() ? make_from<true>(block, keys) : make_from<false>(block, keys);
}

void StringKeys::keys_of(std::span<const Text> texts, bool padded, std::uint64_t* keys) const {
  TextBlock block;
  block.borrow(texts, padded);
  make(block, keys);
}

void StringKeys::gather(std::span<const std::size_t> positions, std::uint64_t* keys) const {
  TextBlock block;
  block.gather(strings_, positions);
  make(block, keys);
}

void StringKeys::read(std::size_t begin, std::size_t count, std::uint64_t* keys) const {
  TextBlock block;
  // The last few strings of a source are not padded. Apart, they do not slow the others.
  constexpr std::size_t kUnpadded = 32;
  if (begin + count == strings_.size() && count > 2 * kUnpadded) {
    read(begin + count - kUnpadded, kUnpadded, keys + count - kUnpadded);
    count -= kUnpadded;
  }
  block.read(strings_, begin, count);
  make(block, keys);
}

}  // namespace tallymark::cpu
