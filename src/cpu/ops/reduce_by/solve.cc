// Cuts a job into problems for the accumulate block, within the limit on scratch memory.
#include <algorithm>
#include <span>

#include "cpu/accumulate/schedules.h"
#include "cpu/accumulate/selection.h"
#include "cpu/accumulate/sums/sums.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/ops/reduce_by/source.h"
#include "cpu/partition/partition.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {
namespace {

using accumulate::OpenCells;
using accumulate::Output;
using accumulate::Plan;
using accumulate::Schedule;
using accumulate::Task;

// Short slabs are solved several at a time: enough to repay the set-up, within the L1 cache.
constexpr std::size_t kElementsAtOnce = 16384;
constexpr std::size_t kTableBytesAtOnce = 16384;

// From this many slabs on, the ids repay being read once and for all.
constexpr std::size_t kMinSlabsToList = 4;

// Each range of cells gets a table of its own, and a reading of all elements.
OpenCells solve_by_ranges(const Task& task, std::size_t threads, Output output) {
  const std::size_t bytes = output.cells * task.operation->costs().cell_bytes;
  const Chunks ranges(output.cells, threads * divide_up(bytes, task.scratch_bytes));
  return accumulate::solve_parts(ranges.count(), threads, [&](std::size_t range) {
    const std::size_t first = ranges.begin(range);
    const Output own = output.slice(first, ranges.end(range) - first);
    const accumulate::CellRange source(*task.source, 0, task.source->size, first, own.cells);
    const Task part = task.share(source, 1);
    const Plan table{Schedule::kPrivate};
    const bool in_place = task.operation->costs().in_place == accumulate::InPlace::kAll;
    const Plan direct{Schedule::kDirect};
    return accumulate::moved_up(solve(part, own, in_place ? &direct : &table), first);
  });
}

// The windows go in a few turns, each with as many as there is room for.
OpenCells solve_in_turns(const Task& task, const Plan& plan, Output output,
                         std::size_t most_elements) {
  const int bits = plan.window_bits;
  const auto count = [&](std::size_t begin, std::size_t end, std::size_t* counts) {
    task.source->read(begin, end, accumulate::Payloads::kSkipped,
                      [&](const accumulate::Batch& batch) {
                        for (const std::uint32_t cell : std::span(batch.cells, batch.size))
                          ++counts[cell >> bits];
                      });
  };
  const Partition windows(task.source->size, ((output.cells - 1) >> bits) + 1, plan.threads, count);
  OpenCells open;
  for (std::size_t window = 0; window < windows.parts();) {
    const std::size_t first = window << bits;
    std::size_t elements = windows.slots(window++);
    while (window < windows.parts() && elements + windows.slots(window) <= most_elements)
      elements += windows.slots(window++);
    const Output own = output.slice(first, std::min(window << bits, output.cells) - first);
    const accumulate::CellRange source(*task.source, 0, task.source->size, first, own.cells);
    // One window that is too crowded needs only tables.
    const std::size_t tables =
        task.scratch_bytes / (own.cells * task.operation->costs().cell_bytes);
    const Plan crowded{Schedule::kPrivate, std::clamp<std::size_t>(tables, 1, plan.threads)};
    const OpenCells left = accumulate::moved_up(solve(task.share(source, task.machine.threads), own,
                                                      elements > most_elements ? &crowded : &plan),
                                                first);
    open.insert(open.end(), left.begin(), left.end());
  }
  return open;
}

// Windows would copy every element, for which there may be no room.
OpenCells solve_within_limit(const Task& task, Output output, const Plan* imposed) {
  if (imposed != nullptr) return solve(task, output, imposed);
  const std::size_t record_bytes = task.source->payload_bytes + sizeof(std::uint16_t);
  if (task.source->size * record_bytes <= task.scratch_bytes) return solve(task, output);
  const Plan plan = task.plan(output);
  if (plan.schedule != Schedule::kWindowed) return solve(task, output);
  // A turn reads all elements twice, and a range once. A quarter of the room is left for tables.
  const std::size_t most_elements = task.scratch_bytes / 4 * 3 / record_bytes + 1;
  const std::size_t turns = divide_up(task.source->size, most_elements);
  return plan.threads > 2 * turns ? solve_in_turns(task, plan, output, most_elements)
                                  : solve_by_ranges(task, plan.threads, output);
}

}  // namespace

std::optional<std::size_t> solve(const Job& job, const accumulate::Operation& operation,
                                 const Payload& payload, std::byte* results,
                                 std::size_t cell_bytes) {
  const Output output{results, job.cells(), cell_bytes};
  const std::size_t slab_size = job.rows * job.width;
  const std::size_t slab_cells = job.groups * job.width;
  if (slab_size == 0) {
    operation.clear(output);
    return std::nullopt;
  }
  const std::size_t at_once = std::clamp<std::size_t>(
      std::min(kElementsAtOnce / slab_size,
               kTableBytesAtOnce / (slab_cells * operation.costs().cell_bytes)),
      1, job.slabs);

  // Many problems share the threads out, and a few get several each.
  const std::size_t problems = divide_up(job.slabs, at_once);
  const auto nanoseconds = static_cast<double>(job.slabs * slab_size + output.cells);
  const std::size_t threads_each =
      std::min(divide_up(2 * job.machine.threads, problems), job.machine.threads);
  const std::size_t threads =
      threads_each == job.machine.threads
          ? 1
          : std::min(problems, accumulate::useful_threads(nanoseconds, job.machine));
  const GroupList known = job.slabs >= kMinSlabsToList ? list_groups(job) : GroupList{};
  const std::size_t table_bytes =
      job.table_bytes - std::min(known.groups.size() * sizeof kNoGroup, job.table_bytes / 2);
  std::size_t first_open = output.cells;
  parallel_for(problems, threads, [&](std::size_t problem, std::size_t) {
    const std::size_t first = problem * at_once;
    const std::size_t slabs = std::min(at_once, job.slabs - first);
    const Source source(job, payload, first, slabs, known.groups.empty() ? nullptr : &known);
    const Task task{&source, &operation, job.machine.on(threads_each), table_bytes / threads};
    const OpenCells open =
        solve_within_limit(task, output.slice(first * slab_cells, slabs * slab_cells), job.imposed);
    if (!open.empty()) lower_to(first_open, first * slab_cells + std::ranges::min(open));
  });
  return first_open < output.cells ? std::optional(first_open) : std::nullopt;
}

Buffer<std::int64_t> count_values(const Job& job) {
  const Job own = job.for_presence();
  Buffer<std::int64_t> counts(own.cells());
  solve(own, *accumulate::make_count(job.call.ids.size, format_of(DType::kInt64)),
        {.values = job.call.skips_values() ? &job.call.values : nullptr},
        reinterpret_cast<std::byte*>(counts.data()), sizeof counts[0]);
  return counts;
}

}  // namespace tallymark::cpu::reduce_by
