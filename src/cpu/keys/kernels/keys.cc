#include "cpu/keys/kernels/keys.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/keys/kernels/keys.cc"
#include <hwy/foreach_target.h>

#include "cpu/halves-inl.h"
#include "cpu/order-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

template <class Bits, class Key>
unsigned encode_as(const std::byte* elements, std::size_t size, ElementFormat format, Key* keys) {
  const hn::ScalableTag<Key> d;
  const hn::Rebind<Bits, decltype(d)> d_bits;
  const RankKeys<hn::Rebind<Bits, decltype(d)>> order({format});
  const auto* bits = reinterpret_cast<const Bits*>(elements);
  const auto convert = [&](const auto& to_key) TALLYMARK_SIMD_LAMBDA {
    for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      at.read_ahead(bits);
      at.store(resize_lanes(d, to_key(at.load(d_bits, bits))), d, keys);
    });
  };
  if (sizeof(Bits) == 1 || !is_float(format)) {
    convert([&](auto v) TALLYMARK_SIMD_LAMBDA { return order.integer_key(v); });
    return 0;
  }
  auto negative_zeros = hn::MaskFalse(d_bits);
  auto nans = hn::MaskFalse(d_bits);
  convert([&](auto v) TALLYMARK_SIMD_LAMBDA {
    negative_zeros = hn::Or(negative_zeros, order.is_negative_zero(v));
    nans = hn::Or(nans, order.is_nan(v));
    return order.float_key(v);
  });
  return (hn::AllFalse(d_bits, negative_zeros) ? 0 : kNegativeZero) |
         (hn::AllFalse(d_bits, nans) ? 0 : kNan);
}

template <class Bits, class Key>
void decode_as(const Key* keys, std::size_t size, ElementFormat format, std::byte* elements) {
  const hn::ScalableTag<Key> d;
  const hn::Rebind<Bits, decltype(d)> d_bits;
  const RankKeys<hn::Rebind<Bits, decltype(d)>> order({format});
  const bool plain = sizeof(Bits) == 1 || !is_float(format);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto key = resize_lanes(d_bits, at.load(d, keys));
    at.store(plain ? order.integer_element(key) : order.element(key), d_bits,
             reinterpret_cast<Bits*>(elements));
  });
}

template <class Key>
unsigned encode(const std::byte* elements, std::size_t size, ElementFormat format, Key* keys) {
  if constexpr (sizeof(Key) == 4) {
    if (format.width == 1) return encode_as<std::uint8_t>(elements, size, format, keys);
    if (format.width == 2) return encode_as<std::uint16_t>(elements, size, format, keys);
  }
  return encode_as<Key>(elements, size, format, keys);
}

template <class Key>
void decode(const Key* keys, std::size_t size, ElementFormat format, std::byte* elements) {
  if constexpr (sizeof(Key) == 4) {
    if (format.width == 1) return decode_as<std::uint8_t>(keys, size, format, elements);
    if (format.width == 2) return decode_as<std::uint16_t>(keys, size, format, elements);
  }
  decode_as<Key>(keys, size, format, elements);
}

template <class Key>
HWY_INLINE Bounds<Key> bounds_from(Key origin, const Key* keys, std::size_t size) {
  const hn::ScalableTag<Key> d;
  const auto first = hn::Set(d, keys[0]);
  auto min = hn::Set(d, ~Key{0});
  auto max = hn::Zero(d);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(keys);
    const auto v = hn::Sub(at.load_or(first, d, keys), hn::Set(d, origin));
    min = hn::Min(min, v);
    max = hn::Max(max, v);
  });
  return {hn::ReduceMin(d, min), hn::ReduceMax(d, max)};
}

template <class Key>
Bounds<Key> bounds(const Key* keys, std::size_t size) {
  return bounds_from(Key{0}, keys, size);
}

// Counted from key + 1 with wrap-around, the neighbours are the largest and the smallest.
template <class Key>
Bounds<Key> neighbours(const Key* keys, std::size_t size, Key key) {
  const Key origin = key + 1;
  const Bounds<Key> turned = bounds_from(origin, keys, size);
  return {static_cast<Key>(turned.max + origin), static_cast<Key>(turned.min + origin)};
}

