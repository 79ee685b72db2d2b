// How kernels read arrays: 16 bytes at a time where the layout allows, and otherwise by element.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/layout.h"
#include "cuda/kernel.h"

namespace tallymark::cuda {

// A Layout's axes, as a kernel's parameter.
struct Walk {
  unsigned rank = 0;
  std::array<Axis, 56> axes{};  // Fastest first. No layout has more than 2^56 elements.

  Walk() = default;
  // Leaves out the `skipped` fastest axes.
  explicit Walk(const Layout& layout, std::size_t skipped = 0) {
    if (skipped == 0) axes.at(rank++) = layout.inner;
    for (auto i = most<std::size_t>(skipped, 1); i <= layout.outer.size(); ++i) {
      axes.at(rank++) = layout.outer[i - 1];
    }
  }

  __device__ std::ptrdiff_t offset(std::size_t index) const {
    if (rank == 0) return 0;
    std::ptrdiff_t sum = 0;
#pragma unroll 1
    for (unsigned i = 0; i + 1 < rank; ++i) {
      const std::size_t rest = index / axes[i].size;
      sum += static_cast<std::ptrdiff_t>(index - rest * axes[i].size) * axes[i].stride;
      index = rest;
    }
    return sum + static_cast<std::ptrdiff_t>(index) * axes[rank - 1].stride;
  }
};

inline constexpr unsigned kPackBytes = 16;

template <class T>
inline constexpr unsigned kPerPack = kPackBytes / sizeof(T);

// The widest access. Its indices must be constants, or it would leave the registers.
struct alignas(kPackBytes) Pack {
  std::array<std::uint32_t, 4> words;

  template <class T>
  constexpr T get(unsigned i) const {
    if constexpr (sizeof(T) == 8) {
      return T{words[2 * std::size_t{i} + 1]} << 32 | words[2 * std::size_t{i}];
    } else {
      return static_cast<T>(words[i * sizeof(T) / 4] >> (i * sizeof(T) % 4 * 8));
    }
  }

  // The element must be zero until now.
  template <class T>
  constexpr void put(unsigned i, T element) {
    if constexpr (sizeof(T) == 8) {
      words[2 * std::size_t{i}] = static_cast<std::uint32_t>(element);
      words[2 * std::size_t{i} + 1] = static_cast<std::uint32_t>(element >> 32);
    } else {
      words[i * sizeof(T) / 4] |= std::uint32_t{element} << (i * sizeof(T) % 4 * 8);
    }
  }
};

template <class T>
__device__ T load(const std::byte* address) {
  return *reinterpret_cast<const T*>(address);
}

template <class T>
__device__ void store(std::byte* address, T value) {
  *reinterpret_cast<T*>(address) = value;
}

// How far `address` is past a multiple of `bytes`, a power of two.
__host__ __device__ inline unsigned misalignment(const void* address, unsigned bytes = kPackBytes) {
  return static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address)) & (bytes - 1);
}

// For any address. It may read the three bytes on either side too.
__device__ inline Pack load_unaligned_pack(const std::byte* address) {
  const unsigned lead = misalignment(address, 4);
  std::array<std::uint32_t, 5> words;
  for (std::size_t j = 0; j < 4; ++j) words[j] = load<std::uint32_t>(address - lead + 4 * j);
  words[4] = load<std::uint32_t>(lead == 0 ? address : address - lead + kPackBytes);
  Pack pack;
  for (unsigned j = 0; j < 4; ++j)
    pack.words[j] = __funnelshift_r(words[j], words[j + 1], 8 * lead);
  return pack;
}

// Aligned elements of any width, as zero-extended words.
__device__ inline std::uint64_t load_word(const std::byte* address, std::size_t width) {
  if (width == 8) return load<std::uint64_t>(address);
  if (width == 4) return load<std::uint32_t>(address);
  return width == 2 ? load<std::uint16_t>(address) : load<std::uint8_t>(address);
}

__device__ inline void store_word(std::byte* address, std::size_t width, std::uint64_t word) {
  if (width == 8) return store(address, word);
  if (width == 4) return store(address, static_cast<std::uint32_t>(word));
  if (width == 2) return store(address, static_cast<std::uint16_t>(word));
  store(address, static_cast<std::uint8_t>(word));
}

