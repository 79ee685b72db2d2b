#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <vector>

#include "cpu/factorize/range_solver.h"
#include "cpu/factorize/schedules.h"
#include "cpu/partition/partitioner.h"
#include "cpu/partition/placement.h"

namespace tallymark::cpu {
namespace {

// The keys are partitioned within the output. A range is solved into its thread's own memory, and
// written back once the earlier ranges have been solved, which tells where it goes and frees the
// place.
template <class Key, class Position>
class PartitionSchedule {
 public:
  PartitionSchedule(const Task<Key>& task, std::size_t ranges)
      : task_(task), splitters_(task.input, ranges, task.seed + 1, task.threads) {}

  Result run() {
    const std::size_t slots = parts_.slots();
    result_.values.resize(slots * sizeof(Key));
    prefault(result_.values, task_.threads);
    if (task_.wants_positions()) by_slot_.resize(slots);
    if (task_.wanted.index) prefault(std::as_writable_bytes(std::span(by_slot_)), task_.threads);
    partitioner_.scatter(keys(), task_.wanted.index ? by_slot_.data() : nullptr);
    if (!task_.wanted.inverse) partitioner_.release();

    // Pages past the last distinct value are never touched.
    if (task_.wanted.index) result_.index.resize(slots);
    if (task_.wanted.counts) result_.counts.resize(slots);
    solve_ranges();
    task_.resize(result_, placement_.total());
    if (task_.wanted.inverse) {
      task_.new_inverse(result_, placement_.total()).visit([&](auto* inverse) {
        partitioner_.unscatter(by_slot_.data(), inverse);
      });
    }
    return std::move(result_);
  }

 private:
  Key* keys() { return reinterpret_cast<Key*>(result_.values.data()); }

  void solve_ranges() {
    const std::size_t largest = partitioner_.largest_mixed_range();

    // Ranges too large for the cache each need scratch of their own. What is left of the limit
    // bounds how many are solved at once, and those then share the threads.
    std::size_t threads_each = 1;
    if (largest > kMaxRangeSize) {
      const std::size_t bytes = largest * (task_.wants_positions() ? 24 : sizeof(Key) + 1);
      threads_each = divide_up(
          task_.threads, std::clamp<std::size_t>(spare_bytes() * 3 / 4 / bytes, 1, parts_.parts()));
    }

    const std::size_t at_once = task_.threads / threads_each;
    std::vector<std::unique_ptr<RangeSolver<Key>>> solvers(at_once);
    parallel_for(parts_.parts(), at_once, [&](std::size_t range, std::size_t worker) {
      try {
        placement_.write_parked();
        if (!solvers[worker]) {
          solvers[worker] =
              std::make_unique<RangeSolver<Key>>(std::min(largest, kMaxRangeSize), task_.wanted);
        }
        solve(range, *solvers[worker], threads_each);
      } catch (...) {
        placement_.abandon();
        throw;
      }
    });
    parallel_for(at_once, at_once, [&](std::size_t, std::size_t) { placement_.write_parked(); });
  }

  // A byte a key, or with positions what their ranges leave of four, and what a thread does not
  // need for itself.
  std::size_t spare_bytes() const {
    const std::size_t left = parts_.parts() > kMaxByteRanges ? 2 : 3;
    return task_.size() * (task_.wants_positions() ? left : 1) +
           task_.threads * kFreeBytesPerThread;
  }

  void solve(std::size_t range, RangeSolver<Key>& solver, std::size_t threads) {
    const std::span range_keys(keys() + parts_.first_slot(range), parts_.slots(range));
    const std::size_t count = partitioner_.count(range);
    if (count == 0) {
      placement_.report(range, 0, 0);
    } else if (const std::optional<Key> key = splitters_.sole_key(range)) {
      static constexpr std::size_t kFirst = 0;
      commit<std::size_t>(range, {{&*key, 1}, &kFirst, nullptr, &count}, threads);
    } else if (range_keys.size() <= kMaxRangeSize) {
      commit(range, solver.solve(range_keys), 1);
    } else {
      // An unpredictable sample keeps input made to mislead the first from doing so again.
      const auto seed =
          static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
      const KeyReader<Key> reader{std::span<const Key>(range_keys)};
      Result part = factorize_keys(task_.part(reader, threads, seed));
      const Buffer<Key> distinct(std::move(part.values));
      commit<std::int64_t>(
          range, {distinct, part.index.data(), part.inverse.data(), part.counts.data()}, threads);
    }
  }

