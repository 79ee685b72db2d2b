#include "cpu/ops/reduce_by/kernels/short_sums.h"

#include <array>
#include <bit>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/short_sums.cc"
#include <hwy/foreach_target.h>

#include "cpu/ops/reduce_by/kernels/columns-inl.h"
#include "cpu/ops/reduce_by/kernels/stacks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// A vector of bfloat16 is two of floats, its even lanes and its odd ones. That takes no shuffle.
using Halves = hn::ScalableTag<std::uint16_t>;
using Singles = hn::RebindToUnsigned<Floats>;

HWY_INLINE hn::Vec<Floats> evens_of(hn::Vec<Halves> bits) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(Singles(), bits)));
}

HWY_INLINE hn::Vec<Floats> odds_of(hn::Vec<Halves> bits) {
  return hn::BitCast(Floats(),
                     hn::And(hn::BitCast(Singles(), bits), hn::Set(Singles(), 0xFFFF0000)));
}

// The way back, to nearest even.
HWY_INLINE hn::Vec<Halves> interleaved(hn::Vec<Floats> evens, hn::Vec<Floats> odds) {
  const Singles d;
  const auto rounded = [&](hn::Vec<Floats> floats) TALLYMARK_SIMD_LAMBDA {
    const auto bits = hn::BitCast(d, floats);
    return hn::Add(hn::Add(bits, hn::Set(d, 0x7FFF)),
                   hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1)));
  };
  return hn::OddEven(hn::BitCast(Halves(), rounded(odds)),
                     hn::BitCast(Halves(), hn::ShiftRight<16>(rounded(evens))));
}

template <class Float>
constexpr bool kIsBFloat = hwy::IsSame<Float, hwy::bfloat16_t>();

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
  const auto combine = [&](hn::Vec<D> one, hn::Vec<D> other) TALLYMARK_SIMD_LAMBDA {
    // Zero leaves no sum negative zero.
    auto sum = hn::Add(hn::Add(hn::Zero(d), one), hn::And(has_second, other));
    if (divides) {
      unsure = hn::Or(unsure, hn::IsInf(sum));
      if constexpr (sizeof(Float) == 8) {
        unsure = hn::Or(
            unsure, hn::And(hn::Lt(hn::Abs(sum), hn::Set(d, 0x1p-900)), hn::Ne(sum, hn::Zero(d))));
      }
      sum = hn::Mul(sum, share);
    }
    return with_one_nan(sum);
  };
  for_each([&](auto at, auto* row, auto* other) TALLYMARK_SIMD_LAMBDA {
    if constexpr (kIsBFloat<Float>) {
      const auto a = at.load(Halves(), row);
      const auto b = at.load(Halves(), other);
      return interleaved(combine(evens_of(a), evens_of(b)), combine(odds_of(a), odds_of(b)));
    } else {
      return rounded_bits<Float>(
          combine(load_floats<Float>(d, at, row), load_floats<Float>(d, at, other)));
    }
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

// Adds bfloat16 in floats. Returns a bit for each vector of columns whose results that leaves in
// doubt.
template <class Store>
HWY_INLINE std::uint64_t write_in_floats(const Stack<std::uint16_t>& stack, const Store& store,
                                         bool divides) {
  const Halves d;
  static_assert(kBlockSize / hn::MaxLanes(d) <= 64);
  const auto count = hn::Set(Floats(), static_cast<float>(static_cast<int>(stack.size())));
  const int growth = growth_of(stack.size());
  const auto huge = hn::Set(d, static_cast<std::uint16_t>((255 - growth) << 7));
  struct Columns {
    hn::Vec<Floats> evens;
    hn::Vec<Floats> odds;
    RangeOf<std::uint16_t> range;
  };
  const auto add = [&](Columns& sums, auto at, auto* row) TALLYMARK_SIMD_LAMBDA {
    const auto bits = at.load(d, row);
    sums.range.meet(bits);
    sums.evens = hn::Add(sums.evens, evens_of(bits));
    sums.odds = hn::Add(sums.odds, odds_of(bits));
  };
  const auto results_of = [&](hn::Vec<Floats> evens, hn::Vec<Floats> odds) TALLYMARK_SIMD_LAMBDA {
    if (divides) evens = hn::Div(evens, count), odds = hn::Div(odds, count);
    return interleaved(evens, odds);
  };
  std::uint64_t doubted = 0;
  const auto finish = [&](const Columns& sums, auto at) TALLYMARK_SIMD_LAMBDA {
    store(at, results_of(sums.evens, sums.odds));
    const auto top = sums.range.top;
    const auto may_err = sums.range.exceeds(d, 16 - growth, hwy::bfloat16_t{});
    if (hn::AllTrue(d, hn::AndNot(may_err, hn::Lt(top, huge)))) return;
    // The additions, and those that find these ends, err by under rows^2 * 2^-24 of the largest
    // term.
    const auto end = [&](float unit) TALLYMARK_SIMD_LAMBDA {
      const auto error = hn::Mul(hn::Mul(count, count), hn::Set(Floats(), unit));
      return results_of(hn::MulAdd(evens_of(top), error, sums.evens),
                        hn::MulAdd(odds_of(top), error, sums.odds));
    };
    const auto unsure = hn::And(may_err, hn::Ne(end(0x1p-24F), end(-0x1p-24F)));
    if (!hn::AllTrue(d, hn::AndNot(unsure, hn::Lt(top, huge))))
      doubted |= std::uint64_t{1} << at.offset / hn::Lanes(d);
  };
  stack.fold(d, Columns{hn::Zero(Floats()), hn::Zero(Floats()), RangeOf<std::uint16_t>::none()},
             add, finish);
  return doubted;
}

template <class Store>
HWY_INLINE bool write_bfloats(const Stack<std::uint16_t>& stack, const Store& store, bool divides) {
  // With more rows of normal numbers, too many vectors would be done again.
  constexpr std::size_t kMaxFewRows = 48;
  const bool few = stack.size() <= kMaxFewRows;
  const std::size_t columns = few ? hn::Lanes(Halves()) : kBlockSize;
  for (std::uint64_t left = few ? write_in_floats(stack, store, divides) : 1; left != 0;
       left &= left - 1) {
    const std::size_t first = static_cast<std::size_t>(std::countr_zero(left)) * columns;
    if (!write_floats<hwy::bfloat16_t>(stack.within(first, columns), store, divides)) return false;
  }
  return true;
}

template <class Float>
std::size_t write_sums_of(const Segments& segments, bool divides, const ResultRows& results) {
  using D = std::conditional_t<sizeof(Float) == 8, Doubles, Floats>;
  return write_short_groups(
      std::conditional_t<kIsBFloat<Float>, Halves, hn::Rebind<BitsOf<Float>, D>>(), segments,
      results,
      [&](const auto& for_each, std::size_t second)
          TALLYMARK_SIMD_LAMBDA { return write_pair<Float>(D(), for_each, second, divides); },
      [&](const auto& stack, const auto& store) TALLYMARK_SIMD_LAMBDA {
        if constexpr (sizeof(Float) == 8) {
          return write_doubles(stack, store, divides);
        } else if constexpr (kIsBFloat<Float>) {
          return write_bfloats(stack, store, divides);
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

const reduce_by::ShortSumKernels* short_sum_kernels() {
  static constexpr reduce_by::ShortSumKernels kTable{write_sums};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(reduce_by::ShortSumKernels, short_sum_kernels)
}
#endif
