// A small table of the commonest keys takes their occurrences out of the input. What is left is a
// smaller problem, in any order.
#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "cpu/factorize/id_counts.h"
#include "cpu/factorize/schedules.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/keyset/sorted.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// 256 KB of keys stay in the L2 cache. Smaller inputs would not repay as many.
constexpr int kMaxSlotBits = 15;
constexpr std::size_t kKeysPerSlot = 256;
constexpr std::size_t kSamplesPerSlot = 3;

// Enough to tell a key that has three fifths of the input from one that has a third.
constexpr std::size_t kDominanceSample = 63;

// Without its hot keys, a long tail looks in the usual sample like a few keys that are equally
// likely. Trying a hash set on it took up to half as long again as the whole call should.
constexpr std::size_t kTailSamples = 4;

// Threads hand in their cold keys this many at a time, so that they seldom meet at the counter.
constexpr std::size_t kBatchSize = 8192;

// One thread elects while the others wait, so many threads make do with fewer slots.
int slot_bits(std::size_t size, std::size_t threads) {
  const std::size_t slots =
      std::min(size / kKeysPerSlot, std::max<std::size_t>(size / threads / 32, 4096));
  return std::clamp(static_cast<int>(std::bit_width(slots)), 1, kMaxSlotBits);
}

template <class Key>
class HotSchedule {
 public:
  HotSchedule(const Task<Key>& task, std::size_t max_cold) : task_(task), max_cold_(max_cold) {}

  std::optional<Result> run() {
    const Buffer<std::uint32_t> taken = elect_dominant() ? zeroed<std::uint32_t>(1) : elect();
    rest_.resize(max_cold_ + taken.size());
    std::vector<IdCounts> counters(task_.threads);
    const Chunks chunks = Chunks::balanced(task_.size(), task_.threads);
    parallel_for(chunks.count(), task_.threads, [&](std::size_t chunk, std::size_t worker) {
      scan(chunks.begin(chunk), chunks.end(chunk), counters[worker]);
    });
    if (cold_ > max_cold_) return std::nullopt;

    Buffer<std::int64_t> counts = zeroed<std::int64_t>(task_.wanted.counts ? slots_.size() : 0);
    const std::size_t bytes_each = counters.size() * sizeof(Counting::Value);
    for_each_streamed_chunk(counts.size(), bytes_each, task_.threads, [&](auto begin, auto end) {
      for (const IdCounts& own : counters) own.add_to(&counts[begin], begin, end - begin);
    });
    if (counts.size() == 1) counts[0] = static_cast<std::int64_t>(task_.size() - cold_);
    return solve(taken, counts);
  }

 private:
  // A key that has most of the input, as zero has in a sparse array, gets the only slot.
  bool elect_dominant() {
    Buffer<Key> sample =
        task_.input.sample(std::min(kDominanceSample, task_.size()), task_.seed + 4, 1);
    sort_keys(sample.data(), sample.size());
    const Key median = sample[sample.size() / 2];
    if (2 * std::ranges::count(sample, median) <= std::ssize(sample)) return false;
    slots_.resize(1);
    slots_[0] = median;
    return true;
  }

