// Counts elements by a function of each, without storing what it gives.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/bincount/block_table.h"
#include "cuda/bincount/plan.h"

namespace tallymark::cuda {

template <class Groups>
__global__ __launch_bounds__(kTableThreads, 1) void count_groups(
    const __grid_constant__ Source x, const __grid_constant__ Groups groups, BincountPlan plan,
    std::size_t count, std::uint64_t* counts) {  // NOLINT(readability-non-const-parameter)
  BlockTable<false> table(counts, {{}, 0, count}, plan);
  table.clear();
  __syncthreads();
  if (plan.schedule == BincountSchedule::kGlobal) {
    table.offer(groups.group_of(x.at(spread(threadIdx.x) % x.size)));
    __syncthreads();
  }
  for_each_quad(x, [&](std::size_t i, const Quad& words) {
    Quad cells{};
    for (unsigned j = 0; j < kQuad; ++j) {
      if (i + j < x.size) cells[j] = groups.group_of(words[j]);
    }
    bool is_crowded = false;
#pragma unroll
    for (unsigned j = 0; j < kQuad; ++j) {
      Addend<1> addend{0, {1}, cells[j], i + j < x.size};
      if (j == 0) is_crowded = table.is_crowded(addend);
      if (is_crowded) table.merge_lanes(addend);
      table.add(addend, 0);
    }
  });
  __syncthreads();
  table.merge_into_global(0);
}

// `groups.group_of` takes an element of `x`, which is not empty, to a number below `count`.
template <class Groups>
void count_by(const Queue& queue, const Source& x, const Groups& groups, std::size_t count,
              std::int64_t* counts) {
  const std::size_t shared_bytes = table_bytes(queue.limits);
  // With windows, each element would be looked up several times.
  const BincountPlan plan = plan_bincount({1, x.size, count, BlockTable<false>::kWordBytes},
                                          shared_bytes, queue.limits.multiprocessors, 1);
  queue.set_bytes(counts, 0, count * sizeof *counts);
  // A block's counters have 32 bits.
  const std::size_t blocks = most(plan.parts, divide_up(x.size, queue.limits.launch_elements));
  launch_with_tables(queue, count_groups<Groups>, blocks, x, groups, plan, count,
                     reinterpret_cast<std::uint64_t*>(counts));
}

}  // namespace tallymark::cuda
