#include "cpu/factorize/strings/keys.h"

#include <bit>

#include "cpu/factorize/strings/block.h"

namespace tallymark::cpu {
namespace {

constexpr std::uint64_t kMissingKey = ~StringKeys::kHashed;

// Whether a string is its own key.
bool is_short(Text text) { return std::rotr(text.extent, 2) < sizeof(std::uint64_t); }

// Most sources keep their strings in order. Fetching the next block's while this one's are hashed
// hides the wait for memory.
class NextBlock {
 public:
  NextBlock(std::span<const Text> texts, std::span<const std::uint32_t> picks) {
    if (picks.empty()) return;
    line_ = std::bit_cast<std::uintptr_t>(texts[picks.back()].data);
    const std::size_t bytes = line_ - std::bit_cast<std::uintptr_t>(texts[picks[0]].data);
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

// A branch on the length would be a guess. So all get a short string's key, and the long ones then
// a hash.
template <bool kPadded>
void StringKeys::make(std::span<const Text> texts, std::uint64_t* __restrict keys) const {
  Block<std::uint32_t> picks;
  std::size_t count = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const Text text = texts[i];
    __builtin_prefetch(text.data + kReadAheadBytes, 0, 2);
    const std::size_t bytes = text.bytes() % sizeof(std::uint64_t);
    keys[i] = __builtin_bswap64(Piece::of<kPadded>(text.data, bytes).low) | bytes;
    picks[count] = static_cast<std::uint32_t>(i);
    count += is_short(text) ? 0 : 1;
  }
  const std::span long_ones(picks.data(), count);
  std::uint64_t all = 0;
  NextBlock next_block(texts, long_ones);
  for (const std::uint32_t i : long_ones) {
    next_block.fetch_share();
    const Text text = texts[i];
    const std::uint64_t hash = hasher_.hash(Piece::of<kPadded>(text.data, text.bytes()), text);
    const std::uint64_t if_missing = 0 - static_cast<std::uint64_t>(text.is_missing());
    all |= keys[i] = ((hash & hasher_.mask()) | kHashed | if_missing) & (kMissingKey | ~if_missing);
  }
  if ((all & kHashed) != 0 && !met_hashes_) met_hashes_ = true;
}

void StringKeys::keys_of(std::span<const Text> texts, bool padded, std::uint64_t* keys) const {
  padded ? make<true>(texts, keys) : make<false>(texts, keys);
}

void StringKeys::gather(std::span<const std::size_t> positions, std::uint64_t* keys) const {
  TextBlock block(strings_);
  block.gather(positions);
  keys_of(block.texts(), block.padded(), keys);
}

void StringKeys::read(std::size_t begin, std::size_t count, std::uint64_t* keys) const {
  TextBlock block(strings_);
  block.read(begin, count);
  keys_of(block.texts(), block.padded(), keys);
}

}  // namespace tallymark::cpu
