// Ties too large for one thread's cache, or for its share, are partitioned by their words. Each
// part is then sorted on one thread or, if it is still large, partitioned again.
#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <vector>

#include "cpu/factorize/rows/schedules.h"
#include "cpu/factorize/rows/tie_sorter.h"
#include "cpu/partition/partition.h"
#include "cpu/partition/splitters.h"

namespace tallymark::cpu {
namespace {

// Sorting a row takes about as long as streaming this many bytes, beside those that it reads.
constexpr std::size_t kSortBytes = 128;

// A part of this many rows, with their words, fits the L1 cache.
constexpr std::size_t kPartRows = 2048;

// So many words of the sample for each part even the parts out to within a fifth.
constexpr std::size_t kSamplesPerPart = 24;

class RowSorter {
 public:
  RowSorter(const RowSource& source, const Packing& packing) : source_(source), packing_(packing) {}

  void sort_all(std::size_t threads) {
    const Tie all{0, size_, 0};
    TieSorter sorter(rows_);
    if (is_small(all, threads)) {
      std::iota(order_.begin(), order_.end(), 0);
      return sorter.sort(all);
    }
    spare_words_.resize(size_);
    spare_order_.resize(size_);
    prefault(std::as_writable_bytes(std::span(order_)), threads);
    prefault(std::as_writable_bytes(std::span(words_)), threads);
    if (const std::optional<Tie> rest = partition(all, {size_}, threads))
      sort(*rest, sorter, threads);
  }

  Result classes(UniqueOptions wanted, std::size_t threads) {
    words_ = {};
    spare_words_ = {};
    spare_order_ = {};
    const RowList rows{size_, order_.data()};
    if (!wanted.equal_nan) {
      source_.for_each_block(size_, threads, [&](std::size_t begin, std::size_t size) {
        source_.mark_nans({size, &order_[begin]}, &starts_[begin]);
      });
    }
    return classes_by_runs(rows, starts_.data(), wanted, threads);
  }

 private:
  std::size_t threads_for(Tie tie, std::size_t threads) const {
    const std::size_t bytes =
        tie.by_pivot ? (source_.columns() - tie.column) * source_.format().width : 0;
    return streaming_threads(tie.size() * (kSortBytes + bytes / 2), threads);
  }

  // Wide rows are worth sharing even if they are few, in case their ties are long.
  bool is_small(Tie tie, std::size_t threads) const {
    tie.by_pivot = true;
    return tie.size() <= kMaxRangeSize / 4 &&
           (tie.size() < kMinRanges || threads_for(tie, threads) == 1);
  }

  // A loop takes the tie that has most of the rows, so that the recursion stays shallow.
  void sort(Tie whole, TieSorter& sorter, std::size_t threads) {
    for (std::optional tie = whole; tie;) {
      if (is_small(*tie, threads)) return sorter.sort(*tie);
      for_each_streamed_chunk(tie->size(), 2 * sizeof(std::int64_t), threads,
                              [&, first = tie->begin](std::size_t begin, std::size_t end) {
                                std::copy_n(&order_[first + begin], end - begin,
                                            &spare_order_[first + begin]);
                              });
      tie = partition(*tie, {tie->size(), &spare_order_[tie->begin]}, threads);
    }
  }

  // Returns where the prefix ends, if the words are keys.
  std::size_t make_words(Tie tie, RowList rows, std::uint64_t* words, std::size_t threads) const {
    const Prefix prefix = packing_.prefix_from(tie.column);
    source_.for_each_block(rows.size, threads, [&](std::size_t begin, std::size_t size) {
      if (tie.by_pivot)
        return source_.rank_against(rows[tie.pivot() - tie.begin], tie.column,
                                    rows.slice(begin, size), words + begin);
      Block<std::uint64_t> block;
      source_.pack(prefix.fields, rows.slice(begin, size), block);
      std::copy_n(block.data(), size, words + begin);
    });
    return prefix.end;
  }

