// The kernel that reduces the fastest axis.
#pragma once

#include "cuda/reduce/plan.h"
#include "cuda/reduce/sink.h"

namespace tallymark::cuda {

template <class Goal, class T = Goal::Element>
__device__ Found<Goal> find_in_pack(const Goal& goal, const Pack& pack, std::size_t first) {
  FoundNearby<Goal> found = goal.state_of(pack.get<T>(0), 0U);
#pragma unroll
  for (unsigned j = 1; j < kPerPack<T>; ++j) found.meet_later(goal.state_of(pack.get<T>(j), j));
  return found.placed(first, 1);
}

// The share of one of `wide` threads. What lies outside whole packs is read by element.
template <class Goal, class T = Goal::Element>
__device__ Found<Goal> find_in_row(const Goal& goal, const std::byte* data, Axis row,
                                   std::size_t thread, std::size_t wide) {
  std::size_t head = 0;
  std::size_t packs = 0;
  if (row.stride == sizeof(T)) {
    head = least((kPackBytes - misalignment(data)) % kPackBytes / sizeof(T), row.size);
    packs = (row.size - head) / kPerPack<T>;
  }

  auto found = Found<Goal>::before(kNone);
  const std::byte* body = data + head * sizeof(T);
  for (std::size_t first = thread; first < packs; first += kPacksInFlight * wide) {
    // Past the end, a thread takes its first pack again, which spares the loads any branch.
    std::array<std::size_t, kPacksInFlight> indices;
    std::array<Pack, kPacksInFlight> loaded;
    for (unsigned k = 0; k < kPacksInFlight; ++k) {
      indices[k] = first + k * wide < packs ? first + k * wide : first;
      loaded[k] = load<Pack>(body + indices[k] * kPackBytes);
    }
#pragma unroll
    for (unsigned k = 0; k < kPacksInFlight; ++k) {
      found.meet(find_in_pack(goal, loaded[k], head + indices[k] * kPerPack<T>));
    }
  }

  const std::size_t in_packs = packs * kPerPack<T>;
#pragma unroll 2
  for (std::size_t loose = thread; loose < row.size - in_packs; loose += wide) {
    const std::uint64_t i = loose < head ? loose : loose + in_packs;
    found.meet(goal.state_of(load<T>(data + static_cast<std::ptrdiff_t>(i) * row.stride), i));
  }
  return found;
}

template <class Goal>
__global__ __launch_bounds__(kThreads, kResidentBlocks) void reduce_along(
    const __grid_constant__ Along plan, const __grid_constant__ Sink<Goal> sink) {
  const std::size_t team = plan.lanes * plan.parts;
  for (std::size_t i = grid_thread(); i - threadIdx.x < plan.results * team; i += grid_threads()) {
    const std::size_t result = quotient(i, team);
    const std::size_t member = i - result * team;
    auto found = Found<Goal>::before(kNone);
    if (result < plan.results && member < plan.team_rows * plan.wide) {
      const std::byte* data = plan.data + plan.result_walk.offset(result);
      const std::size_t first_row = plan.team_rows == 1 ? 0 : member / plan.wide;
      const std::size_t thread = member - first_row * plan.wide;
      for (std::size_t row = first_row; row < plan.rows && thread < plan.row.size;
           row += plan.team_rows) {
        const Found<Goal> in_row =
            find_in_row(sink.goal, data + plan.row_walk.offset(row), plan.row, thread, plan.wide);
        if (in_row.is_empty()) continue;
        found.meet(
            in_row.placed(static_cast<std::size_t>(plan.place_walk.offset(row)), plan.place_step));
      }
    }
    found = meet_neighbours(found, plan.lanes);
    if (result < plan.results && (member & (plan.lanes - 1)) == 0) {
      sink.put(result, member / kThreads, found);
    }
  }
}

}  // namespace tallymark::cuda
