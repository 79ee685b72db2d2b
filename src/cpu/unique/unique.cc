// Runs a plan's schedules until one finishes.
#include "cpu/unique/unique.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "cpu/isa.h"
#include "cpu/memory.h"
#include "cpu/parallel.h"
#include "cpu/unique/renumber.h"
#include "cpu/unique/schedules.h"
#include "cpu/unique/special_floats.h"

namespace tallymark::cpu {
namespace {

template <class Key>
Plan plan_for(const Task<Key>& task) {
  return make_plan({task.size(), task.input.format(), task.wanted, task.threads},
                   task.input.sample(sample_size(task.size()), task.seed));
}

template <class Key>
Result run(const Task<Key>& task, const Plan& plan, Schedule& current) {
  // About what the outputs and scratch come to when all keys are distinct.
  const auto& [index, inverse, counts, equal_nan, sorted] = task.wanted;
  expect_footprint(task.size() *
                   (2 * sizeof(Key) + (index + inverse + counts) * sizeof(std::int64_t)));

  std::optional<Result> result;
  if (plan.sorted) {
    current = Schedule::kSorted;
    result = unique_sorted(task.on(plan.scan_threads), *plan.sorted);
  }
  if (!result && plan.table) {
    current = Schedule::kTable;
    result = unique_by_table(task.on(plan.table->threads), *plan.table);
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

Buffer<std::byte> elements_at(const Layout& x, std::span<const std::int64_t> positions,
                              std::size_t threads) {
  const std::size_t width = x.format.width;
  Buffer<std::byte> elements(positions.size() * width);
  const auto* unsigned_positions = reinterpret_cast<const std::size_t*>(positions.data());
  for_each_streamed_chunk(positions.size(), sizeof positions[0] + width, threads,
                          [&](std::size_t begin, std::size_t end) {
                            gather(x, {unsigned_positions + begin, end - begin},
                                   &elements[begin * width]);
                          });
  if (x.format.kind == Kind::kBool) {
    for (std::byte& element : elements) element = std::min(element, std::byte{1});
  }
  return elements;
}

Result unique_by_first_appearance(const Layout& x, UniqueOptions options, std::size_t threads,
                                  PlanProbe* probe) {
  Result result =
      unique(x, {true, options.inverse, options.counts, options.equal_nan}, threads, probe);
  if (!std::ranges::is_sorted(result.index)) {
    result.values = {};
    order_by_first_appearance(result, threads);
    result.values = elements_at(x, result.index, threads);
  }
  if (!options.index) result.index = {};
  return result;
}

template <class Key>
Result unique_runs_of(const Layout& x, UniqueOptions options, std::size_t threads) {
  const KeyReader<Key> input(x);
  return unique_runs(Task<Key>{input, options, scan_threads(x.size, threads)});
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
  if (!options.sorted) return unique_by_first_appearance(x, options, threads, probe);
  PlanProbe unobserved;
  if (probe == nullptr) probe = &unobserved;
  return x.format.width == 8 ? unique_elements<std::uint64_t>(x, options, threads, *probe)
                             : unique_elements<std::uint32_t>(x, options, threads, *probe);
}

Result unique_consecutive(const Layout& x, UniqueOptions options, std::size_t threads) {
  apply_isa_setting();
  if (x.size == 0) return {};
  return x.format.width == 8 ? unique_runs_of<std::uint64_t>(x, options, threads)
                             : unique_runs_of<std::uint32_t>(x, options, threads);
}

}  // namespace tallymark::cpu
