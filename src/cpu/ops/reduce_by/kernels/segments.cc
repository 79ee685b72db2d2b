#include "cpu/ops/reduce_by/kernels/segments.h"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/segments.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/exact-inl.h"
#include "cpu/accumulate/means/kernels/floats-inl.h"
#include "cpu/order-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using reduce_by::Leaders;
using reduce_by::Segments;

// A stack is the rows that are reduced in registers, a vector or two of columns at a time. It is
// short enough for its sums of floats to be exact in doubles, nearly always.
constexpr int kStackBits = 5;
constexpr std::size_t kMaxStack = std::size_t{1} << kStackBits;

// A stack that stays in the L1 cache, for where another costs little.
template <class T>
std::size_t cached_rows(const Segments& segments) {
  return std::clamp<std::size_t>(16384 / (segments.width * sizeof(T)), 8, kMaxStack);
}

template <class T>
struct Stack {
  std::array<const T*, kMaxStack> rows;
  std::array<const T*, kMaxStack> later;  // Rows to ask for meanwhile, as they lie anywhere.
  std::size_t size;
  std::size_t first_slot;
  std::size_t first_cell;
  bool is_first;  // Of its group.
  bool is_last;

  HWY_INLINE void ask(std::size_t row, std::size_t column) const {
    __builtin_prefetch(later[row] + column, 0, 2);
  }

  template <class At, class D>
  HWY_INLINE hn::Vec<D> load(At at, D d, std::size_t row) const {
    ask(row, at.offset);
    return at.load(d, rows[row]);
  }
};

template <class T, class Reduce>
HWY_INLINE void for_each_stack(const Segments segments, std::size_t most, const Reduce& reduce) {
  Stack<T> stack;
  for (std::size_t group = 0; group < segments.groups; ++group) {
    const std::size_t end = segments.offsets[group + 1];
    stack.first_slot = segments.offsets[group];
    stack.first_cell = group * segments.width;
    stack.is_first = true;
    do {
      stack.size = HWY_MIN(most, end - stack.first_slot);
      stack.is_last = stack.first_slot + stack.size == end;
      for (std::size_t i = 0; i < stack.size; ++i) {
        const std::size_t slot = stack.first_slot + i;
        stack.rows[i] = reinterpret_cast<const T*>(segments.address(slot));
        stack.later[i] =
            reinterpret_cast<const T*>(segments.address(HWY_MIN(slot + most, segments.slots - 1)));
        stack.ask(i, segments.width - 1);
      }
      reduce(stack);
      stack.first_slot += stack.size;
      stack.is_first = false;
    } while (!stack.is_last);
  }
}

// Calls add(state, VectorAt, row) down the stack, from a copy of `start` for each vector of
// columns, and then finish(state, VectorAt). Two vectors share the work of finding a row.
template <class D, class T, class State, class Add, class Finish>
HWY_INLINE void sum_columns(D d, const Stack<T>& stack, std::size_t width, const State& start,
                            const Add& add, const Finish& finish) {
  const std::size_t lanes = hn::Lanes(d);
  std::size_t column = 0;
  for (; column + 2 * lanes <= width; column += 2 * lanes) {
    const VectorAt<false> left_at{column, lanes};
    const VectorAt<false> right_at{column + lanes, lanes};
    State left = start;
    State right = start;
    std::size_t row = 0;
    do {
      stack.ask(row, column);
      if (2 * lanes * sizeof(T) > kCacheLine) stack.ask(row, column + lanes);
      add(left, left_at, stack.rows[row]);
      add(right, right_at, stack.rows[row]);
    } while (++row < stack.size);
    finish(left, left_at);
    finish(right, right_at);
  }
  for (; column < width; column += lanes) {
    const VectorAt<true> at{column, HWY_MIN(lanes, width - column)};
    State state = start;
    std::size_t row = 0;
    do {
      stack.ask(row, column);
      add(state, at, stack.rows[row]);
    } while (++row < stack.size);
    finish(state, at);
  }
}

// ---- Sums. Cells are stored as whole vectors, in rising order, into padded blocks.

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;

using Floats = hn::ScalableTag<float>;

// Of one stack.
struct Sum {
  Vector high;
  Vector low;
  Vector doubt;
  Vector count;

