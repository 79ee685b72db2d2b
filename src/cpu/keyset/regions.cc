#include "cpu/keyset/regions.h"

#include <algorithm>
#include <bit>

#include "cpu/keyset/kernels/lookup.h"
#include "cpu/partition/partition.h"
#include "cpu/read/block.h"
#include "cpu/runtime/blocks.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// In ns a key: partitioning, and putting it in a table within the L2 cache, within a core's likely
// share of the L3 cache, or beyond.
constexpr double kPartitionCost = 2.5;
constexpr double kL2Cost = 1;
constexpr double kL3Cost = 2;
constexpr double kMemoryCost = 5;

// Partitioning a key takes as long as streaming this many bytes.
constexpr std::size_t kKeyBytes = 32;

// More streams than this would not all keep a line in the L2 cache.
constexpr std::size_t kMaxRegions = 1024;

bool repays_partition(std::size_t bytes, const Machine& machine) {
  double alone = bytes <= machine.l3_bytes / 8 ? kL3Cost : kMemoryCost;
  if (bytes <= machine.l2_bytes) alone = kL2Cost;
  return (kPartitionCost + kL2Cost) / static_cast<double>(machine.threads) < alone;
}

// Calls visit(first id, places) for blocks of those keys.
template <class Visitor>
void for_each_block(RegionTable& table, std::size_t begin, std::size_t end, const Visitor& visit) {
  for_each_block_in(begin, end, [&](std::size_t first, std::size_t count) {
    Block<std::uint32_t> places;
    table.find_places(first, count, places.data());
    visit(static_cast<std::uint32_t>(first), std::span<const std::uint32_t>(places.data(), count));
  });
}

}  // namespace

void fill_by_regions(RegionTable& table, std::size_t places, std::size_t place_bits,
                     std::size_t keys, const Machine& machine) {
  const std::size_t threads = streaming_threads(keys * kKeyBytes, machine.threads);
  if (!repays_partition(places * place_bits / 8, machine.on(threads))) {
    table.clear(0, places);
    return for_each_block(table, 0, keys, [&](std::uint32_t id, auto block) {
      Block<PlacedKey> placed;
      std::size_t count = 0;
      for (const std::uint32_t place : block) {
        placed[count] = {place, id++};
        count += place == kAbsent ? 0 : 1;
      }
      table.put({placed.data(), count}, places);
    });
  }

  // Half of the L2 cache, or less to give each thread a few.
  const std::size_t wanted = std::min(8 * machine.l2_bytes / 2 / place_bits, places / threads / 4);
  const auto shift = static_cast<int>(
      std::bit_width(std::max({wanted, 2 * places / kMaxRegions, 8 * kCacheLine})) - 1);
  const std::size_t regions = ((places - 1) >> shift) + 1;
  const auto part_of = [=](std::uint32_t place) {
    return std::min<std::size_t>(place >> shift, regions);
  };
  const Partition partition(keys, regions + 1, threads, [&](auto begin, auto end, auto* counts) {
    for_each_block(table, begin, end, [=](std::uint32_t, auto block) {
      for (const std::uint32_t place : block) ++counts[part_of(place)];
    });
  });
  Buffer<PlacedKey> placed(keys);
  prefault(std::as_writable_bytes(std::span(placed)), threads);
  partition.walk([&, all = placed.data()](auto begin, auto end, auto* cursors) {
    for_each_block(table, begin, end, [=](std::uint32_t id, auto block) {
      for (const std::uint32_t place : block)
        store_in_slot(all, cursors[part_of(place)]++, {place, id++});
    });
  });
  parallel_for(regions, threads, [&](std::size_t region, std::size_t) {
    const std::size_t end = std::min(places, (region + 1) << shift);
    table.clear(region << shift, end);
    const std::span own(placed.data() + partition.first_slot(region), partition.slots(region));
    for (std::size_t done = 0; done < own.size(); done += kBlockSize)
      table.put(own.subspan(done, std::min(kBlockSize, own.size() - done)), end);
  });
}

}  // namespace tallymark::cpu
