#include "cpu/keyset/hash.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/keyset/regions.h"
#include "cpu/read/block.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/prefetch.h"

namespace tallymark::cpu {
namespace {

// Ids that a thread takes at once: a few cache lines of keys, so that threads write to their own.
constexpr std::uint32_t kBatchSize = 32;
constexpr std::size_t kMinCapacity = 128;

// Whether keys have collided far more than chance allows.
bool is_congestion(std::size_t extra_probes, std::size_t lookups) {
  return extra_probes > 2 * lookups + 8 * kBlockSize;
}

// Gives each key a slot. Of equal ones the lowest id gets it.
template <class Key>
class SlotFiller : public RegionTable {
 public:
  SlotFiller(std::span<const Key> keys, std::span<std::uint32_t> slots, bool may_repeat)
      : keys_(keys), slots_(slots), may_repeat_(may_repeat) {}

  void find_places(std::size_t first_id, std::size_t count, std::uint32_t* places) override {
    kernels_.hash(&keys_[first_id], count, std::countr_zero(slots_.size()), places);
    Block<std::uint32_t> firsts;
    const std::size_t found = kernels_.find(&keys_[first_id], count, keys_[0], firsts.data());
    for (const std::uint32_t i : std::span(firsts.data(), found)) places[i] = kAbsent;
  }

  void clear(std::size_t begin, std::size_t end) override {
    std::fill(&slots_[begin], slots_.data() + end, 0);
  }

  // Those that find their home empty take it with no branch.
  void put(std::span<const PlacedKey> keys, std::size_t region_end) override {
    if (congested_) return;
    std::uint32_t* slots = slots_.data();
    Block<PlacedKey> strays;
    std::size_t count = 0;
    for (const PlacedKey key : keys) fetch_to_write(slots + key.place);
    for (const PlacedKey key : keys) {
      const std::uint32_t owner = slots[key.place];
      slots[key.place] = owner | (key.id & (0 - static_cast<std::uint32_t>(owner == 0)));
      strays[count] = key;
      count += owner == 0 ? 0 : 1;
    }
    for (const PlacedKey key : std::span(strays.data(), may_repeat_ ? count : 0)) {
      __builtin_prefetch(&keys_[key.id], 0, 2);
      __builtin_prefetch(&keys_[slots[key.place]], 0, 2);
    }
    std::size_t placed = keys.size() - count;
    std::size_t extra_probes = 0;
    for (const PlacedKey key : std::span(strays.data(), count)) {
      std::size_t slot = key.place;
      for (; slot < region_end && is_anothers(slot, key.id); ++slot) ++extra_probes;
      if (slot == region_end) {
        const std::scoped_lock lock(mutex_);
        spilled_.push_back(key);
      } else {
        placed += take(slot, key.id);
      }
    }
    if (may_repeat_ && is_congestion(extra_probes, keys.size())) congested_ = true;
    placed_ += placed;
  }

  // Places the few that ran past their regions. Returns as HashSet::distinct does.
  std::optional<std::size_t> finish() {
    std::size_t extra_probes = 0;
    for (const PlacedKey key : spilled_) {
      std::size_t slot = key.place;
      for (; is_anothers(slot, key.id); ++extra_probes) slot = (slot + 1) & (slots_.size() - 1);
      placed_ += take(slot, key.id);
      if (may_repeat_ && is_congestion(extra_probes, keys_.size())) return std::nullopt;
    }
    return congested_ ? std::nullopt : std::optional(placed_ + 1);
  }

 private:
  bool is_anothers(std::size_t slot, std::uint32_t id) const {
    return slots_[slot] != 0 && (!may_repeat_ || keys_[slots_[slot]] != keys_[id]);
  }

  // Returns 1 if the slot was empty.
  std::size_t take(std::size_t slot, std::uint32_t id) {
    if (slots_[slot] != 0) return 0;
    slots_[slot] = id;
    return 1;
  }

