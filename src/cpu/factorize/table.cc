#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "cpu/factorize/outliers.h"
#include "cpu/factorize/renumber.h"
#include "cpu/factorize/schedules.h"
#include "cpu/factorize/step.h"
#include "cpu/factorize/tally.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Each thread tallies one share of the input. The tallies merge into one bitmap, which lists the
// values in order and ranks any key by counting bits.
template <class Key>
class TableSchedule {
 public:
  TableSchedule(const Task<Key>& task, const TablePlan& plan) : task_(task), plan_(plan) {}

  std::optional<Result> run() {
    parallel_for(shares_.count(), task_.threads,
                 [&](std::size_t share, std::size_t) { tally(share); });
    if (given_up_) return std::nullopt;
    Outliers<Key> outliers;
    for (Outliers<Key>& later : outliers_) outliers.append(std::move(later));
    outliers.solve(task_, base_);

    const Chunks slices(words_, merge_threads_ == 1 ? 1 : 4 * merge_threads_);
    std::vector<std::size_t> first_rank(slices.count() + 1, outliers.distinct_below());
    parallel_for(slices.count(), merge_threads_, [&](std::size_t slice, std::size_t) {
      first_rank[slice + 1] = merge(slices.begin(slice), slices.end(slice));
    });
    std::partial_sum(first_rank.begin(), first_rank.end(), first_rank.begin());

    const std::size_t inside = first_rank.back() - first_rank.front();
    task_.resize(result_, inside + outliers.distinct());
    const auto has_carries = [](const Tally<Key>& tally) { return !tally.carries().empty(); };
    if (task_.wants_positions() || std::ranges::any_of(tallies_, has_carries)) {
      ranks_.resize(2 * words_);
    }
    parallel_for(slices.count(), merge_threads_, [&](std::size_t slice, std::size_t) {
      write_values(slices.begin(slice), slices.end(slice), first_rank[slice]);
    });
    parallel_for(tallies_.size(), ranks_.empty() ? 1 : merge_threads_,
                 [&](std::size_t share, std::size_t) { add_carries(tallies_[share]); });
    outliers.write(task_, inside, result_);
    if (task_.wanted.inverse) inverse_ = task_.new_inverse(result_, inside + outliers.distinct());
    if (task_.wants_positions()) write_positions(outliers);
    return std::move(result_);
  }

 private:
  // Merging this many words of one table takes long enough to repay waking a thread.
  static constexpr std::size_t kWordsPerThread = 2048;

  // Calls visit(offsets, runs, position) for each block while it returns true. Outliers get the
  // offset span_, whose cell is a spare, and are added to `outliers` unless that is null.
  template <class Visitor>
  void while_offsets(std::size_t begin, std::size_t end, Outliers<Key>* outliers,
                     const Visitor& visit) const {
    RunCollapser<Key> collapser;
    Block<std::uint32_t> offsets;
    task_.input.while_blocks(begin, end, [&](const Key* keys, auto size, std::size_t position) {
      const Runs<Key> runs = collapser.collapse(keys, size);
      const bool inside =
          (step_.is_one() ? keys_.offsets(runs.keys, runs.size, base_, 0, offsets.data())
                          : step_.offsets({runs.keys, runs.size}, base_, offsets.data())) < span_;
      if (!inside) set_outliers_apart(runs, position, offsets.data(), outliers);
      return visit(offsets.data(), runs, position);
    });
  }

  // The tails of a bell put one or two in most blocks.
  void set_outliers_apart(const Runs<Key>& runs, std::size_t position, std::uint32_t* offsets,
                          Outliers<Key>* outliers) const {
    Block<std::uint32_t> outside;
    const std::size_t count = keys_.find_outside(
        runs.keys, runs.size, {base_, static_cast<Key>(plan_.bounds.max)}, outside.data());
    // A key between two steps has no cell, and cannot be ranked as an outlier either.
    for (std::size_t run = 0, next = 0; !step_.is_one() && run < runs.size; ++run) {
      if (next < count && outside[next] == run) {
        ++next;
      } else if (step_.quotient(runs.keys[run] - base_) >= span_) {
        given_up_ = true;
        offsets[run] = static_cast<std::uint32_t>(span_);
      }
    }
    for (const std::uint32_t run : std::span(outside.data(), count)) {
      offsets[run] = static_cast<std::uint32_t>(span_);
      for (std::size_t i = runs.start(run); outliers != nullptr && i < runs.start(run + 1); ++i)
        outliers->add(runs.keys[run], position + i);
    }
  }

