// Vectors of floats of any format. Include it after <hwy/foreach_target.h>.
#if defined(TALLYMARK_MEANS_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_MEANS_FLOATS_INL_H
#undef TALLYMARK_MEANS_FLOATS_INL_H
#else
#define TALLYMARK_MEANS_FLOATS_INL_H
#endif

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

// Calls visit with a null pointer to the format's type.
template <class Visitor>
decltype(auto) visit_float(ElementFormat format, const Visitor& visit) {
  if (format.width == 8) return visit(static_cast<double*>(nullptr));
  if (format.width == 4) return visit(static_cast<float*>(nullptr));
  if (format.infinity == format_of(DType::kFloat16).infinity)
    return visit(static_cast<hwy::float16_t*>(nullptr));
  return visit(static_cast<hwy::bfloat16_t*>(nullptr));
}

template <class Float>
using BitsOf = hwy::MakeUnsigned<Float>;

// As floats, or as doubles if they are those.
template <class Float, class D, class At>
HWY_INLINE hn::Vec<D> load_floats(D d, At at, const BitsOf<Float>* row) {
  const auto bits = at.load(hn::Rebind<BitsOf<Float>, D>(), row);
  if constexpr (sizeof(Float) > 2) {
    return hn::BitCast(d, bits);
  } else {
    const auto floats = hn::PromoteTo(d, hn::BitCast(hn::Rebind<Float, D>(), bits));
    if constexpr (hwy::IsSame<Float, hwy::bfloat16_t>() || !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX2)
      return floats;
    // Highway's conversion gives no infinity or NaN on processors that lack the instruction.
    const hn::RebindToUnsigned<D> du;
    const auto field = hn::Set(du, 0x7C00);
    const auto special = hn::Eq(hn::And(hn::PromoteTo(du, bits), field), field);
    return hn::Or(floats, hn::IfThenElseZero(hn::RebindMask(d, special), hn::Inf(d)));
  }
}

template <class Float, class Doubles, class At>
HWY_INLINE hn::Vec<Doubles> load_doubles(Doubles d, At at, const BitsOf<Float>* row) {
  if constexpr (sizeof(Float) == 8) {
    return load_floats<Float>(d, at, row);
  } else {
    return hn::PromoteTo(d, load_floats<Float>(hn::Rebind<float, Doubles>(), at, row));
  }
}

// The way back.
template <class Float, class V>
HWY_INLINE auto rounded_bits(V floats) {
  const hn::Rebind<BitsOf<Float>, hn::DFromV<V>> d;
  if constexpr (sizeof(Float) > 2) {
    return hn::BitCast(d, floats);
  } else {
    const auto halves = hn::BitCast(d, hn::DemoteTo(hn::Rebind<Float, decltype(d)>(), floats));
    if constexpr (hwy::IsSame<Float, hwy::bfloat16_t>() || !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX2)
      return halves;
    // Highway's conversion fills a NaN with ones on processors that lack the instruction.
    return hn::IfThenElse(hn::Eq(halves, hn::Set(d, 0x7FFF)), hn::Set(d, 0x7E00), halves);
  }
}

template <class At, class V>
HWY_INLINE void store_bits(At at, V bits, void* results) {
  at.store(bits, hn::DFromV<V>(), static_cast<hn::TFromV<V>*>(results));
}

// The range of some floats' magnitudes, or of doubles' in their high halves.
template <class Word>
struct RangeOf {
  using Words = hn::ScalableTag<Word>;

  hn::Vec<Words> top;
  hn::Vec<Words> bottom;

  static HWY_INLINE RangeOf none() {
    return {hn::Zero(Words()), hn::Set(Words(), hwy::LimitsMax<Word>())};
  }

  // Takes the floats or their bits. Taking 1 from each magnitude leaves zeros out.
  template <class V>
  HWY_INLINE void meet(V x) {
    const hn::RebindToUnsigned<hn::DFromV<V>> d;
    const auto magnitude = hn::AndNot(hn::SignBit(d), hn::BitCast(d, x));
    top = hn::Max(top, hn::BitCast(Words(), magnitude));
    bottom = hn::Min(bottom, hn::BitCast(Words(), hn::Sub(magnitude, hn::Set(d, 1))));
  }

  // Whether the exponents are further apart than `span`.
  template <class D, class Float = hn::TFromD<D>>
  HWY_INLINE hn::Mask<D> exceeds(D d, int span, Float /*type*/ = {}) const {
    constexpr int kBits = hwy::MantissaBits<Float>();
    const hn::RebindToSigned<D> di;
    const hn::RebindToUnsigned<D> du;
    const auto apart = hn::Sub(hn::ShiftRight<kBits>(hn::BitCast(du, top)),
                               hn::ShiftRight<kBits>(hn::BitCast(du, bottom)));
    return hn::RebindMask(
        d, hn::Gt(hn::BitCast(di, apart), hn::Set(di, static_cast<hwy::MakeSigned<Float>>(span))));
  }
};
using Range = RangeOf<std::uint32_t>;

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
