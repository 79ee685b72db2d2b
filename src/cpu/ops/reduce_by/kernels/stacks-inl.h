// The loops over listed rows. Include it after <hwy/foreach_target.h>.
#if defined(TALLYMARK_STACKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_STACKS_INL_H
#undef TALLYMARK_STACKS_INL_H
#else
#define TALLYMARK_STACKS_INL_H
#endif

#include <algorithm>
#include <array>

#include "cpu/accumulate/kernels/cells.h"
#include "cpu/ops/reduce_by/kernels/segments.h"
#include "cpu/runtime/prefetch.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

using reduce_by::kMaxStack;
using reduce_by::ResultRows;
using reduce_by::Segments;

// Asks for the lines that some columns end in, and at a row's start for the one that they begin in.
template <class T>
HWY_INLINE void ask_for(const T* row, std::size_t column, std::size_t columns) {
  constexpr std::size_t kLine = kCacheLine / sizeof(T);
  if (column == 0) __builtin_prefetch(row, 0, 2);
  if (columns > kLine) __builtin_prefetch(row + column + kLine - 1, 0, 2);
  __builtin_prefetch(row + column + columns - 1, 0, 2);
}

template <class T>
class Stack {
 public:
  HWY_INLINE Stack(const Segments& segments, std::size_t first_slot, std::size_t size)
      : segments_(segments),
        rows_(segments.rows + first_slot),
        later_(segments.rows + HWY_MIN(first_slot + segments.strip, segments.slots - size)),
        size_(size) {}

  HWY_INLINE Stack within(std::size_t first_column, std::size_t columns) const {
    Stack part = *this;
    part.first_column_ = first_column;
    part.end_column_ = HWY_MIN(first_column + columns, end_column_);
    return part;
  }

  HWY_INLINE std::size_t size() const { return size_; }
  HWY_INLINE const std::uint32_t* numbers() const { return rows_; }
  HWY_INLINE const T* row(std::size_t i) const { return at(rows_[i]); }
  HWY_INLINE const T* later_row(std::size_t i) const { return at(later_[i]); }

  // Calls add(state, VectorAt, row) down the stack, from a copy of `start` for each vector of
  // columns, and then finish(state, VectorAt). Two vectors share the work of finding a row.
  template <class D, class State, class Add, class Finish>
  HWY_INLINE void fold(D /*d*/, const State& start, const Add& add, const Finish& finish) const {
    constexpr std::size_t kLanes = hn::MaxLanes(D());
    const std::size_t width = end_column_;
    std::array<State, kBlockSize / kLanes> carried;  // From strip to strip.
    for (std::size_t begin = 0, end = 0; begin < size_; begin = end) {
      end = HWY_MIN(begin + segments_.strip, size_);
      const auto resume = [&](auto at) TALLYMARK_SIMD_LAMBDA {
        if (begin == 0) return start;
        return carried[at.offset / kLanes];
      };
      const auto pause = [&](const State& state, auto at) TALLYMARK_SIMD_LAMBDA {
        if (end == size_) return finish(state, at);
        carried[at.offset / kLanes] = state;
      };
      std::size_t column = first_column_;
      for (; column + 2 * kLanes <= width; column += 2 * kLanes) {
        const VectorAt<false> left_at{column, kLanes};
        const VectorAt<false> right_at{column + kLanes, kLanes};
        State left = resume(left_at);
        State right = resume(right_at);
        std::size_t i = begin;
        do {
          ask_for(later_row(i), column, 2 * kLanes);
          add(left, left_at, row(i));
          add(right, right_at, row(i));
        } while (++i < end);
        pause(left, left_at);
        pause(right, right_at);
      }
      for (; column < width; column += kLanes) {
        const VectorAt<true> at{column, HWY_MIN(kLanes, width - column)};
        State state = resume(at);
        std::size_t i = begin;
        do {
          ask_for(later_row(i), column, at.lanes);
          add(state, at, row(i));
        } while (++i < end);
        pause(state, at);
      }
    }
  }

 private:
  HWY_INLINE const T* at(std::uint32_t row) const {
    return reinterpret_cast<const T*>(segments_.address(row));
  }

  const Segments& segments_;
  const std::uint32_t* rows_;
  const std::uint32_t* later_;
  std::size_t size_;
  std::size_t first_column_ = 0;
  std::size_t end_column_ = segments_.width;
};

// Where a stack's results belong in a block of cells.
struct StackPlace {
  std::size_t first_cell;
  bool is_first;  // Of its group.
  bool is_last;
};