  // A null inverse stands for all zeros.
  template <class Integer>
  void commit(std::size_t range, const RangeSolution<Key, Integer>& solution, std::size_t threads) {
    const std::size_t distinct = solution.keys.size();
    const std::array sizes{
        task_.wanted.index ? distinct : 0,
        task_.wanted.inverse && solution.inverse != nullptr ? parts_.slots(range) : 0,
        task_.wanted.counts ? distinct : 0};
    const std::size_t integers = sizes[0] + sizes[1] + sizes[2];
    const std::size_t bytes = distinct * sizeof(Key) + integers * sizeof(Integer);
    if (const auto first_rank = placement_.report(range, distinct, bytes))
      return write(range, solution, *first_rank, threads);

    const auto copy = std::make_shared<std::pair<Buffer<Key>, Buffer<Integer>>>(distinct, integers);
    std::ranges::copy(solution.keys, copy->first.data());
    Integer* next = copy->second.data();
    const auto keep = [&](const Integer* from, std::size_t size) {
      return size == 0 ? nullptr : std::exchange(next, std::copy_n(from, size, next));
    };
    const RangeSolution<Key, Integer> parked{copy->first, keep(solution.index, sizes[0]),
                                             keep(solution.inverse, sizes[1]),
                                             keep(solution.counts, sizes[2])};
    placement_.park(range, bytes, [this, range, parked, copy, threads](std::size_t first_rank) {
      write(range, parked, first_rank, threads);
    });
  }

  template <class Integer>
  void write(std::size_t range, const RangeSolution<Key, Integer>& solution, std::size_t first_rank,
             std::size_t threads) {
    Position* by_slot = task_.wants_positions() ? &by_slot_[parts_.first_slot(range)] : nullptr;
    for_each_streamed_chunk(
        solution.keys.size(), 2 * sizeof(Key), threads, [&](auto begin, auto end) {
          const std::size_t rank = first_rank + begin;
          task_.input.decode(&solution.keys[begin], end - begin, result_.values.data(), rank);
          if (task_.wanted.counts)
            std::copy(solution.counts + begin, solution.counts + end, &result_.counts[rank]);
          if (!task_.wanted.index) return;
          std::transform(solution.index + begin, solution.index + end, &result_.index[rank],
                         [=](Integer slot) { return static_cast<std::int64_t>(by_slot[slot]); });
        });
    if (!task_.wanted.inverse) return;
    for_each_streamed_chunk(
        parts_.slots(range), 2 * sizeof(Position), threads, [&](auto begin, auto end) {
          if (solution.inverse == nullptr)
            return std::fill(by_slot + begin, by_slot + end, first_rank);
          std::transform(solution.inverse + begin, solution.inverse + end, by_slot + begin,
                         [=](Integer rank) {
                           return static_cast<Position>(first_rank) + static_cast<Position>(rank);
                         });
        });
  }

  const Task<Key>& task_;
  const Splitters<Key> splitters_;
  Partitioner<Key> partitioner_{task_.input, splitters_, task_.threads};
  const Partition& parts_ = partitioner_.parts();
  Buffer<Position> by_slot_;  // Each key's position until its range is solved, then its rank.
  Placement placement_{parts_.parts(), spare_bytes() / 4};
  Result result_;
};

}  // namespace

template <class Key>
Result factorize_by_partition(const Task<Key>& task, const PartitionPlan& plan) {
  return plan.wide_positions ? PartitionSchedule<Key, std::uint64_t>(task, plan.ranges).run()
                             : PartitionSchedule<Key, std::uint32_t>(task, plan.ranges).run();
}

template Result factorize_by_partition(const Task<std::uint32_t>&, const PartitionPlan&);
template Result factorize_by_partition(const Task<std::uint64_t>&, const PartitionPlan&);

}  // namespace tallymark::cpu
