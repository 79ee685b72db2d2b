// Error-free steps on vectors of doubles. Include it after <hwy/foreach_target.h>.
#if defined(TALLYMARK_EXACT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_EXACT_INL_H
#undef TALLYMARK_EXACT_INL_H
#else
#define TALLYMARK_EXACT_INL_H
#endif

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

// Knuth's TwoSum: returns the error of total += addend.
template <class V>
HWY_INLINE V two_sum(V& total, V addend) {
  const V sum = hn::Add(total, addend);
  const V taken = hn::Sub(sum, total);
  const V error = hn::Add(hn::Sub(total, hn::Sub(sum, taken)), hn::Sub(addend, taken));
  total = sum;
  return error;
}

// Of the two doubles around value + error, the odd one is on the same side of every narrower float
// and of every tie between those.
template <class V>
HWY_INLINE V rounded_to_odd(V value, V error) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto inexact = hn::Gt(hn::Abs(error), hn::Zero(d));
  const auto one = hn::IfThenElseZero(hn::RebindMask(du, inexact), hn::Set(du, 1));
  const auto too_far = hn::And(one, hn::ShiftRight<63>(hn::BitCast(du, hn::Xor(value, error))));
  return hn::BitCast(d, hn::Or(hn::Sub(hn::BitCast(du, value), too_far), one));
}

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
