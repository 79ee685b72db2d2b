#include "cpu/read/kernels/trim.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/read/kernels/trim.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// Longer vectors would mostly read past the strings.
using Bytes = hn::CappedTag<std::int8_t, 32>;
using Halves = hn::Repartition<std::int16_t, Bytes>;
using Units = hn::Repartition<std::int32_t, Bytes>;
constexpr std::size_t kLanes = hn::MaxLanes(Bytes());

// The vector at `offset` in a string of `size` bytes. Past its end it holds anything.
template <bool kOverread, class D>
HWY_INLINE hn::Vec<D> load_at(D d, const std::byte* string, std::size_t offset, std::size_t size) {
  using Lane = hn::TFromD<D>;
  const auto* lanes = reinterpret_cast<const Lane*>(string + offset);
  return kOverread ? hn::LoadU(d, lanes)
                   : hn::LoadN(d, lanes, (size - HWY_MIN(offset, size)) / sizeof(Lane));
}

// Two vectors of units as one. They saturate, so none becomes zero or small.
template <bool kOverread>
HWY_INLINE hn::Vec<Halves> load_halved(const std::byte* string, std::size_t offset,
                                       std::size_t size) {
  return hn::OrderedDemote2To(Halves(), load_at<kOverread>(Units(), string, offset, size),
                              load_at<kOverread>(Units(), string, offset + kLanes, size));
}

// Every cell is read whole, since a branch on where it ends would be a guess. A step takes a vector
// of lanes, each from kLaneBytes of the cell.
template <std::size_t kLaneBytes, bool kOverread, bool kOneStep>
void trim_by_steps(std::span<Text> texts, Text cell) {
  constexpr std::size_t kStep = kLanes * kLaneBytes;
  const Bytes d;
  const std::size_t width = cell.bytes();
  const std::size_t last = kOneStep ? 0 : (width - 1) / kStep * kStep;
  const std::uint64_t within_last = UINT64_MAX << (last + kStep - width) / kLaneBytes;
  const std::size_t within_unit = (std::size_t{1} << cell.unit_shift()) - 1;
  for (Text& text : texts) {
    // A bit for each lane that is not zero, the last first: not every target counts leading zeros
    // quickly.
    const auto filled = [&](std::size_t at) TALLYMARK_SIMD_LAMBDA {
      for (std::size_t line = 0; line < kStep; line += kCacheLine)
        __builtin_prefetch(text.data + at + line + kReadAheadBytes, 0, 2);
      const auto lanes =
          kLaneBytes == 1
              ? load_at<kOverread>(d, text.data, at, width)
              : hn::OrderedDemote2To(d, load_halved<kOverread>(text.data, at, width),
                                     load_halved<kOverread>(text.data, at + kStep / 2, width));
      return bits_of(d, hn::Ne(hn::Reverse(d, lanes), hn::Zero(d)));
    };
    std::size_t zeros = 0;
    const auto count_zeros = [&](std::uint64_t bits) {
      zeros = (zeros & (0 - static_cast<std::size_t>(bits == 0))) +
              static_cast<std::size_t>(std::countr_zero(bits | std::uint64_t{1} << kLanes));
    };
    for (std::size_t at = 0; at < last; at += kStep) count_zeros(filled(at));
    count_zeros(filled(last) & within_last);
    const std::size_t end = last + kStep - zeros * kLaneBytes;
    text.extent = Text::of(nullptr, (end + within_unit) & ~within_unit, cell.unit_shift()).extent;
  }
}

void trim(std::span<Text> texts, Text cell, bool may_overread) {
  if (!may_overread) return trim_by_steps<1, false, false>(texts, cell);
  if (cell.bytes() <= kLanes) return trim_by_steps<1, true, true>(texts, cell);
  if (cell.unit_shift() == 0) return trim_by_steps<1, true, false>(texts, cell);
  trim_by_steps<4, true, false>(texts, cell);
}

template <bool kOverread>
void narrow_each(std::span<const Text> texts, std::size_t max_units, std::byte* room,
                 Text* narrowed) {
  const Halves d;
  const hn::Rebind<std::uint8_t, Halves> d8;
  for (const Text text : texts) {
    Text& result = *narrowed++ = text;
    const std::size_t units = text.bytes() / 4;
    if (text.unit_shift() != 2 || units > max_units) continue;
    auto all = hn::Zero(d);
    for (std::size_t done = 0; done < units; done += hn::Lanes(d)) {
      const auto halves = hn::IfThenElseZero(
          hn::FirstN(d, units - done), load_halved<kOverread>(text.data, 4 * done, text.bytes()));
      all = hn::Or(all, halves);
      hn::StoreU(hn::DemoteTo(d8, halves), d8, reinterpret_cast<std::uint8_t*>(room) + done);
    }
    if (!hn::AllTrue(d, hn::Eq(hn::ShiftRight<8>(all), hn::Zero(d)))) continue;
    result = Text::of(room, units);
    room += units;
  }
}

void narrow(std::span<const Text> texts, bool padded, std::size_t max_units, std::byte* room,
            Text* narrowed) {
  (padded ? narrow_each<true> : narrow_each<false>)(texts, max_units, room, narrowed);
}

bool narrow_all(const std::byte* units, std::size_t count, std::byte* bytes) {
  const hn::RebindToUnsigned<Bytes> d;
  auto all = hn::Zero(Halves());
  for_each_vector(d, count, [&]<bool kPartial>(VectorAt<kPartial> at) TALLYMARK_SIMD_LAMBDA {
    for (std::size_t line = 0; line < 4 * kLanes; line += kCacheLine)
      __builtin_prefetch(units + 4 * at.offset + line + kReadAheadBytes, 0, 2);
    const auto first = load_halved<!kPartial>(units, 4 * at.offset, 4 * count);
    const auto second = load_halved<!kPartial>(units, 4 * at.offset + 2 * kLanes, 4 * count);
    all = hn::Or3(all, first, second);
    at.store(hn::OrderedDemote2To(d, first, second), d, reinterpret_cast<std::uint8_t*>(bytes));
  });
  return hn::AllTrue(Halves(), hn::Eq(hn::ShiftRight<8>(all), hn::Zero(Halves())));
}

const TrimKernels* trim_kernels() {
  static constexpr TrimKernels kTable{trim, narrow, narrow_all};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(TrimKernels, trim_kernels)
}
#endif
