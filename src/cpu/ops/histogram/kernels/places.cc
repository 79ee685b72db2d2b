#include "cpu/ops/histogram/kernels/places.h"

#include "cpu/accumulate/kernels/cells.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/histogram/kernels/places.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;

// The 4-byte lanes of make(at), for the one or two vectors of T that `at` spans.
template <class T, bool kPartial, class Make>
HWY_INLINE auto narrowed(VectorAt<kPartial> at, const Make& make) {
  if constexpr (sizeof(T) == 4) {
    return make(at);
  } else {
    const std::size_t lanes = HWY_MIN(at.lanes, hn::Lanes(Floats()) / 2);
    const auto first = make(VectorAt<kPartial>{at.offset, lanes});
    const auto second = make(VectorAt<kPartial>{at.offset + lanes, at.lanes - lanes});
    if constexpr (hwy::IsFloat<T>()) {
      const hn::Half<Floats> half;
      return hn::Combine(Floats(), hn::DemoteTo(half, second), hn::DemoteTo(half, first));
    } else {
      const Integers d;
      return hn::ConcatEven(d, hn::BitCast(d, second), hn::BitCast(d, first));
    }
  }
}

template <class T>
void measure(const T* values, std::size_t size, const Ruler<T>& ruler, float* places) {
  const hn::ScalableTag<T> d;
  const Floats df;
  const auto least = hn::Set(d, ruler.least);
  const auto most = hn::Set(d, ruler.most);
  const auto origin = hn::Set(d, ruler.origin);
  const auto top = hn::Set(df, ruler.top);
  const auto nowhere = hn::Set(d, -1);
  if constexpr (hwy::IsFloat<T>()) {
    const auto scale = hn::Set(d, static_cast<T>(ruler.scale));
    const auto intercept = hn::Set(d, ruler.intercept);
    for_each_vector(df, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      at.read_ahead(values);
      const auto place = narrowed<T>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
        const auto v = part.load(d, values);
        const auto along = hn::MulAdd(hn::Max(hn::Sub(v, origin), hn::Zero(d)), scale, intercept);
        return hn::IfThenElse(hn::And(hn::Ge(v, least), hn::Le(v, most)), along, nowhere);
      });
      at.store(hn::Min(place, top), df, places);
    });
  } else {
    const hn::RebindToUnsigned<decltype(d)> du;
    const auto end = hn::Set(d, ruler.end);
    const int shift = ruler.shift;
    const auto scale = hn::Set(df, static_cast<float>(ruler.scale));
    const auto intercept = hn::Set(df, ruler.intercept);
    for_each_vector(df, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      at.read_ahead(values);
      const auto offset = narrowed<T>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
        const auto v = part.load(d, values);
        const auto from_origin =
            hn::Sub(hn::BitCast(du, hn::Clamp(v, origin, end)), hn::BitCast(du, origin));
        return hn::Or(hn::BitCast(d, hn::ShiftRightSame(from_origin, shift)),
                      hn::VecFromMask(d, hn::Or(hn::Lt(v, least), hn::Gt(v, most))));
      });
      const auto along = hn::ConvertTo(df, offset);
      const auto place = hn::Min(hn::MulAdd(along, scale, intercept), top);
      at.store(hn::IfNegativeThenElse(along, along, place), df, places);
    });
  }
}

// Scalar comparisons would take twice as long as this copy.
template <class T>
void step(const T* values, std::size_t size, const T* ends, std::uint32_t stride,
          std::uint32_t* bins) {
  BatchOf<T> own_ends;
  for (std::size_t i = 0; i < size; ++i) own_ends[i] = ends[bins[i]];
  const hn::ScalableTag<T> d;
  const Words words;
  const auto strides = hn::Set(words, stride);
  for_each_vector(words, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto above = narrowed<hwy::MakeSigned<T>>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
      return hn::VecFromMask(d, hn::Gt(part.load(d, values), part.load(d, own_ends.data())));
    });
    at.store(hn::Add(at.load(words, bins), hn::And(hn::BitCast(words, above), strides)), words,
             bins);
  });
}

bool guess_even(const float* places, std::size_t size, EvenGuess guess, std::uint32_t* bins,
                std::uint32_t* doubtful, std::size_t& doubts) {
  const Integers d;
  const auto bias = hn::Set(d, guess.bias);
  const auto least = hn::Set(d, guess.least);
  const auto most = hn::Set(d, guess.most);
  const auto fraction = hn::Set(d, (1 << guess.bits) - 1);
  const auto sure = hn::Set(d, guess.sure);
  const auto nowhere = hn::Set(d, guess.nowhere);
  auto signs = hn::Zero(d);
  std::size_t count = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto place = hn::ConvertInRangeTo(d, at.load(Floats(), places));
    const auto bin =
        hn::IfNegativeThenElse(place, nowhere, hn::Clamp(hn::Add(place, bias), least, most));
    signs = hn::Or(signs, place);
    at.store(hn::BitCast(Words(), hn::ShiftRightSame(bin, guess.bits)), Words(), bins);
    // A branch would be missed for every doubt.
    const auto is_doubtful = at.within(d, hn::Gt(hn::And(bin, fraction), sure));
    count += append_positions(Words(), at.offset, hn::RebindMask(Words(), is_doubtful),
                              doubtful + count);
  });
  doubts = count;
  return !hn::AllFalse(d, hn::IsNegative(signs));
}

bool find_slots(const float* places, std::size_t size, SlotGrid grid, std::uint32_t* slots) {
  const Integers d;
  const auto base = hn::Set(d, grid.base);
  const auto last = hn::Set(d, grid.slots - 1);
  const auto nowhere = hn::Set(d, grid.slots);
  auto signs = hn::Zero(d);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto place = at.load(Floats(), places);
    const auto whole = hn::ConvertInRangeTo(d, place);
    const auto above_base = hn::Sub(hn::Max(hn::BitCast(d, place), base), base);
    const auto slot = grid.logarithmic ? hn::ShiftRightSame(above_base, grid.shift) : whole;
    signs = hn::Or(signs, whole);
    at.store(hn::BitCast(Words(), hn::IfNegativeThenElse(whole, nowhere, hn::Min(slot, last))),
             Words(), slots);
  });
  return !hn::AllFalse(d, hn::IsNegative(signs));
}

template <class T>
constexpr ValueKernels<T> kValueKernels{measure<T>, step<T>};

const PlaceKernels* place_kernels() {
  static constexpr PlaceKernels kTable{{kValueKernels<float>, kValueKernels<double>,
                                        kValueKernels<std::int32_t>, kValueKernels<std::int64_t>},
                                       guess_even,
                                       find_slots};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(PlaceKernels, place_kernels)
}
#endif
