#include "cpu/keyset/kernels/lookup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/keyset/kernels/lookup.cc"
#include <hwy/foreach_target.h>

#include "cpu/halves-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

template <class Key>
void compare(const Key* keys, std::size_t size, const Key* few, std::size_t count,
             std::uint32_t* ids) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Halves key =
        halves_of<Key>(at, [&](auto part) TALLYMARK_SIMD_LAMBDA { return part.load(d, keys); });
    auto found = hn::Set(d32, kAbsent);
    auto id = hn::Set(d32, static_cast<std::uint32_t>(count));
    for (std::size_t i = count; i-- > 0;) {
      std::uint32_t halves[2] = {};  // NOLINT(modernize-avoid-c-arrays)
      hwy::CopyBytes<sizeof(Key)>(few + i, halves);
      auto equal = hn::Eq(key.low, hn::Set(d32, halves[0]));
      if constexpr (sizeof(Key) == 8)
        equal = hn::And(equal, hn::Eq(key.high, hn::Set(d32, halves[1])));
      id = hn::Sub(id, hn::Set(d32, 1));
      found = hn::IfThenElse(equal, id, found);
    }
    at.store(found, d32, ids);
  });
}

template <class Key>
void offsets(const Key* keys, std::size_t size, Key base, std::uint32_t limit, std::uint32_t* out) {
  const hn::ScalableTag<Key> d;
  const HalfTag d32;
  const auto bases = hn::Set(d, base);
  const auto limits = hn::Set(d32, limit);
  for_each_vector(d32, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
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
    const auto id = hn::PromoteTo(d, at.load(d32, reinterpret_cast<const std::int32_t*>(ids)));
    at.store(hn::Add(id, hn::IfThenZeroElse(hn::IsNegative(id), firsts)), d, out);
  });
}

template <class Key>
const LookupKernels<Key>* lookup_kernels() {
  static constexpr LookupKernels<Key> kTable{compare<Key>, offsets<Key>, settle<Key>,
                                             test,         flags,        positions};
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
