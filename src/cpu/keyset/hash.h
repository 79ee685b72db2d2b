// A set of keys as a hash table that gives each an id. All threads build and probe the same one.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "cpu/keys/kernels/keys.h"
#include "cpu/keyset/kernels/lookup.h"
#include "cpu/runtime/memory.h"

namespace tallymark::cpu {

// How many slots keep lookups quickest, for a number of keys that is a power of two.
std::size_t slots_for(std::size_t capacity);

// Slots hold ids, and are probed linearly. Id 0 belongs to a real key that has no slot, so 0 also
// marks an empty slot, and no key is needed as a sentinel.
template <class Key>
class HashSet {
 public:
  static constexpr std::size_t kMaxKeys = std::size_t{1} << 29;  // For 2^31 slots.
  static constexpr std::uint64_t kNowhere = UINT64_MAX;

  // One thread's part in building: a batch of ids to hand out, so that threads seldom meet. A lone
  // builder numbers the keys as it meets them.
  class Builder {
   public:
    // Whether keys collide far more than chance allows, so that lookups are no longer cheap.
    bool congested() const;

   private:
    friend HashSet;
    std::uint32_t next_id_ = 0;
    std::uint32_t end_id_ = 0;
    std::size_t lookups_ = 0;
    std::size_t extra_probes_ = 0;
  };

  // `first_key` is at `position`. There is room for `expected` keys from that many builders.
  // Finding each key's first position costs a little.
  HashSet(Key first_key, std::size_t position, std::size_t expected, std::size_t builders,
          bool finds_firsts);

  // A set that is only searched, where a key's id is its first place in `keys`. They are at most
  // kMaxKeys, and fewer than the slots, which are a power of two.
  HashSet(Buffer<Key> keys, std::size_t slots, std::size_t threads);

  // For such a set: how many keys are distinct, or nothing if they collided far more than chance
  // allows, and it cannot be searched.
  std::optional<std::size_t> distinct() const { return distinct_; }

  // Writes the id of each key of a block, and adds those that are new. keys[i] is at `position` +
  // starts[i] or, without `starts`, + i. Returns false if the set must grow first.
  bool insert(std::span<const Key> keys, std::size_t position, const std::uint32_t* starts,
              Builder& builder, std::uint32_t* ids);

  // Writes the id of each key of a block, or kAbsent, while no thread inserts.
  void find(std::span<const Key> keys, std::uint32_t* ids) const;

  // While no thread inserts. Ids stay as they are.
  void grow(std::size_t threads);

  // Frees the slots, after which nothing is inserted or found. Returns keys().
  std::span<const Key> finish() {
    slots_ = {};
    return keys();
  }

  // All ids are below this, until the set grows.
  std::size_t capacity() const { return keys_.size(); }

  // These are by id, once no thread inserts. An id that was left in a batch has the first key, and
  // is kNowhere.
  std::span<const Key> keys() const { return {keys_.data(), ids()}; }
  std::span<const std::uint64_t> first_positions() const { return {firsts_.data(), ids()}; }
  bool is_used(std::size_t id) const { return id == 0 || keys_[id] != keys_[0]; }

 private:
  std::size_t ids() const { return std::min<std::size_t>(reserved_ids_, capacity()); }
  void resize(std::size_t capacity);
  void make_slots(std::size_t slots);
  std::optional<std::size_t> place_keys(std::size_t slots, bool may_repeat, std::size_t threads);
  void load_homes(std::span<const Key> keys, std::uint32_t* homes, std::uint32_t* ids,
                  Key* residents) const;
  std::uint32_t probe(Key key, std::uint32_t& slot, std::size_t& extra_probes) const;
  bool take_batch(Builder& builder);
  std::uint32_t insert_one(Key key, std::uint32_t slot, std::size_t position, Builder& builder);

  const KeyKernels<Key>& kernels_ = KeyKernels<Key>::get();
  const LookupKernels<Key>& lookup_kernels_ = LookupKernels<Key>::get();
  bool is_shared_ = false;
  bool finds_firsts_ = false;
  std::optional<std::size_t> distinct_;
  int bits_ = 0;
  mutable Buffer<std::uint32_t> slots_;
  Buffer<Key> keys_;
  Buffer<std::uint64_t> firsts_;

  // Apart from what every lookup reads.
  alignas(kCacheLine) std::atomic<std::size_t> reserved_ids_ = 1;
  std::atomic<std::size_t> latest_insertion_;  // The position of its block.
};

}  // namespace tallymark::cpu