template <class Key>
void add_above(Key* keys, std::size_t size, Key threshold, Key amount) {
  const hn::ScalableTag<Key> d;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = at.load(d, keys);
    at.store(hn::MaskedAddOr(v, hn::Gt(v, hn::Set(d, threshold)), v, hn::Set(d, amount)), d, keys);
  });
}

template <class Key>
std::uint32_t offsets(const Key* keys, std::size_t size, Key base, int shift, std::uint32_t* out) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  const auto bases = hn::Set(d, base);
  auto largest = hn::Zero(d32);
  auto excess = hn::Zero(d32);
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Halves offset = halves_of<Key>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
      return hn::ShiftRightSame(hn::Sub(part.load_or(bases, d, keys), bases), shift);
    });
    largest = hn::Max(largest, offset.low);
    excess = hn::Or(excess, offset.high);
    at.store(offset.low, d32, out);
  });
  return hn::AllBits0(d32, excess) ? hn::ReduceMax(d32, largest) : UINT32_MAX;
}

// One multiplication clusters on some strides; a second, after a fold, does not.
template <class Key>
void hash(const Key* keys, std::size_t size, int bits, std::uint32_t* hashes) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  const auto golden = hn::Set(d32, 0x9E37'79B9);  // 2^32 over the golden ratio.
  const auto stir = [&](auto v) TALLYMARK_SIMD_LAMBDA {
    return hn::Mul(hn::Xor(v, hn::ShiftRight<16>(v)), golden);
  };
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Halves key =
        halves_of<Key>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA { return part.load(d, keys); });
    const auto folded = sizeof(Key) == 4 ? key.low : hn::Add(key.low, stir(key.high));
    at.store(hn::ShiftRightSame(stir(hn::Mul(folded, golden)), 32 - bits), d32, hashes);
  });
}

template <class Key>
std::size_t differ(const Key* a, const Key* b, std::size_t size, std::size_t first,
                   std::uint32_t* positions) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  std::size_t found = 0;
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Halves bits = halves_of<Key>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
      return hn::Xor(part.load(d, a), part.load(d, b));
    });
    const auto differs = hn::Ne(hn::Or(bits.low, bits.high), hn::Zero(d32));
    found += append_positions(d32, first + at.offset, differs, positions + found);
  });
  return found;
}

template <class Key>
std::size_t find(const Key* keys, std::size_t size, Key key, std::uint32_t* positions) {
  const hn::ScalableTag<Key> d;
  std::size_t found = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto matches = at.within(d, hn::Eq(at.load(d, keys), hn::Set(d, key)));
    found += append_positions(d, at.offset, matches, positions + found);
  });
  return found;
}

template <class Key>
std::size_t find_outside(const Key* keys, std::size_t size, Bounds<Key> bounds,
                         std::uint32_t* positions) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  const auto lowest = hn::Set(d, bounds.min);
  const auto reach = hn::Set(d, bounds.max - bounds.min);
  std::size_t found = 0;
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Halves outside = halves_of<Key>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
      return hn::VecFromMask(d, hn::Gt(hn::Sub(part.load_or(lowest, d, keys), lowest), reach));
    });
    found += append_positions(d32, at.offset, hn::MaskFromVec(outside.low), positions + found);
  });
  return found;
}

template <class Key>
std::size_t split(const Key* keys, std::size_t size, Key pivot, Key* low, Key* high) {
  const hn::ScalableTag<Key> d;
  std::size_t lows = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = at.load(d, keys);
    const auto is_low = hn::Lt(v, hn::Set(d, pivot));
    append(d, v, hn::Not(is_low), high + (at.offset - lows));
    lows += append(d, v, at.within(d, is_low), low + lows);
  });
  return lows;
}

template <class Key>
const KeyKernels<Key>* key_kernels() {
  static constexpr KeyKernels<Key> kTable{
      encode<Key>, decode<Key>, bounds<Key>, neighbours<Key>,   add_above<Key>, offsets<Key>,
      hash<Key>,   differ<Key>, find<Key>,   find_outside<Key>, split<Key>};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH(KeyKernels, key_kernels);
}
#endif
