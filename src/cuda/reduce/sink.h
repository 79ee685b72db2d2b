// Results, whole or partial.
#pragma once

#include "cuda/reduce/goals.h"

namespace tallymark::cuda {

// Where a kernel leaves what it found: in the result, or as one of several partial ones.
template <class Goal>
struct Sink {
  Goal goal;
  Found<Goal>* partials;
  std::size_t per_result;

  __device__ void put(std::size_t result, std::size_t part, const Found<Goal>& found) const {
    if (per_result == 1) return goal.write(result, found);
    partials[result * per_result + part] = found;
  }
};

template <class Goal>
__global__ void merge_partials(const __grid_constant__ Sink<Goal> sink, std::size_t results,
                               unsigned lanes) {
  for (std::size_t i = grid_thread(); i - threadIdx.x < results * lanes; i += grid_threads()) {
    const std::size_t result = i / lanes;
    auto found = Found<Goal>::before(kNone);
    if (result < results) {
      const Found<Goal>* partials = sink.partials + result * sink.per_result;
#pragma unroll 4
      for (std::size_t part = i % lanes; part < sink.per_result; part += lanes) {
        found.meet(partials[part]);
      }
    }
    found = meet_neighbours(found, lanes);
    if (result < results && i % lanes == 0) sink.goal.write(result, found);
  }
}

}  // namespace tallymark::cuda
