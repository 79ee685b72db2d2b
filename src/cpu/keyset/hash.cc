#include "cpu/keyset/hash.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/read/block.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Ids that a thread takes at once: a few cache lines of keys, so that threads write to their own.
constexpr std::uint32_t kBatchSize = 32;
constexpr std::size_t kMinCapacity = 128;

// Putting a key in its slot takes about as long as streaming this many bytes.
constexpr std::size_t kRehashBytes = 64;

// Whether keys have collided far more than chance allows.
bool is_congestion(std::size_t extra_probes, std::size_t lookups) {
  return extra_probes > 2 * lookups + 8 * kBlockSize;
}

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
  resize(std::bit_ceil(std::max(expected + builders * kBatchSize, kMinCapacity)), builders);
  keys_[0] = first_key;
  if (finds_firsts) firsts_[0] = position;
}

template <class Key>
HashSet<Key>::HashSet(Buffer<Key> keys, std::size_t slots, std::size_t threads)
    : keys_(std::move(keys)), reserved_ids_(keys_.size()) {
  clear_slots(slots, threads);
  distinct_ = place_keys<true>(threads);
}

template <class Key>
void HashSet<Key>::resize(std::size_t capacity, std::size_t threads) {
  keys_.resize(capacity);
  if (finds_firsts_) firsts_.resize(capacity);
  clear_slots(slots_for(capacity), threads);
}

template <class Key>
void HashSet<Key>::clear_slots(std::size_t slots, std::size_t threads) {
  slots_ = {};
  slots_.resize(slots);
  bits_ = std::countr_zero(slots);
  for_each_streamed_chunk(slots, sizeof slots_[0], threads, [&](auto begin, auto end) {
    std::fill(&slots_[begin], slots_.data() + end, 0);
  });
}

template <class Key>
void HashSet<Key>::grow(std::size_t threads) {
  reserved_ids_ = ids();
  resize(capacity() * (slots_.size() == 16 * capacity() ? 4 : 2), threads);
  place_keys<false>(threads);
}

// Gives each key a slot. Of equal ones, the lowest id keeps it.
template <class Key>
template <bool kMayRepeat>
std::optional<std::size_t> HashSet<Key>::place_keys(std::size_t threads) {
  threads = streaming_threads(ids() * kRehashBytes, threads);
  std::atomic<std::size_t> distinct = 1;
  std::atomic<bool> congested = false;
  for_each_streamed_chunk(ids(), kRehashBytes, threads, [&](std::size_t begin, std::size_t end) {
    const Key* keys = keys_.data();
    std::uint32_t* slots = slots_.data();
    const std::size_t mask = slots_.size() - 1;
    // Returns the id that has the slot, or 0 if `id` has just taken it.
    const auto claim = [=, alone = threads == 1](std::size_t slot, std::uint32_t id) {
      const std::atomic_ref place(slots[slot]);
      std::uint32_t owner = place.load(std::memory_order_relaxed);
      if (owner == 0 && alone) place.store(id, std::memory_order_relaxed);
      if (owner == 0 && !alone) place.compare_exchange_strong(owner, id, std::memory_order_relaxed);
      return owner;
    };
    std::size_t placed = 0;
    std::size_t extra_probes = 0;
    Block<std::uint32_t> homes;
    for (std::size_t first = begin; first < end && !congested; first += kBlockSize) {
      const std::size_t size = std::min(kBlockSize, end - first);
      kernels_.hash(keys + first, size, bits_, homes.data());
      for (std::size_t i = 0; i < size; ++i) __builtin_prefetch(slots + homes[i], 1, 2);
      for (std::size_t i = 0; i < size; ++i) {
        const auto id = static_cast<std::uint32_t>(first + i);
        if (keys[id] == keys[0]) continue;
        std::size_t slot = homes[i];
        std::uint32_t owner = claim(slot, id);
        for (; owner != 0 && !(kMayRepeat && keys[owner] == keys[id]); ++extra_probes)
          owner = claim(slot = (slot + 1) & mask, id);
        if (owner > id) lower_to(slots[slot], id);
        placed += owner == 0 ? 1 : 0;
      }
      if (kMayRepeat && is_congestion(extra_probes, first + size - begin)) congested = true;
    }
    distinct += placed;
  });
  return congested ? std::nullopt : std::optional<std::size_t>(distinct);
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
