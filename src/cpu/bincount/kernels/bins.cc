#include "cpu/bincount/kernels/bins.h"

#include <algorithm>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/bincount/kernels/bins.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

template <class Bits>
std::uint64_t narrow_from(const std::byte* elements, std::size_t size, Kind kind,
                          std::uint32_t* bins) {
  using Lane = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;
  const hn::ScalableTag<Lane> d;
  const hn::Rebind<Bits, decltype(d)> d_bits;
  const hn::Rebind<std::uint32_t, decltype(d)> d32;
  const auto* bits = reinterpret_cast<const Bits*>(elements);
  const auto ceiling = hn::Set(d, kind == Kind::kBool ? 1 : ~Lane{0});
  auto largest = hn::Zero(d);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(bits);
    auto v = resize_lanes(d, at.load(d_bits, bits));
    if constexpr (sizeof(Bits) == 1) v = hn::Min(v, ceiling);
    largest = hn::Max(largest, v);
    at.store(resize_lanes(d32, v), d32, bins);
  });
  const std::uint64_t result = hn::ReduceMax(d, largest);
  return kind == Kind::kSigned && result >> (8 * sizeof(Bits) - 1) != 0 ? UINT64_MAX : result;
}

std::uint64_t narrow(const std::byte* elements, std::size_t size, ElementFormat format,
                     std::uint32_t* bins) {
  return visit_width(format.width, [&]<class Bits>(Bits) HWY_ATTR {
    return narrow_from<Bits>(elements, size, format.kind, bins);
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

std::size_t keep_below(const std::uint64_t* words, std::size_t size, std::uint64_t limit,
                       std::uint32_t* bins, std::uint32_t* positions) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Rebind<std::uint32_t, decltype(d)> d32;
  std::size_t kept = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = at.load(d, words);
    const auto below = at.within(d, hn::Lt(v, hn::Set(d, limit)));
    append(d32, resize_lanes(d32, v), hn::DemoteMaskTo(d32, d, below), bins + kept);
    kept += append_positions(d, at.offset, below, positions + kept);
  });
  return kept;
}

void multiply_add(std::uint32_t* cells, std::size_t size, std::uint32_t factor,
                  const std::uint32_t* offsets) {
  const hn::ScalableTag<std::uint32_t> d;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.store(hn::MulAdd(at.load(d, cells), hn::Set(d, factor), at.load(d, offsets)), d, cells);
  });
}

void divert(std::uint32_t* cells, std::size_t size, std::uint32_t hot, std::uint32_t first_spare) {
  const hn::ScalableTag<std::uint32_t> d;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto position =
        hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<std::uint32_t>(at.offset)));
    const auto turn = hn::And(position, hn::Set(d, kSpareCells - 1));
    const auto v = at.load(d, cells);
    at.store(hn::MaskedAddOr(v, hn::Eq(v, hn::Set(d, hot)), turn, hn::Set(d, first_spare)), d,
             cells);
  });
}

const BinKernels* bin_kernels() {
  static constexpr BinKernels kTable{narrow, widen, keep_below, multiply_add, divert};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(BinKernels, bin_kernels)
}
#endif
