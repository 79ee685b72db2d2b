// The loop of every kernel that adds to a table. Include it after <hwy/foreach_target.h>.
#if defined(TALLYMARK_GROUPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_GROUPS_INL_H
#undef TALLYMARK_GROUPS_INL_H
#else
#define TALLYMARK_GROUPS_INL_H
#endif

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/accumulate/kernels/cells.h"
#include "cpu/runtime/prefetch.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

// Returns a function from a group's lane to its cell, which is 0 past the end. Loads limit these
// loops, so two lanes share one.
template <bool kPartial>
HWY_INLINE auto cells_at(VectorAt<kPartial> at, Places places) {
  std::array<std::uint64_t, 2> pairs{};
  for (std::size_t j = 0; j < at.lanes; j += kPartial ? 1 : 2) {
    if constexpr (kPartial) {
      pairs[j / 2] |= std::uint64_t{places.cells[at.offset + j]} << j % 2 * 32;
    } else {
      hwy::CopyBytes<8>(places.cells + at.offset + j, &pairs[j / 2]);
    }
  }
  return [pairs](std::size_t j) TALLYMARK_SIMD_LAMBDA {
    return static_cast<std::uint32_t>(pairs[j / 2] >> j % 2 * 32);
  };
}

// Calls add(VectorAt) for groups of kLanes elements, which is 2 or 4. From the distance `far` on,
// it asks for the cells ahead.
template <std::size_t kLanes, class Cell, class Add>
HWY_INLINE void for_each_group(const Cell* table, const Places places, const Addends& addends,
                               std::size_t payload_bytes, Distance far, const Add& add) {
  constexpr std::size_t kStep = 4;
  const std::uint32_t* cells = places.cells;
  const std::size_t size = places.size;
  // The additions of a run wait for each other. Visiting four quarters in step overlaps them with
  // those of other runs, but is a fifth slower for other input.
  const std::size_t quarter = size / (4 * kStep) * kStep;
  std::size_t equal = 0;
  for (std::size_t i = 0; i + 1 < size; i += 128) equal += cells[i] == cells[i + 1] ? 1 : 0;
  // So do those of short slices, which move through their cells a few at a time.
  const auto rises = [&](std::size_t k) {
    return cells[k * quarter] - cells[(k - 1) * quarter] - 1 < quarter / 2;
  };
  const bool runs = 1024 * equal > size || (quarter > 0 && rises(1) && rises(2) && rises(3));
  const std::size_t apart = runs ? quarter : kStep;
  const std::size_t stride = runs ? kStep : 4 * kStep;

  const ReadAhead ahead(addends, payload_bytes);
  const auto ask = [&](std::size_t first) TALLYMARK_SIMD_LAMBDA {
    HWY_UNROLL(16)
    for (std::size_t j = first; j < first + 4 * kStep; j += kStep) {
      const auto cell = cells_at(VectorAt<false>{j, kStep}, places);
      for (std::size_t k = 0; k < kStep; ++k) __builtin_prefetch(table + cell(k), 0, 2);
    }
  };
  constexpr std::size_t kAhead = 96;
  const std::size_t asking_end = places.distance >= far && !runs ? 4 * quarter : 0;
  // A run has few cells, but is too long for the processor to see past.
  for (std::size_t i = 0; runs && places.distance != Distance::kNear && i < size; i += 2 * kStep)
    fetch_to_write(table + cells[i]);
  for (std::size_t i = 0; i < HWY_MIN(kAhead, asking_end); i += 4 * kStep) ask(i);

  HWY_UNROLL(1)
  for (std::size_t i = 0, first = 0; i < 4 * quarter; i += 4 * kStep, first += stride) {
    ahead.ask(i);
    ahead.ask(i + 8);
    if (i + kAhead < asking_end) ask(i + kAhead);
    HWY_UNROLL(4)
    for (std::size_t stream = 0; stream < 4; ++stream) {
      for (std::size_t j = 0; j < kStep; j += kLanes)
        add(VectorAt<false>{first + stream * apart + j, kLanes});
    }
  }
  std::size_t i = 4 * quarter;
  HWY_UNROLL(1)
  for (; i + kLanes <= size; i += kLanes) add(VectorAt<false>{i, kLanes});
  if (i < size) add(VectorAt<true>{i, size - i});
}

// The same with add(i, its cell) for each element.
template <class Cell, class Add>
HWY_INLINE void for_each_element(const Cell* table, Places places, const Addends& addends,
                                 std::size_t payload_bytes, const Add& add) {
  for_each_group<4>(table, places, addends, payload_bytes,
                    payload_bytes > 0 ? Distance::kShared : Distance::kMemory,
                    [&](auto at) TALLYMARK_SIMD_LAMBDA {
                      const auto cell = cells_at(at, places);
                      for (std::size_t j = 0; j < at.lanes; ++j) add(at.offset + j, cell(j));
                    });
}

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
