// The kernel for small matrices.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/reduce/goals.h"
#include "cuda/reduce/plan.h"

namespace tallymark::cuda {

template <class Goal, class T = Goal::Element>
__global__ __launch_bounds__(kThreads, kResidentBlocks) void reduce_staged(
    const __grid_constant__ Staged plan, const __grid_constant__ Goal goal) {
  __shared__ std::array<Pack, kStageBytes / kPackBytes> stage;
  const unsigned per_matrix = plan.rows * plan.columns;
  const std::size_t stage_results = std::size_t{plan.per_stage} * plan.columns;
  for (std::size_t first = blockIdx.x * stage_results; first < plan.results;
       first += gridDim.x * stage_results) {
    const auto results = static_cast<unsigned>(least(plan.results - first, stage_results));
    const unsigned elements = results * plan.rows;
    const std::size_t begin = first * plan.rows;
    const unsigned whole_packs = plan.x.packed ? elements / kPerPack<T> : 0;
    const auto* packs = reinterpret_cast<const Pack*>(plan.x.data + begin * sizeof(T));
    for (unsigned i = threadIdx.x; i < whole_packs; i += kThreads) {
      __pipeline_memcpy_async(&stage[i], packs + i, kPackBytes);
    }
    __pipeline_commit();
    for (unsigned i = whole_packs + threadIdx.x; i * kPerPack<T> < elements; i += kThreads) {
      stage[i] = plan.x.template gather_pack<T>(begin + i * kPerPack<T>);
    }
    __pipeline_wait_prior(0);
    __syncthreads();

    for (unsigned i = threadIdx.x; i < results; i += kThreads) {
      const unsigned matrix = plan.columns == 1 ? i : i / plan.columns;
      const T* column = reinterpret_cast<const T*>(stage.data()) +
                        (matrix * per_matrix + i - matrix * plan.columns);
      FoundNearby<Goal> found = goal.state_of(column[0], 0U);
      for (unsigned row = 1; row < plan.rows; ++row) {
        column += plan.columns;
        found.meet_later(goal.state_of(*column, row));
      }
      goal.write(first + i, found.placed(0, 1));
    }
    __syncthreads();
  }
}

}  // namespace tallymark::cuda