  // Stores it, or adds it to those of its group's earlier stacks.
  HWY_INLINE void join(Estimates& sums, std::size_t cell, bool is_first) {
    const Doubles d;
    if (!is_first) {
      const Vector error = two_sum(high, hn::LoadU(d, &sums.high[cell]));
      doubt = hn::Add(doubt, hn::Abs(two_sum(low, hn::LoadU(d, &sums.low[cell]))));
      doubt = hn::Add(doubt, hn::Abs(two_sum(low, error)));
      doubt = hn::Add(doubt, hn::LoadU(d, &sums.doubt[cell]));
      count = hn::Add(count, hn::LoadU(d, &sums.count[cell]));
    }
    hn::StoreU(high, d, &sums.high[cell]);
    hn::StoreU(low, d, &sums.low[cell]);
    hn::StoreU(doubt, d, &sums.doubt[cell]);
    hn::StoreU(count, d, &sums.count[cell]);
  }
};

// Adds term_of(value, cell). `low` sums the errors of `high`, which are below 2^-47 of the largest
// term. It is exact if the terms are close enough together, and otherwise errs by 2^-48 of that.
template <class Float, bool kSkips, class TermOf>
void add_doubles(const Segments& segments, bool skips_nan, const TermOf term_of, Estimates& sums) {
  constexpr int kExactSpan = 52 - 2 * kStackBits;
  constexpr double kError = 0x1p-90;
  const Doubles d;
  const auto skipped = hn::FirstN(d, skips_nan ? hn::Lanes(d) : 0);
  struct State {
    Sum sum;
    Range range;
  };
  using Bits = BitsOf<Float>;
  for_each_stack<Bits>(segments, kMaxStack, [&](const Stack<Bits>& stack) TALLYMARK_SIMD_LAMBDA {
    const auto add = [&](State& state, auto at, const Bits* row) TALLYMARK_SIMD_LAMBDA {
      const Vector value = load_doubles<Float>(d, at, row);
      Vector term = term_of(value, stack.first_cell + at.offset);
      if constexpr (kSkips) {
        const auto skip = hn::And(skipped, hn::IsNaN(value));
        state.sum.count = hn::Sub(state.sum.count, hn::IfThenElseZero(skip, hn::Set(d, 1)));
        term = hn::IfThenZeroElse(skip, term);
      }
      state.range.meet(term);
      state.sum.low = hn::Add(state.sum.low, two_sum(state.sum.high, term));
    };
    const auto finish = [&](State& state, auto at) TALLYMARK_SIMD_LAMBDA {
      const Vector error = hn::Mul(hn::BitCast(d, state.range.top), hn::Set(d, kError));
      // An overflow leaves a NaN in `low`.
      state.sum.doubt = hn::MulAdd(state.sum.low, hn::Zero(d),
                                   hn::IfThenElseZero(state.range.exceeds(d, kExactSpan), error));
      state.sum.join(sums, stack.first_cell + at.offset, stack.is_first);
    };
    const Sum none{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Set(d, static_cast<int>(stack.size))};
    sum_columns(d, stack, segments.width, State{none, Range::none()}, add, finish);
  });
}

// A stack's sum in a double is exact if its magnitudes are close enough together. If not, each of
// its additions errs by at most 2^-53 of the largest possible sum.
template <class Float, bool kSkips>
bool add_floats(const Segments& segments, Estimates& sums) {
  using Bits = BitsOf<Float>;
  const Doubles dd;
  const Floats d;
  const hn::RebindToSigned<Floats> di;
  constexpr int kExactSpan = 52 - hwy::MantissaBits<Float>() - kStackBits;
  constexpr double kError = kMaxStack * kMaxStack * 0x1p-53;
  struct State {
    Vector lower;
    Vector upper;
    Range range;
    hn::Vec<decltype(di)> skipped;  // Counts down.
  };
  const auto add = [&](State& state, auto at, const Bits* row) TALLYMARK_SIMD_LAMBDA {
    auto x = load_floats<Float>(d, at, row);
    if constexpr (kSkips) {
      state.skipped = hn::Add(state.skipped, hn::VecFromMask(di, hn::RebindMask(di, hn::IsNaN(x))));
      x = hn::IfThenZeroElse(hn::IsNaN(x), x);
    }
    state.range.meet(x);
    state.lower = hn::Add(state.lower, hn::PromoteLowerTo(dd, x));
    state.upper = hn::Add(state.upper, hn::PromoteUpperTo(dd, x));
  };

  bool exact = true;
  for_each_stack<Bits>(segments, kMaxStack, [&](const Stack<Bits>& stack) TALLYMARK_SIMD_LAMBDA {
    const Vector rows = hn::Set(dd, static_cast<int>(stack.size));
    const bool is_whole = stack.is_first && stack.is_last;
    const auto finish = [&](const State& state, auto at) TALLYMARK_SIMD_LAMBDA {
      const std::size_t cell = stack.first_cell + at.offset;
      const std::size_t next = cell + hn::Lanes(dd);
      const Vector lower = kSkips ? hn::Add(rows, hn::PromoteLowerTo(dd, state.skipped)) : rows;
      const Vector upper = kSkips ? hn::Add(rows, hn::PromoteUpperTo(dd, state.skipped)) : rows;
      const auto rounded = state.range.exceeds(d, kExactSpan);
      if (is_whole && hn::AllFalse(d, rounded)) {
        hn::StoreU(state.lower, dd, &sums.high[cell]);
        hn::StoreU(state.upper, dd, &sums.high[next]);
        hn::StoreU(lower, dd, &sums.count[cell]);
        hn::StoreU(upper, dd, &sums.count[next]);
        return;
      }
      if (std::exchange(exact, false)) sums.clear_errors(segments.groups * segments.width);
      const auto top = hn::IfThenElseZero(rounded, hn::BitCast(d, state.range.top));
      const Vector error = hn::Set(dd, kError);
      Sum{state.lower, hn::Zero(dd), hn::Mul(hn::PromoteLowerTo(dd, top), error), lower}.join(
          sums, cell, stack.is_first);
      Sum{state.upper, hn::Zero(dd), hn::Mul(hn::PromoteUpperTo(dd, top), error), upper}.join(
          sums, next, stack.is_first);
    };
    const State none{hn::Zero(dd), hn::Zero(dd), Range::none(), hn::Zero(di)};
    sum_columns(d, stack, segments.width, none, add, finish);
  });
  return exact;
}

