#include "cpu/ops/reduce_by/kernels/row_sums.h"

#include <utility>

#include "core/order.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/row_sums.cc"
#include <hwy/foreach_target.h>

#include "cpu/ops/reduce_by/kernels/columns-inl.h"
#include "cpu/ops/reduce_by/kernels/stacks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// Cells are stored as whole vectors, in rising order, into padded blocks.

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

// Adds term_of(value, cell).
template <class Float, bool kSkips, class TermOf>
void add_doubles(const Segments& segments, bool skips_nan, const TermOf term_of, Estimates& sums) {
  const Doubles d;
  const auto skipped = hn::FirstN(d, skips_nan ? hn::Lanes(d) : 0);
  struct State : DoubleColumns {
    Vector count;
  };
  using Bits = BitsOf<Float>;
  for_each_stack<Bits>(
      segments, [&](const Stack<Bits>& stack, StackPlace place) TALLYMARK_SIMD_LAMBDA {
        const auto add = [&](State& state, auto at, const Bits* row) TALLYMARK_SIMD_LAMBDA {
          const Vector value = load_doubles<Float>(d, at, row);
          Vector term = term_of(value, place.first_cell + at.offset);
          if constexpr (kSkips) {
            const auto skip = hn::And(skipped, hn::IsNaN(value));
            state.count = hn::Sub(state.count, hn::IfThenElseZero(skip, hn::Set(d, 1)));
            term = hn::IfThenZeroElse(skip, term);
          }
          state.add(term);
        };
        const auto finish = [&](const State& state, auto at) TALLYMARK_SIMD_LAMBDA {
          // An overflow leaves a NaN in `low`.
          Sum{state.high, state.low, hn::MulAdd(state.low, hn::Zero(d), state.doubt(stack.size())),
              state.count}
              .join(sums, place.first_cell + at.offset, place.is_first);
        };
        stack.fold(d, State{DoubleColumns::none(), count_of(stack.size())}, add, finish);
      });
}

template <class Float, bool kSkips>
bool add_floats(const Segments& segments, Estimates& sums) {
  using Bits = BitsOf<Float>;
  using Columns = FloatColumns<Float>;
  const Doubles dd;
  const Floats d;
  const hn::RebindToSigned<Floats> di;
  struct State : Columns {
    hn::Vec<decltype(di)> count;
  };
  const auto add = [&](State& state, auto at, const Bits* row) TALLYMARK_SIMD_LAMBDA {
    if constexpr (!kSkips) return state.add(at, row);
    const auto x = load_floats<Float>(d, at, row);
    state.count = hn::Add(state.count, hn::VecFromMask(di, hn::RebindMask(di, hn::IsNaN(x))));
    const auto terms = hn::IfThenZeroElse(hn::IsNaN(x), x);
    state.add(terms, Columns::halves_of(terms));
  };

  bool exact = true;
  for_each_stack<Bits>(segments, [&](const Stack<Bits>& stack,
                                     StackPlace place) TALLYMARK_SIMD_LAMBDA {
    const auto finish = [&](const State& state, auto at) TALLYMARK_SIMD_LAMBDA {
      const std::size_t cell = place.first_cell + at.offset;
      const auto counts = Columns::halves_of(state.count);
      if (place.is_first && place.is_last && hn::AllFalse(d, state.may_err(stack.size()))) {
        HWY_UNROLL(2)
        for (std::size_t i = 0; i < 2; ++i) {
          hn::StoreU(state.halves[i], dd, &sums.high[cell + i * hn::Lanes(dd)]);
          hn::StoreU(counts[i], dd, &sums.count[cell + i * hn::Lanes(dd)]);
        }
        return;
      }
      if (std::exchange(exact, false)) sums.clear_errors(segments.groups * segments.width);
      const auto doubts = state.doubts(stack.size());
      HWY_UNROLL(2)
      for (std::size_t i = 0; i < 2; ++i) {
        Sum{state.halves[i], hn::Zero(dd), doubts[i], counts[i]}.join(
            sums, cell + i * hn::Lanes(dd), place.is_first);
      }
    };
    stack.fold(d, State{Columns::none(), hn::Set(di, static_cast<int>(stack.size()))}, add, finish);
  });
  return exact;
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
  for_each_stack<Bits>(segments, [&](const Stack<Bits>& stack,
                                     StackPlace place) TALLYMARK_SIMD_LAMBDA {
    const Vector rows = count_of(stack.size());
    const Vector excess = hn::Mul(rows, hn::Set(d, static_cast<double>(sign)));
    const auto finish = [&](const State& state, auto at) TALLYMARK_SIMD_LAMBDA {
      const Vector lower = as_double(hn::Sub(state.whole, hn::ShiftLeft<32>(state.upper)));
      Sum sum{
          hn::MulSub(as_double(state.upper), hn::Set(d, 0x1p32), excess), {}, hn::Zero(d), rows};
      sum.low = two_sum(sum.high, lower);
      sum.join(sums, place.first_cell + at.offset, place.is_first);
    };
    stack.fold(d, State{hn::Zero(du), hn::Zero(du)}, add, finish);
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

const reduce_by::RowSumKernels* row_sum_kernels() {
  static constexpr reduce_by::RowSumKernels kTable{add_segments, add_squares};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(reduce_by::RowSumKernels, row_sum_kernels)
}
#endif
