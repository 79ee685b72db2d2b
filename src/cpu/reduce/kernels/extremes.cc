#include "cpu/reduce/kernels/extremes.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/kernels/extremes.cc"
#include <hwy/foreach_target.h>

#include "cpu/reduce/kernels/orders-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

template <class Key>
constexpr std::size_t kLanes = hn::MaxLanes(hn::ScalableTag<Key>());

// Vectors that are halved together: enough that even the last halving of bytes has a whole one.
constexpr std::size_t kVectorsAtOnce = 64;

// Rows read in step when reducing across them. More streams than this collide in the L1 cache when
// the stride is a power of two.
constexpr std::size_t kRowsAtOnce = 4;

template <class Key>
HWY_INLINE void prefetch(const Key* address) {
  __builtin_prefetch(address, 0, 2);
}

// The whole number of steps that goes about a page ahead, in elements.
template <class Key>
HWY_INLINE std::ptrdiff_t steps_ahead(std::ptrdiff_t step, std::size_t elements_each) {
  return step *
         static_cast<std::ptrdiff_t>(divide_up(kReadAheadBytes, elements_each * sizeof(Key)));
}

// Loads a whole vector unless that would pass `end`; `wanted` lanes are there in any case.
template <class Key>
HWY_INLINE KeyVector<Key> load_before(const Key* from, const Key* end, std::size_t wanted) {
  const hn::ScalableTag<Key> d;
  return HWY_LIKELY(from + kLanes<Key> <= end) ? hn::LoadU(d, from) : hn::LoadN(d, from, wanted);
}

template <class Key>
HWY_INLINE const Key* end_of(Matrix<Key> matrix) {
  return matrix.row(matrix.stride > 0 ? matrix.rows - 1 : 0) + matrix.width;
}

// Each row has `slot` neighbouring lanes. Merging even lanes with odd ones halves that, on whole
// vectors however short the rows are, until each has one.
template <class Key>
HWY_NOINLINE void halve(Key* lanes, std::size_t vectors, std::size_t slot) {
  const hn::ScalableTag<Key> d;
  for (; slot > 1; slot /= 2, vectors = (vectors + 1) / 2) {
    hn::Store(hn::Zero(d), d, lanes + vectors * kLanes<Key>);
    for (std::size_t i = 0; i < vectors; i += 2) {
      const auto low = hn::Load(d, lanes + i * kLanes<Key>);
      const auto high = hn::Load(d, lanes + (i + 1) * kLanes<Key>);
      hn::Store(hn::Max(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low)), d,
                lanes + i / 2 * kLanes<Key>);
    }
  }
}

