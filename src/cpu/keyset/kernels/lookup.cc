#include "cpu/keyset/kernels/lookup.h"

#include <algorithm>
#include <array>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/keyset/kernels/lookup.cc"
#include <hwy/foreach_target.h>

#include "cpu/halves-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// Compares some vectors of keys together, so that they share the loads of the few.
template <class Key, std::size_t kVectors, class At>
HWY_INLINE void compare_at(At at, const Key* keys, std::span<const Key> few, std::uint32_t* ids) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  const auto vector = [&](std::size_t i) { return At{at.offset + i * at.lanes, at.lanes}; };
  std::array<Halves, kVectors> own;
  std::array<hn::Vec<HalfTag>, kVectors> found;
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < kVectors; ++i) {
    vector(i).read_ahead(keys);
    own[i] = halves_of<Key>(vector(i),
                            [&](auto part) TALLYMARK_SIMD_LAMBDA { return part.load(d, keys); });
    found[i] = hn::Set(d32, kAbsent);
  }
  auto id = hn::Set(d32, static_cast<std::uint32_t>(few.size()));
  const Key* const first = few.data();
  HWY_UNROLL(1)
  for (const Key* key = first + few.size(); key != first;) {
    const auto* halves = reinterpret_cast<const std::uint8_t*>(--key);
    const auto half = [&](std::size_t at_byte) TALLYMARK_SIMD_LAMBDA {
      std::uint32_t bits = 0;
      hwy::CopyBytes<4>(halves + at_byte, &bits);
      return hn::Set(d32, bits);
    };
    const auto low = half(0);
    const auto high = half(sizeof(Key) - 4);
    id = hn::Add(id, hn::Set(d32, kAbsent));
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < kVectors; ++i) {
      auto equal = hn::Eq(own[i].low, low);
      if constexpr (sizeof(Key) == 8) equal = hn::And(equal, hn::Eq(own[i].high, high));
      found[i] = hn::IfThenElse(equal, id, found[i]);
    }
  }
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < kVectors; ++i) vector(i).store(found[i], d32, ids);
}

template <class Key>
void compare(const Key* keys, std::size_t size, const Key* few, std::size_t count,
             std::uint32_t* ids) {
  // As many as sixteen registers hold.
  constexpr std::size_t kVectors = sizeof(Key) == 8 ? 3 : 4;
  const std::size_t lanes = hn::Lanes(HalfTag());
  std::size_t done = 0;
  for (; done + kVectors * lanes <= size; done += kVectors * lanes)
    compare_at<Key, kVectors>(VectorAt<false>{done, lanes}, keys, {few, count}, ids);
  for_each_vector(HalfTag(), size - done, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    compare_at<Key, 1>(at, keys + done, {few, count}, ids + done);
  });
}

// Writes lanes of zeros or of ones as bytes, by halving their width.
template <class T, std::size_t kVectors>
HWY_INLINE void store_masks(const std::array<hn::Vec<hn::ScalableTag<T>>, kVectors>& masks,
                            std::int8_t flip, std::uint8_t* out) {
  const auto store = [&](auto bytes, std::size_t i) TALLYMARK_SIMD_LAMBDA {
    const hn::DFromV<decltype(bytes)> d;
    hn::StoreU(hn::Xor(hn::And(bytes, hn::Set(d, 1)), hn::Set(d, flip)), d,
               reinterpret_cast<std::int8_t*>(out) + i * hn::Lanes(d));
  };
  if constexpr (sizeof(T) == 1) {
    for (std::size_t i = 0; i < kVectors; ++i) store(masks[i], i);
  } else if constexpr (kVectors == 1) {
    store(hn::DemoteTo(hn::Rebind<std::int8_t, hn::ScalableTag<T>>(), masks[0]), 0);
  } else {
    const hn::ScalableTag<hwy::MakeNarrow<T>> d;
    std::array<hn::Vec<decltype(d)>, kVectors / 2> halved;
    for (std::size_t i = 0; i < kVectors / 2; ++i) {
      if constexpr (sizeof(T) == 8) {
        halved[i] =
            hn::ConcatEven(d, hn::BitCast(d, masks[2 * i + 1]), hn::BitCast(d, masks[2 * i]));
      } else {
        halved[i] = hn::OrderedDemote2To(d, masks[2 * i], masks[2 * i + 1]);
      }
    }
    store_masks<hwy::MakeNarrow<T>, kVectors / 2>(halved, flip, out);
  }
}

