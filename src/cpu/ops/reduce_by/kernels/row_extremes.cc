#include "cpu/ops/reduce_by/kernels/row_extremes.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/row_extremes.cc"
#include <hwy/foreach_target.h>

#include "cpu/ops/reduce_by/kernels/stacks-inl.h"
#include "cpu/order-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using reduce_by::Leaders;

// Calls finish(each column's largest key, VectorAt).
template <class D, class Finish>
HWY_INLINE void fold_keys(const Stack<hn::TFromD<D>>& stack, const ValueKeys<D>& order,
                          const Finish& finish) {
  const auto raise = [&](hn::Vec<D>& best, auto at, auto* row) TALLYMARK_SIMD_LAMBDA {
    best = hn::Max(best, order.key(at.load(D(), row)));
  };
  stack.fold(D(), hn::Zero(D()), raise, finish);
}

template <class Bits>
std::size_t write_extremes_of(const Segments& segments, Ranking ranking,
                              const ResultRows& results) {
  using D = hn::ScalableTag<Bits>;
  const D d;
  const ValueKeys<D> order(ranking);
  const auto of_pair = [&](const auto& for_each, std::size_t /*second*/) TALLYMARK_SIMD_LAMBDA {
    for_each([&](auto at, const Bits* row, const Bits* other) TALLYMARK_SIMD_LAMBDA {
      return order.element(hn::Max(order.key(at.load(d, row)), order.key(at.load(d, other))));
    });
    return true;
  };
  const auto of_stack = [&](const Stack<Bits>& stack, const auto& store) TALLYMARK_SIMD_LAMBDA {
    fold_keys(stack, order,
              [&](auto best, auto at) TALLYMARK_SIMD_LAMBDA { store(at, order.element(best)); });
    return true;
  };
  return write_short_groups(d, segments, results, of_pair, of_stack);
}

std::size_t write_extremes(const Segments& segments, Ranking ranking, const ResultRows& results) {
  return visit_width(ranking.format.width, [&]<class Bits>(Bits) HWY_ATTR {
    return write_extremes_of<Bits>(segments, ranking, results);
  });
}

template <class Bits>
void lead_by_value(const Segments& segments, Ranking ranking, Bits* keys) {
  using D = hn::ScalableTag<Bits>;
  const D d;
  const ValueKeys<D> order(ranking);
  const auto lead = [&](const Stack<Bits>& stack, StackPlace place) TALLYMARK_SIMD_LAMBDA {
    fold_keys(stack, order, [&](auto best, auto at) TALLYMARK_SIMD_LAMBDA {
      Bits* cells = keys + place.first_cell + at.offset;
      hn::StoreU(place.is_first ? best : hn::Max(best, hn::LoadU(d, cells)), d, cells);
    });
  };
  for_each_stack<Bits>(segments, lead);
}

// Keys are widened to the lanes of the rows' numbers, or those to theirs.
template <class Bits>
void lead_by_rank(const Segments& segments, Ranking ranking, Bits* keys, std::uint32_t* rows) {
  using Wide = hn::ScalableTag<std::conditional_t<sizeof(Bits) == 8, Bits, std::uint32_t>>;
  using D = hn::Rebind<Bits, Wide>;
  const Wide wide;
  const D d;
  const hn::Rebind<std::uint32_t, Wide> d32;
  const RankKeys<D> order(ranking);
  struct Leader {
    hn::Vec<Wide> key;
    hn::Vec<Wide> row;
    const std::uint32_t* next_row;
  };
  const auto raise = [&](Leader& leader, auto at, const Bits* row) TALLYMARK_SIMD_LAMBDA {
    const auto key = resize_lanes(wide, order.key(at.load(d, row)));
    leader.row =
        hn::IfThenElse(hn::Gt(key, leader.key), hn::Set(wide, *leader.next_row++), leader.row);
    leader.key = hn::Max(leader.key, key);
  };
  for_each_stack<Bits>(
      segments, [&](const Stack<Bits>& stack, StackPlace place) TALLYMARK_SIMD_LAMBDA {
        const auto finish = [&](Leader leader, auto at) TALLYMARK_SIMD_LAMBDA {
          const std::size_t cell = place.first_cell + at.offset;
          if (!place.is_first) {
            const auto earlier = resize_lanes(wide, hn::LoadU(d, keys + cell));
            leader.row = hn::IfThenElse(hn::Gt(leader.key, earlier), leader.row,
                                        resize_lanes(wide, hn::LoadU(d32, rows + cell)));
            leader.key = hn::Max(leader.key, earlier);
          }
          hn::StoreU(resize_lanes(d, leader.key), d, keys + cell);
          hn::StoreU(resize_lanes(d32, leader.row), d32, rows + cell);
        };
        stack.fold(d, Leader{hn::Zero(wide), hn::Set(wide, *stack.numbers()), stack.numbers()},
                   raise, finish);
      });
}

void lead_segments(const Segments& segments, Ranking ranking, bool finds_rows, Leaders& leaders) {
  visit_width(ranking.format.width, [&]<class Bits>(Bits) HWY_ATTR {
    auto* keys = reinterpret_cast<Bits*>(leaders.keys.data());
    finds_rows ? lead_by_rank(segments, ranking, keys, leaders.rows.data())
               : lead_by_value(segments, ranking, keys);
  });
}

template <class Bits>
void decode_keys(const Bits* keys, std::size_t size, Ranking ranking, Bits* elements) {
  using D = hn::ScalableTag<Bits>;
  const ValueKeys<D> order(ranking);
  for_each_vector(D(), size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.store(order.element(at.load(D(), keys)), D(), elements);
  });
}

void decode_leaders(const Leaders& leaders, std::size_t size, Ranking ranking,
                    std::byte* elements) {
  visit_width(ranking.format.width, [&]<class Bits>(Bits) HWY_ATTR {
    decode_keys(reinterpret_cast<const Bits*>(leaders.keys.data()), size, ranking,
                reinterpret_cast<Bits*>(elements));
  });
}

const reduce_by::RowExtremeKernels* row_extreme_kernels() {
  static constexpr reduce_by::RowExtremeKernels kTable{write_extremes, lead_segments,
                                                       decode_leaders};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(reduce_by::RowExtremeKernels, row_extreme_kernels)
}
#endif
