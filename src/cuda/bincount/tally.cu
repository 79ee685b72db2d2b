// The kernel of all three schedules.
#include "cuda/bincount/tally.h"

#include "cuda/bincount/addends.h"
#include "cuda/bincount/block_table.h"
#include "cuda/bincount/plan.h"

namespace tallymark::cuda {
namespace {

struct Quads {
  Quad values;
  Quad weights;
};

// Both loads are on their way before either is used.
template <bool kSums>
__device__ Quads read_quads(const Job& job, std::size_t i) {
  const RawQuad raw_values = job.x.fetch_quad(i);
  Quads quads{};
  if constexpr (kSums) quads.weights = job.weights.quad(i);
  quads.values = job.x.unpack(raw_values);
  if (job.ceiling == 1) {
    for (std::uint64_t& value : quads.values) value = value != 0 ? 1 : 0;
  }
  return quads;
}

// Returns whether the thread met a value outside the bins.
template <class Weights, bool kSums>
__device__ bool add_quads(const Job& job, const Task task, const exact::Grid grid,
                          BlockTable<kSums>& table) {
  const Window window = window_of(job, task);
  std::uint64_t largest = 0;
  for (std::size_t i = (task.begin / kQuad + threadIdx.x) * kQuad;
       i - std::size_t{lane()} * kQuad < task.end; i += std::size_t{kTableThreads} * kQuad) {
    const auto [values, weights] = i < task.end ? read_quads<kSums>(job, i) : Quads{};
    const auto first = static_cast<unsigned>(most(task.begin, i) - i);
    const auto end = static_cast<unsigned>(least<std::size_t>(most(task.end, i) - i, kQuad));
    Origin origin(job, task, i);
    bool is_crowded = false;
#pragma unroll
    for (unsigned j = 0; j < kQuad; ++j) {
      auto addend = Weights::split(weights[j], job.addends, grid);
      addend.is_wanted = j >= first && j < end;
      if (addend.is_wanted) largest = most(largest, values[j]);
      if (Weights::kFlat || task.is_flat) {
        addend.cell = values[j] - window.first;
        addend.is_wanted &= addend.cell < window.size;
      } else {
        addend.cell = origin.cell_of(values[j]);
        addend.is_wanted &= values[j] < job.limit && addend.cell < task.cells;
        origin.advance();
      }
      if (j == 0) is_crowded = table.is_crowded(addend);
      if (is_crowded) table.merge_lanes(addend);
      table.add(addend, task.first_cell);
    }
  }
  return largest >= job.limit;
}

// The common task, flat counts in shared memory, in a few instructions an element. It takes the
// whole packs in [begin, end).
template <class T>
__device__ bool count_packs(const Job& job, const Task& task, const BlockTable<false>& table,
                            std::size_t begin, std::size_t end) {
  using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, unsigned>;
  const auto first = static_cast<Word>(window_of(job, task).first);
  const auto cells = static_cast<Word>(window_of(job, task).size);
  const auto ceiling = static_cast<Word>(job.ceiling);
  Word largest = 0;
  const auto count = [&](const Pack& pack) {
#pragma unroll
    for (unsigned j = 0; j < kPerPack<T>; ++j) {
      const Word value = sizeof(T) == 1 ? least<Word>(pack.get<T>(j), ceiling) : pack.get<T>(j);
      largest = most(largest, value);
      table.count(value - first < cells ? static_cast<unsigned>(value - first)
                                        : table.spare_slot());
    }
  };

  // Loads in flight. Four packs of bytes, once taken apart, would overflow the registers.
  constexpr unsigned kCountedPacks = sizeof(T) == 1 ? 2 : 4;
  constexpr std::size_t kStep = std::size_t{kTableThreads} * kPerPack<T>;
  std::size_t i = begin + std::size_t{threadIdx.x} * kPerPack<T>;
  for (; job.x.packed && i + (kCountedPacks - 1) * kStep < end; i += kCountedPacks * kStep) {
    std::array<Pack, kCountedPacks> packs;
    for (unsigned k = 0; k < kCountedPacks; ++k) {
      packs[k] = load<Pack>(job.x.data + (i + k * kStep) * sizeof(T));
    }
#pragma unroll
    for (unsigned k = 0; k < kCountedPacks; ++k) count(packs[k]);
  }
#pragma unroll 1
  for (; i < end; i += kStep) count(job.x.pack<T>(i));
  return largest >= job.limit;
}

// Counts a flat task, but for its ends outside whole packs, which go by element.
__device__ bool count_flat(const Job& job, const Task& task, const BlockTable<false>& table) {
  const std::size_t begin = least(divide_up(task.begin, kPackBytes) * kPackBytes, task.end);
  const std::size_t end = most(task.end / kPackBytes * kPackBytes, begin);
  bool met_bad = false;
  const std::size_t loose = task.begin + threadIdx.x;
  if (const std::size_t i = loose < begin ? loose : loose + (end - begin); i < task.end) {
    const std::uint64_t value = least(job.x.at(i), job.ceiling);
    const std::uint64_t cell = Origin(job, task, i).cell_of(value);
    met_bad = value >= job.limit;
    if (!met_bad && cell < task.cells) table.count(static_cast<unsigned>(cell));
  }
  switch (job.x.width) {
    case 1:
      return count_packs<std::uint8_t>(job, task, table, begin, end) || met_bad;
    case 2:
      return count_packs<std::uint16_t>(job, task, table, begin, end) || met_bad;
    case 4:
      return count_packs<std::uint32_t>(job, task, table, begin, end) || met_bad;
    default:
      return count_packs<std::uint64_t>(job, task, table, begin, end) || met_bad;
  }
}

// Each thread offers the cell of one element, from all over the task.
template <bool kSums>
__device__ void offer_sample(const Job& job, const Task& task, const BlockTable<kSums>& table) {
  const std::size_t i = task.begin + spread(threadIdx.x) % (task.end - task.begin);
  const std::uint64_t value = least(job.x.at(i), job.ceiling);
  if (value < job.limit) table.offer(Origin(job, task, i).cell_of(value));
}

// The slabs of a round that have elements in [begin, end).
struct Stretch {
  std::size_t begin;
  std::size_t end;
  std::size_t first_slab;
  std::size_t end_slab;
};

// The windows of one part are neighbours, so they run together and share its reads.
__device__ Task task_numbered(std::size_t number, const Job& job, const BincountPlan& plan,
                              const Stretch& stretch) {
  const std::size_t window = number % plan.windows;
  const std::size_t part = number / plan.windows % plan.parts;
  const std::size_t slab = stretch.first_slab + number / plan.windows / plan.parts * plan.group;
  const std::size_t slabs = least(plan.group, stretch.end_slab - slab);
  const std::size_t begin = most(slab * job.slab_size, stretch.begin);
  const std::size_t end = least((slab + slabs) * job.slab_size, stretch.end);
  // Whole multiples of a warp's widest access keep its loads on the boundaries of cache lines.
  constexpr std::size_t kUnit = std::size_t{kWarp} * kPackBytes;
  const std::size_t share = divide_up(end - begin, plan.parts * kUnit) * kUnit;
  const std::size_t skipped = window * plan.slots;
  const std::size_t cells = slabs * job.slab_cells - skipped;
  return {
      least(begin + part * share, end),
      least(begin + (part + 1) * share, end),
      slab * job.slab_cells + skipped,
      plan.schedule == BincountSchedule::kGlobal ? cells : least<std::size_t>(cells, plan.slots),
      slab,
      slabs == 1 && job.inner == 1};
}

template <class Weights>
__global__ __launch_bounds__(kTableThreads, 1) void tally_round(const __grid_constant__ Job job,
                                                                std::size_t number,
                                                                std::size_t begin, std::size_t end,
                                                                std::size_t shared_bytes) {
  constexpr bool kSums = !std::is_same_v<Weights, Ones>;
  // One thread plans, as the divisions would cost a whole block microseconds. Shared memory also
  // spares the loops the registers.
  __shared__ Round round;
  __shared__ Stretch stretch;
  __shared__ BincountPlan plan;
  __shared__ std::size_t tasks;
  __shared__ Task task;
  if (threadIdx.x == 0) {
    round = job.round(number);
    stretch = {begin, end, most(round.first_cell / job.slab_cells, begin / job.slab_size),
               least(divide_up(round.first_cell + round.cells, job.slab_cells),
                     divide_up(end, job.slab_size))};
    tasks = 0;
    if (round.cells > 0 && stretch.first_slab < stretch.end_slab) {
      const std::size_t slabs = stretch.end_slab - stretch.first_slab;
      plan = plan_bincount({slabs, job.slab_size, job.slab_cells,
                            (kSums ? round.cell.words : 1) * BlockTable<kSums>::kWordBytes},
                           shared_bytes, gridDim.x);
      tasks = divide_up(slabs, plan.group) * plan.parts * plan.windows;
    }
  }
  __syncthreads();
  if (blockIdx.x >= tasks) return;

  BlockTable<kSums> table(job.table, round, plan);
  const bool has_cache = plan.schedule == BincountSchedule::kGlobal;
  bool met_bad = false;
  for (std::size_t next = blockIdx.x; next < tasks; next += gridDim.x) {
    if (threadIdx.x == 0) task = task_numbered(next, job, plan, stretch);
    table.clear();
    __syncthreads();
    if (has_cache) {
      if (task.begin < task.end) offer_sample(job, task, table);
      __syncthreads();
    }
    if constexpr (kSums) {
      met_bad |= add_quads<Weights>(job, task, round.cell.grid, table);
    } else {
      met_bad |= task.is_flat && !has_cache ? count_flat(job, task, table)
                                            : add_quads<Ones>(job, task, round.cell.grid, table);
    }
    __syncthreads();
    table.merge_into_global(task.first_cell);
    __syncthreads();
  }
  if (job.raises && __any_sync(kAllLanes, met_bad) != 0 && lane() == 0) {
    atomicMax(as_atomic(&job.findings->met_bad_value), 1);
  }
}

auto* kernel_for(const Job& job) {
  if (job.addends.type == Addends::kOnes) return tally_round<Ones>;
  if (job.addends.type == Addends::kFloats && job.inner == 1 && job.slab_size == job.x.size) {
    if (job.weights.width == 4) return tally_round<FlatFloats<std::uint32_t>>;
    if (job.weights.width == 8) return tally_round<FlatFloats<std::uint64_t>>;
  }
  return tally_round<AnyWeights>;
}

}  // namespace

void tally(const Queue& queue, const Job& job, std::size_t round, std::size_t begin,
           std::size_t end) {
  launch_with_tables(queue, kernel_for(job), queue.limits.multiprocessors, job, round, begin, end,
                     table_bytes(queue.limits));
}

}  // namespace tallymark::cuda