// The first `count` elements of a pack, in one access if it is whole and `to` is aligned.
template <class T>
__device__ void store_pack(T* to, const Pack& pack, std::size_t count) {
  if (count >= kPerPack<T> && misalignment(to) == 0)
    return store(reinterpret_cast<std::byte*>(to), pack);
#pragma unroll
  for (unsigned j = 0; j < kPerPack<T>; ++j) {
    if (j < count) to[j] = pack.get<T>(j);
  }
}

// Whether every element's address is a multiple of `bytes`, ignoring the `skipped` fastest axes.
inline bool is_aligned(const Layout& layout, std::size_t bytes, std::size_t skipped = 0) {
  auto bits = reinterpret_cast<std::uintptr_t>(layout.data);
  const Walk walk(layout, skipped);
  for (unsigned i = 0; i < walk.rank; ++i) {
    if (walk.axes[i].size > 1) bits |= static_cast<std::uintptr_t>(walk.axes[i].stride);
  }
  return bits % bytes == 0;
}

// Four neighbouring elements, for kernels that are compiled once for all widths.
inline constexpr unsigned kQuad = 4;
using Quad = std::array<std::uint64_t, kQuad>;

inline constexpr unsigned kWarpElements = kWarp * kQuad;

// A quad's bytes as they lie in memory. Those of later quads may follow.
struct RawQuad {
  Pack low;
  Pack high;

  template <class T>
  __device__ static RawQuad of(const Quad& words) {
    RawQuad raw{};
    for (unsigned j = 0; j < kQuad; ++j) {
      (j < kPerPack<T> ? raw.low : raw.high).put(j % kPerPack<T>, static_cast<T>(words[j]));
    }
    return raw;
  }

  template <class T>
  __device__ Quad as() const {
    Quad words;
    for (unsigned j = 0; j < kQuad; ++j) {
      words[j] = (j < kPerPack<T> ? low : high).template get<T>(j % kPerPack<T>);
    }
    return words;
  }
};

// A Layout, as a kernel's parameter. Elements past the end read as zero in packs and quads.
struct Source {
  const std::byte* data = nullptr;
  std::size_t size = 0;
  unsigned width = 0;
  bool byte_swapped = false;
  bool bytewise = false;  // Whether elements are swapped or unaligned.
  bool plain = false;
  bool packed = false;  // Whether it is plain, and begins at a pack's boundary.
  Walk walk;

  Source() = default;
  explicit Source(const Layout& layout)
      : data(layout.data),
        size(layout.size),
        width(static_cast<unsigned>(layout.format.width)),
        byte_swapped(layout.byte_swapped),
        bytewise(byte_swapped || !is_aligned(layout, width)),
        plain(layout.is_plain()),
        packed(plain && misalignment(data) == 0),
        walk(layout) {}

  __device__ std::uint64_t at(std::size_t i) const {
    return plain ? load_word(data + i * width, width) : gather(i);
  }

  // For the layout of an array that may be written.
  __device__ void set(std::size_t i, std::uint64_t word) const {
    auto* address = const_cast<std::byte*>(data) + walk.offset(i);
    if (!bytewise) return store_word(address, width, word);
    for (unsigned b = 0; b < width; ++b, word >>= 8) {
      address[byte_swapped ? width - 1 - b : b] = static_cast<std::byte>(word);
    }
  }

  // `i` is a multiple of the elements in a pack.
  template <class T>
  __device__ Pack pack(std::size_t i) const {
    if (packed && i + kPerPack<T> <= size) return load<Pack>(data + i * sizeof(T));
    return gather_pack<T>(i);
  }

  // `i` is a multiple of four. Nothing waits for the load until the result is unpacked.
  __device__ RawQuad fetch_quad(std::size_t i) const {
    if (!packed || i + kQuad > size) return gather_quad(i);
    const std::byte* address = data + i * width;
    RawQuad raw{};
    if (width >= 4) {
      raw.low = load<Pack>(address);
      if (width == 8) raw.high = load<Pack>(address + kPackBytes);
    } else if (width == 2) {
      raw.low.put(0, load<std::uint64_t>(address));
    } else {
      raw.low.put(0, load<std::uint32_t>(address));
    }
    return raw;
  }

  // A thread reads at least a pack at a time, and so several narrow quads. They lie kWarpElements
  // apart, which keeps the accesses of a warp, and those that it makes for its results, together.
  __device__ unsigned batch_elements() const {
    return width >= 4 ? kWarpElements : kWarpElements * 4 >> (width - 1);
  }

