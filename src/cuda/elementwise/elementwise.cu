#include "cuda/elementwise/elementwise.h"

#include "core/elementwise.h"
#include "cuda/kernel.h"
#include "cuda/source.h"

namespace tallymark::cuda {
namespace {

// A thread asks for this many packs before it uses one, to cover the latency of memory.
constexpr unsigned kPacksPerThread = 4;
constexpr std::size_t kPacksPerBlock = std::size_t{kPacksPerThread} * kThreads;

__global__ void copy_elements(const __grid_constant__ Source from,
                              const __grid_constant__ Source to) {
  for_each_index(from.size, [&](std::size_t i) { to.set(i, from.at(i)); });
}

__global__ void fill_elements(const __grid_constant__ Source x, std::uint64_t pattern) {
  for_each_index(x.size, [&](std::size_t i) { x.set(i, pattern); });
}

// Rows of neighbouring, aligned elements. Each is cut into slots at the boundaries of packs.
struct SlottedRows {
  std::byte* data;
  std::size_t bytes;  // Of one row, as are the slots.
  std::size_t slots;
  std::size_t count;
  unsigned width;
  Walk walk;
};

__device__ void fill_slot(const SlottedRows& rows, std::size_t index, std::uint64_t pattern) {
  const std::size_t row = rows.count == 1 ? 0 : index / rows.slots;
  std::byte* start = rows.data + rows.walk.offset(row);
  const std::size_t lead = misalignment(start);
  const std::size_t slot = (index - row * rows.slots) * kPackBytes;
  const std::size_t begin = most(slot, lead) - lead;
  const std::size_t end = least(slot + kPackBytes - lead, rows.bytes);
  if (begin + kPackBytes == end) {
    const auto low = static_cast<std::uint32_t>(pattern);
    const auto high = static_cast<std::uint32_t>(pattern >> 32);
    return store(start + begin, Pack{{low, high, low, high}});
  }
#pragma unroll 1
  for (std::size_t at = begin; at < end; at += rows.width) {
    store_word(start + at, rows.width, pattern);
  }
}

__global__ void fill_rows(const __grid_constant__ SlottedRows rows, std::uint64_t pattern) {
  const std::size_t slots = rows.count * rows.slots;
  for (std::size_t first = blockIdx.x * kPacksPerBlock; first < slots;
       first += gridDim.x * kPacksPerBlock) {
    const std::size_t end = least(first + kPacksPerBlock, slots);
    for (std::size_t i = first + threadIdx.x; i < end; i += kThreads) fill_slot(rows, i, pattern);
  }
}

// One formula for all types. An integer has no NaN, and an unsigned one no sign bit.
template <class T>
struct Signs {
  T magnitude_bits;
  T largest_number;
  T sign_bit;
  T one;
  T minus_one;

  explicit Signs(ElementFormat format) {
    const bool is_float = format.kind == Kind::kFloat;
    magnitude_bits = static_cast<T>(is_float ? format.sign_bit() - 1 : format.all_bits());
    largest_number = is_float ? static_cast<T>(format.infinity) : magnitude_bits;
    sign_bit = static_cast<T>(format.kind == Kind::kUnsigned ? 0 : format.sign_bit());
    one = static_cast<T>(is_float ? format.infinity >> 1 & format.infinity : 1);
    minus_one = is_float ? static_cast<T>(one | sign_bit) : magnitude_bits;
  }

  __device__ T of(T bits) const {
    const auto magnitude = static_cast<T>(bits & magnitude_bits);
    if (sizeof(T) > 1 && magnitude > largest_number) return bits;
    if (magnitude == 0) return 0;
    return (bits & sign_bit) == 0 ? one : minus_one;
  }
};

template <class T>
__device__ void write_signs(const Pack& elements, Signs<T> signs, T* result, std::size_t room) {
  Pack pack{};
#pragma unroll
  for (unsigned j = 0; j < kPerPack<T>; ++j) pack.put(j, signs.of(elements.get<T>(j)));
  store_pack(result, pack, room);
}

template <class T>
__global__ void sign_packs(const __grid_constant__ Source x, Signs<T> signs, T* result) {
  constexpr std::size_t kStep = std::size_t{kThreads} * kPerPack<T>;
  for (std::size_t first = (blockIdx.x * kPacksPerBlock + threadIdx.x) * kPerPack<T>;
       first < x.size; first += gridDim.x * kPacksPerBlock * kPerPack<T>) {
    if (x.packed && first + (kPacksPerThread - 1) * kStep + kPerPack<T> <= x.size) {
      std::array<Pack, kPacksPerThread> packs;
      for (unsigned k = 0; k < kPacksPerThread; ++k) {
        packs[k] = load<Pack>(x.data + (first + k * kStep) * sizeof(T));
      }
#pragma unroll
      for (unsigned k = 0; k < kPacksPerThread; ++k) {
        write_signs(packs[k], signs, result + first + k * kStep, kPerPack<T>);
      }
      continue;
    }
    const std::size_t end = least(first + kPacksPerThread * kStep, x.size);
#pragma unroll 1
    for (std::size_t i = first; i < end; i += kStep) {
      write_signs(x.pack<T>(i), signs, result + i, x.size - i);
    }
  }
}

}  // namespace

void copy(const Queue& queue, const Layout& from, const Layout& to) {
  launch(queue, copy_elements, thread_each(from.size), Source(from), Source(to));
}

void fill(const Queue& queue, const Layout& x, std::uint64_t pattern) {
  if (x.size == 0) return;
  Layout layout = each_element_once(x);
  layout.byte_swapped = false;
  const std::size_t width = x.format.width;
  const std::size_t bytes = layout.inner.size * width;
  if (layout.inner.stride != static_cast<std::ptrdiff_t>(width) || bytes < kPackBytes ||
      !is_aligned(layout, width)) {
    return launch(queue, fill_elements, thread_each(layout.size), Source(layout), pattern);
  }
  const std::size_t longest_lead = is_aligned(layout, kPackBytes, 1) ? 0 : kPackBytes - width;
  const SlottedRows rows{const_cast<std::byte*>(layout.data),
                         bytes,
                         divide_up(longest_lead + bytes, kPackBytes),
                         layout.size / layout.inner.size,
                         static_cast<unsigned>(width),
                         Walk(layout, 1)};
  launch(queue, fill_rows, {divide_up(rows.count * rows.slots, kPacksPerBlock)}, rows, pattern);
}

void sign(const Queue& queue, const Layout& x, std::byte* result) {
  visit_width(x.format.width, [&]<class T>(T) {
    launch(queue, sign_packs<T>, {divide_up(x.size, kPacksPerBlock * kPerPack<T>)}, Source(x),
           Signs<T>(x.format), reinterpret_cast<T*>(result));
  });
}

}  // namespace tallymark::cuda