// Adds in floats, and checks each addition: it is exact if either addend can be had back. An
// overflow fails that too. As in `round_exact`, the rounding of a mean does no harm.
bool add_few(const Segments& segments, bool divides, std::byte* results) {
  using Float = hwy::bfloat16_t;
  using Bits = BitsOf<Float>;
  const Floats d;
  auto exact = hn::FirstN(d, hn::Lanes(d));
  for_each_stack<Bits>(
      segments, cached_rows<Bits>(segments), [&](const Stack<Bits>& stack) TALLYMARK_SIMD_LAMBDA {
        const std::size_t size = stack.size;
        const auto rows = hn::Set(d, static_cast<float>(size));
        Float* to = reinterpret_cast<Float*>(results) + stack.first_cell;
        for_each_vector(d, segments.width, [&](auto at) TALLYMARK_SIMD_LAMBDA {
          stack.ask(0, at.offset);
          auto sum = hn::Add(hn::Zero(d), load_floats<Float>(d, at, stack.rows[0]));
          for (std::size_t row = 1; row < size; ++row) {
            stack.ask(row, at.offset);
            const auto addend = load_floats<Float>(d, at, stack.rows[row]);
            const auto old = sum;
            sum = hn::Add(old, addend);
            exact = hn::And(exact, hn::And(hn::Eq(hn::Sub(sum, old), addend),
                                           hn::Eq(hn::Sub(sum, addend), old)));
          }
          exact = hn::AndNot(hn::IsNaN(sum), exact);
          store_floats(at, divides ? hn::Div(sum, rows) : sum, to);
        });
      });
  return hn::AllTrue(d, exact);
}

// A stack's sum fits a double, or for 64-bit integers one for each half. Signed ones are made
// unsigned on the way.
template <class Bits>
void add_integers(const Segments& segments, ElementFormat format, Estimates& sums) {
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> du;
  const std::uint64_t sign = format.kind == Kind::kSigned ? format.sign_bit() : 0;
  const auto flip = hn::Set(du, sign);
  const hn::Rebind<Bits, Doubles> narrow;
  const auto ceiling = hn::Set(narrow, static_cast<Bits>(format.max_key()));
  struct State {
    hn::Vec<decltype(du)> whole;  // It may wrap.
    hn::Vec<decltype(du)> upper;
  };
  const auto add = [&](State& state, auto at, const Bits* row) TALLYMARK_SIMD_LAMBDA {
    const auto bits = at.load(narrow, row);
    const auto x =
        hn::Xor(resize_lanes(du, sizeof(Bits) == 1 ? hn::Min(bits, ceiling) : bits), flip);
    state.whole = hn::Add(state.whole, x);
    if constexpr (sizeof(Bits) == 8) state.upper = hn::Add(state.upper, hn::ShiftRight<32>(x));
  };
  // Of under 2^52.
  const auto as_double = [&](auto number) TALLYMARK_SIMD_LAMBDA {
    const Vector anchor = hn::Set(d, 0x1p52);
    return hn::Sub(hn::Or(hn::BitCast(d, number), anchor), anchor);
  };
  for_each_stack<Bits>(segments, kMaxStack, [&](const Stack<Bits>& stack) TALLYMARK_SIMD_LAMBDA {
    const Vector rows = hn::Set(d, static_cast<int>(stack.size));
    const Vector excess = hn::Mul(rows, hn::Set(d, static_cast<double>(sign)));
    const auto finish = [&](const State& state, auto at) TALLYMARK_SIMD_LAMBDA {
      const Vector lower = as_double(hn::Sub(state.whole, hn::ShiftLeft<32>(state.upper)));
      Sum sum{
          hn::MulSub(as_double(state.upper), hn::Set(d, 0x1p32), excess), {}, hn::Zero(d), rows};
      sum.low = two_sum(sum.high, lower);
      sum.join(sums, stack.first_cell + at.offset, stack.is_first);
    };
    sum_columns(d, stack, segments.width, State{hn::Zero(du), hn::Zero(du)}, add, finish);
  });
}

