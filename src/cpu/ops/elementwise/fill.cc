#include <algorithm>
#include <array>
#include <cstring>

#include "core/elementwise.h"
#include "cpu/ops/elementwise/elementwise.h"
#include "cpu/ops/elementwise/kernels/elementwise.h"
#include "cpu/read/gather.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/memory.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::elementwise {
namespace {

// Shorter rows do not repay making a mask.
constexpr std::size_t kMinSpacedLength = 64;

void write_pattern(const Layout& layout, std::uint64_t pattern, bool bypass_caches,
                   std::size_t threads) {
  apply_isa_setting();
  const auto& kernels = Kernels::get();
  const std::size_t width = layout.format.width;
  const Axis inner = layout.inner;
  const std::size_t bytes_each =
      std::clamp(static_cast<std::size_t>(inner.stride), width, kCacheLine);
  const auto for_each_part = [&](const auto write) {
    for_each_streamed_chunk(
        layout.size, bytes_each, threads, [&](std::size_t begin, std::size_t end) {
          for_each_rectangle(layout, begin, end,
                             [write](const std::byte* first, Axis rows, std::size_t length) {
                               write(const_cast<std::byte*>(first), rows, length);
                             });
        });
  };
  const auto for_each = [&](const auto write) {
    for_each_part([write](std::byte* row, Axis rows, std::size_t length) {
      for (std::size_t i = 0; i < rows.size; ++i, row += rows.stride) write(row, length);
    });
  };
  if (inner.stride != static_cast<std::ptrdiff_t>(width)) {
    visit_width(width, [&]<class Bits>(Bits) {
      for_each([=, spaced = kernels.fill_spaced](std::byte* row, std::size_t length) {
        std::size_t i = 0;
        if (length >= kMinSpacedLength) i = spaced(row, {length, inner.stride}, width, pattern);
        for (; i < length; ++i)
          std::memcpy(row + inner.stride * static_cast<std::ptrdiff_t>(i), &pattern, sizeof(Bits));
      });
    });
  } else if (inner.size * width <= kCacheLine) {
    // Two moves cost less than a call to the kernel.
    std::array<std::uint64_t, kCacheLine / sizeof pattern> line{};
    line.fill(pattern);
    for_each_part([=](std::byte* first, Axis rows, std::size_t length) {
      copy_rows(reinterpret_cast<const std::byte*>(line.data()), {rows.size, 0}, length * width,
                first, rows.stride);
    });
  } else {
    for_each([&](std::byte* row, std::size_t length) {
      kernels.fill(row, length * width, pattern, bypass_caches);
    });
  }
}

}  // namespace

void fill(const Layout& x, const Layout& value, const Machine& machine) {
  if (x.size == 0) return;
  const Layout layout = each_element_once(x);
  // What will not stay in the caches need not be read into them. An array as large as the L3 cache
  // still did on Zen 5, where bypassing it took 3.5 times as long.
  const bool large = layout.inner.size * layout.format.width >= 2 * machine.l3_bytes;
  write_pattern(layout, pattern_of(value, x.byte_swapped), large, machine.threads);
}

Buffer<std::byte> full(const Layout& value, std::size_t threads) {
  const std::size_t size = value.size;
  if (size == 0) return {};
  if (!is_one_element(value)) return packed(value, threads);
  const std::size_t bytes = size * value.format.width;
  const std::uint64_t pattern = pattern_of(value, false);
  if (pattern == 0) return lazy_zeros(bytes, true);
  // The system has just cleared each fresh page, which leaves it in the cache.
  Buffer<std::byte> data(bytes);
  write_pattern(plain_layout(data.data(), value.format, size), pattern, false, threads);
  return data;
}

}  // namespace tallymark::cpu::elementwise
