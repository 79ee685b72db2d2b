#include "cpu/keyset/positions.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <utility>

#include "cpu/factorize/factorize.h"
#include "cpu/keys/key_reader.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/keyset/sorted.h"
#include "cpu/read/sample.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// An atomic update takes as long as this many plain ones, so fewer threads leave the work to one.
constexpr std::size_t kAtomicCost = 4;

template <class Key>
Bounds<Key> bounds_of(std::span<const Key> keys, std::size_t threads) {
  Bounds<Key> all{keys[0], keys[0]};
  std::mutex mutex;
  for_each_streamed_chunk(keys.size(), sizeof(Key), threads, [&](auto begin, auto end) {
    const Bounds<Key> own = KeyKernels<Key>::get().bounds(&keys[begin], end - begin);
    const std::scoped_lock lock(mutex);
    all = {std::min(all.min, own.min), std::max(all.max, own.max)};
  });
  return all;
}

// Whether so few are distinct that a table with room for all would waste the caches.
template <class Key>
bool mostly_repeat(std::span<const Key> keys, const Machine& machine) {
  if (keys.size() * sizeof(Key) < machine.l2_bytes / 2) return false;
  Buffer<Key> sample = KeyReader<Key>(keys).sample(
      2 * static_cast<std::size_t>(std::sqrt(keys.size())), 0, machine.threads);
  sort_keys(sample.data(), sample.size());
  return 16 * count_repeats<Key>(sample).estimate() < keys.size();
}

// Calls visit(offsets, position of the first, whether other threads do too) for blocks of keys.
template <class Key, class Visitor>
void for_each_offset_block(std::span<const Key> keys, Key base, std::uint32_t span,
                           std::size_t threads, const Visitor& visit) {
  threads = streaming_threads(keys.size() * kCacheLine, threads);
  if (threads <= kAtomicCost) threads = 1;
  for_each_streamed_chunk(keys.size(), kCacheLine, threads, [&](auto begin, auto end) {
    for (Block<std::uint32_t> offsets; begin < end; begin += kBlockSize) {
      const std::size_t size = std::min(kBlockSize, end - begin);
      LookupKernels<Key>::get().offsets(&keys[begin], size, base, span, offsets.data());
      visit(std::span<const std::uint32_t>(offsets.data(), size), begin, threads > 1);
    }
  });
}

template <class T>
Buffer<T> filled(std::size_t size, T value, std::size_t threads) {
  Buffer<T> buffer(size);
  for_each_streamed_chunk(size, sizeof(T), threads, [&](std::size_t begin, std::size_t end) {
    std::fill(&buffer[begin], buffer.data() + end, value);
  });
  return buffer;
}

}  // namespace

template <class Key>
KeyPositions<Key>::KeyPositions(Buffer<Key> keys, std::size_t first, const SetUse& use,
                                std::size_t threads)
    : keys_(std::move(keys)), first_(static_cast<std::int64_t>(first)) {
  if (keys_.empty()) return;
  const Machine machine = this_machine(threads);
  const auto [min, max] = bounds_of<Key>(keys_, threads);
  SetPlan plan = plan_set(keys_.size(), sizeof(Key), max - min, use, machine);
  if (plan.form == SetForm::kSorted ||
      (plan.form == SetForm::kHash && mostly_repeat<Key>(keys_, machine))) {
    merge_repeats(keys_, threads);
    plan = plan_set(keys_.size(), sizeof(Key), max - min, use, machine);
  }
  form_ = plan.form;
  base_ = min;
  span_ = static_cast<std::uint32_t>(max - min + 1);
  if (plan.has_bitmap) fill_bitmap(threads);
  if (form_ == SetForm::kDirect) fill_table(threads);
  if (form_ == SetForm::kBitmap || form_ == SetForm::kDirect) keys_ = {};
  if (form_ == SetForm::kFew && use.needs_positions && positions_.empty()) {
    for (const Key& key : keys_) distinct_ += std::ranges::find(keys_, key) == &key ? 1 : 0;
  }
  if (form_ != SetForm::kHash) return;

  if (const auto distinct = hash_.emplace(std::move(keys_), plan.slots, threads).distinct()) {
    distinct_ = *distinct;
  } else {
    merge_repeats(hash_->finish(), threads);
    hash_.reset();
    form_ = SetForm::kSorted;
  }
}