  BitmapWord& spare_word(Tally<Key>& tally) const { return tally.bitmap()[span_ / kWordBits]; }
  BitmapWord spare_bit() const { return BitmapWord{1} << (span_ % kWordBits); }

  void tally(std::size_t share) {
    Tally<Key> tally(plan_.cells, words_);
    Outliers<Key> outliers;
    // Without counts, a share that has seen every possible key has nothing left to learn.
    const bool can_saturate = !task_.wanted.counts && span_ - 1 == task_.input.format().max_key();
    std::size_t next_check = shares_.begin(share) + 16 * span_;
    while_offsets(shares_.begin(share), shares_.end(share), &outliers,
                  [&](const std::uint32_t* offsets, const Runs<Key>& runs, std::size_t position) {
                    tally.add(offsets, runs);
                    if (outliers.size() > plan_.max_outliers) given_up_ = true;
                    if (!can_saturate || position < next_check) return !given_up_;
                    next_check += position - shares_.begin(share);
                    tally.update_bitmap();
                    return bitmaps_.count(tally.bitmap().data(), words_) < span_;
                  });
    tally.update_bitmap();
    spare_word(tally) &= ~spare_bit();
    tallies_[share] = std::move(tally);
    outliers_[share] = std::move(outliers);
  }

  // Leaves in each share's bitmap the keys of that share and all before, so the last has all.
  std::size_t merge(std::size_t begin, std::size_t end) {
    for (std::size_t share = 1; share < tallies_.size(); ++share) {
      const BitmapWord* before = tallies_[share - 1].bitmap().data();
      BitmapWord* own = tallies_[share].bitmap().data();
      for (std::size_t word = begin; word < end; ++word) own[word] |= before[word];
      if (task_.wanted.index)
        std::atomic_ref(known_[share]) += bitmaps_.count(before + begin, end - begin);
    }
    const std::size_t keys = bitmaps_.count(&tallies_.back().bitmap()[begin], end - begin);
    std::atomic_ref(known_[shares_.count()]) += keys;
    return keys;
  }

  void write_values(std::size_t begin, std::size_t end, std::size_t rank) {
    const BitmapWord* bitmap = tallies_.back().bitmap().data();
    if (!ranks_.empty()) bitmaps_.make_ranks(bitmap + begin, end - begin, rank, &ranks_[2 * begin]);

    constexpr std::size_t kWordsPerBlock = kBlockSize / kWordBits;
    Block<Key> keys;
    for (std::size_t word = begin; word < end; word += kWordsPerBlock) {
      const std::size_t size =
          bitmaps_.list(bitmap + word, std::min(kWordsPerBlock, end - word),
                        static_cast<Key>(base_ + word * kWordBits), keys.data());
      if (task_.wanted.counts) {
        write_counts({keys.data(), size}, word * kWordBits, result_.counts.data() + rank);
      }
      if (!step_.is_one()) step_.spread({keys.data(), size}, base_);
      task_.input.decode(keys.data(), size, result_.values.data(), rank);
      rank += size;
    }
  }

