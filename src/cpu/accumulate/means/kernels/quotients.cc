#include "cpu/accumulate/means/kernels/quotients.h"

#include <array>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/means/kernels/quotients.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/exact-inl.h"
#include "cpu/accumulate/means/kernels/floats-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using Doubles = hn::ScalableTag<double>;
using Floats = hn::Rebind<float, Doubles>;
using Vector = hn::Vec<Doubles>;

// The quotient of a double by a smaller count is a tie between narrower floats only if it is exact.
// So its own rounding does no harm.
constexpr double kMaxPlainCount = 0x1p28;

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

template <class V>
HWY_INLINE V with_one_nan(V values) {
  const auto nan = std::numeric_limits<hn::TFromV<V>>::quiet_NaN();
  return hn::IfThenElse(hn::IsNaN(values), hn::Set(hn::DFromV<V>(), nan), values);
}

template <class Float>
std::size_t round_to(const Estimates& sums, std::size_t size, bool divides, std::byte* results,
                     std::uint32_t* unproved) {
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> du;
  const auto store = [&](auto at, Vector result) TALLYMARK_SIMD_LAMBDA {
    auto* to = reinterpret_cast<Float*>(results);
    if constexpr (sizeof(Float) == 8) {
      at.store(with_one_nan(result), d, to);
    } else {
      store_floats(at, with_one_nan(hn::DemoteTo(Floats(), result)), to);
    }
  };
  std::size_t found = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Vector high = at.load(d, sums.high.data());
    const Vector low = at.load(d, sums.low.data());
    const Vector doubt = at.load(d, sums.doubt.data());
    const Vector count = divides ? at.load_or(hn::Set(d, 1), d, sums.count.data()) : hn::Zero(d);
    const auto certain = hn::Eq(doubt, hn::Zero(d));
    const auto ordinary = hn::Lt(hn::Abs(high), hn::Set(d, kHugeSum));
    const auto plain = hn::And(hn::And(certain, hn::Eq(low, hn::Zero(d))),
                               hn::Lt(count, hn::Set(d, kMaxPlainCount)));
    if (sizeof(Float) < 8 && hn::AllTrue(d, plain))
      return store(at, nearest<Float>(divides ? hn::Div(high, count) : high));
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
    store(at, result);
  });
  return found;
}

template <class Float>
void round_exact_to(const Estimates& sums, std::size_t size, bool divides, Float* results) {
  const Doubles d;
  const auto value_at = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    const Vector sum = hn::Load(d, &sums.high[i]);
    return divides ? hn::Div(sum, hn::Load(d, &sums.count[i])) : sum;
  };
  const auto floats_at = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    if constexpr (hwy::IsSame<Float, hwy::bfloat16_t>()) {
      // Rounded to odd in 13 bits, which a float holds unless the result is zero anyway.
      const hn::RebindToUnsigned<Doubles> du;
      const auto bits = hn::BitCast(du, value_at(i));
      const auto rest = hn::Set(du, (std::uint64_t{1} << 40) - 1);
      const auto odd = hn::AndNot(rest, hn::Or(bits, hn::Add(hn::And(bits, rest), rest)));
      return hn::DemoteTo(Floats(), hn::BitCast(d, odd));
    } else {
      return hn::DemoteTo(Floats(), sizeof(Float) == 4 ? value_at(i) : nearest<Float>(value_at(i)));
    }
  };
  if constexpr (sizeof(Float) == 8) {
    for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      at.store(with_one_nan(value_at(at.offset)), d, results);
    });
  } else {
    const hn::Twice<Floats> df;
    for_each_vector(df, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      const auto upper = floats_at(at.offset + hn::Lanes(d));
      store_floats(at, with_one_nan(hn::Combine(df, upper, floats_at(at.offset))), results);
    });
  }
}

std::size_t round_quotients(const Estimates& sums, std::size_t size, Quotient quotient,
                            std::byte* results, std::uint32_t* unproved) {
  return visit_float(quotient.result, [&]<class Float>(Float*) HWY_ATTR {
    return round_to<Float>(sums, size, quotient.divides, results, unproved);
  });
}

void round_exact(const Estimates& sums, std::size_t size, Quotient quotient, std::byte* results) {
  visit_float(quotient.result, [&]<class Float>(Float*) HWY_ATTR {
    round_exact_to(sums, size, quotient.divides, reinterpret_cast<Float*>(results));
  });
}

const QuotientKernels* quotient_kernels() {
  static constexpr QuotientKernels kTable{round_quotients, round_exact};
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
