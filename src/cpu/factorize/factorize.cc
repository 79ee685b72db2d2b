// Runs a plan's schedules until one finishes.
#include "cpu/factorize/factorize.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/chunks.h"
#include "core/order.h"
#include "cpu/factorize/encoded.h"
#include "cpu/factorize/renumber.h"
#include "cpu/factorize/schedules.h"
#include "cpu/factorize/special_floats.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// From short stretches all over the input.
template <class Key>
std::size_t estimate_runs(const KeyReader<Key>& input) {
  constexpr std::size_t kStretches = 16;
  constexpr std::size_t kPairs = 15;
  // A smaller input would not repay the microsecond.
  if (input.size() < 32768) return input.size();
  std::size_t changes = 1;
  for (const std::size_t position : sample_positions(input.size() - kPairs, kStretches, 0)) {
    Block<Key> keys;
    input.read(position, kPairs + 1, keys.data());
    for (std::size_t i = 0; i < kPairs; ++i) changes += keys[i] != keys[i + 1] ? 1 : 0;
  }
  return input.size() / (kStretches * kPairs) * changes;
}

template <class Key>
Plan plan_for(const Task<Key>& task, std::size_t samples = 1) {
  // By first appearance nothing is sorted, so a sample has less to save.
  constexpr std::size_t kMinSampledUnsorted = 2048;
  if (!task.wanted.sorted && task.size() < kMinSampledUnsorted) samples = 0;
  return make_plan({task.size(), task.input.format(), task.wanted, this_machine(task.threads),
                    estimate_runs(task.input)},
                   task.input.sample(samples * sample_size(task.size()), task.seed, task.threads));
}

template <class Key>
Result run(const Task<Key>& task, const Plan& plan, Schedule& current) {
  std::optional<Result> result;
  if (plan.sorted) {
    current = Schedule::kSorted;
    result = factorize_sorted(task.without_codes().on(plan.scan_threads), *plan.sorted);
  }
  if (!result && plan.table) {
    current = Schedule::kTable;
    result = factorize_by_table(task.on(plan.scan_threads), *plan.table);
  }
  if (!result && plan.hash) {
    current = Schedule::kHash;
    result = factorize_by_hash(task.on(plan.hash->threads), *plan.hash);
  }
  if (!result && task.codes != nullptr) *task.codes = {};
  if (!result && plan.max_cold > 0) {
    current = Schedule::kHot;
    result = factorize_without_hot(task.on(plan.scan_threads), plan.max_cold);
  }
  if (result) return *std::move(result);

  current = plan.last;
  if (plan.last == Schedule::kSmall) return factorize_small(task.without_codes());
  if (plan.last == Schedule::kSort) {
    return factorize_by_sort(task.on(plan.sort_threads), static_cast<Key>(plan.median));
  }
  if (!task.wanted.sorted)
    return factorize_by_appearance(task.on(plan.sort_threads), plan.partition);
  return factorize_by_partition(task.on(plan.sort_threads), plan.partition);
}

template <class Key>
Result factorize_elements(const Layout& x, UniqueOptions options, std::size_t threads,
                          PlanProbe& probe) {
  const KeyReader<Key> input(options.index || options.inverse ? x : memory_order(x));
  const Task<Key> task{input, options, threads};
  Result result = run(task, probe.imposed ? *probe.imposed : plan_for(task), probe.finished);
  if (!result.values.empty())
    restore_special_floats<Key>(x, options, threads, input.lost_bits(), result);
  return result;
}

// As a schedule gives it.
Result factorize_merging_nans(const Layout& x, UniqueOptions options, std::size_t threads,
                              PlanProbe* probe) {
  if (has_codes(x)) return factorize_of_codes(x, options, threads);
  if (x.is_broadcast() && probe == nullptr && x.size > 1)
    return factorize_of_broadcast(x, options, threads);
  PlanProbe unobserved;
  if (probe == nullptr) probe = &unobserved;
  return x.format.width == 8 ? factorize_elements<std::uint64_t>(x, options, threads, *probe)
                             : factorize_elements<std::uint32_t>(x, options, threads, *probe);
}

Result factorize_by_first_appearance(const Layout& x, UniqueOptions options, std::size_t threads,
                                     PlanProbe* probe) {
  // NaNs are parted while they are the last class.
  const bool parts_nans = !options.equal_nan && has_nans(x.format);
  const UniqueOptions wanted{true, options.inverse, options.counts, !parts_nans, parts_nans};
  Result result = factorize_merging_nans(x, wanted, threads, probe);
  if (parts_nans) part_nans(x, wanted, threads, result);
  if (order_by_first_appearance(result, threads) || result.values.empty()) {
    result.values = {};
    result.values = elements_at(x, result.index, threads);
  }
  if (!options.index) result.index = {};
  return result;
}

}  // namespace

template <class Key>
Result factorize_keys(const Task<Key>& task, std::size_t samples) {
  Schedule finished{};
  return run(task, plan_for(task, samples), finished);
}

template Result factorize_keys(const Task<std::uint32_t>&, std::size_t);
template Result factorize_keys(const Task<std::uint64_t>&, std::size_t);

template <class Key>
Classes classes_of(const KeyReader<Key>& keys, bool sorted, std::size_t threads, PlanProbe* probe) {
  Classes classes;
  const Task<Key> task{
      keys, {.index = true, .inverse = true, .sorted = sorted}, threads, 0, &classes.codes};
  Result result = probe != nullptr && probe->imposed ? run(task, *probe->imposed, probe->finished)
                                                     : factorize_keys(task);
  result.values = {};
  classes.index = std::move(result.index);
  if (!result.inverse.empty())
    classes.codes =
        codes_in_width(unsigned_layout(result.inverse), Codes::width_for(classes.size()), threads);
  result.inverse = {};
  if (!sorted) classes.order_by_first_appearance(threads);
  return classes;
}

template Classes classes_of(const KeyReader<std::uint32_t>&, bool, std::size_t, PlanProbe*);
template Classes classes_of(const KeyReader<std::uint64_t>&, bool, std::size_t, PlanProbe*);

Result factorize(const Layout& x, UniqueOptions options, std::size_t threads, PlanProbe* probe) {
  apply_isa_setting();
  if (x.size == 0) return {};
  if (!options.sorted) return factorize_by_first_appearance(x, options, threads, probe);
  Result result = factorize_merging_nans(x, options, threads, probe);
  if (!options.equal_nan) part_nans(x, options, threads, result);
  return result;
}

}  // namespace tallymark::cpu
