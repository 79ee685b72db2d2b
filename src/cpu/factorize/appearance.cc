#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "cpu/factorize/first_finder.h"
#include "cpu/factorize/schedules.h"
#include "cpu/partition/partitioner.h"
#include "cpu/runtime/blocks.h"

namespace tallymark::cpu {
namespace {

// Partitioning keeps the keys' order, so a key's first slot is its first occurrence. A walk through
// the input then meets those slots in the order that numbers the classes.
template <class Key, class Position>
class AppearanceSchedule {
 public:
  AppearanceSchedule(const Task<Key>& task, std::size_t ranges)
      : task_(task), splitters_(task.input, ranges, task.seed + 1, task.threads) {}

  Result run() {
    mark_firsts();
    const std::vector<std::size_t> numbers = count_firsts();
    result_.index.resize(numbers.back());
    if (task_.wanted.counts) result_.counts.resize(numbers.back());
    if (numbers.back() == task_.size()) return number_all();
    parts_.walk([&](std::size_t begin, std::size_t end, std::size_t* cursors) {
      std::size_t next = numbers[begin / parts_.chunks().end(0)];
      for_each_block_in(begin, end, [&](std::size_t first, std::size_t size) {
        next = number_block(first, size, cursors, next);
      });
    });
    if (!task_.wanted.inverse) return std::move(result_);
    parallel_for(parts_.parts(), task_.threads,
                 [&](std::size_t range, std::size_t) { spread_numbers(entries_of(range)); });
    task_.new_inverse(result_, numbers.back()).visit([&](auto* inverse) {
      partitioner_.unscatter(entries_.data(), inverse);
    });
    return std::move(result_);
  }

 private:
  static constexpr int kFirstBit = std::numeric_limits<Position>::digits - 1;
  static constexpr Position kFirst = Position{1} << kFirstBit;

  // Where in its range the key at `place` first occurs. A mask, since a branch would be a guess.
  static Position first_of(Position entry, Position place) {
    return entry ^ ((entry ^ place) & (0 - (entry >> kFirstBit)));
  }

  std::span<Position> entries_of(std::size_t range) {
    return {entries_.data() + parts_.first_slot(range), parts_.slots(range)};
  }

  void mark_firsts() {
    Buffer<Key> keys(parts_.slots());
    prefault(std::as_writable_bytes(std::span(keys)), task_.threads);
    partitioner_.template scatter<Position>(keys.data(), nullptr);

    // The finders may take eight bytes a key, beside what is free.
    const std::size_t spare = 8 * task_.size() + task_.threads * kFreeBytesPerThread;
    const std::size_t bytes = Finder::bytes_for(partitioner_.largest_mixed_range());
    std::vector<Finder> finders(std::clamp<std::size_t>(spare / bytes, 1, task_.threads));
    parallel_for(parts_.parts(), finders.size(), [&](std::size_t range, std::size_t worker) {
      const std::span<Position> entries = entries_of(range);
      if (entries.empty()) return;
      if (splitters_.sole_key(range)) {
        std::ranges::fill(entries, 0);
        entries[0] = kFirst + static_cast<Position>(partitioner_.count(range));
        return;
      }
      finders[worker].find({&keys[parts_.first_slot(range)], entries.size()}, entries.data());
      flag_firsts(entries);
    });
  }

  void flag_firsts(std::span<Position> entries) const {
    const auto size = static_cast<Position>(entries.size());
    for (Position i = 0; i < size; ++i) entries[i] = entries[i] == i ? kFirst : entries[i];
    if (!task_.wanted.counts) return;
    for (Position i = 0; i < size; ++i) ++entries[first_of(entries[i], i)];
  }

