// How the blocks share out a round of bincount.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernel.h"

namespace tallymark::cuda {

enum class BincountSchedule : std::uint8_t {
  kShared,    // Each block has all the cells of its slabs in shared memory.
  kWindowed,  // Each block has a window of them, and skips the elements outside it.
  kGlobal,    // Atomics go to global memory, but for common cells, which shared memory caches.
};

// Each window reads all elements again, from the L2 cache. That costs an element a fraction of what
// a global atomic does, so only a few repay.
inline constexpr std::size_t kMaxWindows = 4;

// Two quads for each thread: less would not repay clearing and merging a table.
inline constexpr std::size_t kMinPartSize = 8192;

// A cell that a thousandth of the elements fall in is then likely to get a slot.
inline constexpr std::size_t kMaxCacheSlots = 4096;

struct BincountShape {
  std::size_t slabs;
  std::size_t slab_size;
  std::size_t slab_cells;
  std::size_t cell_bytes;  // In shared memory.
};

// A task is one of `parts` parts of the elements of `group` slabs, for one of `windows` windows.
struct BincountPlan {
  BincountSchedule schedule;
  std::size_t group;
  std::size_t parts;
  std::size_t windows;
  unsigned slots;      // The cells in shared memory.
  unsigned copy_bits;  // With 32 copies of each, no two lanes meet in a cell or in a bank.
};

constexpr BincountPlan plan_bincount(BincountShape shape, std::size_t shared_bytes,
                                     std::size_t blocks, std::size_t max_windows = kMaxWindows) {
  const std::size_t fit = shared_bytes / shape.cell_bytes;
  const std::size_t windows = divide_up(shape.slab_cells, fit);
  if (windows > max_windows || shape.slab_cells > 2 * shape.slab_size) {
    const std::size_t parts = least(divide_up(shape.slabs * shape.slab_size, kMinPartSize), blocks);
    std::size_t slots = kMaxCacheSlots;
    while (slots * (shape.cell_bytes + sizeof(std::uint64_t)) > shared_bytes) slots /= 2;
    return {BincountSchedule::kGlobal, shape.slabs, parts, 1, static_cast<unsigned>(slots), 0};
  }

  std::size_t group = 1;
  if (windows == 1 && shape.slab_size < kMinPartSize) {
    group = least(fit / shape.slab_cells, divide_up(shape.slabs, blocks));
  }
  const std::size_t slots = divide_up(group * shape.slab_cells, windows);
  const std::size_t size = group * shape.slab_size;
  const auto parts = most<std::size_t>(
      least(blocks / (divide_up(shape.slabs, group) * windows), size / most(slots, kMinPartSize)),
      1);
  // Copies must be cleared and merged, so they stay well below the elements in number.
  unsigned copy_bits = 0;
  while (1U << copy_bits < kWarp && 2 * slots << copy_bits <= least(fit, size / parts / 4)) {
    ++copy_bits;
  }
  return {windows == 1 ? BincountSchedule::kShared : BincountSchedule::kWindowed,
          group,
          parts,
          windows,
          static_cast<unsigned>(slots),
          copy_bits};
}

}  // namespace tallymark::cuda
