#include "cpu/read/gather.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/read/chunks.h"
#include "cpu/read/kernels/compact.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/memory.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Elements to prefetch ahead along a long strided row. The hardware stops at each page's end.
constexpr std::ptrdiff_t kPrefetchElements = 256;
// Shorter rows do not repay setting up a shuffle.
constexpr std::size_t kMinCompacted = 32;
// Columns take longer, and with a power-of-two stride many would evict each other.
constexpr std::size_t kPrefetchColumns = 8;

template <class Bits, bool kSwap>
void copy_element(const std::byte* from, std::byte* to) {
  Bits bits;
  std::memcpy(&bits, from, sizeof bits);
  if constexpr (kSwap) bits = static_cast<Bits>(__builtin_bswap64(bits) >> (64 - 8 * sizeof bits));
  std::memcpy(to, &bits, sizeof bits);
}

template <std::size_t kMove = 64>
void move_rows(const std::byte* from, Axis rows, std::size_t bytes, std::byte* to,
               std::ptrdiff_t to_stride) {
  if constexpr (kMove > 1) {
    if (bytes < kMove) return move_rows<kMove / 2>(from, rows, bytes, to, to_stride);
  }
  for (std::size_t row = 0; row < rows.size; ++row, from += rows.stride, to += to_stride) {
    if (kMove == 64 && bytes > 2 * kMove) {
      std::memcpy(to, from, bytes);
    } else {
      std::memcpy(to, from, kMove);
      std::memcpy(to + bytes - kMove, from + bytes - kMove, kMove);
    }
  }
}

template <class Bits, bool kSwap>
void copy_row(const std::byte* from, std::ptrdiff_t stride, std::size_t count, std::byte* to) {
  std::size_t i = 0;
  if (count >= kMinCompacted && count * sizeof(Bits) >= kCacheLine) {
    i = CompactKernels::get().compact(from, {count, stride}, sizeof(Bits), kSwap, to);
    from = step(from, {count, stride}, i);
  }
  for (; i < count; ++i, from += stride) {
    __builtin_prefetch(from + kPrefetchElements * stride, 0, 2);
    copy_element<Bits, kSwap>(from, to + i * sizeof(Bits));
  }
}

template <class Bits, bool kSwap>
void copy_column(const std::byte* from, Axis rows, Axis columns, std::byte* to,
                 std::size_t row_bytes) {
  const std::byte* later = step(from, columns, kPrefetchColumns);
  for (std::size_t row = 0; row < rows.size; row += kCacheLine / sizeof(Bits)) {
    __builtin_prefetch(step(later, rows, row), 0, 2);
  }
  __builtin_prefetch(step(later, rows, rows.size - 1), 0, 2);
  for (std::size_t row = 0; row < rows.size; ++row) {
    copy_element<Bits, kSwap>(step(from, rows, row), to + row * row_bytes);
  }
}

template <class Visitor>
void visit_storage(const Layout& layout, const Visitor& visit) {
  visit_width(layout.format.width, [&]<class Bits>(Bits) {
    if (layout.byte_swapped) {
      visit.template operator()<Bits, true>();
    } else {
      visit.template operator()<Bits, false>();
    }
  });
}

}  // namespace

void copy_rows(const std::byte* from, Axis rows, std::size_t bytes, std::byte* to,
               std::ptrdiff_t to_stride) {
  move_rows(from, rows, bytes, to, to_stride);
}

void gather(const Layout& layout, std::size_t begin, std::size_t count, std::byte* out) {
  if (layout.chunks != nullptr) return gather_from_chunks(layout, begin, count, out);
  const std::size_t width = layout.format.width;
  const std::ptrdiff_t stride = layout.inner.stride;
  const auto copy_rectangle = [&](const std::byte* first, Axis rows, std::size_t length) {
    std::byte* to = std::exchange(out, out + rows.size * length * width);
    if (!layout.byte_swapped && std::cmp_equal(stride, width))
      return copy_rows(first, rows, length * width, to,
                       static_cast<std::ptrdiff_t>(length * width));
    visit_storage(layout, [=]<class Bits, bool kSwap>() {
      for (std::size_t row = 0; row < rows.size; ++row)
        copy_row<Bits, kSwap>(step(first, rows, row), stride, length, to + row * length * width);
    });
  };
  for_each_rectangle(layout, begin, begin + count, copy_rectangle);
}

void gather_columns(const Layout& layout, std::size_t begin, std::size_t count, Axis rows,
                    std::byte* out, std::size_t row_bytes) {
  const Axis inner = layout.inner;
  visit_storage(layout, [&]<class Bits, bool kSwap>() {
    for (std::size_t done = 0; done < count; done += inner.size) {
      const std::byte* first = address_of(layout, begin + done);
      for (std::size_t i = 0; i < inner.size; ++i) {
        copy_column<Bits, kSwap>(step(first, inner, i), rows, inner,
                                 out + (done + i) * sizeof(Bits), row_bytes);
      }
    }
  });
}

void gather(const Layout& layout, std::span<const std::size_t> positions, std::byte* out) {
  if (layout.chunks != nullptr) return gather_from_chunks(layout, positions, out);
  visit_storage(layout, [&]<class Bits, bool kSwap>() {
    // The bound matters only if another thread changed the input while the positions were found.
    for (std::size_t i = 0; i < positions.size(); ++i) {
      copy_element<Bits, kSwap>(address_of(layout, std::min(positions[i], layout.size - 1)),
                                out + i * sizeof(Bits));
    }
  });
}

std::uint64_t bits_at(const Layout& layout, std::size_t position) {
  return visit_width(layout.format.width, [&](auto bits) -> std::uint64_t {
    gather(layout, {&position, 1}, reinterpret_cast<std::byte*>(&bits));
    return bits;
  });
}

Buffer<std::byte> packed(const Layout& layout, std::size_t threads) {
  apply_isa_setting();
  const std::size_t width = layout.format.width;
  Buffer<std::byte> elements(layout.size * width);
  for_each_streamed_chunk(layout.size, 2 * width, threads, [&](std::size_t begin, std::size_t end) {
    gather(layout, begin, end - begin, &elements[begin * width]);
  });
  return elements;
}

Buffer<std::byte> elements_at(const Layout& layout, std::span<const std::int64_t> positions,
                              std::size_t threads) {
  const std::size_t width = layout.format.width;
  Buffer<std::byte> elements(positions.size() * width);
  const auto* unsigned_positions = reinterpret_cast<const std::size_t*>(positions.data());
  // Each may be a miss.
  for_each_streamed_chunk(
      positions.size(), kCacheLine, threads, [&](std::size_t begin, std::size_t end) {
        gather(layout, {unsigned_positions + begin, end - begin}, &elements[begin * width]);
      });
  if (layout.format.kind == Kind::kBool) {
    for (std::byte& element : elements) element = std::min(element, std::byte{1});
  }
  return elements;
}

void scatter(const std::byte* elements, const Layout& layout) {
  visit_storage(layout, [&]<class Bits, bool kSwap>() {
    for_each_row(
        layout, 0, layout.size,
        [elements, inner = layout.inner](const std::byte* row, std::size_t length) mutable {
          for (std::size_t i = 0; i < length; ++i, elements += sizeof(Bits)) {
            copy_element<Bits, kSwap>(elements, const_cast<std::byte*>(step(row, inner, i)));
          }
        });
  });
}

}  // namespace tallymark::cpu
