#include "cpu/factorize/strings/table.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/keyset/regions.h"
#include "cpu/read/block.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Gives slots to the entries from one on.
class BucketFiller : public RegionTable {
 public:
  BucketFiller(TableView table, std::size_t first_id) : table_(table), first_id_(first_id) {}

  void find_places(std::size_t first, std::size_t count, std::uint32_t* places) override {
    const Buckets buckets = table_.buckets;
    const std::uint64_t* hashes = table_.entries.hashes + first_id_ + first;
    for (std::size_t i = 0; i < count; ++i)
      places[i] = static_cast<std::uint32_t>(buckets.home_of(hashes[i]));
  }

  void clear(std::size_t, std::size_t) override {}

  void put(std::span<const PlacedKey> keys, std::size_t region_end) override {
    Block<std::uint32_t> ids;
    const std::size_t count = kernels_.place(table_, keys, first_id_, region_end, ids.data());
    if (count == 0) return;
    const auto next = static_cast<std::uint32_t>(region_end % table_.buckets.count());
    const std::scoped_lock lock(mutex_);
    for (const std::uint32_t id : std::span(ids.data(), count)) spilled_.push_back({next, id});
  }

  // Places the few that ran past their regions.
  void finish() {
    while (!spilled_.empty()) {
      const PlacedKey key = spilled_.back();
      spilled_.pop_back();
      put({&key, 1}, table_.buckets.count());
    }
  }

 private:
  const EntryKernels& kernels_ = EntryKernels::get();
  TableView table_;
  std::size_t first_id_;
  std::mutex mutex_;
  std::vector<PlacedKey> spilled_;
};

}  // namespace

StringTable::StringTable(std::size_t pieces, std::size_t capacity) {
  view_.entries.pieces = pieces;
  allocate(capacity);
  clear();
}

void StringTable::allocate(std::size_t capacity) {
  Buckets& buckets = view_.buckets;
  Entries& entries = view_.entries;
  buckets.bits =
      std::max(static_cast<int>(std::bit_width((capacity - 1) / Buckets::kMaxEntries)), 1);
  buckets.slots = slots_.reserve(buckets.count() * Buckets::kSlots);
  entries.data = entries_.reserve(this->capacity() * entries.pieces);
  entries.hashes = hashes_.reserve(this->capacity());
  std::fill_n(entries.data, entries.pieces, Piece{});
}

void StringTable::clear() {
  view_.size = 0;
  clear_slots(1);
}

void StringTable::clear_slots(std::size_t threads) const {
  const Buckets buckets = view_.buckets;
  for_each_streamed_chunk(
      buckets.count(), Buckets::kSlots * sizeof *buckets.slots, threads,
      [=](auto begin, auto end) { std::fill(buckets.at(begin), buckets.at(end), 0); });
}

void StringTable::grow(std::size_t capacity, std::size_t threads) {
  {
    const Entries old = view_.entries;
    const std::pair old_storage(std::exchange(entries_, {}), std::exchange(hashes_, {}));
    allocate(capacity);
    for_each_streamed_chunk(view_.size, 2 * (old.pieces + 1) * sizeof(Piece), threads,
                            [&](std::size_t begin, std::size_t end) {
                              std::copy(old.at(begin), old.at(end), view_.entries.at(begin));
                              std::copy(old.hashes + begin, old.hashes + end,
                                        view_.entries.hashes + begin);
                            });
  }
  clear_slots(threads);
  place_from(0, threads);
}

std::size_t StringTable::add(Entries entries, std::span<const std::uint32_t> picks,
                             std::uint32_t* ids, std::uint32_t* added) {
  const std::size_t count = kernels_.add(view_, entries, picks, ids, added);
  view_.size += count;
  return count;
}

void StringTable::extend(std::size_t count, std::size_t threads) {
  place_from(std::exchange(view_.size, view_.size + count), threads);
}

void StringTable::place_from(std::size_t first_id, std::size_t threads) {
  BucketFiller filler(view_, first_id);
  fill_by_regions(filler, view_.buckets.count(), 8 * sizeof(std::uint32_t) * Buckets::kSlots,
                  view_.size - first_id, this_machine(threads));
  filler.finish();
}

}  // namespace tallymark::cpu