  // For the keys of a block of cells. Many tables are first summed on whole vectors.
  void write_counts(std::span<const Key> keys, std::size_t first_cell, std::int64_t* counts) const {
    const auto pick = [=, base = base_](const auto* cells, std::size_t skipped) {
      for (std::size_t i = 0; i < keys.size(); ++i) counts[i] += cells[keys[i] - base - skipped];
    };
    std::fill_n(counts, keys.size(), 0);
    if (tallies_.size() < 3 || keys.size() < kBlockSize / 4) {
      for (const auto& tally : tallies_) tally.visit_counts([&](auto* cells) { pick(cells, 0); });
      return;
    }
    Block<std::uint32_t> sums{};
    const std::size_t size = std::min(kBlockSize, words_ * kWordBits - first_cell);
    for (const auto& tally : tallies_) {
      tally.visit_counts([&](const auto* __restrict cells) {
        for (std::size_t i = 0; i < size; ++i) sums[i] += cells[first_cell + i];
      });
    }
    pick(sums.data(), first_cell);
  }

  void add_carries(const Tally<Key>& tally) {
    for (const auto& [offset, amount] : tally.carries()) {
      if (offset == span_) continue;
      std::uint32_t rank = 0;
      bitmaps_.look_up(ranks_.data(), &offset, 1, &rank);
      std::atomic_ref(result_.counts[rank]) += amount;
    }
  }

  void write_positions(const Outliers<Key>& outliers) {
    // The ranks have replaced the last bitmap, so it can serve as the first share's empty one.
    if (task_.wanted.index) std::ranges::fill(tallies_.back().bitmap(), 0);
    const auto find_index = [&](std::size_t share, std::size_t) { write_index(share); };
    std::size_t index_tasks = task_.wanted.index ? shares_.count() : 0;
    if (!task_.wanted.sorted && outliers.distinct() == 0) {
      // The shares meet their new keys in the very order that is wanted.
      result_.values = {};
      places_.resize(result_.index.size());
      for_each_streamed_chunk(
          places_.size(), sizeof places_[0], task_.threads,
          [&](auto begin, auto end) { std::fill(&places_[begin], places_.data() + end, 0); });
      parallel_for(std::exchange(index_tasks, 0), task_.threads, find_index);
      if (task_.wanted.counts) permute(result_.counts, places_, task_.threads);
    } else if (!task_.wanted.sorted) {
      parallel_for(std::exchange(index_tasks, 0), task_.threads, find_index);
      result_.values = {};
      places_ = sort_by_index(result_, task_.wanted.inverse, task_.threads);
    }
    if (task_.wanted.inverse) tabulate_codes();

    // The shares' searches for the index are uneven, so the inverse is cut finer to fill the gaps.
    const Chunks chunks = Chunks::balanced(task_.wanted.inverse ? task_.size() : 0, task_.threads);
    parallel_for(index_tasks + chunks.count(), task_.threads, [&](std::size_t task, std::size_t) {
      if (task < index_tasks) return find_index(task, 0);
      write_inverse(chunks.begin(task - index_tasks), chunks.end(task - index_tasks));
    });
    outliers.for_each_rank(task_.threads, [&](std::size_t position, std::size_t rank) {
      inverse_.set(position, places_.empty() ? rank : static_cast<std::size_t>(places_[rank]));
    });
  }

  // What the inverse holds for each offset.
  void look_up(const std::uint32_t* offsets, std::size_t size, std::uint32_t* codes) const {
    bitmaps_.look_up(ranks_.data(), offsets, size, codes);
    if (places_.empty()) return;
    // Offsets that do not occur may rank past the end.
    const std::size_t last = places_.size() - 1;
    for (std::size_t i = 0; i < size; ++i)
      codes[i] = static_cast<std::uint32_t>(places_[std::min<std::size_t>(codes[i], last)]);
  }

  // One load from a table of codes beats counting bits while the table is cached, and always beats
  // counting bits and then loading.
  void tabulate_codes() {
    const std::size_t most = places_.empty() ? this_machine(1).l2_bytes / 2 / sizeof(std::uint32_t)
                                             : 2 * places_.size() + kBlockSize;
    if (span_ > std::min(most, task_.size() / 2)) return;
    codes_.resize(span_ + 1);
    for_each_streamed_chunk(span_ + 1, kCacheLine / 2, task_.threads, [&](auto begin, auto end) {
      std::iota(&codes_[begin], codes_.data() + end, static_cast<std::uint32_t>(begin));
      look_up(&codes_[begin], end - begin, &codes_[begin]);
    });
  }

