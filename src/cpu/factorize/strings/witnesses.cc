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

// A Head in one register, on any target.
using Piece = std::uint64_t __attribute__((vector_size(Head::kBytes)));

}  // namespace

std::size_t Witnesses::entry_bytes_for(const StringSource& strings, std::size_t limit) {
  // About one string in this many is then too long. Few strings would not repay the sample.
  const std::size_t sampled = std::min<std::size_t>(strings.size() / 64 + 1, 32);
  TextBlock block;
  block.gather(strings, sample_positions(strings.size(), sampled, 0));
  std::size_t most = kMinEntryBytes;
  for (const Text text : block.texts()) {
    const std::size_t bytes = sizeof(std::uint64_t) + text.bytes();
    if (bytes <= std::min(limit, kMaxEntryBytes)) most = std::max(most, bytes);
  }
  // An entry that straddles two cache lines would miss twice.
  return most <= kCacheLine && kCacheLine <= limit ? std::bit_ceil(most) : most;
}

Witnesses::Witnesses(std::size_t entry_bytes)
    : entry_words_(divide_up(entry_bytes, sizeof(std::uint64_t))) {}

void Witnesses::reserve(std::size_t ids) {
  const Scratch<std::uint64_t> old_storage = std::exchange(storage_, {});
  const std::uint64_t* old = std::exchange(entries_, storage_.reserve(ids * entry_words_));
  std::copy_n(old, ids_ * entry_words_, entries_);
}

void Witnesses::extend(std::size_t ids, std::size_t threads) {
  if (ids <= ids_) return;
  std::uint64_t* fresh = entries_ + ids_ * entry_words_;
  for_each_streamed_chunk(
      (ids - ids_) * entry_words_, sizeof *fresh, threads,
      [=](std::size_t begin, std::size_t end) { std::fill(fresh + begin, fresh + end, kEmpty); });
  ids_ = ids;
}

// Makes the string the witness, unless another is. Returns the entry's state then.
std::uint64_t Witnesses::enter(std::uint64_t* entry, Text text, bool shared) const {
  const std::atomic_ref state(*entry);
  std::uint64_t seen = shared ? kEmpty : *entry;
  if (shared ? !state.compare_exchange_strong(seen, kBeingWritten) : seen != kEmpty) {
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
bool Witnesses::agree_on(const TextBlock& block, const std::uint32_t* ids, bool shared) {
  const auto entry_of = [=, entries = entries_, words = entry_words_](std::uint32_t i) {
    return entries + ids[i] * words;
  };
  // Far enough for a miss to end.
  constexpr std::size_t kLookAhead = 32;
  const std::span<const std::uint32_t> picks = block.long_ones();
  // Unless it is inlined first, GCC drops a function that only prefetches.
  const auto fetch = [&, last_word = entry_words_ - 1](std::size_t pick)
                         __attribute__((always_inline)) {
                           __builtin_prefetch(entry_of(picks[pick]), 0, 2);
                           __builtin_prefetch(entry_of(picks[pick]) + last_word, 0, 2);
                         };
  for (std::size_t pick = 0; pick < std::min(kLookAhead, picks.size()); ++pick) fetch(pick);

  const Text* texts = block.texts().data();
  Block<std::uint32_t> distant;
  std::size_t distant_count = 0;
  std::uint64_t difference = 0;
  Piece tail_difference{};
  for (std::size_t pick = 0; pick < picks.size(); ++pick) {
    fetch(std::min(pick + kLookAhead, picks.size() - 1));
    const std::uint32_t i = picks[pick];
    // Only an original's address lasts.
    const bool is_inline = fits(texts[i]);
    const Text text = is_inline ? texts[i] : block.original(i);
    std::uint64_t* entry = entry_of(i);
    const std::uint64_t state = kWritten + text.extent;
    if (std::atomic_ref(*entry).load(std::memory_order_acquire) != state) [[unlikely]] {
      if (enter(entry, text, shared) != state) return false;
    }
    const Head head = Head::of<kPadded>(text.data, text.bytes());
    difference |= (head.low ^ entry[kStringWord]) | (head.high ^ entry[kStringWord + 1]);
    if (is_inline) {
      for_each_tail_piece(text.bytes(), [&](std::size_t at) {
        tail_difference |= word_at<Piece>(text.data + at) ^ word_at<Piece>(string_in(entry) + at);
      });
    } else {
      __builtin_prefetch(address_in(entry), 0, 2);
      __builtin_prefetch(address_in(entry) + text.bytes() - 1, 0, 2);
      distant[distant_count++] = i;
    }
  }
  return (difference | tail_difference[0] | tail_difference[1]) == 0 &&
         std::ranges::all_of(std::span(distant.data(), distant_count), [&](std::uint32_t i) {
           const Text text = block.original(i);
           return std::memcmp(text.data, address_in(entry_of(i)), text.bytes()) == 0;
         });
}

bool Witnesses::agree(const TextBlock& block, const std::uint32_t* ids, bool shared) {
  return block.padded() ? agree_on<true>(block, ids, shared) : agree_on<false>(block, ids, shared);
}

std::optional<Text> Witnesses::at(std::size_t id) const {
  const std::uint64_t* entry = entries_ + id * entry_words_;
  if (id >= ids_ || *entry == kEmpty) return std::nullopt;
  const Text text{string_in(entry), *entry - kWritten};
  return fits(text) ? text : Text{address_in(entry), text.extent};
}

}  // namespace tallymark::cpu