  // Moves the rows and their words to the tie's slots.
  Partition scatter(Tie tie, RowList rows, const std::uint64_t* words,
                    const SplitterTree<std::uint64_t>& tree, std::size_t threads) {
    const auto& kernels = ClassifyKernels<std::uint64_t>::get();
    // Until the parts are sorted, their starts are free.
    std::uint8_t* parts = &starts_[tie.begin];
    Partition partition(tie.size(), tree.ranges, threads,
                        [&](std::size_t begin, std::size_t end, std::size_t* counts) {
                          for (std::size_t i = begin; i < end; i += kBlockSize)
                            kernels.classify(words + i, std::min(kBlockSize, end - i), tree,
                                             parts + i);
                          kernels.count(parts + begin, end - begin, tree.ranges, counts);
                        });
    partition.walk([=, to_words = &words_[tie.begin], to_order = &order_[tie.begin]](
                       std::size_t begin, std::size_t end, std::size_t* __restrict cursors) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t slot = cursors[parts[i]]++;
        store_in_slot(to_words, slot, words[i]);
        store_in_slot(to_order, slot, static_cast<std::int64_t>(rows[i]));
      }
    });
    return partition;
  }

  // Sorts `rows` into the tie's slots, but for a part that has most of them, which it returns.
  std::optional<Tie> partition(Tie tie, RowList rows, std::size_t threads) {
    std::uint64_t* words = &spare_words_[tie.begin];
    const std::size_t prefix_end = make_words(tie, rows, words, threads_for(tie, threads));
    const std::size_t sort_threads = streaming_threads(tie.size() * kSortBytes, threads);
    std::vector<std::optional<TieSorter>> sorters(
        threads_for({tie.begin, tie.end, tie.column, true}, threads));
    const std::size_t count =
        std::clamp(std::bit_ceil(std::max(tie.size() / kPartRows, 8 * sorters.size())), kMinRanges,
                   kQuickRanges);
    const KeyReader<std::uint64_t> reader({words, tie.size()});
    const Splitters splitters(
        reader.sample(std::min(tie.size(), count * kSamplesPerPart), tie.pivot(), sort_threads),
        count);
    const Partition parts = scatter(tie, rows, words, splitters.tree(), sort_threads);

    std::optional<Tie> most;
    parallel_for(count, sorters.size(), [&](std::size_t part, std::size_t worker) {
      const std::size_t begin = tie.begin + parts.first_slot(part);
      const std::size_t end = begin + parts.slots(part);
      if (begin == end) return;
      TieSorter& sorter = sorters[worker] ? *sorters[worker] : sorters[worker].emplace(rows_);
      const std::size_t share = std::max<std::size_t>(threads * (end - begin) / tie.size(), 1);
      Tie rest{begin, end, tie.column, tie.by_pivot};
      if (const std::optional<std::uint64_t> word = splitters.sole_key(part)) {
        rest = tie.narrowed(begin, end, *word, prefix_end, source_.columns());
      } else if (rest.size() <= kMaxRangeSize) {
        return sorter.sort_part(tie, begin, end, prefix_end);
      }
      if (rest.column == source_.columns()) {
        std::fill(&starts_[begin], starts_.data() + end, 0);
        starts_[begin] = 1;
      } else if (2 * rest.size() > tie.size()) {
        most = rest;
      } else {
        sort(rest, sorter, share);
      }
    });
    return most;
  }

  const RowSource& source_;
  const Packing& packing_;
  const std::size_t size_ = source_.rows();
  Buffer<std::int64_t> order_{size_};
  Buffer<std::uint64_t> words_{size_};
  Buffer<std::uint8_t> starts_{size_};
  const SortedRows rows_{source_, packing_, order_.data(), words_.data(), starts_.data()};

  // What a partition moves from.
  Buffer<std::int64_t> spare_order_;
  Buffer<std::uint64_t> spare_words_;
};

}  // namespace

Result classes_by_sort(const RowSource& source, const Packing& packing, UniqueOptions wanted,
                       std::size_t threads) {
  RowSorter sorter(source, packing);
  sorter.sort_all(threads);
  return sorter.classes(wanted, threads);
}

}  // namespace tallymark::cpu