  // Each slot goes to the winner of a majority vote among the sampled keys that hash to it. Returns
  // those that have a key. The others hold one that belongs elsewhere, and so match none.
  Buffer<std::uint32_t> elect() {
    slots_.resize(std::size_t{1} << bits_);
    const Buffer<Key> sample = task_.input.sample(
        std::min(kSamplesPerSlot * slots_.size(), task_.size()), task_.seed + 2, task_.threads);
    Buffer<std::uint32_t> homes(sample.size());
    kernels_.hash(sample.data(), sample.size(), bits_, homes.data());
    std::ranges::fill(slots_, sample[0]);
    Buffer<std::int32_t> votes = zeroed<std::int32_t>(slots_.size());
    for (std::size_t i = 0; i < sample.size(); ++i) {
      const std::uint32_t home = homes[i];
      const Key unopposed =
          votes[home] == 0 ? ~Key{0} : 0;  // A mask, since a branch would be a guess.
      slots_[home] ^= (slots_[home] ^ sample[i]) & unopposed;
      votes[home] += 2 * static_cast<int>(slots_[home] == sample[i]) - 1;
    }
    Buffer<std::uint32_t> taken(slots_.size() + 1);
    std::size_t count = 0;
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
      taken[count] = slot;
      count += static_cast<std::size_t>(slots_[slot] != sample[0]) | (slot == homes[0] ? 1 : 0);
    }
    taken.resize(count);
    return taken;
  }

  void scan(std::size_t begin, std::size_t end, IdCounts& counters) {
    Buffer<Key> batch(kBatchSize + kBlockSize);
    std::size_t waiting = 0;
    const auto hand_in = [&] {
      const std::size_t first = cold_.fetch_add(waiting);
      const bool fits = first + waiting <= max_cold_;
      if (fits) std::copy_n(batch.data(), waiting, &rest_[first]);
      waiting = 0;
      return fits;
    };
    task_.input.while_blocks(begin, end, [&](const Key* keys, std::size_t size, std::size_t) {
      Block<std::uint32_t> cold;
      const std::size_t count =
          slots_.size() == 1
              ? kernels_.find_outside(keys, size, {slots_[0], slots_[0]}, cold.data())
              : count_hot(keys, size, counters, cold.data());
      Key* out = &batch[waiting];
      for (std::size_t i = 0; i < count; ++i) out[i] = keys[cold[i]];
      waiting += count;
      return waiting < kBatchSize || hand_in();
    });
    hand_in();
  }

  // Lists the others, and returns their number.
  std::size_t count_hot(const Key* keys, std::size_t size, IdCounts& counters,
                        std::uint32_t* cold) const {
    Block<std::uint32_t> homes;
    Block<Key> residents;
    kernels_.hash(keys, size, bits_, homes.data());
    const Key* slots = slots_.data();
    for (std::size_t i = 0; i < size; ++i) residents[i] = slots[homes[i]];
    const std::size_t count = kernels_.differ(keys, residents.data(), size, 0, cold);
    if (!task_.wanted.counts) return count;
    // Cold keys are counted in spare cells, several so that their additions overlap.
    const auto spare = static_cast<std::uint32_t>(slots_.size());
    for (std::uint32_t i = 0; i < count; ++i) homes[cold[i]] = spare + i % kCopies;
    counters.add(homes.data(), size, spare + kCopies);
    return count;
  }

  // Each hot key joins the rest once.
  Result solve(const Buffer<std::uint32_t>& hot, const Buffer<std::int64_t>& counts) {
    std::ranges::transform(hot, &rest_[cold_], [&](std::uint32_t slot) { return slots_[slot]; });
    const KeyReader<Key> rest(std::span<const Key>(rest_.data(), cold_ + hot.size()));
    Result result = factorize_keys(task_.part(rest, task_.threads, task_.seed + 3),
                                   slots_.size() == 1 ? 1 : kTailSamples);
    const std::span distinct(reinterpret_cast<const Key*>(result.values.data()),
                             result.values.size() / sizeof(Key));
    // A search takes as long as streaming a cache line for each of its last few steps.
    for_each_streamed_chunk(task_.wanted.counts ? hot.size() : 0, 8 * kCacheLine, task_.threads,
                            [&](auto begin, auto end) {
                              Buffer<std::size_t> ranks(end - begin);
                              find_in_sorted<Key>(distinct, {&rest_[cold_ + begin], ranks.size()},
                                                  ranks.data());
                              for (std::size_t i = begin; i < end; ++i)
                                result.counts[ranks[i - begin]] += counts[hot[i]] - 1;
                            });
    // Elements that are narrower than their keys would overwrite those of other threads.
    const std::size_t threads = task_.input.format().width == sizeof(Key) ? task_.threads : 1;
    for_each_streamed_chunk(distinct.size(), sizeof(Key), threads, [&](auto begin, auto end) {
      task_.input.decode(&distinct[begin], end - begin, result.values.data(), begin);
    });
    task_.resize(result, distinct.size());
    return result;
  }

  const Task<Key>& task_;
  const std::size_t max_cold_;
  const KeyKernels<Key>& kernels_ = KeyKernels<Key>::get();
  const int bits_ = slot_bits(task_.size(), task_.threads);
  Buffer<Key> slots_;
  Buffer<Key> rest_;
  std::atomic<std::size_t> cold_ = 0;
};

}  // namespace

template <class Key>
std::optional<Result> factorize_without_hot(const Task<Key>& task, std::size_t max_cold) {
  return HotSchedule<Key>(task, max_cold).run();
}

template std::optional<Result> factorize_without_hot(const Task<std::uint32_t>&, std::size_t);
template std::optional<Result> factorize_without_hot(const Task<std::uint64_t>&, std::size_t);

}  // namespace tallymark::cpu
