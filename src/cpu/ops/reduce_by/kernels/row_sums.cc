#include "cpu/ops/reduce_by/kernels/row_sums.h"

#include <array>
#include <bit>
#include <type_traits>
#include <utility>

#include "core/order.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/row_sums.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/results-inl.h"
#include "cpu/ops/reduce_by/kernels/stacks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using reduce_by::kMaxStack;

using Floats = hn::ScalableTag<float>;

// A sum of this many rows is at most 2^growth times its largest term.
HWY_INLINE int growth_of(std::size_t rows) { return static_cast<int>(std::bit_width(rows - 1)); }

HWY_INLINE Vector count_of(std::size_t rows) { return hn::Set(Doubles(), static_cast<int>(rows)); }

// The sums of a vector of columns of doubles, down a stack. `low` sums the errors of `high`, and so
// is below rows^2 * 2^-53 of the largest term. It is exact if the terms are close enough together.
// If not, each addition errs by at most 2^-53 of that.
struct DoubleColumns {
  Vector high;
  Vector low;
  Range range;

  static HWY_INLINE DoubleColumns none() {
    return {hn::Zero(Doubles()), hn::Zero(Doubles()), Range::none()};
  }
  HWY_INLINE void add(Vector term) {
    range.meet(term);
    low = hn::Add(low, two_sum(high, term));
  }
  HWY_INLINE Vector largest() const { return hn::BitCast(Doubles(), range.top); }
  HWY_INLINE hn::Mask<Doubles> may_err(std::size_t rows) const {
    return range.exceeds(Doubles(), 52 - 2 * growth_of(rows));
  }
  HWY_INLINE Vector doubt(std::size_t rows) const {
    const Vector error = hn::Mul(count_of(rows * rows * rows), hn::Set(Doubles(), 0x1p-105));
    return hn::IfThenElseZero(may_err(rows), hn::Mul(largest(), error));
  }
};

// The same for narrower floats. Their sum in a double is exact if their magnitudes are close enough
// together. If not, each addition errs by at most 2^-53 of the largest possible sum.
template <class Float>
struct FloatColumns {
  std::array<Vector, 2> halves;
  Range range;

  static HWY_INLINE FloatColumns none() {
    return {{hn::Zero(Doubles()), hn::Zero(Doubles())}, Range::none()};
  }
  static HWY_INLINE std::array<Vector, 2> halves_of(auto v) {
    return {hn::PromoteLowerTo(Doubles(), v), hn::PromoteUpperTo(Doubles(), v)};
  }
  HWY_INLINE void add(hn::Vec<Floats> terms, const std::array<Vector, 2>& wide) {
    range.meet(terms);
    halves = {hn::Add(halves[0], wide[0]), hn::Add(halves[1], wide[1])};
  }
  template <bool kPartial>
  HWY_INLINE void add(VectorAt<kPartial> at, const BitsOf<Float>* row) {
    const auto terms = load_floats<Float>(Floats(), at, row);
    if constexpr (kPartial || sizeof(Float) == 2) return add(terms, halves_of(terms));
    // Loading the halves again costs less than a shuffle.
    add(terms, {load_doubles<Float>(Doubles(), at, row),
                load_doubles<Float>(Doubles(), at, row + hn::Lanes(Doubles()))});
  }
  HWY_INLINE hn::Mask<Floats> may_err(std::size_t rows) const {
    return range.exceeds(Floats(), 52 - hwy::MantissaBits<Float>() - growth_of(rows));
  }
  // An infinity or a NaN makes the sum certain.
  HWY_INLINE std::array<Vector, 2> doubts(std::size_t rows) const {
    const auto largest = hn::BitCast(Floats(), range.top);
    const auto [lower, upper] =
        halves_of(hn::IfThenElseZero(hn::And(may_err(rows), hn::IsFinite(largest)), largest));
    const Vector error = hn::Mul(count_of(rows * rows), hn::Set(Doubles(), 0x1p-53));
    return {hn::Mul(lower, error), hn::Mul(upper, error)};
  }
};

// ---- Short groups, straight to their results

// One addition rounds once, and for 16-bit floats the float's own rounding does no harm. So does
// halving that sum give the mean that `result_of` does, unless it overflowed or is a tiny double.
template <class Float, class D, class ForEach>
HWY_INLINE bool write_pair(D d, const ForEach& for_each, std::size_t second, bool divides) {
  using Lane = hn::TFromD<D>;
  static constexpr std::array<Lane, 2> kShares{1, 0.5};
  const hn::RebindToUnsigned<D> du;
  const auto has_second = hn::BitCast(d, hn::Set(du, static_cast<BitsOf<Lane>>(0 - second)));
  const auto share = hn::Set(d, kShares[second]);
  auto unsure = hn::MaskFalse(d);
  for_each([&](auto at, auto* row, auto* other) TALLYMARK_SIMD_LAMBDA {
    // Zero leaves no sum negative zero.
    auto sum = hn::Add(hn::Add(hn::Zero(d), load_floats<Float>(d, at, row)),
                       hn::And(has_second, load_floats<Float>(d, at, other)));
    if (divides) {
      unsure = hn::Or(unsure, hn::IsInf(sum));
      if constexpr (sizeof(Float) == 8) {
        unsure = hn::Or(
            unsure, hn::And(hn::Lt(hn::Abs(sum), hn::Set(d, 0x1p-900)), hn::Ne(sum, hn::Zero(d))));
      }
      sum = hn::Mul(sum, share);
    }
    return rounded_bits<Float>(with_one_nan(sum));
  });
  return hn::AllFalse(d, unsure);
}

