// What all kernels share: launching, loops over the grid, atomics, and reducing within a block.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "cuda/queue.h"

namespace tallymark::cuda {

inline constexpr unsigned kWarp = 32;
inline constexpr unsigned kAllLanes = 0xFFFF'FFFF;
inline constexpr unsigned kThreads = 256;  // Of a block, unless a kernel says otherwise.
inline constexpr std::uint64_t kNone = ~std::uint64_t{0};

// By value, as device code cannot refer to a constant of the host.
template <class T>
constexpr T least(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T most(T a, T b) {
  return a < b ? b : a;
}
constexpr std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

// Division takes dozens of instructions, and these two cases are common.
constexpr std::size_t quotient(std::size_t a, std::size_t b) {
  if (b == 1) return a;
  return a < b ? 0 : a / b;
}

// The golden ratio's multiples spread over the top bits.
constexpr std::uint64_t spread(std::uint64_t word) { return word * 0x9E37'79B9'7F4A'7C15; }

// ---- Launching

struct Launch {
  std::size_t blocks;  // Any number: every kernel loops until its work is done.
  unsigned threads = kThreads;
  std::size_t shared_bytes = 0;
};

constexpr Launch thread_each(std::size_t items) { return {divide_up(items, kThreads)}; }

template <class... Parameters, class... Arguments>
void launch(const Queue& queue, void (*kernel)(Parameters...), Launch shape,
            const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = {static_cast<unsigned>(least<std::size_t>(shape.blocks, INT32_MAX))};
  config.blockDim = {shape.threads};
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = queue.stream();
  queue.check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// No more blocks than run at once, for kernels in which each block ends with an atomic.
template <class... Parameters, class... Arguments>
void launch_one_wave(const Queue& queue, void (*kernel)(Parameters...), Launch shape,
                     const Arguments&... arguments) {
  int resident = 0;
  queue.check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
      &resident, kernel, static_cast<int>(shape.threads), shape.shared_bytes));
  shape.blocks = least(shape.blocks,
                       static_cast<std::size_t>(most(resident, 1)) * queue.limits.multiprocessors);
  launch(queue, kernel, shape, arguments...);
}

// ---- Threads

// The launch's `shared_bytes`.
extern __shared__ uint4 dynamic_shared[];  // NOLINT(modernize-avoid-c-arrays)

__device__ inline unsigned lane() { return threadIdx.x % kWarp; }
__device__ inline std::size_t grid_thread() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ inline std::size_t grid_threads() { return std::size_t{gridDim.x} * blockDim.x; }

template <class Visitor>
__device__ void for_each_index(std::size_t size, const Visitor& visit) {
  for (std::size_t i = grid_thread(); i < size; i += grid_threads()) visit(i);
}

// Whole warps call `visit`, so that it may vote and shuffle. Some indices are `size` or more.
template <class Visitor>
__device__ void for_each_index_by_warp(std::size_t size, const Visitor& visit) {
  for (std::size_t i = grid_thread(); i - lane() < size; i += grid_threads()) visit(i);
}

// ---- Atomics. CUDA's take unsigned long long, which std::uint64_t need not be.

__device__ inline unsigned long long* as_atomic(std::uint64_t* word) {
  return reinterpret_cast<unsigned long long*>(word);
}

// Reads through the L1 cache a word that atomics may be changing. The value may be out of date, so
// it serves only to skip an atomic that would change nothing.
__device__ inline std::uint64_t peek(std::uint64_t* word) { return __ldca(as_atomic(word)); }

// ---- Reducing. A State is plain words, with an associative and commutative `meet`.

template <class State>
__device__ State of_partner(State state, unsigned distance) {
  std::array<unsigned, sizeof(State) / sizeof(unsigned)> words;
  memcpy(&words, &state, sizeof state);
  for (unsigned& word : words) word = __shfl_xor_sync(kAllLanes, word, static_cast<int>(distance));
  memcpy(&state, &words, sizeof state);
  return state;
}

// Each `lanes` neighbouring threads, a power of two, meet in the first. The whole block calls this.
template <class State>
__device__ State meet_neighbours(State state, unsigned lanes) {
  for (unsigned distance = least(lanes, kWarp) / 2; distance > 0; distance /= 2) {
    state.meet(of_partner(state, distance));
  }
  if (lanes <= kWarp) return state;

  __shared__ std::array<State, kThreads / kWarp> of_warp;
  const unsigned warp = threadIdx.x / kWarp;
  if (lane() == 0) of_warp[warp] = state;
  __syncthreads();
  if ((threadIdx.x & (lanes - 1)) == 0) {
    for (unsigned other = 1; other < lanes / kWarp; ++other) state.meet(of_warp[warp + other]);
  }
  __syncthreads();
  return state;
}

// Several maxima at once. They start as zeros, so a minimum is kept as its complement.
template <std::size_t kCount>
struct Maxima {
  std::array<std::uint64_t, kCount> of;

  __device__ void raise(std::size_t which, std::uint64_t word) {
    of[which] = most(of[which], word);
  }
  __device__ void meet(const Maxima& other) {
    for (std::size_t i = 0; i < kCount; ++i) raise(i, other.of[i]);
  }
  // The whole block calls this.
  __device__ void publish(Maxima* total) const {
    const Maxima block = meet_neighbours(*this, kThreads);
    if (threadIdx.x != 0) return;
    for (std::size_t i = 0; i < kCount; ++i) atomicMax(as_atomic(&total->of[i]), block.of[i]);
  }
};

}  // namespace tallymark::cuda
