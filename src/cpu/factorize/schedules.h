// The schedules, each in the file of its name. All take at least one key, and treat NaNs as equal.
// One that returns nothing has found that the data does not suit it.
//
// Classes come in ascending order. Without `wanted.sorted`, which needs `wanted.index`, a schedule
// may instead give them by first appearance, and then may leave `values` empty, as it must if keys
// have lost bits. One that is given `codes` may write either those or the inverse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/factorize/codes.h"
#include "cpu/factorize/plan.h"
#include "cpu/keys/key_reader.h"
#include "tallymark/unique.h"

namespace tallymark::cpu {

using Result = UniqueResult<std::byte>;

template <class Key>
struct Task {
  const KeyReader<Key>& input;
  UniqueOptions wanted;
  std::size_t threads;
  std::uint64_t seed = 0;  // For samples.
  Codes* codes = nullptr;  // If set, it takes the inverse's place.

  std::size_t size() const { return input.size(); }
  bool wants_positions() const { return wanted.index || wanted.inverse; }
  Task on(std::size_t count) const { return {input, wanted, count, seed, codes}; }
  Task without_codes() const { return {input, wanted, threads, seed}; }

  // For a smaller problem that a schedule leaves, whose classes must ascend.
  Task part(const KeyReader<Key>& keys, std::size_t thread_count, std::uint64_t new_seed) const {
    return {keys, {wanted.index, wanted.inverse, wanted.counts}, thread_count, new_seed};
  }

  // Gives the wanted outputs their sizes for this many distinct values, keeping their contents.
  void resize(Result& result, std::size_t distinct) const {
    result.values.resize(distinct * input.format().width);
    if (wanted.index) result.index.resize(distinct);
    if (wanted.counts) result.counts.resize(distinct);
    if (wanted.inverse && codes == nullptr) result.inverse.resize(size());
  }

  // Makes room for the inverse, or for the codes of this many classes.
  CodeSpan new_inverse(Result& result, std::size_t classes) const {
    if (codes != nullptr) return (*codes = Codes(size(), Codes::width_for(classes))).span();
    result.inverse.resize(size());
    return {reinterpret_cast<std::byte*>(result.inverse.data()), sizeof(std::int64_t)};
  }
};

// Input that is already in order: count the runs, then write them out.
template <class Key>
std::optional<Result> factorize_sorted(const Task<Key>& task, Direction direction);

// Keys within narrow bounds, but for a few outliers: a cell for each possible key.
template <class Key>
std::optional<Result> factorize_by_table(const Task<Key>& task, const TablePlan& plan);

// Few distinct keys: a hash table numbers them.
template <class Key>
std::optional<Result> factorize_by_hash(const Task<Key>& task, const HashPlan& plan);

// Values and counts only, where a few thousand keys make up all but `max_cold` of the input.
template <class Key>
std::optional<Result> factorize_without_hot(const Task<Key>& task, std::size_t max_cold);

// All keys as one range, on one thread. To be sorted, they are at most kMaxRangeSize.
template <class Key>
Result factorize_small(const Task<Key>& task);

// Values and counts only: VQSort within the output, on each side of `median` if there are threads.
template <class Key>
Result factorize_by_sort(const Task<Key>& task, Key median);

// Anything: partition into ranges that fit the cache, and solve each.
template <class Key>
Result factorize_by_partition(const Task<Key>& task, const PartitionPlan& plan);

// The same by first appearance, which needs no sorting.
template <class Key>
Result factorize_by_appearance(const Task<Key>& task, const PartitionPlan& plan);

// Plans and runs. Schedules call this for the smaller problems that they leave. The plan's sample
// is `samples` times the usual size, up to 8.
template <class Key>
Result factorize_keys(const Task<Key>& task, std::size_t samples = 1);

}  // namespace tallymark::cpu
