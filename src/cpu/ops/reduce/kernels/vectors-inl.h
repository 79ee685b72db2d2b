// What the kernels of the reductions share: vectors of keys, and prefetching.
#if defined(TALLYMARK_REDUCE_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_REDUCE_VECTORS_INL_H
#undef TALLYMARK_REDUCE_VECTORS_INL_H
#else
#define TALLYMARK_REDUCE_VECTORS_INL_H
#endif

#include <array>
#include <utility>

#include "cpu/ops/reduce/kernels/extremes.h"
#include "cpu/order-inl.h"
#include "cpu/runtime/parallel.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::reduce::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;

template <class Key>
using Tag = hn::ScalableTag<Key>;

template <class Key>
using KeyVector = hn::Vec<Tag<Key>>;

template <class Key>
constexpr std::size_t kLanes = hn::MaxLanes(Tag<Key>());

// An order for each of a goal's keys.
template <class Key, std::size_t kKeys>
using Orders = std::array<ValueKeys<Tag<Key>>, kKeys>;

template <class Key, std::size_t kKeys>
HWY_INLINE Orders<Key, kKeys> orders_of(Goal goal) {
  const ValueKeys<Tag<Key>> first(goal.ranking(0));
  if constexpr (kKeys == 1) {
    return {first};
  } else {
    return {first, ValueKeys<Tag<Key>>(goal.ranking(1))};
  }
}

HWY_INLINE void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// For loads that straddle two cache lines, which wait for each other when they miss the L1 cache.
HWY_INLINE void prefetch_into_l1(const void* address) { __builtin_prefetch(address, 0, 3); }

// The whole number of steps that goes about a page ahead, in elements.
template <class Key>
HWY_INLINE std::ptrdiff_t steps_ahead(std::ptrdiff_t step, std::size_t elements_each) {
  return step *
         static_cast<std::ptrdiff_t>(divide_up(kReadAheadBytes, elements_each * sizeof(Key)));
}

// Prefetches a stretch of memory evenly over the turns of a loop.
struct Prefetcher {
  const std::byte* next;
  std::size_t pace;  // In bytes.

  HWY_INLINE void turn() { prefetch_into_l1(std::exchange(next, next + pace)); }
};

// Loads a whole vector unless that would pass `end`.
template <class Key>
HWY_INLINE KeyVector<Key> load_before(const Key* from, const Key* end) {
  return HWY_LIKELY(from + kLanes<Key> <= end)
             ? hn::LoadU(Tag<Key>(), from)
             : hn::LoadN(Tag<Key>(), from, static_cast<std::size_t>(end - from));
}

}  // namespace tallymark::cpu::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
