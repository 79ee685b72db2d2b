#include "cpu/reduce/kernels/extremes.h"

#include <algorithm>
#include <type_traits>

#include "cpu/reduce/plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/kernels/extremes.cc"
#include <hwy/foreach_target.h>

#include "cpu/reduce/kernels/along-inl.h"
#include "cpu/reduce/kernels/orders-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// Rows read in step when reducing across them. More streams than this collide in the L1 cache when
// the stride is a power of two.
constexpr std::size_t kRowsAtOnce = 4;

template <class Key, class Order, std::size_t kKeys>
HWY_NOINLINE void across_with(Matrix<Key> matrix, std::size_t slabs, std::ptrdiff_t slab_stride,
                              const std::array<Order, kKeys> orders, std::size_t first_row,
                              KeyArrays<Key> keys, Key* row_numbers) {
  constexpr bool kPlaces = std::is_same_v<Order, PlaceOrder<Key>>;
  const hn::ScalableTag<Key> d;
  const std::size_t width = matrix.width;
  // A narrow matrix keeps its keys in registers for longer.
  const std::size_t group =
      std::min(width <= kLanes<Key> ? 16 * kRowsAtOnce : kRowsAtOnce, matrix.rows);
  // The same columns of later rows, or else of later slabs, or else the columns that come next.
  std::ptrdiff_t ahead = static_cast<std::ptrdiff_t>(width);
  if (slabs > 1) ahead = steps_ahead<Key>(slab_stride, matrix.rows * width);
  if (matrix.rows > group &&
      (slabs == 1 || matrix.rows * width * sizeof(Key) > 4 * kReadAheadBytes)) {
    ahead = steps_ahead<Key>(matrix.stride * static_cast<std::ptrdiff_t>(group), group * width);
  }

  for (std::size_t slab = 0; slab < slabs; ++slab, matrix.data += slab_stride) {
    const std::size_t start = slab * width;
    for (std::size_t first = 0; first < matrix.rows; first += group) {
      const std::size_t rows = std::min(group, matrix.rows - first);
      const bool fresh = first_row + first == 0;
      for_each_vector(d, width, [&](auto at) TALLYMARK_SIMD_LAMBDA {
        std::array<KeyVector<Key>, kKeys> best;
        for (std::size_t k = 0; k < kKeys; ++k)
          best[k] = fresh ? hn::Zero(d) : at.load(d, keys[k] + start);
        auto best_row = fresh || !kPlaces ? hn::Zero(d) : at.load(d, row_numbers + start);
        auto number = splat<Key>(first_row + first);
        const Key* row = matrix.row(first);
        for (std::size_t i = 0; i < rows; ++i, row += matrix.stride) {
          prefetch(row + at.offset + ahead);
          const auto v = at.load(d, row);
          for (std::size_t k = 0; k < kKeys; ++k) {
            const auto key = orders[k].key(v);
            if constexpr (kPlaces)
              best_row = hn::IfThenElse(hn::Gt(key, best[k]), number, best_row);
            best[k] = hn::Max(best[k], key);
          }
          number = hn::Add(number, hn::Set(d, 1));
        }
        for (std::size_t k = 0; k < kKeys; ++k) at.store(best[k], d, keys[k] + start);
        if constexpr (kPlaces) at.store(best_row, d, row_numbers + start);
      });
    }
  }
}

template <class Key>
void across(Matrix<Key> matrix, std::size_t slabs, std::ptrdiff_t slab_stride, Goal goal,
            std::size_t first_row, KeyArrays<Key> keys, Key* row_numbers) {
  visit_orders<Key>(goal, [&](const auto& orders) TALLYMARK_SIMD_LAMBDA {
    across_with(matrix, slabs, slab_stride, orders, first_row, keys, row_numbers);
  });
}

template <class Key>
void decode(const Key* keys, std::size_t size, ElementFormat format, bool of_max, Key* elements) {
  const hn::ScalableTag<Key> d;
  const ValueOrder<Key> order(format, of_max);
  const auto ceiling = splat<Key>(format.max_key());
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    __builtin_prefetch(elements + at.offset + kTileBytes / sizeof(Key), 1, 2);
    const auto element = order.element(at.load(d, keys));
    at.store(sizeof(Key) == 1 ? hn::Min(element, ceiling) : element, d, elements);
  });
}

template <class Key>
const ExtremeKernels<Key>* extreme_kernels() {
  static constexpr ExtremeKernels<Key> kTable{along<Key>, across<Key>, decode<Key>};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH(ExtremeKernels, extreme_kernels);
template struct ExtremeKernels<std::uint8_t>;
template struct ExtremeKernels<std::uint16_t>;
}  // namespace tallymark::cpu
#endif
