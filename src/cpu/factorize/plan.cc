#include "cpu/factorize/plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "cpu/factorize/range_solver.h"
#include "cpu/keys/kernels/runs.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/read/sample.h"

namespace tallymark::cpu {
namespace {

// Costs in nanoseconds, of which only the ratios matter. These are for each element:
constexpr double kTallyCost = 1;      // In a table that fits the L2 cache, and twice that beyond.
constexpr double kLookupCost = 2.5;   // In a hash table.
constexpr double kPlainSortCost = 7;  // VQSort of 32-bit keys.
constexpr double kPartitionCost = 9;  // Less where ranges are dense or repetitive.
// Repeated keys by first appearance: as one range that fits the caches, or partitioned.
constexpr double kFirstFinderCost = 5;
constexpr double kAppearanceCost = 14;
// For each key of a hash table, sorting included. In a shared one, other cores must fetch the
// changed lines again, which between sockets or chiplets takes 200 ns.
constexpr double kInsertionCost = 45;
constexpr double kSharedInsertionCost = 140;
// To clear and merge a byte of one thread's table.
constexpr double kTableByteCost = 0.25;

// Below this size, a sample costs more than a better schedule saves.
constexpr std::size_t kMinSampledSize = 512;

// A thread needs about 20 us of work to repay its waking.
constexpr std::size_t kScanKeysPerThread = 16384;
constexpr std::size_t kSortKeysPerThread = 4096;

// Ranges that fit the L1 cache sort fastest. Where there cannot be enough of those, fewer ranges
// that fit the L2 cache beat sizes in between: 7.7 against 8.8 ns a key for a million.
constexpr std::size_t kSmallRange = 3000;
constexpr std::size_t kLargeRange = 40000;
// On average, so that few exceed what one RangeSolver takes.
constexpr std::size_t kLargestRange = kMaxRangeSize / 4 * 3;

// An outlier costs some ten times what a key within the table does, and this much memory.
constexpr std::size_t kKeysPerOutlier = 32;
constexpr std::size_t kBytesPerOutlier = 48;

// What a key of a hash table takes without its index and count, and the L3 cache that it needs
// beside the input and other programs.
constexpr std::size_t kHashBytesPerKey = 40;
constexpr std::size_t kHashCacheBytesPerKey = 96;

// A set with room for these takes half of a thread's free scratch.
constexpr std::size_t kFreeHashKeys = 30'000;

// A set of fewer stays in the caches, where it is as quick as a table that must divide each key.
constexpr std::size_t kCachedHashKeys = 8192;

// As one range, by first appearance, a key takes 20 bytes of a thread's free scratch.
constexpr std::size_t kMaxUnsortedRange = kFreeBytesPerThread / 24;

// In a smaller input, the sample cannot find enough of the hot keys.
constexpr std::size_t kMinHotSize = 200'000;
// One key needs no table, but the rest needs a second plan.
constexpr std::size_t kMinDominatedSize = 4096;

double real(std::size_t number) { return static_cast<double>(number); }

std::size_t threads_for(const Problem& problem, std::size_t keys_per_thread) {
  return std::clamp<std::size_t>(problem.size / keys_per_thread, 1, problem.machine.threads);
}

// Where each thread has a table of its own. Beyond a second, they may add a third to the work, and
// up to four fifths where many cores would otherwise idle.
std::size_t threads_with_tables(const Problem& problem, double cost_each, std::size_t table_bytes) {
  const double share = std::clamp(std::sqrt(real(problem.machine.threads)) / 10, 1.0 / 3, 0.8);
  const double pay =
      2 + real(problem.size) * cost_each * share / (real(table_bytes) * kTableByteCost);
  return static_cast<std::size_t>(std::min(pay, real(threads_for(problem, kScanKeysPerThread))));
}

std::size_t scratch_budget(const Problem& problem) {
  return problem.size * problem.format.width +
         threads_for(problem, kScanKeysPerThread) * kFreeBytesPerThread;
}

// Whether a pass at this cost on so many threads beats partitioning dense or repetitive keys.
bool beats_partition(const Problem& problem, double cost_each, std::size_t threads) {
  const bool needs_ranks = problem.wanted.counts || problem.wants_positions();
  const double partition_cost = kPartitionCost * (needs_ranks ? 0.75 : 0.5);
  return cost_each / real(threads) <=
         partition_cost / real(threads_for(problem, kScanKeysPerThread));
}

bool is_repetitive(const Problem& problem, const Repeats& repeats) {
  return repeats.estimate() < problem.size / 4;
}

// Whether kSmall finds the order of first appearance sooner than so many threads would.
bool finds_firsts_alone(const Problem& problem, const Repeats& repeats, std::size_t threads) {
  return !problem.wanted.sorted && problem.size <= kMaxUnsortedRange &&
         is_repetitive(problem, repeats) && kFirstFinderCost < kAppearanceCost / real(threads);
}

// The sample's bounds, widened so that the input is likely to lie within them.
Bounds<std::uint64_t> guess_bounds(const Problem& problem, Bounds<std::uint64_t> seen,
                                   std::uint64_t step = 1) {
  const std::uint64_t top = problem.format.max_key();
  // Where a table for the whole type costs little beside the input, there is no need to guess.
  if (problem.format.width == 1 || (top < 65536 && top < problem.size / 4)) return {0, top};
  const std::uint64_t margin = (seen.max - seen.min) / step / 32 + 64;
  return {seen.min - std::min(margin, seen.min / step) * step,
          seen.max + std::min(margin, (top - seen.max) / step) * step};
}

// Times are often whole seconds or days in a finer unit, and so are dense in larger steps. `sorted`
// is the sample without its extremes, which may be markers such as NaT.
template <class Key>
std::optional<TablePlan> plan_stepped_table(const Problem& problem, std::span<const Key> sorted) {
  if (problem.format.width < sizeof(Key)) return std::nullopt;
  const std::uint64_t span = sorted.back() - sorted.front();
  std::uint64_t step = span;
  // Most inputs end this at their second key.
  for (std::size_t i = 1; i < sorted.size() && step > 1; ++i) {
    if (const std::uint64_t rest = (sorted[i] - sorted.front()) % step; rest != 0)
      step = std::gcd(step, rest);
  }
  if (step < 2) return std::nullopt;
  return plan_table(problem, guess_bounds(problem, {sorted.front(), sorted.back()}, step), step);
}

std::optional<HashPlan> plan_hash(const Problem& problem, const Repeats& repeats,
                                  std::size_t sampled, bool has_hot_keys) {
  // Where even pairs are rare, one key that occurs four times betrays a tail.
  const bool has_tail =
      repeats.heavy_tailed() || (64 * repeats.twice < repeats.once && repeats.most >= 4);
  const std::size_t keys = std::min(
      has_tail ? repeats.projection(sampled, problem.size) : repeats.estimate(), problem.runs);
  const std::size_t counter_bytes = problem.wanted.counts ? 2 * keys * sizeof(std::uint32_t) : 1;
  const double whole_cost = problem.wants_positions() ? 2 * kLookupCost : kLookupCost;
  const std::size_t threads = threads_with_tables(problem, whole_cost, counter_bytes);
  if (!beats_partition(problem, kLookupCost, threads)) return std::nullopt;
  const bool shared = real(threads) * kInsertionCost > kSharedInsertionCost;
  const std::size_t sets = shared ? 1 : threads;

  // What it saves on each element, over the schedule that would run in its place.
  // By first appearance that is more, but a tail may have twice the keys that were projected.
  double saving =
      (problem.wanted.sorted || has_tail ? kPartitionCost : kAppearanceCost) - kLookupCost;
  // Hot keys cost about a lookup, and so does a dominant one. Only the others are partitioned,
  // which are about two thirds of those that the sample has once.
  if (has_hot_keys && repeats.heavy_tailed())
    saving = kPartitionCost * real(2 * repeats.once) / real(3 * sampled);
  if (2 * repeats.most > sampled) saving *= std::max(1 - real(repeats.most) / real(sampled), 0.125);
  // The filter of a single range is nearly as fast.
  if (problem.size < kMaxRangeSize / 2) saving /= 4;
  const double cost = shared ? kSharedInsertionCost : real(sets) * kInsertionCost;
  const std::size_t worthwhile =
      std::min(static_cast<std::size_t>(real(problem.size) * saving / cost),
               problem.machine.l3_bytes / kHashCacheBytesPerKey);
  const std::size_t budget = scratch_budget(problem) +
                             (problem.wants_positions() ? problem.size * sizeof(std::int64_t) : 0);
  const std::size_t bytes_each =
      kHashBytesPerKey + (problem.wanted.index ? sizeof(std::int64_t) : 0) +
      (problem.wanted.counts ? threads / sets * sizeof(std::uint32_t) : 0);
  const std::size_t room = std::bit_floor(budget / sets / bytes_each);
  if (keys > std::min(worthwhile, room)) return std::nullopt;

  // The head is read twice, and one thread takes its keys in.
  const std::size_t head = std::max(keys * kHeadPerKey, kBlockSize);
  const bool head_pays = problem.wanted.inverse && !repeats.heavy_tailed() &&
                         head < problem.size / kHeadPerKey && keys < problem.size / threads / 64;
  // A projection may be far too high, so it gets no more room than is free.
  const std::size_t expected =
      std::min(keys, std::max(repeats.estimate(), threads / sets * kFreeHashKeys));
  return HashPlan{std::min(2 * worthwhile, room), expected, threads, shared, head_pays ? head : 0};
}

// Keys that repeat even within the sample are hot. The table also holds many that the sample has
// only once, so it takes more than their share.
std::size_t plan_max_cold(const Problem& problem, const Repeats& repeats, std::size_t sampled) {
  const bool dominant = 5 * repeats.most > 3 * sampled;
  const bool mostly_hot = 5 * repeats.once < 3 * sampled;
  const bool suits = problem.size >= (dominant ? kMinDominatedSize : kMinHotSize) && mostly_hot;
  // The cold keys and their own scratch together stay within the input's size.
  return suits && !problem.wants_positions() ? problem.size / 2 : 0;
}

// Whether most keys lie so close together that ranges of them would be solved by a bitmap.
template <class Key>
bool mostly_dense(const Problem& problem, const Buffer<Key>& sorted) {
  constexpr std::size_t kParts = 16;
  constexpr std::size_t kBitsPerKey = 16;
  const std::size_t step = (sorted.size() - 1) / kParts;
  std::size_t dense = 0;
  for (std::size_t part = 0; part < kParts; ++part) {
    const Key span = sorted[(part + 1) * step] - sorted[part * step];
    dense += span / kBitsPerKey < problem.size / kParts ? 1 : 0;
  }
  return 2 * dense > kParts;
}

template <class Key>
Schedule plan_last(const Problem& problem, const Buffer<Key>& sorted, const Repeats& repeats,
                   std::size_t threads) {
  // VQSort's own partitioning is faster than ours, but it has no threads, positions, bitmaps or
  // filter for repeats. On 64-bit keys it loses to sorting 32-bit prefixes.
  const bool balanced = repeats.most * repeats.most < repeats.distinct;
  const bool bitmaps_win =
      problem.size > kMaxRangeSize && !problem.wanted.counts && mostly_dense(problem, sorted);
  const bool sides_win =
      kPlainSortCost / real(std::min(threads, kSortSides)) < kPartitionCost / real(threads);
  if (!problem.wants_positions() && sizeof(Key) == 4 && sides_win && balanced && !bitmaps_win)
    return Schedule::kSort;
  const bool small = threads == 1 && problem.size <= kMaxRangeSize / 2;
  return small || finds_firsts_alone(problem, repeats, threads) ? Schedule::kSmall
                                                                : Schedule::kPartition;
}

PartitionPlan plan_partition(const Problem& problem, std::size_t threads) {
  const std::size_t length = problem.size <= kQuickRanges * kSmallRange ? kSmallRange : kLargeRange;
  std::size_t ranges = std::clamp(std::bit_ceil(std::max(problem.size / length, 8 * threads)),
                                  kMinRanges, kQuickRanges);
  // Many threads need several each. Only with positions does the scratch allow two bytes a key.
  const std::size_t most = problem.wants_positions() ? kMaxRanges : kMaxByteRanges;
  ranges = std::clamp(std::bit_ceil(4 * threads), ranges, most);
  // More ranges are slower to fill, but quicker than partitioning each again.
  const std::size_t cached = std::bit_ceil(problem.size / kLargestRange + 1);
  if (cached <= most) ranges = std::max(ranges, cached);
  return {.ranges = ranges,
          .wide_positions = problem.size > (problem.wanted.sorted ? UINT32_MAX : INT32_MAX)};
}

}  // namespace

// At 1.5 times the root of the size, keys that occur 24 times each give some 27 pairs.
std::size_t sample_size(std::size_t size) {
  if (size < kMinSampledSize) return 0;
  return std::min<std::size_t>(static_cast<std::size_t>(1.5 * std::sqrt(size)), 8192);
}

std::optional<TablePlan> plan_table(const Problem& problem, Bounds<std::uint64_t> bounds,
                                    std::uint64_t step) {
  const Machine& machine = problem.machine;
  // Clearing and scanning cost under a nanosecond for 32 bits, or for 8 counts. Narrow types take
  // a table from a smaller size, since the other schedules would widen them to 32 bits.
  const std::size_t cells_per_key = problem.wanted.counts && problem.format.width > 2 ? 8 : 32;
  if ((bounds.max - bounds.min) / step / cells_per_key >= problem.size) return std::nullopt;
  const std::size_t span = (bounds.max - bounds.min) / step + 1;

  TablePlan plan{.bounds = bounds, .cells = Cells::kBits, .step = step};
  std::size_t bytes = span / 8 + 1;
  if (problem.wanted.counts) {
    // Bytes are slower, for their carries, but quicker to clear and merge.
    const bool words = 4 * span <= machine.l2_bytes && span <= problem.size &&
                       problem.size <= UINT32_MAX &&
                       threads_with_tables(problem, kTallyCost, 4 * span) ==
                           threads_for(problem, kScanKeysPerThread);
    plan.cells = words ? Cells::kWordCounts : Cells::kByteCounts;
    bytes += words ? 4 * span : span;
  } else if (span <= machine.l2_bytes / 2 && span <= 4 * problem.size) {
    // Storing a byte is twice as fast as setting a bit.
    plan.cells = Cells::kMarks;
    bytes += span;
  }
  // Beyond its share of the L3 cache a table loses to partitioning: 4.6 against 3.5 ns a key for
  // counts in 25 MB, and 15 against 9.5 ns for the index over 10 million cells.
  // The order of first appearance takes a second table.
  const std::size_t index_bytes = problem.wanted.index ? (problem.wanted.sorted ? 3 : 6) * span : 0;
  if (std::max(bytes, index_bytes) > machine.l3_bytes / 8 * 3) return std::nullopt;

  // Each thread that tallies has a table, and all share the ranks.
  const bool whole_type = span - 1 == problem.format.max_key();
  const std::size_t outliers = whole_type ? 0 : problem.size / kKeysPerOutlier;
  const std::size_t budget = scratch_budget(problem);
  const std::size_t shared_bytes = std::min(budget, span / 4 + outliers * kBytesPerOutlier);
  const double cost = bytes <= machine.l2_bytes ? kTallyCost : 2 * kTallyCost;
  const double whole_cost = problem.wants_positions() ? 2 * cost : cost;
  plan.shares =
      std::min(threads_with_tables(problem, whole_cost, bytes), (budget - shared_bytes) / bytes);
  // Each share also searches for its index, and the first finds most.
  const double share_cost = problem.wanted.index ? 3 * cost : cost;
  if (plan.shares == 0 || !beats_partition(problem, share_cost, plan.shares)) return std::nullopt;
  plan.max_outliers = outliers / plan.shares + 64;
  return plan;
}

bool outgrows(const HashPlan& plan, SetGrowth before, SetGrowth now, std::size_t elements) {
  const double limit = real(plan.limit);
  if (now.keys >= limit) return true;

  // Equally likely keys repeat soonest, so a set that fills faster than `many` of those would has
  // more to come. Ids that have hardly repeated at all may come in cycles, and tell nothing.
  const double many = 0.75 * limit;
  const bool is_early = 4 * now.elements < real(elements);
  if (is_early && now.keys < 0.9 * now.elements &&
      now.keys > -many * std::expm1(-now.elements / many))
    return true;

  // Distinct keys grow as a power of the elements read (Heaps' law). The power itself falls, so an
  // early projection is much too high.
  if (before.elements == 0 || 8 * now.keys < limit) return false;
  const double power = std::log(now.keys / before.keys) / std::log(now.elements / before.elements);
  return now.keys * std::pow(real(elements) / now.elements, std::min(power, 1.0)) > 3 * limit;
}

template <class Key>
Plan make_plan(const Problem& problem, Buffer<Key> sample) {
  if (sample.empty()) return {.last = Schedule::kSmall};
  Plan plan{.scan_threads = threads_for(problem, kScanKeysPerThread)};

  const Steps steps = RunKernels<Key>::get().count_steps(sample.data(), sample.size());
  if (steps.up == 0) plan.sorted = Direction::kDescending;
  if (steps.down == 0) plan.sorted = Direction::kAscending;

  sort_keys(sample.data(), sample.size());
  const Repeats repeats = count_repeats<Key>(sample);
  plan.median = sample[sample.size() / 2];
  plan.max_cold = plan_max_cold(problem, repeats, sample.size());
  plan.hash = plan_hash(problem, repeats, sample.size(), plan.max_cold > 0);
  // The filter makes repeated keys quicker, so a thread needs more of them.
  const bool repetitive = is_repetitive(problem, repeats);
  plan.sort_threads = threads_for(problem, (repetitive ? 3 : 1) * kSortKeysPerThread);
  plan.last = plan_last(problem, sample, repeats, plan.sort_threads);
  plan.partition = plan_partition(problem, plan.sort_threads);

  const auto bounds_without = [&](std::size_t count) {
    return guess_bounds(problem, {sample[count], sample[sample.size() - 1 - count]});
  };
  Bounds<std::uint64_t> bounds = bounds_without(0);
  const std::uint64_t span = bounds.max - bounds.min;
  const std::size_t cached_span = problem.machine.l2_bytes;
  const std::size_t extremes = sample.size() / (4 * kKeysPerOutlier) + 1;
  // Few keys spread over a wide span are better off in a hash table, which does not grow with it.
  const auto hash_wins = [&](std::uint64_t cells) {
    const std::size_t repaid = problem.wanted.inverse ? problem.size / 2 : 4 * problem.size;
    return cells > std::min(cached_span, repaid) && cells / 64 > repeats.estimate() && plan.hash &&
           !repeats.heavy_tailed();
  };
  if (!hash_wins(span)) {
    // Where the sample's extremes are far out, the table leaves them to be outliers.
    const Bounds<std::uint64_t> core = bounds_without(extremes);
    if (span > cached_span && span / 8 > core.max - core.min) bounds = core;
    plan.table = plan_table(problem, bounds);
  }
  if (!plan.table && (!plan.hash || repeats.estimate() >= kCachedHashKeys)) {
    plan.table = plan_stepped_table<Key>(
        problem, std::span(sample).subspan(extremes, sample.size() - 2 * extremes));
    if (plan.table && hash_wins(plan.table->cells_spanned())) plan.table.reset();
  }
  // Putting a table's keys in order of first appearance takes eight times what kSmall adds for
  // each.
  if (plan.table && plan.last == Schedule::kSmall && !problem.wanted.sorted &&
      plan.table->cells_spanned() > problem.size / 8 && plan.table->shares == 1)
    plan.table.reset();
  // With few distinct keys, scratch must not grow with the input.
  if (plan.table && plan.hash) {
    plan.table->max_outliers =
        std::min(plan.table->max_outliers, kFreeBytesPerThread / (4 * kBytesPerOutlier));
  }
  return plan;
}

template Plan make_plan(const Problem&, Buffer<std::uint32_t>);
template Plan make_plan(const Problem&, Buffer<std::uint64_t>);

}  // namespace tallymark::cpu