template <class T>
void match_as(const T* elements, std::size_t size, std::span<const std::uint64_t> patterns,
              bool invert, std::uint8_t* found) {
  constexpr std::size_t kVectors = 4;
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::uint64_t* const first = patterns.data();
  const std::uint64_t* const end = first + patterns.size();
  const auto match_at = [&](const T* own, std::uint8_t* out) TALLYMARK_SIMD_LAMBDA {
    std::array<hn::Vec<decltype(d)>, kVectors> masks;
    for (std::size_t i = 0; i < kVectors; ++i) masks[i] = hn::Zero(d);
    HWY_UNROLL(1)
    for (const std::uint64_t* pattern = first; pattern != end; ++pattern) {
      T bits = 0;
      hwy::CopyBytes<sizeof(T)>(pattern, &bits);
      const auto wanted = hn::Set(d, bits);
      for (std::size_t i = 0; i < kVectors; ++i)
        masks[i] =
            hn::Or(masks[i], hn::VecFromMask(d, hn::Eq(hn::LoadU(d, own + i * lanes), wanted)));
    }
    store_masks<T, kVectors>(masks, invert ? 1 : 0, out);
  };
  std::size_t done = 0;
  for (; done + kVectors * lanes <= size; done += kVectors * lanes) {
    for (std::size_t line = 0; line < kVectors * lanes * sizeof(T); line += kCacheLine)
      __builtin_prefetch(elements + done + (line + kReadAheadBytes) / sizeof(T), 0, 2);
    match_at(elements + done, found + done);
  }
  if (done == size) return;
  std::array<T, kVectors * hn::MaxLanes(d)> rest{};
  std::array<std::uint8_t, kVectors * hn::MaxLanes(d)> answers;
  std::copy(elements + done, elements + size, rest.data());
  match_at(rest.data(), answers.data());
  std::copy_n(answers.data(), size - done, found + done);
}

void match(const std::byte* elements, std::size_t size, std::size_t width,
           std::span<const std::uint64_t> patterns, bool invert, std::uint8_t* found) {
  visit_width(width, [&]<class Bits>(Bits) HWY_ATTR {
    match_as(reinterpret_cast<const hwy::MakeSigned<Bits>*>(elements), size, patterns, invert,
             found);
  });
}

template <class Key>
void offsets(const Key* keys, std::size_t size, Key base, std::uint32_t limit, std::uint32_t* out) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  const auto bases = hn::Set(d, base);
  const auto limits = hn::Set(d32, limit);
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(keys);
    const Halves offset = halves_of<Key>(
        at, [&](auto part) TALLYMARK_SIMD_LAMBDA { return hn::Sub(part.load(d, keys), bases); });
    at.store(hn::MaskedMinOr(limits, hn::Eq(offset.high, hn::Zero(d32)), offset.low, limits), d32,
             out);
  });
}

template <class Key>
std::size_t settle(const Key* keys, const Key* residents, std::size_t size, std::uint32_t* ids,
                   std::uint32_t* strays) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  std::size_t count = 0;
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(keys);
    const Halves bits = halves_of<Key>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA {
      return hn::Xor(part.load(d, keys), part.load(d, residents));
    });
    const auto differs = hn::Ne(hn::Or(bits.low, bits.high), hn::Zero(d32));
    const auto id = at.load(d32, ids);
    at.store(hn::Or(id, hn::VecFromMask(d32, differs)), d32, ids);
    count += append_positions(d32, at.offset, hn::AndNot(hn::Eq(id, hn::Zero(d32)), differs),
                              strays + count);
  });
  return count;
}

// Writes make(at), which is 0 or 1 in each lane, as bytes.
template <class Make>
HWY_INLINE void write_bools(std::size_t size, std::uint8_t* bools, const Make& make) {
  const hn::Rebind<std::uint8_t, HalfTag> d8;
  for_each_vector(HalfTag(), size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.store(hn::TruncateTo(d8, make(at)), d8, bools);
  });
}

void test(const BitmapWord* bitmap, const std::uint32_t* offsets, std::size_t size,
          std::uint8_t* found) {
  const HalfTag d;
  Block<std::uint32_t> words;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(bitmap);
  for (std::size_t i = 0; i < size; ++i)
    hwy::CopyBytes<4>(bytes + std::size_t{offsets[i] / 32} * 4, &words[i]);
  write_bools(size, found, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto bit = hn::And(at.load(d, offsets), hn::Set(d, 31));
    return hn::And(hn::Shr(at.load(d, words.data()), bit), hn::Set(d, 1));
  });
}

std::size_t list(const std::uint32_t* ids, std::size_t size, std::uint32_t* places) {
  const HalfTag d;
  const auto absent = hn::Set(d, kAbsent);
  std::size_t count = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    count +=
        append_positions(d, at.offset, hn::Ne(at.load_or(absent, d, ids), absent), places + count);
  });
  return count;
}

void flags(const std::uint32_t* ids, std::size_t size, std::uint8_t* found) {
  write_bools(size, found, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    return hn::ShiftRight<31>(hn::Not(at.load(HalfTag(), ids)));
  });
}

void positions(const std::uint32_t* ids, std::size_t size, std::int64_t first, std::int64_t* out) {
  const hn::ScalableTag<std::int64_t> d;
  const hn::Rebind<std::int32_t, decltype(d)> d32;
  const auto firsts = hn::Set(d, first);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(out);
    const auto id = hn::PromoteTo(d, at.load(d32, reinterpret_cast<const std::int32_t*>(ids)));
    at.store(hn::Add(id, hn::IfThenZeroElse(hn::IsNegative(id), firsts)), d, out);
  });
}

template <class Key>
const LookupKernels<Key>* lookup_kernels() {
  static constexpr LookupKernels<Key> kTable{compare<Key>, match, offsets<Key>, settle<Key>,
                                             test,         list,  flags,        positions};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH(LookupKernels, lookup_kernels);
}
#endif
