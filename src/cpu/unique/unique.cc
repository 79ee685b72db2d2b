// Runs a plan's schedules until one finishes.
#include "cpu/unique/unique.h"

#include <algorithm>
#include <vector>

#include "cpu/isa.h"
#include "cpu/parallel.h"
#include "cpu/unique/sample.h"
#include "cpu/unique/schedules.h"
#include "cpu/unique/special_floats.h"

namespace tallymark::cpu {
namespace {

template <class Key>
Problem problem_of(const Task<Key>& task) {
  return {task.size(), task.input.format(), task.wanted, task.threads};
}

template <class Key>
Plan plan_for(const Task<Key>& task) {
  const std::size_t size = sample_size(task.size());
  return make_plan(problem_of(task),
                   size == 0 ? Buffer<Key>() : draw_sample(task.input, size, task.seed));
}

template <class Key>
Bounds<std::uint64_t> exact_bounds(const Task<Key>& task) {
  const auto& kernels = KeyKernels<Key>::get();
  const Chunks chunks = Chunks::balanced(task.size(), task.threads);
  std::vector<Key> extremes(2 * chunks.count());
  parallel_for(chunks.count(), task.threads, [&](std::size_t chunk, std::size_t) {
    Bounds<Key> all{~Key{0}, 0};
    task.input.for_each_block(chunks.begin(chunk), chunks.end(chunk),
                              [&](const Key* keys, std::size_t size, std::size_t) {
                                const Bounds<Key> block = kernels.bounds(keys, size);
                                all = {std::min(all.min, block.min), std::max(all.max, block.max)};
                              });
    extremes[2 * chunk] = all.min;
    extremes[2 * chunk + 1] = all.max;
  });
  const Bounds<Key> all = kernels.bounds(extremes.data(), extremes.size());
  return {all.min, all.max};
}

// Where the guessed bounds prove too narrow, the true ones may still make a table.
template <class Key>
std::optional<Result> try_tables(const Task<Key>& task, const Plan& plan, const TablePlan& guess) {
  if (auto result = unique_by_table(task.on(guess.threads), guess)) return result;
  const Bounds<std::uint64_t> bounds = exact_bounds(task.on(plan.scan_threads));
  const auto exact = plan_table(problem_of(task), bounds, plan.has_hot_key);
  const bool far_wider = (bounds.max - bounds.min) / 64 > guess.bounds.max - guess.bounds.min;
  if (!exact || (far_wider && plan.hash_limit > 0)) return std::nullopt;
  return unique_by_table(task.on(exact->threads), *exact);
}

template <class Key>
Result run(const Task<Key>& task, const Plan& plan, Schedule& current) {
  // About what the outputs and scratch come to when all keys are distinct.
  const auto& [index, inverse, counts, equal_nan] = task.wanted;
  expect_footprint(task.size() *
                   (2 * sizeof(Key) + (index + inverse + counts) * sizeof(std::int64_t)));

  std::optional<Result> result;
  if (plan.sorted) {
    current = Schedule::kSorted;
    result = unique_sorted(task.on(plan.scan_threads), *plan.sorted);
  }
  if (!result && plan.table) {
    current = Schedule::kTable;
    result = try_tables(task, plan, *plan.table);
  }
  if (!result && plan.hash_limit > 0) {
    current = Schedule::kHash;
    result = unique_by_hash(task.on(plan.scan_threads), plan.hash_limit);
  }
  if (result) return *std::move(result);

  current = plan.last;
  if (plan.last == Schedule::kSmall) return unique_small(task);
  if (plan.last == Schedule::kSort) {
    return unique_by_sort(task.on(plan.sort_threads), static_cast<Key>(plan.median));
  }
  return unique_by_partition(task.on(plan.sort_threads), plan.partition);
}

template <class Key>
Result unique_elements(const Layout& x, UniqueOptions options, std::size_t threads,
                       PlanProbe& probe) {
  const KeyReader<Key> input(options.index || options.inverse ? x : memory_order(x));
  const Task<Key> task{input, options, threads};
  Result result = run(task, probe.imposed ? *probe.imposed : plan_for(task), probe.finished);
  if (input.lost_bits() != 0) {
    restore_special_floats<Key>(x, options, threads, input.lost_bits(), result);
  }
  return result;
}

}  // namespace

template <class Key>
Result unique_keys(const Task<Key>& task) {
  Schedule finished{};
  return run(task, plan_for(task), finished);
}

template Result unique_keys(const Task<std::uint32_t>&);
template Result unique_keys(const Task<std::uint64_t>&);

Result unique(const Layout& x, UniqueOptions options, std::size_t threads, PlanProbe* probe) {
  apply_isa_setting();
  if (x.size == 0) return {};
  PlanProbe unobserved;
  if (probe == nullptr) probe = &unobserved;
  return x.format.width == 8 ? unique_elements<std::uint64_t>(x, options, threads, *probe)
                             : unique_elements<std::uint32_t>(x, options, threads, *probe);
}

}  // namespace tallymark::cpu
