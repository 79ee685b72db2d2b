// A set of the keys of entries, of which some are marked as missing or foreign.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "cpu/keyset/positions.h"
#include "cpu/ops/sets/index.h"
#include "cpu/ops/sets/marks.h"

namespace tallymark::cpu::sets {

template <class Key>
class MarkedSet {
 public:
  // Of at most a block, on any thread.
  using Read = std::function<void(std::size_t begin, std::size_t count, Key* keys, Marks& marks)>;

  // `origin` is as for KeyPositions.
  MarkedSet(const Build& build, const Read& read, Key origin = 0)
      : keys_(take_keys(build, read, origin)) {}

  void find(std::span<const Key> keys, const Marks& marks, std::int64_t* positions) const;
  void contains(std::span<const Key> keys, const Marks& marks, std::uint8_t* found) const;

  std::size_t distinct() const { return keys_.distinct() + foreign_ + (missing_ > 0 ? 1 : 0); }

  // Whether any two entries have one key.
  bool has_repeats(std::size_t entries) const {
    return keys_.distinct() + foreign_ + missing_ < entries;
  }

 private:
  KeyPositions<Key> take_keys(const Build& build, const Read& read, Key origin);

  std::size_t foreign_ = 0;
  std::size_t missing_ = 0;
  std::uint64_t first_missing_ = UINT64_MAX;
  KeyPositions<Key> keys_;
};

}  // namespace tallymark::cpu::sets
