#include "cpu/read/kernels/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/read/kernels/integers.cc"
#include <hwy/foreach_target.h>

#include "cpu/halves-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

enum class Others : std::uint8_t { kNone, kDropped, kFilled };

template <class Bits, Others kOthers>
HWY_INLINE std::uint64_t narrow_from(const std::byte* elements, const std::uint8_t* kept,
                                     std::size_t& size, Kind kind, std::uint32_t* words,
                                     std::uint32_t filler = 0) {
  const HalfTag d;
  const auto* bits = reinterpret_cast<const Bits*>(elements);
  const auto ceiling = hn::Set(d, kind == Kind::kBool ? 1 : UINT32_MAX);
  const auto load = [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(bits);
    return halves_of<Bits>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
      if constexpr (sizeof(Bits) == 8) {
        return part.load(hn::ScalableTag<Bits>(), bits);
      } else {
        const auto v = resize_lanes(d, part.load(hn::Rebind<Bits, HalfTag>(), bits));
        return sizeof(Bits) == 1 ? hn::Min(v, ceiling) : v;
      }
    });
  };
  auto largest = hn::Zero(d);
  auto excess = hn::Zero(d);
  if constexpr (kOthers == Others::kNone) {
    for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      const Halves v = load(at);
      largest = hn::Max(largest, v.low);
      excess = hn::Or(excess, v.high);
      at.store(v.low, d, words);
    });
  } else {
    std::size_t count = 0;
    for_each_masked_vector(d, kept, size, [&](auto at, auto mask) TALLYMARK_SIMD_LAMBDA {
      const Halves v = load(at);
      largest = hn::Max(largest, hn::IfThenElseZero(mask, v.low));
      excess = hn::Or(excess, hn::IfThenElseZero(mask, v.high));
      if constexpr (kOthers == Others::kFilled) {
        at.store(hn::IfThenElse(mask, v.low, hn::Set(d, filler)), d, words);
      } else {
        count += append(d, v.low, mask, words + count);
      }
    });
    size = count;
  }
  const std::uint64_t result = hn::ReduceMax(d, largest);
  const bool negative = kind == Kind::kSigned && result >> (8 * sizeof(Bits) - 1) != 0;
  return negative || !hn::AllBits0(d, excess) ? UINT64_MAX : result;
}

std::uint64_t narrow(const std::byte* elements, std::size_t size, ElementFormat format,
                     std::uint32_t* words) {
  return visit_width(format.width, [&]<class Bits>(Bits) HWY_ATTR {
    return narrow_from<Bits, Others::kNone>(elements, nullptr, size, format.kind, words);
  });
}

std::uint64_t narrow_kept(const std::byte* elements, const std::uint8_t* kept, std::size_t& size,
                          ElementFormat format, std::uint32_t* words) {
  return visit_width(format.width, [&]<class Bits>(Bits) HWY_ATTR {
    return narrow_from<Bits, Others::kDropped>(elements, kept, size, format.kind, words);
  });
}

std::uint64_t narrow_or(const std::byte* elements, const std::uint8_t* kept, std::size_t size,
                        ElementFormat format, std::uint32_t filler, std::uint32_t* words) {
  return visit_width(format.width, [&]<class Bits>(Bits) HWY_ATTR {
    return narrow_from<Bits, Others::kFilled>(elements, kept, size, format.kind, words, filler);
  });
}

template <class Bits>
void widen_from(const std::byte* elements, std::size_t size, ElementFormat format,
                std::uint64_t* words) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Rebind<Bits, decltype(d)> d_bits;
  const auto* bits = reinterpret_cast<const Bits*>(elements);
  const auto ceiling = hn::Set(d, format.max_key());
  const auto sign = hn::Set(d, format.kind == Kind::kSigned ? format.sign_bit() : 0);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(bits);
    auto v = resize_lanes(d, at.load(d_bits, bits));
    if constexpr (sizeof(Bits) == 1) v = hn::Min(v, ceiling);
    at.store(hn::Sub(hn::Xor(v, sign), sign), d, words);
  });
}

void widen(const std::byte* elements, std::size_t size, ElementFormat format,
           std::uint64_t* words) {
  visit_width(format.width,
              [&]<class Bits>(Bits) HWY_ATTR { widen_from<Bits>(elements, size, format, words); });
}

const IntegerKernels* integer_kernels() {
  static constexpr IntegerKernels kTable{narrow, narrow_kept, narrow_or, widen};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(IntegerKernels, integer_kernels)
}
#endif
