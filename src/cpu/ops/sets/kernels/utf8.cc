#include "cpu/ops/sets/kernels/utf8.h"

#include <bit>
#include <span>

#include "cpu/read/gather.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/sets/kernels/utf8.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

constexpr std::uint32_t kLastAscii = 0x7F;

// Writes a byte for each unit, and returns whether they are all ASCII.
bool narrow(const Text* texts, std::size_t count, std::uint8_t* out) {
  const hn::CappedTag<std::uint32_t, 8> d;
  const hn::Rebind<std::uint8_t, decltype(d)> d_narrow;
  std::uint8_t* end = out;
  auto bits = hn::Zero(d);
  for (const Text text : std::span(texts, count)) {
    if (text.unit_shift() == 0) {
      copy_bytes(text.data, text.bytes(), reinterpret_cast<std::byte*>(end));
    } else if (text.unit_shift() == 1) {
      return false;
    } else {
      // The units may not be aligned.
      const hn::Repartition<std::uint8_t, decltype(d)> d_bytes;
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data);
      const bool aligned = reinterpret_cast<std::uintptr_t>(bytes) % 4 == 0;
      for_each_vector(d, text.units(), [&](auto at) TALLYMARK_SIMD_LAMBDA {
        const auto units =
            aligned ? at.load(d, reinterpret_cast<const std::uint32_t*>(bytes))
                    : hn::BitCast(d, hn::LoadN(d_bytes, bytes + 4 * at.offset, 4 * at.lanes));
        bits = hn::Or(bits, units);
        hn::StoreU(hn::TruncateTo(d_narrow, units), d_narrow, end + at.offset);
      });
    }
    end += text.units();
  }
  const hn::ScalableTag<std::uint8_t> d8;
  auto bytes = hn::Zero(d8);
  for_each_vector(d8, static_cast<std::size_t>(end - out),
                  [&](auto at) TALLYMARK_SIMD_LAMBDA { bytes = hn::Or(bytes, at.load(d8, out)); });
  return hn::ReduceMax(d, bits) <= kLastAscii && hn::ReduceMax(d8, bytes) <= kLastAscii;
}

HWY_INLINE std::uint8_t* append_code_point(std::uint32_t point, std::uint8_t* out) {
  if (point <= kLastAscii) {
    *out = static_cast<std::uint8_t>(point);
    return out + 1;
  }
  // Each byte after the first adds six bits, and takes one from the first.
  const auto more = static_cast<unsigned>(std::bit_width(point) - 2) / 5;
  *out++ = static_cast<std::uint8_t>(0xFF80U >> more | std::uint64_t{point} >> 6 * more);
  for (unsigned i = more; i-- > 0;)
    *out++ = static_cast<std::uint8_t>(0x80 | (point >> 6 * i & 63));
  return out;
}

void encode(Text* texts, std::size_t count, std::byte* bytes) {
  auto* out = reinterpret_cast<std::uint8_t*>(bytes);
  const bool is_ascii = narrow(texts, count, out);
  for (Text& text : std::span(texts, count)) {
    if (text.is_missing()) continue;
    const std::uint8_t* begin = out;
    const Text from = text;
    if (is_ascii) {
      out += from.units();
    } else {
      for (std::size_t i = 0; i < from.units(); ++i) out = append_code_point(from.unit(i), out);
    }
    text = Text::of(begin, static_cast<std::size_t>(out - begin));
  }
}

const sets::Utf8Kernels* utf8_kernels() {
  static constexpr sets::Utf8Kernels kTable{encode};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(sets::Utf8Kernels, utf8_kernels)
}
#endif
