// The orders of core/order.h, on vectors of unsigned lanes as wide as the elements.
#if defined(TALLYMARK_ORDER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_ORDER_INL_H
#undef TALLYMARK_ORDER_INL_H
#else
#define TALLYMARK_ORDER_INL_H
#endif

#include "core/order.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

template <class V>
HWY_INLINE auto as_signed(V v) {
  return hn::BitCast(hn::RebindToSigned<hn::DFromV<V>>(), v);
}

template <class V>
HWY_INLINE V spread_top_bits(V v) {
  return hn::BitCast(hn::DFromV<V>(), hn::BroadcastSignBit(as_signed(v)));
}

// Which lanes are NaNs. An integer has no float's magnitude, and so compares zero with zero.
template <class V>
HWY_INLINE auto is_beyond(V bits, V ceiling, V float_magnitude) {
  return hn::RebindMask(hn::DFromV<V>(), hn::Gt(as_signed(hn::And(bits, float_magnitude)),
                                                as_signed(hn::And(ceiling, float_magnitude))));
}

// Only times have a turn that `integer_key` needs, and they are 8 bytes wide.
template <class V>
HWY_INLINE V turned(V key, V turn) {
  return sizeof(hn::TFromV<V>) == 8 ? hn::Sub(key, turn) : key;
}

// Make one before a loop: the compiler does not hoist its constants.
template <class D>
class RankKeys {
 public:
  using V = hn::Vec<D>;
  using Bits = hn::TFromD<D>;

  HWY_INLINE explicit RankKeys(Ranking ranking)
      : RankKeys(RankOrder<Bits>(ranking), ranking.format) {}

  HWY_INLINE V integer_key(V bits) const {
    return turned(hn::Xor(sizeof(Bits) == 1 ? hn::Min(bits, ceiling_) : bits, flip_), turn_);
  }

  HWY_INLINE V key(V bits) const {
    if constexpr (sizeof(Bits) == 1) return integer_key(bits);
    return hn::IfThenElse(is_nan(bits), beyond_key_,
                          integer_key(negate_if_signed(bits, hn::AndNot(float_sign_, bits))));
  }

  // As `key`, in fewer steps.
  HWY_INLINE V float_key(V bits) const {
    const V magnitude = hn::AndNot(float_sign_, bits);
    const V negative = spread_top_bits(bits);
    const auto nan = hn::Gt(as_signed(magnitude), as_signed(highest_number_));
    return hn::IfThenElse(hn::RebindMask(D(), nan), beyond_key_,
                          hn::Xor(hn::Sub(hn::Xor(magnitude, negative), negative), flip_));
  }

  HWY_INLINE V integer_element(V key) const {
    return hn::Xor(turned(key, hn::Sub(hn::Zero(D()), turn_)), flip_);
  }

  HWY_INLINE V element(V key) const {
    const V number = integer_element(key);
    return hn::OrAnd(negate_if_signed(number, number), number, float_sign_);
  }

  HWY_INLINE hn::Mask<D> is_nan(V bits) const {
    // One less than NaT is the highest signed number.
    return hn::RebindMask(D(), hn::Gt(as_signed(turned(hn::And(bits, magnitude_), time_one_)),
                                      as_signed(highest_number_)));
  }

  // The rest is for types with NaNs.
  HWY_INLINE hn::Mask<D> is_zero(V bits) const {
    return hn::Eq(hn::And(bits, magnitude_), hn::Zero(D()));
  }

  HWY_INLINE hn::Mask<D> is_negative_zero(V bits) const { return hn::Eq(bits, float_sign_); }

  // Whether their keys differ, or without `equal_nan` either is a NaN; cheaper than making them.
  HWY_INLINE hn::Mask<D> differ(V a, V b, bool equal_nan) const {
    const auto numbers = hn::AndNot(is_zero(hn::Or(a, b)), hn::Ne(a, b));
    return equal_nan ? hn::AndNot(hn::And(is_nan(a), is_nan(b)), numbers)
                     : hn::Or(numbers, is_nan(a));
  }

 private:
  HWY_INLINE explicit RankKeys(RankOrder<Bits> order, ElementFormat format)
      : float_sign_(hn::Set(D(), order.float_sign)),
        magnitude_(hn::Set(D(), static_cast<Bits>(has_nans(format) ? ~order.float_sign : 0))),
        time_one_(hn::Set(D(), format.kind == Kind::kTime ? 1 : 0)),
        highest_number_(
            hn::Set(D(), static_cast<Bits>(is_float(format) ? format.infinity
                                                            : hwy::LimitsMax<Bits>() / 2 - 1))),
        turn_(hn::Set(D(), order.turn)),
        flip_(hn::Set(D(), order.flip)),
        ceiling_(hn::Set(D(), order.ceiling)),
        beyond_key_(hn::Set(D(), order.beyond_key)) {}

  HWY_INLINE V negate_if_signed(V sign, V v) const {
    const V negative = spread_top_bits(hn::And(sign, float_sign_));
    return hn::Sub(hn::Xor(v, negative), negative);
  }

  V float_sign_;
  V magnitude_;
  V time_one_;
  V highest_number_;
  V turn_;
  V flip_;
  V ceiling_;
  V beyond_key_;
};

template <class D>
class ValueKeys {
 public:
  using V = hn::Vec<D>;
  using Bits = hn::TFromD<D>;

  HWY_INLINE explicit ValueKeys(Ranking ranking) : ValueKeys(ValueOrder<Bits>(ranking)) {}

  HWY_INLINE V integer_key(V bits) const { return turned(hn::Xor(bits, flip_), turn_); }

  // The two flips change places here, so that `bits` is used once. GCC loads it again for each use,
  // which is slow when it straddles two cache lines.
  HWY_INLINE V key(V bits) const {
    if constexpr (sizeof(Bits) == 1) return integer_key(bits);
    return hn::Sub(flip_if_negative(hn::Xor(bits, flip_)), turn_);
  }

  HWY_INLINE V element(V key) const {
    if constexpr (sizeof(Bits) == 1) return hn::Min(hn::Xor(key, flip_), ceiling_);
    const V bits = hn::Xor(flip_if_negative(hn::Add(key, turn_)), flip_);
    return hn::IfThenElse(is_beyond(bits, ceiling_, magnitude_), beyond_, bits);
  }

 private:
  HWY_INLINE explicit ValueKeys(ValueOrder<Bits> order)
      : magnitude_(hn::Set(D(), order.magnitude)),
        flip_(flip_if_negative(hn::Set(D(), order.flip))),
        turn_(hn::Set(D(), order.turn)),
        ceiling_(hn::Set(D(), order.ceiling)),
        beyond_(hn::Set(D(), order.beyond)) {}

  HWY_INLINE V flip_if_negative(V v) const {
    return hn::Xor(v, hn::And(spread_top_bits(v), magnitude_));
  }

  V magnitude_;
  V flip_;
  V turn_;
  V ceiling_;
  V beyond_;
};

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
