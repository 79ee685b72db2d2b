#include "cpu/keyset/positions.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <type_traits>
#include <utility>

#include "cpu/factorize/factorize.h"
#include "cpu/keys/key_reader.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/keyset/regions.h"
#include "cpu/keyset/sorted.h"
#include "cpu/read/sample.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// As distances from `origin`.
template <class Key>
Bounds<Key> bounds_of(std::span<const Key> keys, Key origin, std::size_t threads) {
  Bounds<Key> all{~Key{0}, 0};
  std::mutex mutex;
  for_each_streamed_chunk(keys.size(), sizeof(Key), threads, [&](auto begin, auto end) {
    const auto [last, first] =
        KeyKernels<Key>::get().neighbours(&keys[begin], end - begin, origin - 1);
    const std::scoped_lock lock(mutex);
    all = {std::min(all.min, first - origin), std::max(all.max, last - origin)};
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

// Fills cells by offset: words of a bitmap, or ids.
template <class Key, class Cell>
class OffsetFiller : public RegionTable {
 public:
  static constexpr bool kIsBitmap = std::is_same_v<Cell, BitmapWord>;
  static constexpr std::size_t kPerCell = kIsBitmap ? kWordBits : 1;

  OffsetFiller(std::span<const Key> keys, Key base, std::uint32_t span, const Machine& machine)
      : keys_(keys), base_(base), span_(span), cells_(span / kPerCell + 1) {
    prefault(std::as_writable_bytes(std::span(cells_)), machine.threads);
    fill_by_regions(*this, cells_.size() * kPerCell, 8 * sizeof(Cell) / kPerCell, keys.size(),
                    machine);
  }

  Buffer<Cell> release() { return std::move(cells_); }
  std::size_t distinct() const { return distinct_; }  // Only for ids.

  void find_places(std::size_t first_id, std::size_t count, std::uint32_t* places) override {
    LookupKernels<Key>::get().offsets(&keys_[first_id], count, base_, span_, places);
  }

  void clear(std::size_t begin, std::size_t end) override {
    std::fill(&cells_[begin / kPerCell], cells_.data() + end / kPerCell, kIsBitmap ? 0 : kAbsent);
  }

  void put(std::span<const PlacedKey> keys, std::size_t) override {
    Cell* cells = cells_.data();
    std::size_t distinct = 0;
    for (const auto [place, id] : keys) {
      if constexpr (kIsBitmap) {
        cells[place / kWordBits] |= BitmapWord{1} << place % kWordBits;
      } else {
        distinct += cells[place] == kAbsent ? 1 : 0;
        cells[place] = std::min(cells[place], id);
      }
    }
    if (distinct > 0) distinct_ += distinct;
  }

 private:
  std::span<const Key> keys_;
  Key base_;
  std::uint32_t span_;
  Buffer<Cell> cells_;
  alignas(kCacheLine) std::atomic<std::size_t> distinct_ = 0;
};

}  // namespace

template <class Key>
KeyPositions<Key>::KeyPositions(Buffer<Key> keys, std::size_t first, Key origin, const SetUse& use,
                                std::size_t threads)
    : keys_(std::move(keys)), first_(static_cast<std::int64_t>(first)) {
  if (keys_.empty()) return;
  const Machine machine = this_machine(threads);
  const auto [min, max] = bounds_of<Key>(keys_, origin, threads);
  SetPlan plan = plan_set(keys_.size(), sizeof(Key), max - min, use, machine);
  if (plan.form == SetForm::kSorted ||
      (plan.form == SetForm::kHash && mostly_repeat<Key>(keys_, machine))) {
    merge_repeats(keys_, threads);
    plan = plan_set(keys_.size(), sizeof(Key), max - min, use, machine);
  }
  form_ = plan.form;
  base_ = origin + min;
  span_ = static_cast<std::uint32_t>(max - min + 1);
  if (plan.has_bitmap)
    bitmap_ = OffsetFiller<Key, BitmapWord>(keys_, base_, span_, machine).release();
  if (form_ == SetForm::kDirect) {
    OffsetFiller<Key, std::uint32_t> filler(keys_, base_, span_, machine);
    ids_ = filler.release();
    distinct_ = filler.distinct();
  }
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