bool add_segments(const Segments& segments, ElementFormat format, bool skips_nan, Estimates& sums) {
  if (!is_float(format)) {
    visit_width(format.width,
                [&]<class Bits>(Bits) HWY_ATTR { add_integers<Bits>(segments, format, sums); });
    return false;
  }
  return visit_float(format, [&]<class Float>(Float*) HWY_ATTR {
    if constexpr (sizeof(Float) == 8) {
      const auto same = [](Vector value, std::size_t) TALLYMARK_SIMD_LAMBDA { return value; };
      skips_nan ? add_doubles<double, true>(segments, true, same, sums)
                : add_doubles<double, false>(segments, false, same, sums);
      return false;
    } else {
      return (skips_nan ? add_floats<Float, true> : add_floats<Float, false>)(segments, sums);
    }
  });
}

void add_squares(const Segments& segments, ElementFormat format, bool skips_nan,
                 const Block<double>& centres, Estimates& sums) {
  const auto square = [from = centres.data()](Vector value,
                                              std::size_t cell) TALLYMARK_SIMD_LAMBDA {
    const Vector deviation = hn::Sub(value, hn::LoadU(Doubles(), from + cell));
    // The compiler would fuse a plain product with the next addition, on some processors.
    return hn::MulAdd(deviation, deviation, hn::Zero(Doubles()));
  };
  visit_float(format, [&]<class Float>(Float*) HWY_ATTR {
    add_doubles<Float, true>(segments, skips_nan, square, sums);
  });
}

// ---- Extremes

template <class Bits>
void lead_by_value(const Segments& segments, Ranking ranking, Bits* keys) {
  using D = hn::ScalableTag<Bits>;
  const D d;
  const ValueKeys<D> order(ranking);
  for_each_stack<Bits>(segments, cached_rows<Bits>(segments),
                       [&](const Stack<Bits>& stack) TALLYMARK_SIMD_LAMBDA {
                         for_each_vector(d, segments.width, [&](auto at) TALLYMARK_SIMD_LAMBDA {
                           Bits* cells = keys + stack.first_cell + at.offset;
                           auto best = stack.is_first ? hn::Zero(d) : hn::LoadU(d, cells);
                           for (std::size_t row = 0; row < stack.size; ++row)
                             best = hn::Max(best, order.key(stack.load(at, d, row)));
                           hn::StoreU(best, d, cells);
                         });
                       });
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
  for_each_stack<Bits>(
      segments, cached_rows<Bits>(segments), [&](const Stack<Bits>& stack) TALLYMARK_SIMD_LAMBDA {
        std::array<hn::TFromD<Wide>, kMaxStack> numbers;
        for (std::size_t row = 0; row < stack.size; ++row)
          numbers[row] = static_cast<std::uint32_t>(segments.row_at(stack.first_slot + row));
        for_each_vector(d, segments.width, [&](auto at) TALLYMARK_SIMD_LAMBDA {
          const std::size_t cell = stack.first_cell + at.offset;
          auto best =
              stack.is_first ? hn::Zero(wide) : resize_lanes(wide, hn::LoadU(d, keys + cell));
          auto number = stack.is_first ? hn::Set(wide, numbers[0])
                                       : resize_lanes(wide, hn::LoadU(d32, rows + cell));
          for (std::size_t row = 0; row < stack.size; ++row) {
            const auto key = resize_lanes(wide, order.key(stack.load(at, d, row)));
            number = hn::IfThenElse(hn::Gt(key, best), hn::Set(wide, numbers[row]), number);
            best = hn::Max(best, key);
          }
          hn::StoreU(resize_lanes(d, best), d, keys + cell);
          hn::StoreU(resize_lanes(d32, number), d32, rows + cell);
        });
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

const reduce_by::SegmentKernels* segment_kernels() {
  static constexpr reduce_by::SegmentKernels kTable{add_few, add_segments, add_squares,
                                                    lead_segments, decode_leaders};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(reduce_by::SegmentKernels, segment_kernels)
}
#endif
