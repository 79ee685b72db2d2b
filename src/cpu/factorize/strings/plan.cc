#include "cpu/factorize/strings/plan.h"

#include <algorithm>
#include <cmath>

#include "cpu/factorize/plan.h"
#include "cpu/factorize/strings/block.h"
#include "cpu/factorize/strings/keys.h"
#include "cpu/factorize/strings/table.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/read/sample.h"

namespace tallymark::cpu {
namespace {

// A thread needs this many to repay its waking, and the merging of what it finds.
constexpr std::size_t kStringsPerThread = 16384;

// What a distant string costs beside its own pieces, in pieces: a branch and a cache miss.
constexpr std::size_t kDistantCost = 12;

// Of the 16 bytes of scratch that a row may take, what the codes leave to the entries.
constexpr std::size_t kEntryBytesPerRow = 12;

// With fewer rows to a class, partitioning their hashes is quicker than a table beyond the caches.
constexpr std::size_t kMinRowsPerClass = 3;
constexpr std::size_t kCachedClasses = 32768;

// Merging on all threads is this many times the work of merging on one, and its several passes need
// so many strings to repay their set-up.
constexpr std::size_t kSharedMergeCost = 4;
constexpr std::size_t kMinSharedMerge = 8192;

std::size_t cheapest_pieces(const StringSource& strings) {
  // Few strings would not repay a larger sample.
  const std::size_t sampled = std::min({strings.size() / 512 + 8, strings.size(), std::size_t{64}});
  TextBlock block(strings);
  block.gather(sample_positions(strings.size(), sampled, 0));
  const auto cost_with = [&](std::size_t pieces) {
    std::size_t cost = pieces * sampled;
    for (const Text text : block.texts()) {
      const std::size_t needed = Entries::pieces_for(text);
      cost += needed > pieces ? kDistantCost + needed : 0;
    }
    return cost;
  };
  std::size_t best = 1;
  for (std::size_t pieces = 2, least = cost_with(1);
       pieces <= Entries::kMaxPieces && pieces * sampled < least; ++pieces) {
    if (const std::size_t cost = cost_with(pieces); cost < least) {
      least = cost;
      best = pieces;
    }
  }
  return best;
}

}  // namespace

StringPlan plan_strings(const StringSource& strings, std::size_t threads) {
  const std::size_t size = strings.size();
  const std::size_t pieces = cheapest_pieces(strings);
  const std::size_t room =
      (kEntryBytesPerRow * size + kFreeBytesPerThread / 2) / (pieces * sizeof(Piece));
  const std::size_t worthwhile = std::max(size / kMinRowsPerClass, kCachedClasses);
  threads = std::clamp<std::size_t>(size / kStringsPerThread, 1, threads);
  return {.pieces = pieces,
          .limit = std::min({room, worthwhile, StringTable::kMaxSize / 2}),
          .threads = threads,
          .min_shared_merge = threads >= kSharedMergeCost ? kMinSharedMerge : SIZE_MAX};
}

// At four times the root of the size, strings that occur three times each give some 20 pairs.
std::size_t estimate_distinct(const StringSource& strings, std::size_t threads) {
  const std::size_t size = strings.size();
  const StringKeys keys(strings, UINT64_MAX);
  Buffer<std::uint64_t> sample =
      KeyReader<std::uint64_t>(keys, size)
          .sample(std::min(static_cast<std::size_t>(4 * std::sqrt(size)), size), 0, threads);
  sort_keys(sample.data(), sample.size());
  return count_repeats<std::uint64_t>(sample).estimate();
}

}  // namespace tallymark::cpu