// Calls reduce(Stack, StackPlace) for groups that are not empty.
template <class T, class Reduce>
HWY_INLINE void for_each_stack(const Segments segments, const Reduce& reduce) {
  for (std::size_t group = 0; group < segments.groups; ++group) {
    const std::size_t first = segments.offsets[group];
    const std::size_t end = segments.offsets[group + 1];
    for (std::size_t slot = first; slot < end; slot += kMaxStack) {
      reduce(Stack<T>(segments, slot, HWY_MIN(kMaxStack, end - slot)),
             StackPlace{group * segments.width, slot == first, slot + kMaxStack >= end});
    }
  }
}

// A bit for each of at most 64 groups that is empty.
HWY_INLINE std::uint64_t empty_groups(const std::uint32_t* offsets, std::size_t groups) {
  const hn::ScalableTag<std::uint32_t> d;
  std::uint64_t bits = 0;
  for_each_vector(d, groups, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    bits |= bits_of(d, at.within(d, hn::Eq(at.load(d, offsets), at.load(d, offsets + 1))))
            << at.offset;
  });
  return bits;
}

// Writes the results of short groups in one step, as vectors of `d`, and returns how many groups it
// did. Either function may return false to end the work.
//
// of_pair(for_each, second) is for one row or two, with no branch on their number. It calls
// for_each(f), where f(VectorAt, row 0, row `second`) gives the results.
//
// of_stack(stack, store) is for more. It calls store(VectorAt, results) with vectors of any length.
template <class D, class OfPair, class OfStack>
HWY_INLINE std::size_t write_short_groups(D d, const Segments segments, const ResultRows results,
                                          const OfPair& of_pair, const OfStack& of_stack) {
  using Bits = hn::TFromD<D>;
  const std::size_t width = segments.width;
  const auto empty = hn::Set(d, static_cast<Bits>(results.empty));
  // Partial stores are slow, so all but the last few groups spill into the next.
  const std::size_t last_few =
      results.pitch == width * sizeof(Bits) ? hn::Lanes(d) : segments.groups;
  const std::size_t spilling = segments.groups - HWY_MIN(last_few, segments.groups);
  const auto row_of = [&](std::size_t group) TALLYMARK_SIMD_LAMBDA {
    return reinterpret_cast<Bits*>(results.data + group * results.pitch);
  };
  const auto store_for = [&](std::size_t group) TALLYMARK_SIMD_LAMBDA {
    return [to = row_of(group), spills = group < spilling]<bool kPartial>(
               VectorAt<kPartial> at, auto v) TALLYMARK_SIMD_LAMBDA {
      fetch_to_write(to + at.offset + kReadAheadBytes / sizeof(Bits));
      if (kPartial && !spills) return at.store(v, hn::DFromV<decltype(v)>(), to);
      hn::StoreU(v, hn::DFromV<decltype(v)>(), to + at.offset);
    };
  };
  const auto write = [&](std::size_t group) TALLYMARK_SIMD_LAMBDA {
    const std::size_t size = segments.offsets[group + 1] - segments.offsets[group];
    const Stack<Bits> stack(segments, segments.offsets[group], size);
    const auto store = store_for(group);
    if (size > 2) return size <= kMaxStack && of_stack(stack, store);
    const std::array rows{stack.row(0), stack.row(size - 1)};
    const std::array later{stack.later_row(0), stack.later_row(size - 1)};
    const auto for_each = [&](const auto& results_of) TALLYMARK_SIMD_LAMBDA {
      for_each_vector(d, width, [&](auto at) TALLYMARK_SIMD_LAMBDA {
        for (const Bits* row : later) ask_for(row, at.offset, HWY_MIN(at.lanes, hn::Lanes(d)));
        store(at, results_of(at, rows[0], rows[1]));
      });
    };
    return of_pair(for_each, size - 1);
  };
  // A branch for empty groups would often be mispredicted, so those of about a page go first.
  const std::size_t at_once = std::clamp<std::size_t>(kReadAheadBytes / results.pitch, 1, 64);
  for (std::size_t first = 0; first < segments.groups; first += at_once) {
    const std::size_t groups = HWY_MIN(at_once, segments.groups - first);
    const std::uint64_t empties = empty_groups(segments.offsets + first, groups);
    for (std::uint64_t left = empties; left != 0; left &= left - 1) {
      const auto store = store_for(first + hwy::Num0BitsBelowLS1Bit_Nonzero64(left));
      for_each_vector(d, width, [&](auto at) TALLYMARK_SIMD_LAMBDA { store(at, empty); });
    }
    for (std::uint64_t left = ~empties & ~0ULL >> (64 - groups); left != 0; left &= left - 1) {
      const std::size_t group = first + hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
      if (!write(group)) return group;
      // Takes back what spilled, in case the next group is empty.
      if (width % hn::Lanes(d) != 0 && group < spilling) hn::StoreU(empty, d, row_of(group + 1));
    }
  }
  return segments.groups;
}

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
