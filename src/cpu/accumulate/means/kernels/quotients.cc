#include "cpu/accumulate/means/kernels/quotients.h"

#include <array>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/means/kernels/quotients.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/exact-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using Doubles = hn::ScalableTag<double>;
using Floats = hn::Rebind<float, Doubles>;
using Vector = hn::Vec<Doubles>;

// dividend - quotient * divisor, which for a whole divisor is exact.
HWY_INLINE Vector remainder_of(Vector dividend, Vector divisor, Vector quotient) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(quotient, divisor, dividend);
#else
  const Doubles d;
  std::array<std::array<double, hn::MaxLanes(d)>, 3> lanes;
  hn::StoreU(dividend, d, lanes[0].data());
  hn::StoreU(divisor, d, lanes[1].data());
  hn::StoreU(quotient, d, lanes[2].data());
  for (std::size_t i = 0; i < hn::Lanes(d); ++i)
    lanes[0][i] = std::fma(-lanes[2][i], lanes[1][i], lanes[0][i]);
  return hn::LoadU(d, lanes[0].data());
#endif
}

// The nearest float of the result's type, as a double.
template <class Float>
HWY_INLINE Vector nearest(Vector value) {
  const Doubles d;
  if constexpr (sizeof(Float) == 2) {
    // Adding an anchor whose last place is the result's does the rounding.
    constexpr bool kHalf = hwy::IsSame<Float, hwy::float16_t>();
    const Vector power = hn::Clamp(hn::And(value, hn::Inf(d)),
                                   hn::Set(d, kHalf ? 0x1p-14 : 0x1p-126), hn::Set(d, 0x1p200));
    const Vector anchor = hn::Mul(power, hn::Set(d, kHalf ? 0x1.8p42 : 0x1.8p45));
    return hn::CopySign(hn::Sub(hn::Add(value, anchor), anchor), value);
  } else if constexpr (sizeof(Float) == 4) {
    return hn::PromoteTo(d, hn::DemoteTo(Floats(), value));
  } else {
    return value;
  }
}

// The pair is first made the one that its sum alone determines. A mean is then within 2^-103 of
// the true one, relatively, before its one rounding.
template <class Float>
HWY_INLINE Vector result_of(Vector high, Vector low, Vector count, bool divides) {
  low = two_sum(high, low);
  if (divides) {
    const Vector quotient = hn::Div(high, count);
    const Vector rest = hn::Div(hn::Add(remainder_of(high, count, quotient), low), count);
    high = hn::Add(quotient, rest);
    low = hn::Sub(rest, hn::Sub(high, quotient));
  }
  return sizeof(Float) == 8 ? high : nearest<Float>(rounded_to_odd(high, low));
}

template <class At, class Float>
HWY_INLINE void store_result(At at, Vector value, Float* results) {
  if constexpr (sizeof(Float) == 8) {
    at.store(value, Doubles(), results);
  } else if constexpr (sizeof(Float) == 4) {
    at.store(hn::DemoteTo(Floats(), value), Floats(), results);
  } else {
    const hn::Rebind<Float, Doubles> narrow;
    const hn::RebindToUnsigned<decltype(narrow)> bits;
    at.store(hn::BitCast(bits, hn::DemoteTo(narrow, hn::DemoteTo(Floats(), value))), bits,
             reinterpret_cast<std::uint16_t*>(results));
  }
}

template <class Float>
std::size_t round_to(const Estimates& sums, std::size_t size, bool divides, std::byte* results,
                     std::uint32_t* unproved) {
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> du;
  std::size_t found = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Vector high = at.load(d, sums.high.data());
    const Vector low = at.load(d, sums.low.data());
    const Vector doubt = at.load(d, sums.doubt.data());
    const Vector count = divides ? at.load_or(hn::Set(d, 1), d, sums.count.data()) : hn::Zero(d);
    const auto certain = hn::Eq(doubt, hn::Zero(d));
    const auto ordinary = hn::Lt(hn::Abs(high), hn::Set(d, kHugeSum));
    Vector result = result_of<Float>(high, low, count, divides);
    if (!hn::AllTrue(d, hn::And(certain, ordinary))) {
      // If both ends of an interval give the same, so does all within. Its radius has margins for
      // the rounding of those ends, the error of a mean, and underflow.
      const Vector margin =
          hn::MulAdd(hn::Abs(low), hn::Set(d, 0x1p-50),
                     hn::MulAdd(hn::Abs(high), hn::Set(d, 0x1p-100), hn::Set(d, 0x1p-1000)));
      const Vector radius = hn::MulAdd(doubt, hn::Set(d, 4), margin);
      const Vector below = result_of<Float>(high, hn::Sub(low, radius), count, divides);
      const Vector above = result_of<Float>(high, hn::Add(low, radius), count, divides);
      const auto agree =
          hn::And(hn::RebindMask(d, hn::Eq(hn::BitCast(du, below), hn::BitCast(du, above))),
                  hn::Eq(below, above));
      const auto infinite = hn::Not(hn::IsFinite(high));
      const auto proved = hn::Or(hn::And(ordinary, hn::Or(certain, agree)),
                                 sizeof(Float) == 8 ? hn::And(infinite, certain) : infinite);
      found += append_positions(d, at.offset, hn::Not(proved), unproved + found);
      result = hn::IfThenElse(infinite, high, result);
    }
    const Vector nan = hn::Set(d, std::numeric_limits<double>::quiet_NaN());
    store_result(at, hn::IfThenElse(hn::IsNaN(result), nan, result),
                 reinterpret_cast<Float*>(results));
  });
  return found;
}

std::size_t round_quotients(const Estimates& sums, std::size_t size, Quotient quotient,
                            std::byte* results, std::uint32_t* unproved) {
  const ElementFormat format = quotient.result;
  auto* round = format.width == 8 ? round_to<double> : round_to<float>;
  if (format.width == 2) {
    round = format.infinity == format_of(DType::kFloat16).infinity ? round_to<hwy::float16_t>
                                                                   : round_to<hwy::bfloat16_t>;
  }
  return round(sums, size, quotient.divides, results, unproved);
}

const QuotientKernels* quotient_kernels() {
  static constexpr QuotientKernels kTable{round_quotients};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(QuotientKernels, quotient_kernels)
}
#endif