  // The quad at `i`, where `raw` is the thread's previous one.
  __device__ RawQuad fetch_in_batch(std::size_t i, RawQuad raw) const {
    const unsigned last = batch_elements() - 1;
    if (width >= 4 || !packed || (i | last) >= size) return i < size ? fetch_quad(i) : RawQuad{};
    std::array<std::uint32_t, 4>& words = raw.low.words;
    if ((i & last) >= kWarpElements) {
      words = {width == 1 ? words[1] : words[2], width == 1 ? words[2] : words[3], words[3], 0};
    } else if (width == 1) {
      for (std::size_t k = 0; k < 4; ++k)
        words[k] = load<std::uint32_t>(data + i + k * kWarpElements);
    } else {
      raw.low = {};
      raw.low.put(0, load<std::uint64_t>(data + 2 * i));
      raw.low.put(1, load<std::uint64_t>(data + 2 * (i + kWarpElements)));
    }
    return raw;
  }

  __device__ Quad unpack(const RawQuad& raw) const {
    if (width == 8) return raw.as<std::uint64_t>();
    if (width == 4) return raw.as<std::uint32_t>();
    return width == 2 ? raw.as<std::uint16_t>() : raw.as<std::uint8_t>();
  }

  __device__ Quad quad(std::size_t i) const { return unpack(fetch_quad(i)); }

  // These are out of line, so that unrolled loops hold only their common case.
  __device__ __noinline__ std::uint64_t gather(std::size_t i) const {
    const std::byte* address = data + walk.offset(i);
    if (!bytewise) return load_word(address, width);
    std::uint64_t word = 0;
#pragma unroll 1
    for (unsigned b = 0; b < width; ++b) {
      word = word << 8 | load<std::uint8_t>(address + (byte_swapped ? b : width - 1 - b));
    }
    return word;
  }

  __device__ __noinline__ RawQuad gather_quad(std::size_t i) const {
    Quad words{};
#pragma unroll
    for (unsigned j = 0; j < kQuad; ++j) {
      if (i + j < size) words[j] = at(i + j);
    }
    if (width == 8) return RawQuad::of<std::uint64_t>(words);
    if (width == 4) return RawQuad::of<std::uint32_t>(words);
    return width == 2 ? RawQuad::of<std::uint16_t>(words) : RawQuad::of<std::uint8_t>(words);
  }

  template <class T>
  __device__ __noinline__ Pack gather_pack(std::size_t i) const {
    // A slice such as x[1:], away from its ends.
    if (plain && i > 0 && i + 2 * kPerPack<T> <= size)
      return load_unaligned_pack(data + i * sizeof(T));
    Pack result{};
#pragma unroll
    for (unsigned j = 0; j < kPerPack<T>; ++j) {
      if (i + j < size) result.put(j, static_cast<T>(gather(i + j)));
    }
    return result;
  }
};

// Whole warps call visit(i, words) for the quads of `x`; some of the last warp's are past the end.
template <class Visitor>
__device__ void for_each_quad(const Source& x, const Visitor& visit) {
  const unsigned batch = x.batch_elements();
  std::size_t i = grid_thread() / kWarp * batch + std::size_t{lane()} * kQuad;
  RawQuad next = x.fetch_in_batch(i, {});
  while ((i & ~std::size_t{kWarpElements - 1}) < x.size) {
    const Quad words = x.unpack(next);
    const std::size_t position = i;
    i += kWarpElements;
    if ((i & (batch - 1)) < kWarpElements) i += (grid_threads() / kWarp - 1) * batch;
    next = x.fetch_in_batch(i, next);  // Arrives during the visit.
    visit(position, words);
  }
}

// Where `to` begins at a pack's boundary.
template <class T>
__device__ void store_quad(T* to, std::size_t i, std::size_t size, const Quad& words) {
  if (i + kQuad <= size) {
    const RawQuad raw = RawQuad::of<T>(words);
    auto* packs = reinterpret_cast<Pack*>(to + i);
    packs[0] = raw.low;
    if constexpr (sizeof(T) == 8) packs[1] = raw.high;
    return;
  }
  for (unsigned j = 0; j < kQuad; ++j) {
    if (i + j < size) to[i + j] = static_cast<T>(words[j]);
  }
}

constexpr Launch thread_each_quad(std::size_t size) { return thread_each(divide_up(size, kQuad)); }

}  // namespace tallymark::cuda
