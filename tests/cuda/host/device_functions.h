// CUDA's keywords and the functions that kernels call, for the host launcher.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define __host__
#define __device__
#define __global__
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
// A block's fibers share one host thread, and blocks run one at a time.
#define __shared__ thread_local

struct dim3 {
  unsigned x = 1;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {

inline constexpr std::size_t kSharedBytes = 64 << 10;

enum class WarpFunction : std::uint8_t { kBallot, kShuffle, kShuffleUp, kShuffleXor, kSum };
using LaneWords = std::array<std::uint64_t, 32>;

[[noreturn]] void fail(const char* message);
void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes,
              const std::function<void()>& thread);

// Waits for all lanes to call the same function, and returns what each gave.
const LaneWords& exchange(WarpFunction function, unsigned mask, std::uint64_t word);

// Lets the other lanes run.
void pause();

inline unsigned lane() { return threadIdx.x % 32; }

}  // namespace stand_in

void __syncthreads();

inline unsigned __ballot_sync(unsigned mask, bool vote) {
  unsigned votes = 0;
  for (unsigned lane = 0; const std::uint64_t word :
                          stand_in::exchange(stand_in::WarpFunction::kBallot, mask, vote ? 1 : 0)) {
    votes |= static_cast<unsigned>(word) << lane++;
  }
  return votes;
}

inline int __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0 ? 1 : 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  return static_cast<T>(stand_in::exchange(stand_in::WarpFunction::kShuffle, mask, value)
                            .at(static_cast<unsigned>(lane)));
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const auto& words = stand_in::exchange(stand_in::WarpFunction::kShuffleUp, mask, value);
  return stand_in::lane() < distance ? value : static_cast<T>(words[stand_in::lane() - distance]);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  const auto& words = stand_in::exchange(stand_in::WarpFunction::kShuffleXor, mask, value);
  return static_cast<T>(words.at(stand_in::lane() ^ static_cast<unsigned>(bits)));
}

inline int __reduce_add_sync(unsigned mask, int value) {
  std::uint64_t sum = 0;
  for (const std::uint64_t word :
       stand_in::exchange(stand_in::WarpFunction::kSum, mask, static_cast<unsigned>(value)))
    sum += word;
  return static_cast<int>(sum);
}

template <class T>
T atomicAdd(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, *word + value);
}
template <class T>
T atomicOr(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, *word | value);
}
template <class T>
T atomicMax(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, T{std::max(*word, value)});
}
template <class T>
T atomicMin(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, T{std::min(*word, value)});
}

// Other lanes get the chance to win the race.
template <class T>
T atomicCAS(T* word, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  stand_in::pause();
  return *word == expected ? std::exchange(*word, value) : *word;
}

template <class T>
T __ldca(const T* address) {
  return *address;
}

inline int __popc(unsigned word) { return std::popcount(word); }
inline int __popcll(unsigned long long word) { return std::popcount(word); }
inline int __clz(int word) { return std::countl_zero(static_cast<unsigned>(word)); }
inline int __ffs(int word) { return __builtin_ffs(word); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> shift % 32);
}
// NOLINTEND(bugprone-reserved-identifier)
