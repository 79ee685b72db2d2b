#include "cpu/factorize/strings/witnesses.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <thread>
#include <utility>

#include "cpu/read/sample.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// An entry's words are its state, the string's head, and then the rest or the string's address.
constexpr std::size_t kStringWord = 1;
constexpr std::size_t kAddressWord = 3;

// A state is one of these, or the last plus the string's extent.
constexpr std::uint64_t kEmpty = 0;
constexpr std::uint64_t kBeingWritten = 1;
constexpr std::uint64_t kWritten = 2;

// Beyond two cache lines, following an address costs little beside the comparison.
constexpr std::size_t kMaxEntryBytes = 2 * kCacheLine;

const std::byte* string_in(const std::uint64_t* entry) {
  return reinterpret_cast<const std::byte*>(entry + kStringWord);
}

const std::byte* address_in(const std::uint64_t* entry) {
  return std::bit_cast<const std::byte*>(entry[kAddressWord]);
}

// The bits in which two strings of this size differ after their heads.
std::uint64_t tail_difference(const std::byte* a, const std::byte* b, std::size_t bytes) {
  std::uint64_t difference = 0;
  for (std::size_t done = Head::kBytes; done < bytes; done += Head::kBytes) {
    const std::size_t at = std::min(done, bytes - Head::kBytes);
    const Head ours = Head::of(a + at, Head::kBytes);
    const Head theirs = Head::of(b + at, Head::kBytes);
    difference |= (ours.low ^ theirs.low) | (ours.high ^ theirs.high);
  }
  return difference;
}

}  // namespace

std::size_t Witnesses::entry_bytes_for(const StringSource& strings) {
  // About one string in this many is then too long. Few strings would not repay the sample.
  const std::size_t sampled = std::min<std::size_t>(strings.size() / 64 + 1, 32);
  TextBlock block;
  block.gather(strings, sample_positions(strings.size(), sampled, 0));
  std::size_t most = 0;
  for (const Text text : block.texts()) {
    const std::size_t bytes = sizeof(std::uint64_t) + text.bytes();
    if (bytes <= kMaxEntryBytes) most = std::max(most, bytes);
  }
  return divide_up(most, Head::kBytes) * Head::kBytes;
}

Witnesses::Witnesses(std::size_t entry_bytes, bool shared)
    : entry_words_(std::max(entry_bytes / Head::kBytes * Head::kBytes, kMinEntryBytes) /
                   sizeof(std::uint64_t)),
      shared_(shared) {}

void Witnesses::grow(std::size_t ids, std::size_t threads) {
  const Scratch<std::uint64_t> old_storage = std::exchange(storage_, {});
  const std::uint64_t* old = std::exchange(entries_, storage_.reserve(ids * entry_words_));
  const std::size_t old_words = std::exchange(ids_, ids) * entry_words_;
  for_each_streamed_chunk(ids * entry_words_, sizeof *old, threads, [&](auto begin, auto end) {
    const std::size_t middle = std::clamp(old_words, begin, end);
    if (begin < middle) std::copy(old + begin, old + middle, entries_ + begin);
    std::fill(entries_ + middle, entries_ + end, kEmpty);
  });
}

// Makes the string the witness, unless another is. Returns the entry's state then.
std::uint64_t Witnesses::enter(std::uint64_t* entry, Text text) const {
  const std::atomic_ref state(*entry);
  std::uint64_t seen = shared_ ? kEmpty : *entry;
  if (shared_ ? !state.compare_exchange_strong(seen, kBeingWritten) : seen != kEmpty) {
    for (; seen == kBeingWritten; seen = state.load(std::memory_order_acquire))
      std::this_thread::yield();
    return seen;
  }
  const Head head = Head::of(text.data, text.bytes());
  entry[kStringWord] = head.low;
  entry[kStringWord + 1] = head.high;
  if (!fits(text)) {
    entry[kAddressWord] = std::bit_cast<std::uint64_t>(text.data);
  } else if (text.bytes() > Head::kBytes) {
    std::memcpy(entry + kStringWord, text.data, text.bytes());
  }
  state.store(kWritten + text.extent, std::memory_order_release);
  return kWritten + text.extent;
}

template <bool kPadded>
bool Witnesses::agree_on(const TextBlock& block, const std::uint32_t* ids) {
  const auto entry_of = [=, entries = entries_, words = entry_words_](std::uint32_t i) {
    return entries + ids[i] * words;
  };
  // Far enough for a miss to end, and near enough for the L1 cache to keep the line.
  constexpr std::size_t kLookAhead = 16;
  const std::span<const std::uint32_t> picks = block.long_ones();
  const auto fetch = [&, last_word = entry_words_ - 1](std::size_t pick) {
    __builtin_prefetch(entry_of(picks[pick]));
    __builtin_prefetch(entry_of(picks[pick]) + last_word);
  };
  for (std::size_t pick = 0; pick < std::min(kLookAhead, picks.size()); ++pick) fetch(pick);

  const Text* texts = block.texts().data();
  Block<std::uint32_t> distant;
  std::size_t distant_count = 0;
  std::uint64_t difference = 0;
  for (std::size_t pick = 0; pick < picks.size(); ++pick) {
    fetch(std::min(pick + kLookAhead, picks.size() - 1));
    const std::uint32_t i = picks[pick];
    // Only an original's address lasts.
    const bool is_inline = fits(texts[i]);
    const Text text = is_inline ? texts[i] : block.original(i);
    std::uint64_t* entry = entry_of(i);
    const std::uint64_t state = kWritten + text.extent;
    if (std::atomic_ref(*entry).load(std::memory_order_acquire) != state) [[unlikely]] {
      if (enter(entry, text) != state) return false;
    }
    const Head head = (kPadded ? Head::of_padded : Head::of)(text.data, text.bytes());
    difference |= (head.low ^ entry[kStringWord]) | (head.high ^ entry[kStringWord + 1]);
    if (is_inline) {
      difference |= tail_difference(text.data, string_in(entry), text.bytes());
    } else {
      __builtin_prefetch(address_in(entry), 0, 2);
      __builtin_prefetch(address_in(entry) + text.bytes() - 1, 0, 2);
      distant[distant_count++] = i;
    }
  }
  return difference == 0 &&
         std::ranges::all_of(std::span(distant.data(), distant_count), [&](std::uint32_t i) {
           const Text text = block.original(i);
           return std::memcmp(text.data, address_in(entry_of(i)), text.bytes()) == 0;
         });
}

bool Witnesses::agree(const TextBlock& block, const std::uint32_t* ids) {
  return block.padded() ? agree_on<true>(block, ids) : agree_on<false>(block, ids);
}

std::optional<Text> Witnesses::at(std::size_t id) const {
  const std::uint64_t* entry = entries_ + id * entry_words_;
  if (*entry == kEmpty) return std::nullopt;
  const Text text{string_in(entry), *entry - kWritten};
  return fits(text) ? text : Text{address_in(entry), text.extent};
}

}  // namespace tallymark::cpu