template <class Store>
HWY_INLINE bool write_doubles(const Stack<std::uint64_t>& stack, const Store& store, bool divides) {
  const Doubles d;
  const Vector count = count_of(stack.size());
  auto proved = hn::FirstN(d, hn::Lanes(d));
  const auto add = [&](DoubleColumns& sums, auto at, auto* row)
                       TALLYMARK_SIMD_LAMBDA { sums.add(load_floats<double>(d, at, row)); };
  const auto finish = [&](const DoubleColumns& sums, auto at) TALLYMARK_SIMD_LAMBDA {
    proved = hn::And(proved, hn::Lt(sums.largest(), hn::Set(d, kHugeSum / kMaxStack)));
    if (!hn::AllFalse(d, sums.may_err(stack.size()))) [[unlikely]] {
      proved =
          hn::And(proved, hn::Or(hn::Not(sums.may_err(stack.size())),
                                 ends_agree<double>(sums.high, sums.low, sums.doubt(stack.size()),
                                                    count, divides)));
    }
    store(at, rounded_bits<double>(result_of<double>(sums.high, sums.low, count, divides)));
  };
  stack.fold(d, DoubleColumns::none(), add, finish);
  return hn::AllTrue(d, proved);
}

// As in `round_exact`, the rounding of a mean does no harm.
template <class Float, class Store>
HWY_INLINE bool write_floats(const Stack<BitsOf<Float>>& stack, const Store& store, bool divides) {
  using Columns = FloatColumns<Float>;
  const Floats d;
  const Vector count = count_of(stack.size());
  const auto results_of = [&](Vector lower, Vector upper) TALLYMARK_SIMD_LAMBDA {
    if (divides) lower = hn::Div(lower, count), upper = hn::Div(upper, count);
    return bits_for<Float>(lower, upper);
  };
  bool proved = true;
  const auto add = [&](Columns& sums, auto at, auto* row)
                       TALLYMARK_SIMD_LAMBDA { sums.add(at, row); };
  const auto finish = [&](const Columns& sums, auto at) TALLYMARK_SIMD_LAMBDA {
    const auto [lower, upper] = sums.halves;
    if (hn::AllFalse(d, sums.may_err(stack.size()))) [[likely]] {
      return store(at, results_of(lower, upper));
    }
    // Twice the doubt covers the rounding of the interval's ends.
    const auto doubts = sums.doubts(stack.size());
    const auto end = [&](double radii) TALLYMARK_SIMD_LAMBDA {
      return results_of(hn::MulAdd(doubts[0], hn::Set(Doubles(), radii), lower),
                        hn::MulAdd(doubts[1], hn::Set(Doubles(), radii), upper));
    };
    const auto results = end(2);
    proved &= hn::AllTrue(hn::DFromV<decltype(results)>(), hn::Eq(results, end(-2)));
    store(at, results);
  };
  stack.fold(d, Columns::none(), add, finish);
  return proved;
}

template <class Float>
std::size_t write_sums_of(const Segments& segments, bool divides, const ResultRows& results) {
  using D = std::conditional_t<sizeof(Float) == 8, Doubles, Floats>;
  return write_short_groups(
      hn::Rebind<BitsOf<Float>, D>(), segments, results,
      [&](const auto& for_each, std::size_t second)
          TALLYMARK_SIMD_LAMBDA { return write_pair<Float>(D(), for_each, second, divides); },
      [&](const auto& stack, const auto& store) TALLYMARK_SIMD_LAMBDA {
        if constexpr (sizeof(Float) == 8) {
          return write_doubles(stack, store, divides);
        } else {
          return write_floats<Float>(stack, store, divides);
        }
      });
}

std::size_t write_sums(const Segments& segments, Quotient quotient, const ResultRows& results) {
  return visit_float(quotient.result, [&]<class Float>(Float*) HWY_ATTR {
    return write_sums_of<Float>(segments, quotient.divides, results);
  });
}

// ---- Any groups. Cells are stored as whole vectors, in rising order, into padded blocks.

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
  static constexpr reduce_by::RowSumKernels kTable{write_sums, add_segments, add_squares};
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