// Short rows are padded to a power of two by one permute, which repeats their last element. Long
// ones are folded to a vector, with a last load that overlaps. So no padding can win.
template <class Key, class Order, std::size_t kKeys>
HWY_NOINLINE void along_with(const Matrix<Key> matrix, const std::array<Order, kKeys> orders,
                             KeyArrays<Key> keys) {
  const hn::ScalableTag<Key> d;
  constexpr std::size_t kN = kLanes<Key>;
  const std::size_t width = matrix.width;
  const auto stride = static_cast<std::size_t>(matrix.stride);
  const std::size_t slot =
      matrix.stride > 0 ? std::min(std::bit_ceil(std::max(stride, width)), kN) : kN;
  const int slot_bits = std::countr_zero(slot);
  const std::size_t rows_per_vector = kN >> slot_bits;
  const std::ptrdiff_t step = matrix.stride * static_cast<std::ptrdiff_t>(rows_per_vector);
  const std::ptrdiff_t ahead = width * sizeof(Key) >= kReadAheadBytes
                                   ? kReadAheadBytes / sizeof(Key)
                                   : steps_ahead<Key>(step, width * rows_per_vector);
  const Key* end = end_of(matrix);

  HWY_ALIGN std::array<Key, kN> sources;
  for (std::size_t lane = 0; lane < kN; ++lane) {
    sources[lane] =
        static_cast<Key>((lane >> slot_bits) * stride + std::min(lane & (slot - 1), width - 1));
  }
  const auto padding = hn::IndicesFromVec(d, hn::Load(d, sources.data()));

  HWY_ALIGN std::array<std::array<Key, (kVectorsAtOnce + 1) * kN>, kKeys> lanes;
  for (std::size_t first = 0; first < matrix.rows; first += kVectorsAtOnce * rows_per_vector) {
    const std::size_t rows = std::min(kVectorsAtOnce * rows_per_vector, matrix.rows - first);
    const std::size_t vectors = ((rows << slot_bits) + kN - 1) / kN;
    const Key* row = matrix.row(first);
    for (std::size_t i = 0; width < kN && i < vectors; ++i, row += step) {
      prefetch(row + ahead);
      const auto padded =
          hn::TableLookupLanes(load_before(row, end, static_cast<std::size_t>(end - row)), padding);
      for (std::size_t k = 0; k < kKeys; ++k)
        hn::Store(orders[k].key(padded), d, &lanes[k][i * kN]);
    }
    for (std::size_t i = 0; width >= kN && i < vectors; ++i, row += step) {
      std::array<KeyVector<Key>, kKeys> best;
      prefetch(row + width - kN + ahead);
      const auto last = hn::LoadU(d, row + width - kN);
      for (std::size_t k = 0; k < kKeys; ++k) best[k] = orders[k].key(last);
      for (std::size_t column = 0; column + kN < width; column += kN) {
        prefetch(row + column + ahead);
        const auto v = hn::LoadU(d, row + column);
        for (std::size_t k = 0; k < kKeys; ++k) best[k] = hn::Max(best[k], orders[k].key(v));
      }
      for (std::size_t k = 0; k < kKeys; ++k) hn::Store(best[k], d, &lanes[k][i * kN]);
    }
    for (std::size_t k = 0; k < kKeys; ++k) {
      halve(lanes[k].data(), vectors, slot);
      std::memcpy(keys[k] + first, lanes[k].data(), rows * sizeof(Key));
    }
  }
}

template <class Key>
void along(Matrix<Key> matrix, Goal goal, KeyArrays<Key> keys) {
  visit_orders<Key>(
      goal, [&](const auto& orders) TALLYMARK_SIMD_LAMBDA { along_with(matrix, orders, keys); });
}

// The key is in the row, so lanes beyond the row's end come too late to matter.
template <class Key>
void find(const Matrix<Key> matrix, Goal goal, const Key* keys, std::int64_t* places) {
  const hn::ScalableTag<Key> d;
  const PlaceOrder<Key> order(goal.format, goal.seeks_max(0));
  const Key* end = end_of(matrix);
  const Key* row = matrix.data;
  for (std::size_t i = 0; i < matrix.rows; ++i, row += matrix.stride) {
    const auto wanted = hn::Set(d, keys[i]);
    const auto matches_at = [&](std::size_t column) TALLYMARK_SIMD_LAMBDA {
      return hn::Eq(order.key(load_before(row + column, end, matrix.width - column)), wanted);
    };
    std::size_t column = 0;
    auto matches = matches_at(0);
    while (column + kLanes<Key> < matrix.width && hn::AllFalse(d, matches))
      matches = matches_at(column += kLanes<Key>);
    places[i] = static_cast<std::int64_t>(column + hn::FindKnownFirstTrue(d, matches));
  }
}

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
    at.read_ahead(elements);
    const auto element = order.element(at.load(d, keys));
    at.store(sizeof(Key) == 1 ? hn::Min(element, ceiling) : element, d, elements);
  });
}

template <class Key>
const ExtremeKernels<Key>* extreme_kernels() {
  static constexpr ExtremeKernels<Key> kTable{along<Key>, find<Key>, across<Key>, decode<Key>};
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