template <class Key>
void KeyPositions<Key>::merge_repeats(std::span<const Key> keys, std::size_t threads) {
  UniqueResult<std::byte> merged = factorize(unsigned_layout(keys), {.index = true}, threads);
  for (std::int64_t& id : merged.index)
    id = positions_.empty() ? first_ + id : positions_[static_cast<std::size_t>(id)];
  keys_ = Buffer<Key>(std::move(merged.values));
  positions_ = std::move(merged.index);
  distinct_ = keys_.size();
}

template <class Key>
void KeyPositions<Key>::fill_bitmap(std::size_t threads) {
  bitmap_ = filled<BitmapWord>(span_ / kWordBits + 1, 0, threads);
  for_each_offset_block<Key>(
      keys_, base_, span_, threads, [bitmap = bitmap_.data()](auto offsets, auto, bool shared) {
        if (!shared)
          return BitmapKernels<Key>::get().insert(offsets.data(), offsets.size(), bitmap);
        for (const std::uint32_t offset : offsets) {
          const std::atomic_ref word(bitmap[offset / kWordBits]);
          const BitmapWord bit = BitmapWord{1} << offset % kWordBits;
          if ((word.load(std::memory_order_relaxed) & bit) == 0)
            word.fetch_or(bit, std::memory_order_relaxed);
        }
      });
}

template <class Key>
void KeyPositions<Key>::fill_table(std::size_t threads) {
  ids_ = filled(std::size_t{span_} + 1, kAbsent, threads);
  for_each_offset_block<Key>(keys_, base_, span_, threads,
                             [ids = ids_.data()](auto offsets, auto first, bool shared) {
                               auto id = static_cast<std::uint32_t>(first);
                               if (shared) {
                                 for (const std::uint32_t offset : offsets)
                                   lower_to(ids[offset], id++);
                               } else {
                                 for (const std::uint32_t offset : offsets)
                                   ids[offset] = std::min(ids[offset], id++);
                               }
                             });
  std::atomic<std::size_t> absent = 0;
  for_each_streamed_chunk(ids_.size(), sizeof ids_[0], threads, [&](auto begin, auto end) {
    std::uint32_t count = 0;
    for (; begin < end; ++begin) count += ids_[begin] == kAbsent ? 1 : 0;
    absent += count;
  });
  distinct_ = ids_.size() - absent;
}

template <class Key>
void KeyPositions<Key>::find_ids(std::span<const Key> keys, std::uint32_t* ids) const {
  if (hash_) return hash_->find(keys, ids);
  if (form_ == SetForm::kFew)
    return kernels_.compare(keys.data(), keys.size(), keys_.data(), keys_.size(), ids);
  kernels_.offsets(keys.data(), keys.size(), base_, span_, ids);
  const std::uint32_t* table = ids_.data();
  for (std::size_t i = 0; i < keys.size(); ++i) ids[i] = table[ids[i]];
}

template <class Key>
void KeyPositions<Key>::contains(std::span<const Key> keys, std::uint8_t* found) const {
  Block<std::uint32_t> ids;
  if (!bitmap_.empty()) {
    kernels_.offsets(keys.data(), keys.size(), base_, span_, ids.data());
    kernels_.test(bitmap_.data(), ids.data(), keys.size(), found);
  } else if (form_ == SetForm::kSorted) {
    Block<std::int64_t> positions;
    find(keys, positions.data());
    for (std::size_t i = 0; i < keys.size(); ++i) found[i] = positions[i] >= 0 ? 1 : 0;
  } else {
    find_ids(keys, ids.data());
    kernels_.flags(ids.data(), keys.size(), found);
  }
}

template <class Key>
void KeyPositions<Key>::find(std::span<const Key> keys, std::int64_t* positions) const {
  if (form_ == SetForm::kSorted) {
    Block<std::size_t> places;
    find_in_sorted<Key>(keys_, keys, places.data());
    for (std::size_t i = 0; i < keys.size(); ++i)
      positions[i] = keys_[places[i]] == keys[i] ? positions_[places[i]] : -1;
    return;
  }
  Block<std::uint32_t> ids;
  find_ids(keys, ids.data());
  if (positions_.empty()) return kernels_.positions(ids.data(), keys.size(), first_, positions);
  const std::int64_t* known = positions_.data();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::int64_t absent = static_cast<std::int32_t>(ids[i]) >> 31;
    positions[i] = known[ids[i] & ~absent] | absent;
  }
}

template class KeyPositions<std::uint32_t>;
template class KeyPositions<std::uint64_t>;

}  // namespace tallymark::cpu
