// Rounding vectors of sums and means. Include it after <hwy/foreach_target.h>.
#if defined(TALLYMARK_MEANS_RESULTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_MEANS_RESULTS_INL_H
#undef TALLYMARK_MEANS_RESULTS_INL_H
#else
#define TALLYMARK_MEANS_RESULTS_INL_H
#endif

#include <array>
#include <cmath>
#include <limits>

#include "cpu/accumulate/means/kernels/exact-inl.h"
#include "cpu/accumulate/means/kernels/floats-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
using HalfFloats = hn::Rebind<float, Doubles>;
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
    return hn::PromoteTo(d, hn::DemoteTo(HalfFloats(), value));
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

template <class V>
HWY_INLINE V with_one_nan(V values) {
  const auto nan = std::numeric_limits<hn::TFromV<V>>::quiet_NaN();
  return hn::IfThenElse(hn::IsNaN(values), hn::Set(hn::DFromV<V>(), nan), values);
}

// Whether every sum within 2 * doubt of high + low has the same result. It does if both ends do.
template <class Float>
HWY_INLINE hn::Mask<Doubles> ends_agree(Vector high, Vector low, Vector doubt, Vector count,
                                        bool divides) {
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> du;
  // For the rounding of those ends, the error of a mean, and underflow.
  const Vector margin =
      hn::MulAdd(hn::Abs(low), hn::Set(d, 0x1p-50),
                 hn::MulAdd(hn::Abs(high), hn::Set(d, 0x1p-100), hn::Set(d, 0x1p-1000)));
  const Vector radius = hn::MulAdd(doubt, hn::Set(d, 4), margin);
  const Vector below = result_of<Float>(high, hn::Sub(low, radius), count, divides);
  const Vector above = result_of<Float>(high, hn::Add(low, radius), count, divides);
  return hn::And(hn::RebindMask(d, hn::Eq(hn::BitCast(du, below), hn::BitCast(du, above))),
                 hn::Eq(below, above));
}

// Floats that round to the narrower type as these doubles would.
template <class Float>
HWY_INLINE hn::Vec<HalfFloats> floats_for(Vector value) {
  if constexpr (hwy::IsSame<Float, hwy::bfloat16_t>()) {
    // Rounded to odd in 13 bits, which a float holds unless the result is zero anyway.
    const hn::RebindToUnsigned<Doubles> du;
    const auto bits = hn::BitCast(du, value);
    const auto rest = hn::Set(du, (std::uint64_t{1} << 40) - 1);
    const auto odd = hn::AndNot(rest, hn::Or(bits, hn::Add(hn::And(bits, rest), rest)));
    return hn::DemoteTo(HalfFloats(), hn::BitCast(Doubles(), odd));
  } else {
    return hn::DemoteTo(HalfFloats(), sizeof(Float) == 4 ? value : nearest<Float>(value));
  }
}

// The bits of the results for two vectors of doubles.
template <class Float>
HWY_INLINE auto bits_for(Vector lower, Vector upper) {
  return rounded_bits<Float>(with_one_nan(
      hn::Combine(hn::Twice<HalfFloats>(), floats_for<Float>(upper), floats_for<Float>(lower))));
}

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
