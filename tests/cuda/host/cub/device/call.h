#pragma once

#include <cuda_runtime.h>

#include <cstring>
#include <utility>

namespace cub {

// Like CUB, first says how much memory it needs, and then uses that memory in the stream's order.
template <class Work>
cudaError_t two_phase(void* storage, std::size_t& bytes, cudaStream_t stream, Work work) {
  constexpr std::size_t kNeeded = 100;
  if (storage == nullptr) {
    bytes = kNeeded;
    return cudaSuccess;
  }
  if (bytes < kNeeded) return cudaErrorInvalidValue;
  return stand_in::enqueue(stream, [storage, work = std::move(work)] {
    std::memset(storage, 0, kNeeded);
    work();
  });
}

}  // namespace cub