  const KeyKernels<Key>& kernels_ = KeyKernels<Key>::get();
  std::span<const Key> keys_;
  std::span<std::uint32_t> slots_;
  bool may_repeat_;
  std::atomic<bool> congested_ = false;
  alignas(kCacheLine) std::atomic<std::size_t> placed_ = 0;
  std::mutex mutex_;
  std::vector<PlacedKey> spilled_;
};

}  // namespace

// A key outside its home slot costs as much as six others, so tables are sparse: a sixteenth full
// up to 256 KiB, an eighth up to 4 MiB, and a quarter where cache misses outweigh that.
std::size_t slots_for(std::size_t capacity) {
  return std::max({std::min(16 * capacity, std::size_t{1} << 16),
                   std::min(8 * capacity, std::size_t{1} << 20), 4 * capacity});
}

template <class Key>
bool HashSet<Key>::Builder::congested() const {
  return is_congestion(extra_probes_, lookups_);
}

template <class Key>
HashSet<Key>::HashSet(Key first_key, std::size_t position, std::size_t expected,
                      std::size_t builders, bool finds_firsts)
    : is_shared_(builders > 1), finds_firsts_(finds_firsts), latest_insertion_(position) {
  resize(std::bit_ceil(std::max(expected + builders * kBatchSize, kMinCapacity)));
  make_slots(slots_for(capacity()));
  for_each_streamed_chunk(slots_.size(), sizeof slots_[0], builders, [&](auto begin, auto end) {
    std::fill(&slots_[begin], slots_.data() + end, 0);
  });
  keys_[0] = first_key;
  if (finds_firsts) firsts_[0] = position;
}

template <class Key>
HashSet<Key>::HashSet(Buffer<Key> keys, std::size_t slots, std::size_t threads)
    : keys_(std::move(keys)), reserved_ids_(keys_.size()) {
  distinct_ = place_keys(slots, true, threads);
}

template <class Key>
void HashSet<Key>::resize(std::size_t capacity) {
  keys_.resize(capacity);
  if (finds_firsts_) firsts_.resize(capacity);
}

template <class Key>
void HashSet<Key>::make_slots(std::size_t slots) {
  slots_ = {};
  slots_.resize(slots);
  bits_ = std::countr_zero(slots);
}

template <class Key>
void HashSet<Key>::grow(std::size_t threads) {
  reserved_ids_ = ids();
  resize(capacity() * (slots_.size() == 16 * capacity() ? 4 : 2));
  place_keys(slots_for(capacity()), false, threads);
}

template <class Key>
std::optional<std::size_t> HashSet<Key>::place_keys(std::size_t slots, bool may_repeat,
                                                    std::size_t threads) {
  make_slots(slots);
  prefault(std::as_writable_bytes(std::span(slots_)), threads);
  SlotFiller<Key> filler(keys(), slots_, may_repeat);
  fill_by_regions(filler, slots, 8 * sizeof slots_[0], ids(), this_machine(threads));
  return filler.finish();
}

// Most keys are in their home slot. Without branches, and in a loop for each step, the loads
// overlap.
template <class Key>
void HashSet<Key>::load_homes(std::span<const Key> keys, std::uint32_t* homes, std::uint32_t* ids,
                              Key* residents) const {
  const std::size_t size = keys.size();
  kernels_.hash(keys.data(), size, bits_, homes);
  std::uint32_t* slots = slots_.data();
  for (std::size_t i = 0; i < size; ++i)
    ids[i] = std::atomic_ref(slots[homes[i]]).load(std::memory_order_acquire);
  const Key* known = keys_.data();
  for (std::size_t i = 0; i < size; ++i) residents[i] = known[ids[i]];
}

// Moves `slot` on to the key's own, or to the empty one that it would take.
template <class Key>
inline std::uint32_t HashSet<Key>::probe(Key key, std::uint32_t& slot,
                                         std::size_t& extra_probes) const {
  if (key == keys_[0]) return 0;
  for (;; slot = (slot + 1) & static_cast<std::uint32_t>(slots_.size() - 1), ++extra_probes) {
    const std::uint32_t id = std::atomic_ref(slots_[slot]).load(std::memory_order_acquire);
    if (id == 0) return kAbsent;
    if (keys_[id] == key) return id;
  }
}

template <class Key>
bool HashSet<Key>::take_batch(Builder& builder) {
  const std::size_t first = reserved_ids_.fetch_add(kBatchSize);
  if (first >= capacity()) return false;
  const std::size_t size = std::min<std::size_t>(kBatchSize, capacity() - first);
  builder.next_id_ = static_cast<std::uint32_t>(first);
  builder.end_id_ = static_cast<std::uint32_t>(first + size);
  std::fill_n(&keys_[first], size, keys_[0]);
  if (finds_firsts_) std::fill_n(&firsts_[first], size, kNowhere);
  return true;
}

// Returns kAbsent if no id is left.
template <class Key>
inline std::uint32_t HashSet<Key>::insert_one(Key key, std::uint32_t slot, std::size_t position,
                                              Builder& builder) {
  if (builder.next_id_ == builder.end_id_ && !take_batch(builder)) return kAbsent;
  const std::uint32_t own = builder.next_id_;
  keys_[own] = key;
  if (finds_firsts_) firsts_[own] = position;
  if (!is_shared_) return slots_[slot] = builder.next_id_++;

  for (std::uint32_t empty = 0; !std::atomic_ref(slots_[slot]).compare_exchange_strong(empty, own);
       empty = 0) {
    if (const std::uint32_t id = probe(key, slot, builder.extra_probes_); id != kAbsent) {
      keys_[own] = keys_[0];
      if (finds_firsts_) firsts_[own] = kNowhere;
      return id;
    }
  }
  return builder.next_id_++;
}

template <class Key>
bool HashSet<Key>::insert(std::span<const Key> keys, std::size_t position,
                          const std::uint32_t* starts, Builder& builder, std::uint32_t* ids) {
  const auto position_of = [=](std::size_t i) {
    return position + (starts != nullptr ? starts[i] : i);
  };
  Block<std::uint32_t> homes;
  Block<std::uint32_t> strays;
  Block<Key> residents;
  load_homes(keys, homes.data(), ids, residents.data());
  const std::size_t count =
      kernels_.differ(keys.data(), residents.data(), keys.size(), 0, strays.data());
  for (const std::uint32_t i : std::span(strays.data(), count)) {
    // Another key is known to be at home, unless the slot was empty.
    if (ids[i] != 0) homes[i] = (homes[i] + 1) & static_cast<std::uint32_t>(slots_.size() - 1);
    ids[i] = probe(keys[i], homes[i], builder.extra_probes_);
    if (ids[i] != kAbsent) continue;
    if (finds_firsts_) raise_to(latest_insertion_, position);
    ids[i] = insert_one(keys[i], homes[i], position_of(i), builder);
    if (ids[i] == kAbsent) return false;
  }
  builder.lookups_ += keys.size();
  // Only a later block can have given one of these keys too late a first position.
  if (finds_firsts_ && position < latest_insertion_) {
    std::uint64_t* firsts = firsts_.data();
    for (std::size_t i = 0; i < keys.size(); ++i)
      lower_to<std::uint64_t>(firsts[ids[i]], position_of(i));
  }
  return true;
}

// The keys that met another one all move on a slot together, so that no branch depends on a key.
// The first key has no slot, and is found where its search ends.
template <class Key>
void HashSet<Key>::find(std::span<const Key> keys, std::uint32_t* ids) const {
  Block<std::uint32_t> homes;
  Block<std::uint32_t> strays;
  Block<Key> residents;
  load_homes(keys, homes.data(), ids, residents.data());
  std::size_t count =
      lookup_kernels_.settle(keys.data(), residents.data(), keys.size(), ids, strays.data());
  const std::uint32_t* slots = slots_.data();
  const Key* known = keys_.data();
  Block<std::uint32_t> owners;
  for (std::size_t step = 1, mask = slots_.size() - 1; count > 0; ++step) {
    for (std::size_t i = 0; i < count; ++i) owners[i] = slots[(homes[strays[i]] + step) & mask];
    for (std::size_t i = 0; i < count; ++i) residents[i] = known[owners[i]];
    std::size_t left = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t at = strays[i];
      const std::uint32_t differs = 0 - static_cast<std::uint32_t>(residents[i] != keys[at]);
      ids[at] = owners[i] | differs;
      strays[left] = at;
      left += static_cast<std::size_t>((owners[i] & differs) != 0);
    }
    count = left;
  }
}

template class HashSet<std::uint32_t>;
template class HashSet<std::uint64_t>;

}  // namespace tallymark::cpu
