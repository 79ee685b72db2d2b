// Which schedules to try. A sample only guides the choice: a schedule that finds the data to be
// otherwise hands over to the next, and the last accepts anything.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/element_format.h"
#include "cpu/keys/kernels/keys.h"
#include "cpu/partition/kernels/classify.h"
#include "cpu/runtime/machine.h"
#include "tallymark/buffer.h"
#include "tallymark/unique.h"

namespace tallymark::cpu {

// What a plan may take of the 4 MiB of scratch that each thread is allowed at any input size.
inline constexpr std::size_t kFreeBytesPerThread = std::size_t{3} << 20;

// Of equally likely keys, a stretch this many times their number lacks one in ten million.
inline constexpr std::size_t kHeadPerKey = 16;

// kSort splits the keys once, so it has work for this many threads.
inline constexpr std::size_t kSortSides = 2;

// In the order in which they are tried.
enum class Schedule : std::uint8_t { kSorted, kTable, kHash, kHot, kSmall, kSort, kPartition };

enum class Direction : std::uint8_t { kAscending, kDescending };

// What a table keeps for each key of its span.
enum class Cells : std::uint8_t { kBits, kMarks, kByteCounts, kWordCounts };

struct Problem {
  std::size_t size;
  ElementFormat format;
  UniqueOptions wanted;
  Machine machine;
  std::size_t runs = SIZE_MAX;  // Of equal neighbours, roughly. A sample misses those repeats.

  bool wants_positions() const { return wanted.index || wanted.inverse; }
};

struct TablePlan {
  Bounds<std::uint64_t> bounds;
  Cells cells;
  std::size_t shares = 1;        // Of the input, each with a table.
  std::size_t max_outliers = 0;  // For each share.
  std::uint64_t step = 1;        // From one cell's key to the next's. Both bounds have a cell.

  std::size_t cells_spanned() const { return (bounds.max - bounds.min) / step + 1; }
};

struct HashPlan {
  std::size_t limit;         // With room for this many keys, the set grows no more.
  std::size_t expected = 0;  // Distinct keys.
  std::size_t threads = 1;
  bool shared = false;   // Whether they all use one set.
  std::size_t head = 0;  // How many elements are likely to hold all keys, or 0.
};

struct PartitionPlan {
  std::size_t ranges = kQuickRanges;  // A power of two, from kMinRanges to kMaxRanges.
  bool wide_positions = false;        // Whether a position, with any flag, needs 64 bits.
};

struct Plan {
  std::optional<Direction> sorted{};
  std::optional<TablePlan> table{};
  std::optional<HashPlan> hash{};
  std::size_t max_cold = 0;  // The most keys that kHot may leave; 0 skips the schedule.
  Schedule last = Schedule::kPartition;

  std::uint64_t median = 0;      // Where kSort splits the keys.
  std::size_t scan_threads = 1;  // For passes of about a nanosecond a key.
  std::size_t sort_threads = 1;  // For the last schedule.
  PartitionPlan partition{};
};

// How many keys make_plan wants; none for a small input.
std::size_t sample_size(std::size_t size);

// `sample` is in input order.
template <class Key>
Plan make_plan(const Problem& problem, Buffer<Key> sample);

// A table over `bounds`, if that is small enough to pay.
std::optional<TablePlan> plan_table(const Problem& problem, Bounds<std::uint64_t> bounds,
                                    std::uint64_t step = 1);

// The keys of a full hash set, and the elements that it took to meet them.
struct SetGrowth {
  double keys = 0;
  double elements = 0;
};

// Whether a set that is to read `elements` in all has no hope of staying within its plan's limit.
// `before` is when it was last full, if ever.
bool outgrows(const HashPlan& plan, SetGrowth before, SetGrowth now, std::size_t elements);

}  // namespace tallymark::cpu
