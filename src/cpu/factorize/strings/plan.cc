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

// Of the scratch that a row and a class may take, what the codes, slots and hashes leave to
// entries.
constexpr std::size_t kEntryBytesPerRow = 10;
constexpr std::size_t kEntryBytesPerClass = 32;

// A table of so many stays in the caches, and so pays even if no string repeats.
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
  const auto room_for = [&](std::size_t copies) {
    const std::size_t bytes = copies * pieces * sizeof(Piece);
    const std::size_t room = (kEntryBytesPerRow * size + kFreeBytesPerThread / 2) /
                             (std::max(bytes, kEntryBytesPerClass + 1) - kEntryBytesPerClass);
    return std::min(room, StringTable::kMaxSize);
  };
  // Partitioning hashes is quicker where under half of the strings repeat, and must be compared.
  // A table that is far on its way is not given up so soon.
  const std::size_t limit = std::min(room_for(1), std::max(size / 4 * 3, kCachedClasses));
  threads = std::clamp<std::size_t>(size / kStringsPerThread, 1, threads);
  return {.pieces = pieces,
          .limit = limit,
          .max_copied = room_for(2),
          .max_expected = std::min(limit, std::max(size / 2, kCachedClasses)),
          .threads = threads,
          .min_shared_merge = threads >= kSharedMergeCost ? kMinSharedMerge : SIZE_MAX};
}

// At four times the root of the size, strings of which half are repeats give a dozen pairs.
std::size_t estimate_distinct(const StringSource& strings, std::size_t threads) {
  const std::size_t size = strings.size();
  const StringKeys keys(strings, UINT64_MAX);
  Buffer<std::uint64_t> sample =
      KeyReader<std::uint64_t>(keys, size)
          .sample(std::min(static_cast<std::size_t>(4 * std::sqrt(size)), size), 0, threads);
  sort_keys(sample.data(), sample.size());
  const Repeats repeats = count_repeats<std::uint64_t>(sample);
  // The estimate is of the strings that the input was drawn from, some of which it lacks.
  const auto possible = static_cast<double>(
      repeats.heavy_tailed() ? repeats.projection(sample.size(), size) : repeats.estimate());
  return static_cast<std::size_t>(-possible * std::expm1(-static_cast<double>(size) / possible));
}

}  // namespace tallymark::cpu