  // Writes the index by rank or, if there are places to fill, by first appearance.
  void write_index(std::size_t share) {
    std::size_t next = known_[share];
    const std::size_t end = known_[share + 1];
    if (next == end) return;
    Tally<Key>& before = share == 0 ? tallies_.back() : tallies_[share - 1];
    spare_word(before) |= spare_bit();
    BitmapWord* seen = before.bitmap().data();
    Block<std::uint32_t> firsts;
    Block<std::uint32_t> ranks;
    while_offsets(shares_.begin(share), shares_.end(share), nullptr,
                  [&](std::uint32_t* offsets, const Runs<Key>& runs, std::size_t position) {
                    const std::size_t found =
                        bitmaps_.insert_new(offsets, runs.size, seen, firsts.data());
                    for (std::size_t i = 0; i < found; ++i) offsets[i] = offsets[firsts[i]];
                    bitmaps_.look_up(ranks_.data(), offsets, found, ranks.data());
                    // The bounds matter only if another thread changes the input.
                    for (std::size_t i = 0;
                         i < found && next < end && ranks[i] < result_.index.size(); ++i, ++next) {
                      if (!places_.empty())
                        store_to(places_[ranks[i]], static_cast<std::int64_t>(next));
                      store_to(result_.index[places_.empty() ? ranks[i] : next],
                               static_cast<std::int64_t>(position + runs.start(firsts[i])));
                    }
                    return next < end;
                  });
  }

  void write_inverse(std::size_t begin, std::size_t end) {
    while_offsets(begin, end, nullptr,
                  [&](std::uint32_t* offsets, const Runs<Key>& runs, std::size_t position) {
                    if (const std::uint32_t* codes = codes_.data()) {
                      for (std::size_t i = 0; i < runs.size; ++i) offsets[i] = codes[offsets[i]];
                    } else {
                      look_up(offsets, runs.size, offsets);
                    }
                    inverse_.write(position, {offsets, runs.size}, runs.starts);
                    return true;
                  });
  }

  const Task<Key>& task_;
  const TablePlan& plan_;
  const KeyKernels<Key>& keys_ = KeyKernels<Key>::get();
  const BitmapKernels<Key>& bitmaps_ = BitmapKernels<Key>::get();
  const Key base_ = static_cast<Key>(plan_.bounds.min);
  const std::size_t span_ = plan_.cells_spanned();
  const Step<Key> step_{static_cast<Key>(plan_.step)};
  const std::size_t words_ = divide_up(span_ + 1, kWordBits);
  const Chunks shares_{task_.size(), plan_.shares};
  const std::size_t merge_threads_ =
      std::min(task_.threads,
               divide_up(words_* shares_.count() * (task_.wanted.counts ? 4 : 1), kWordsPerThread));
  std::vector<Tally<Key>> tallies_{shares_.count()};
  std::vector<Outliers<Key>> outliers_{shares_.count()};
  // How many keys occur before each share.
  Buffer<std::size_t> known_ = zeroed<std::size_t>(shares_.count() + 1);
  Buffer<RankEntry> ranks_;
  Buffer<std::int64_t> places_;  // By rank, in the order of first appearance.
  Buffer<std::uint32_t> codes_;  // By offset.
  mutable std::atomic<bool> given_up_ = false;
  CodeSpan inverse_;
  Result result_;
};

}  // namespace

template <class Key>
std::optional<Result> factorize_by_table(const Task<Key>& task, const TablePlan& plan) {
  return TableSchedule<Key>(task, plan).run();
}

template std::optional<Result> factorize_by_table(const Task<std::uint32_t>&, const TablePlan&);
template std::optional<Result> factorize_by_table(const Task<std::uint64_t>&, const TablePlan&);

}  // namespace tallymark::cpu
