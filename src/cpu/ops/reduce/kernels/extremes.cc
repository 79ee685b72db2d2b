#include "cpu/ops/reduce/kernels/extremes.h"

#include <algorithm>
#include <type_traits>

#include "cpu/ops/reduce/plan.h"
#include "cpu/runtime/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce/kernels/extremes.cc"
#include <hwy/foreach_target.h>

#include "cpu/ops/reduce/kernels/along-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::reduce::HWY_NAMESPACE {
namespace {

// Rows read in step when reducing across them. More streams than this collide in the L1 cache when
// the stride is a power of two.
constexpr std::size_t kRowsAtOnce = 4;

// What to prefetch: the same columns of later rows, or else of later slabs, or else the columns
// that come next.
template <class Key>
std::ptrdiff_t lookahead_across(PlainRows<Key> matrix, std::size_t group, std::size_t slabs,
                                std::ptrdiff_t slab_stride) {
  const std::size_t slab_size = matrix.count * matrix.width;
  if (matrix.count > group && (slabs == 1 || slab_size * sizeof(Key) > 4 * kReadAheadBytes)) {
    return steps_ahead<Key>(matrix.stride * static_cast<std::ptrdiff_t>(group),
                            group * matrix.width);
  }
  return slabs > 1 ? steps_ahead<Key>(slab_stride, slab_size)
                   : static_cast<std::ptrdiff_t>(matrix.width);
}

// One vector of columns, over a group of rows that are numbered from `first_row`.
template <bool kIntegers, class Key, class Order, std::size_t kKeys, class At>
HWY_INLINE void raise_keys(At at, PlainRows<Key> group, std::size_t first_row, std::ptrdiff_t ahead,
                           const std::array<Order, kKeys>& orders, KeyArrays<Key> keys,
                           Key* row_numbers) {
  constexpr bool kPlaces = std::is_same_v<Order, RankKeys<Tag<Key>>>;
  const Tag<Key> d;
  const bool fresh = first_row == 0;
  Tops<Key, kKeys> best;
  for (std::size_t k = 0; k < kKeys; ++k) best.set(k, fresh ? hn::Zero(d) : at.load(d, keys[k]));
  auto best_row = fresh || !kPlaces ? hn::Zero(d) : at.load(d, row_numbers);
  auto number = hn::Set(d, static_cast<Key>(first_row));
  const Key* row = group.data;
  for (std::size_t i = 0; i < group.count; ++i, row += group.stride) {
    prefetch(row + at.offset + ahead);
    const auto v = at.load(d, row);
    if constexpr (kPlaces) {
      const auto key = kIntegers ? orders[0].integer_key(v) : orders[0].float_key(v);
      best_row = hn::IfThenElse(best.raise(key), number, best_row);
    } else {
      best.meet(Tops<Key, kKeys>::template of<kIntegers>(orders, v));
    }
    number = hn::Add(number, hn::Set(d, 1));
  }
  for (std::size_t k = 0; k < kKeys; ++k) at.store(best.key(k), d, keys[k]);
  if constexpr (kPlaces) at.store(best_row, d, row_numbers);
}

template <bool kIntegers, class Key, class Order, std::size_t kKeys>
HWY_NOINLINE void across_with(PlainRows<Key> matrix, std::size_t slabs, std::ptrdiff_t slab_stride,
                              const std::array<Order, kKeys> orders, std::size_t first_row,
                              KeyArrays<Key> keys, Key* row_numbers) {
  const std::size_t width = matrix.width;
  // A narrow matrix keeps its keys in registers for longer.
  const std::size_t rows_at_once =
      std::min(width <= kLanes<Key> ? 16 * kRowsAtOnce : kRowsAtOnce, matrix.count);
  const std::ptrdiff_t ahead = lookahead_across(matrix, rows_at_once, slabs, slab_stride);
  for (std::size_t slab = 0; slab < slabs; ++slab, matrix.data += slab_stride) {
    const KeyArrays<Key> slab_keys{keys[0] + slab * width, keys[1] + slab * width};
    for (std::size_t first = 0; first < matrix.count; first += rows_at_once) {
      const auto raise = [&](std::size_t rows) TALLYMARK_SIMD_LAMBDA {
        const PlainRows<Key> group{matrix.row(first), rows, matrix.stride, width};
        for_each_vector(Tag<Key>(), width, [&](auto at) TALLYMARK_SIMD_LAMBDA {
          raise_keys<kIntegers>(at, group, first_row + first, ahead, orders, slab_keys,
                                row_numbers + slab * width);
        });
      };
      // With a constant, the loop over the usual group unrolls.
      const std::size_t rows = std::min(rows_at_once, matrix.count - first);
      rows == kRowsAtOnce ? raise(kRowsAtOnce) : raise(rows);
    }
  }
}

template <class Key>
void across(PlainRows<Key> matrix, std::size_t slabs, std::ptrdiff_t slab_stride, Goal goal,
            std::size_t first_row, KeyArrays<Key> keys, Key* row_numbers) {
  const auto with = [&](const auto& orders) TALLYMARK_SIMD_LAMBDA {
    if constexpr (sizeof(Key) > 1) {
      if (is_float(goal.format))
        return across_with<false>(matrix, slabs, slab_stride, orders, first_row, keys, row_numbers);
    }
    across_with<true>(matrix, slabs, slab_stride, orders, first_row, keys, row_numbers);
  };
  if (finds_places(goal.reduction)) return with(std::array{RankKeys<Tag<Key>>(goal.ranking(0))});
  goal.keys() == 1 ? with(orders_of<Key, 1>(goal)) : with(orders_of<Key, 2>(goal));
}

template <class Key, std::size_t kKeys, bool kIntegers>
HWY_NOINLINE void raise_with(const Key* elements, const std::uint8_t* present, std::size_t size,
                             Goal goal, Key* keys) {
  const Tag<Key> d;
  const auto orders = orders_of<Key, kKeys>(goal);
  // Two take turns, to hide the latency of a maximum.
  auto older = Tops<Key, kKeys>::of(orders, hn::Zero(d), hn::MaskFalse(d));
  auto newer = older;
  // The bits of the next piece.
  for (std::size_t byte = 0; byte < size / 8; byte += kCacheLine)
    prefetch(present + size / 8 + byte);
  for_each_masked_vector(d, present, size, [&](auto at, auto mask) TALLYMARK_SIMD_LAMBDA {
    if (at.offset * sizeof(Key) % kCacheLine == 0) at.read_ahead(elements);
    auto tops = Tops<Key, kKeys>::template of<kIntegers>(orders, at.load(d, elements), mask);
    tops.meet(older);
    for (std::size_t k = 0; k < kKeys; ++k)
      older.keys[k] = newer.keys[k], newer.keys[k] = tops.keys[k];
  });
  older.meet(newer);
  for (std::size_t k = 0; k < kKeys; ++k)
    keys[k] = std::max(keys[k], hn::ReduceMax(d, older.key(k)));
}

template <class Key>
void raise_by_present(const Key* elements, const std::uint8_t* present, std::size_t size, Goal goal,
                      Key* keys) {
  const bool integers = sizeof(Key) == 1 || !is_float(goal.format);
  const auto one = integers ? raise_with<Key, 1, true> : raise_with<Key, 1, false>;
  const auto two = integers ? raise_with<Key, 2, true> : raise_with<Key, 2, false>;
  (goal.keys() == 1 ? one : two)(elements, present, size, goal, keys);
}

template <class Key>
void decode(const Key* keys, std::size_t size, Goal goal, std::size_t key, Key* elements) {
  const Tag<Key> d;
  const ValueKeys<Tag<Key>> order(goal.ranking(key));
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    fetch_to_write(elements + at.offset + kTileBytes / sizeof(Key));
    at.store(order.element(at.load(d, keys)), d, elements);
  });
}

template <class Key>
const ExtremeKernels<Key>* extreme_kernels() {
  static constexpr ExtremeKernels<Key> kTable{along<Key>, across<Key>, raise_by_present<Key>,
                                              decode<Key>};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu::reduce {
TALLYMARK_DISPATCH(ExtremeKernels, extreme_kernels);
template struct ExtremeKernels<std::uint8_t>;
template struct ExtremeKernels<std::uint16_t>;
}  // namespace tallymark::cpu::reduce
#endif
