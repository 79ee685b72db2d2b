// Reducing along contiguous rows. They go in groups, through up to three steps:
//   fold     gives each row a slot of lanes, a power of two that is at most a vector;
//   halve    merges even lanes with odd ones until each row has one;
//   search   looks for that extreme in the row, if its place is wanted.
// Only extremes.cc includes it, once for each target.

#include <algorithm>
#include <bit>

#include "cpu/ops/reduce/kernels/fold-inl.h"
#include "cpu/ops/reduce/kernels/search-inl.h"
#include "cpu/ops/reduce/plan.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::reduce::HWY_NAMESPACE {

enum class Fold : std::uint8_t { kShort, kByBlocks, kLong, kStreamed };

struct Grouping {
  Fold fold;
  std::size_t slot;
  std::size_t loads;  // For each vector of slots.
};

template <class Key>
HWY_INLINE Grouping grouping_for(PlainRows<Key> rows, Goal goal) {
  constexpr std::size_t kN = kLanes<Key>;
  // Longer rows are as fast with whole vectors of their own.
  constexpr std::size_t kMaxRowBlocks = 17;
  // From here on a row repays streaming; a row of bools sooner, as it mostly stops at once.
  const std::size_t min_streamed = (goal.format.kind == Kind::kBool ? 2 * kAccumulators : 32) * kN;
  if (rows.width >= min_streamed) return {Fold::kStreamed, kN, 1};
  if (kBlocks > 1 && rows.width > kBlockLanes<Key> &&
      rows.width <= kMaxRowBlocks * kBlockLanes<Key>)
    return {Fold::kByBlocks, kBlockLanes<Key>, divide_up(rows.width, kBlockLanes<Key>)};
  if (rows.width >= kN) return {Fold::kLong, kN, divide_up(rows.width, kN)};
  const std::size_t span = rows.stride > 0 ? static_cast<std::size_t>(rows.stride) : kN;
  return {Fold::kShort, std::min(std::bit_ceil(std::max(span, rows.width)), kN), 1};
}

// How to prefetch, as in Ahead and Prefetcher.
struct Pace {
  std::ptrdiff_t distance;
  std::size_t share;
};

template <std::size_t kKeys, class Key>
HWY_INLINE Pace pace_for(PlainRows<Key> all, Grouping grouping, bool searched) {
  const auto [fold, slot, loads] = grouping;
  const std::size_t per_vector = kLanes<Key> / slot;
  const std::size_t row_bytes = all.width * sizeof(Key);
  const bool dense = all.stride == static_cast<std::ptrdiff_t>(all.width);
  std::ptrdiff_t distance = 0;
  if (fold == Fold::kStreamed && (dense || row_bytes > 2 * kReadAheadBytes)) {
    distance = kReadAheadBytes / sizeof(Key);
  } else if (!dense) {
    distance = steps_ahead<Key>(all.stride * static_cast<std::ptrdiff_t>(per_vector),
                                all.width * per_vector);
  }
  // Memory would stand idle during the later steps, so every turn of every step prefetches an equal
  // share of the dense rows that follow.
  const std::size_t searches = searched ? per_vector * divide_up(all.width, kLanes<Key>) : 0;
  const bool paces = distance == 0 || (dense && searched && row_bytes < kReadAheadBytes);
  const std::size_t share =
      !paces ? 0 : divide_up(per_vector * row_bytes, kKeys * (loads + 1) + searches);
  return {distance, share};
}

template <class Key>
HWY_NOINLINE void halve(Key* slots, std::size_t slot, std::size_t vectors, Prefetcher ahead) {
  const Tag<Key> d;
  for (; slot > 1; slot /= 2, vectors = (vectors + 1) / 2) {
    hn::Store(hn::Zero(d), d, slots + vectors * kLanes<Key>);
    for (std::size_t i = 0; i < vectors; i += 2) {
      ahead.turn();
      const auto low = hn::Load(d, slots + i * kLanes<Key>);
      const auto high = hn::Load(d, slots + (i + 1) * kLanes<Key>);
      hn::Store(hn::Max(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low)), d,
                slots + i / 2 * kLanes<Key>);
    }
  }
}

template <class Key, std::size_t kKeys>
void along_with(PlainRows<Key> all, Goal goal, KeyArrays<Key> keys, std::int64_t* places) {
  const auto [fold, slot, loads] = grouping_for(all, goal);
  const std::size_t per_vector = kLanes<Key> / slot;
  const std::size_t row_bytes = all.width * sizeof(Key);
  // A group that is searched must still be in the L1 cache then.
  const std::size_t cached = places == nullptr ? kGroupVectors : 2 * kTileBytes / row_bytes;
  const std::size_t vectors_each = fold == Fold::kStreamed ? cached : 3 * kGroupVectors / loads;
  const std::size_t group = per_vector * std::clamp<std::size_t>(vectors_each, 1, kGroupVectors);

  const auto [distance, share] = pace_for<kKeys>(all, {fold, slot, loads}, places != nullptr);
  const auto orders = orders_of<Key, kKeys>(goal);
  const bool floats = is_float(goal.format);
  constexpr bool kBytes = sizeof(Key) == 1;  // Which are never floats.
  Slots<Key, kKeys> slots;
  for (std::size_t first = 0; first < all.count; first += group) {
    const PlainRows<Key> rows{all.row(first), std::min(group, all.count - first), all.stride,
                              all.width};
    const std::size_t vectors = divide_up(rows.count * slot, kLanes<Key>);
    const auto* later = reinterpret_cast<const std::byte*>(rows.data) + 2 * kReadAheadBytes;
    // A streamed fold has asked for this much.
    if (fold == Fold::kStreamed) later = later + rows.count * row_bytes - kReadAheadBytes;
    const auto prefetcher = [&](std::size_t turns, std::size_t pace) {
      return Prefetcher{std::exchange(later, later + turns * pace), pace};
    };
    const Ahead ahead{prefetcher(vectors * loads, kKeys * share), distance};
    if (fold == Fold::kShort) {
      fold_short(rows, slot, orders, ahead, slots);
    } else if (fold == Fold::kByBlocks) {
      fold_by_blocks(rows, orders, ahead, slots);
    } else if (fold == Fold::kLong) {
      floats ? fold_long<kBytes>(rows, orders, ahead, slots)
             : fold_long<true>(rows, orders, ahead, slots);
    } else {
      floats ? fold_streamed<kBytes>(rows, goal, distance, slots)
             : fold_streamed<true>(rows, goal, distance, slots);
    }
    for (auto& each : slots) halve(each.data(), slot, vectors, prefetcher(vectors, share));

    if (finds_places(goal.reduction)) {
      find_places(rows, goal, slots[0].data(), prefetcher(0, share), keys[0] + first,
                  places == nullptr ? nullptr : places + first);
      continue;
    }
    for (std::size_t k = 0; k < kKeys; ++k) {
      for_each_vector(Tag<Key>(), rows.count, [&](auto at) TALLYMARK_SIMD_LAMBDA {
        at.store(hn::Load(Tag<Key>(), &slots[k][at.offset]), Tag<Key>(), keys[k] + first);
      });
    }
  }
}

template <class Key>
void along(PlainRows<Key> rows, Goal goal, KeyArrays<Key> keys, std::int64_t* places) {
  (goal.keys() == 2 ? along_with<Key, 2> : along_with<Key, 1>)(rows, goal, keys, places);
}

}  // namespace tallymark::cpu::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
