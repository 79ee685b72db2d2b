#include "cpu/ops/sets/utf8.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cpu/read/block.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/trim.h"

namespace tallymark::cpu::sets {
namespace {

constexpr std::uint32_t kLastAscii = 0x7F;

bool is_ascii(const std::byte* begin, const std::byte* end) {
  std::byte all{};
  for (const std::byte byte : std::span(begin, end)) all |= byte;
  return all <= std::byte{kLastAscii};
}

// The sum of their bytes, and the bits of their extents.
struct Totals {
  explicit Totals(std::span<const Text> texts) {
    for (const Text text : texts) {
      bytes += text.bytes();
      in_any |= text.extent;
      in_all &= text.extent;
    }
  }

  std::size_t bytes = 0;
  std::uint64_t in_any = 0;
  std::uint64_t in_all = UINT64_MAX;
};

// Takes at most twice the text's bytes.
std::byte* append_utf8(Text text, std::byte* out) {
  for (std::size_t i = 0; i < text.units(); ++i) {
    const std::uint64_t point = text.unit(i);
    if (point <= kLastAscii) {
      *out++ = static_cast<std::byte>(point);
      continue;
    }
    // Each byte after the first adds six bits, and takes one from the first.
    const auto more = static_cast<unsigned>(std::bit_width(point) - 2) / 5;
    *out++ = static_cast<std::byte>(0xFF80U >> more | point >> 6 * more);
    for (unsigned left = more; left-- > 0;)
      *out++ = static_cast<std::byte>(0x80 | (point >> 6 * left & 63));
  }
  return out;
}

}  // namespace

// Most text is ASCII, so each step first takes its bytes as they are, and looks at all together.
void Utf8Encoder::encode(std::span<Text> texts, bool padded) {
  const Totals given(texts);
  Block<Text> narrowed;
  if (Text{nullptr, given.in_all}.unit_shift() == 2) {
    std::byte* room = narrowed_.reserve(given.bytes / 4 + TrimKernels::kSpareRoom);
    TrimKernels::get().narrow(texts, padded, SIZE_MAX, room, narrowed.data());
    std::copy_n(narrowed.data(), texts.size(), texts.data());
    const Totals now(texts);
    if (Text{nullptr, now.in_any}.unit_shift() == 0 && is_ascii(room, room + now.bytes)) return;
  }

  std::byte* const room = encoded_.reserve(2 * given.bytes + Text::kPaddedBytes);
  const auto write_all = [&](const auto& is_plain) {
    std::byte* out = room;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const Text text = texts[i];
      const std::byte* begin = out;
      if (is_plain(text)) {
        copy_bytes(text.data, text.bytes(), out);
        out += text.bytes();
      } else {
        out = append_utf8(text, out);
      }
      narrowed[i] =
          text.is_missing() ? text : Text::of(begin, static_cast<std::size_t>(out - begin));
    }
    return out;
  };
  if (!is_ascii(room, write_all([](Text text) { return text.unit_shift() == 0; }))) {
    write_all([](Text text) {
      return text.unit_shift() == 0 && is_ascii(text.data, text.data + text.bytes());
    });
  }
  std::copy_n(narrowed.data(), texts.size(), texts.data());
}

}  // namespace tallymark::cpu::sets
