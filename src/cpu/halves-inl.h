// 8-byte lanes as two vectors of 4-byte ones. Include it after <hwy/foreach_target.h>.
#if defined(TALLYMARK_HALVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_HALVES_INL_H
#undef TALLYMARK_HALVES_INL_H
#else
#define TALLYMARK_HALVES_INL_H
#endif

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

// Few processors multiply or compare 64-bit lanes quickly, so some kernels take a whole vector of
// the keys' low halves, and one of their high halves.
using HalfTag = hn::ScalableTag<std::uint32_t>;

struct Halves {
  hn::Vec<HalfTag> low;
  hn::Vec<HalfTag> high;
};

// Of make(at), for the one or two vectors of keys that a vector of halves spans.
template <class Key, bool kPartial, class Make>
HWY_INLINE Halves halves_of(VectorAt<kPartial> at, const Make& make) {
  const HalfTag d;
  if constexpr (sizeof(Key) <= 4) {
    return {make(at), hn::Zero(d)};
  } else {
    const std::size_t lanes = HWY_MIN(at.lanes, hn::Lanes(d) / 2);
    const auto first = hn::BitCast(d, make(VectorAt<kPartial>{at.offset, lanes}));
    const auto second =
        hn::BitCast(d, make(VectorAt<kPartial>{at.offset + lanes, at.lanes - lanes}));
    return {hn::ConcatEven(d, second, first), hn::ConcatOdd(d, second, first)};
  }
}

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
