// Putting keys in the places of a table, on all threads and with no atomic update.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/runtime/machine.h"

namespace tallymark::cpu {

struct PlacedKey {
  std::uint32_t place;
  std::uint32_t id;
};

class RegionTable {
 public:
  virtual ~RegionTable() = default;

  // Of at most a block of keys. One whose place is kAbsent is left out.
  virtual void find_places(std::size_t first_id, std::size_t count, std::uint32_t* places) = 0;

  // One thread has each region, and so can write any of its cache lines. It is cleared, and then
  // gets its keys by rising id, at most a block at a time.
  virtual void clear(std::size_t begin, std::size_t end) = 0;
  virtual void put(std::span<const PlacedKey> keys, std::size_t region_end) = 0;
};

// The table has at most 2^31 places of `place_bits`.
// The keys are partitioned by region first, where the caches or the threads repay that.
void fill_by_regions(RegionTable& table, std::size_t places, std::size_t place_bits,
                     std::size_t keys, const Machine& machine);

}  // namespace tallymark::cpu