  // How many classes appear before each chunk, and then in all.
  std::vector<std::size_t> count_firsts() const {
    const Chunks& chunks = parts_.chunks();
    std::vector<std::size_t> numbers(chunks.count() + 1);
    parallel_for(chunks.count(), task_.threads, [&](std::size_t chunk, std::size_t) {
      Position firsts = 0;
      partitioner_.for_each_stretch(chunk, [&](std::size_t begin, std::size_t end) {
        firsts = std::accumulate(
            entries_.data() + begin, entries_.data() + end, firsts,
            [](Position sum, Position entry) { return sum + (entry >> kFirstBit); });
      });
      numbers[chunk + 1] = firsts;
    });
    std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
    return numbers;
  }

  // Every key is a class of its own.
  Result number_all() {
    if (task_.wanted.inverse) result_.inverse.resize(task_.size());
    for_each_streamed_chunk(
        task_.size(), sizeof(std::int64_t), task_.threads, [&](std::size_t begin, std::size_t end) {
          const auto count_up = [=](Buffer<std::int64_t>& output) {
            std::iota(&output[begin], output.data() + end, static_cast<std::int64_t>(begin));
          };
          count_up(result_.index);
          if (task_.wanted.inverse) count_up(result_.inverse);
          if (task_.wanted.counts) std::fill_n(&result_.counts[begin], end - begin, 1);
        });
    return std::move(result_);
  }

  // Returns the number of the next class.
  std::size_t number_block(std::size_t position, std::size_t size, std::size_t* cursors,
                           std::size_t next) {
    Position* entries = entries_.data();
    Block<std::size_t> slots;
    Block<std::int64_t> positions;
    std::size_t found = 0;
    partitioner_.for_each_slot(position, size, cursors, [&](std::size_t at, std::size_t slot) {
      hwy::Prefetch(entries + slot + kCacheLine / sizeof(Position));
      slots[found] = slot;
      positions[found] = static_cast<std::int64_t>(at);
      found += entries[slot] >> kFirstBit;
    });
    std::copy_n(positions.data(), found, result_.index.data() + next);
    for (std::size_t i = 0; task_.wanted.counts && i < found; ++i)
      result_.counts[next + i] = static_cast<std::int64_t>(entries[slots[i]] - kFirst);
    for (std::size_t i = 0; task_.wanted.inverse && i < found; ++i)
      entries[slots[i]] = kFirst + static_cast<Position>(next + i);
    return next + found;
  }

  static void spread_numbers(std::span<Position> entries) {
    // Loads would otherwise wait for the stores just before them.
    Block<Position> numbers;
    for (Position begin = 0; begin < entries.size(); begin += kBlockSize) {
      const std::size_t size = std::min(kBlockSize, entries.size() - begin);
      for (Position i = 0; i < size; ++i) numbers[i] = first_of(entries[begin + i], begin + i);
      for (Position i = 0; i < size; ++i) numbers[i] = entries[numbers[i]];
      for (Position i = 0; i < size; ++i) entries[begin + i] = numbers[i] & ~kFirst;
    }
  }

  using Finder = FirstFinder<Key, Position>;

  const Task<Key>& task_;
  const Splitters<Key> splitters_;
  Partitioner<Key> partitioner_{task_.input, splitters_, task_.threads};
  const Partition& parts_ = partitioner_.parts();
  // By slot. A key's first has kFirst plus its count, and later plus its class. Any other has the
  // place of that one within the range.
  Buffer<Position> entries_{parts_.slots()};
  Result result_;
};

}  // namespace

template <class Key>
Result factorize_by_appearance(const Task<Key>& task, const PartitionPlan& plan) {
  return plan.wide_positions ? AppearanceSchedule<Key, std::uint64_t>(task, plan.ranges).run()
                             : AppearanceSchedule<Key, std::uint32_t>(task, plan.ranges).run();
}

template Result factorize_by_appearance(const Task<std::uint32_t>&, const PartitionPlan&);
template Result factorize_by_appearance(const Task<std::uint64_t>&, const PartitionPlan&);

}  // namespace tallymark::cpu
