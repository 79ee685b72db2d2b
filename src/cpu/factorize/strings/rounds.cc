// All threads search one table, which changes only between rounds. Each keeps the strings that it
// lacks, the "newcomers", in a small table of its own. Those then join it in input order, so that
// an id is a code from the start.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "cpu/factorize/factorize.h"
#include "cpu/factorize/strings/block.h"
#include "cpu/factorize/strings/schedules.h"
#include "cpu/factorize/strings/table.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// A few strings are found fastest in a table with room for many, whose slots take 3 us to clear.
constexpr std::size_t kFirstCapacity = 16384;

// From this many classes, a sample repays itself.
constexpr std::size_t kSampledClasses = 4096;

// A round ends before a thread has more than this many chunks' worth of newcomers, or of rows that
// wait for their codes. Both then stay in the L2 cache, unless the entries are long.
constexpr std::size_t kNewcomerChunks = 2;
constexpr std::size_t kWaitingChunks = 8;

// Rounds lengthen by this much, since a string that is new to one is dear all through it.
constexpr std::size_t kRoundGrowth = 4;

// Looks up a block of strings at a time.
class Searcher {
 public:
  Searcher(const StringSource& strings, const StringHasher& hasher, std::size_t pieces)
      : hasher_(hasher),
        // A string that is narrowed must fit, since its address would not last.
        block_(strings, pieces * Piece::kBytes - 1),
        entries_{storage_.reserve(std::min(kBlockSize, strings.size()) * pieces), hashes_.data(),
                 pieces} {}

  // Returns which ones the table lacks. The others have their ids.
  std::span<const std::uint32_t> look_up(const StringTable& table, std::size_t begin,
                                         std::size_t count) {
    block_.read(begin, count);
    // Strings that are not padded lie each in a place of its own, or at the end.
    const std::size_t read_ahead = block_.padded() ? kReadAheadBytes : 0;
    block_.pad();
    return {absent_.data(),
            kernels_.look_up(table.view(), hasher_, block_.texts(), read_ahead, entries_.data,
                             hashes_.data(), ids.data(), absent_.data())};
  }

  Entries entries() const { return entries_; }

  Block<std::uint32_t> ids;

 private:
  const EntryKernels& kernels_ = EntryKernels::get();
  const StringHasher& hasher_;
  TextBlock block_;
  Block<std::uint64_t> hashes_;
  Block<std::uint32_t> absent_;
  Scratch<Piece> storage_;
  Entries entries_;
};

// A table with the position at which each of its strings was first met.
struct Numbering {
  Numbering(std::size_t pieces, std::size_t capacity)
      : table(pieces, capacity), firsts(table.capacity()) {}

  // Writes an id for each pick.
  template <class PositionOf>
  void add(Entries entries, std::span<const std::uint32_t> picks, std::uint32_t* ids,
           const PositionOf& position_of) {
    std::int64_t* next = firsts.data() + table.size();
    Block<std::uint32_t> added;
    const std::size_t count = table.add(entries, picks, ids, added.data());
    for (std::size_t i = 0; i < count; ++i)
      next[i] = static_cast<std::int64_t>(position_of(added[i]));
  }

  StringTable table;
  Buffer<std::int64_t> firsts;
};

class RoundSchedule {
 public:
  RoundSchedule(const StringSource& strings, const StringPlan& plan, std::uint64_t hash_mask)
      : strings_(strings), plan_(plan), hasher_(hash_mask) {}

  std::optional<Classes> run() {
    if (!(plan_.threads == 1 ? run_alone() : run_rounds())) return std::nullopt;
    known_.firsts.resize(known_.table.size());
    return Classes{std::move(known_.firsts), std::move(codes_)};
  }

 private:
  // A row of a chunk, and its string among the newcomers.
  struct Waiting {
    std::uint32_t row;
    std::uint32_t newcomer;
  };

  struct Worker {
    explicit Worker(const RoundSchedule& of)
        : searcher(of.strings_, of.hasher_, of.plan_.pieces),
          newcomers(of.plan_.pieces, kNewcomerChunks * of.plan_.chunk),
          codes(newcomers.table.capacity()),
          waiting(kWaitingChunks * of.plan_.chunk) {}

    Searcher searcher;
    Numbering newcomers;
    Buffer<std::uint32_t> codes;  // Of the newcomers, once they have joined.
    Buffer<Waiting> waiting;
    std::size_t waiting_count = 0;
    std::size_t round = 0;  // The first row of that in which it last worked.
  };

  // What a chunk has left with its worker.
  struct Finds {
    Worker* worker;
    std::size_t first_row;
    std::span<const Waiting> waiting;
    std::size_t first_newcomer;
    std::size_t newcomers;
    std::size_t newcomers_before;  // In the round.
  };

  // One thread adds what it lacks at once.
  bool run_alone() {
    Searcher searcher(strings_, hasher_, plan_.pieces);
    while (done_ < strings_.size()) {
      // At first all are absent, which makes a repeat twice as dear.
      const std::size_t count =
          std::min(done_ == 0 ? kBlockSize / 4 : kBlockSize, strings_.size() - done_);
      const auto absent = searcher.look_up(known_.table, done_, count);
      if (!make_room(absent.size(), done_ + count)) return false;
      known_.add(searcher.entries(), absent, searcher.ids.data(),
                 [&](std::size_t i) { return done_ + i; });
      widen_codes();
      codes_.span().write(done_, {searcher.ids.data(), count}, nullptr);
      done_ += count;
    }
    return true;
  }

  bool run_rounds() {
    workers_.resize(plan_.threads);
    for (std::size_t chunks = plan_.threads; done_ < strings_.size();) {
      std::vector<Finds> finds = search(chunks);
      chunks = kRoundGrowth * std::max(finds.size(), plan_.threads);
      done_ = std::min(done_ + finds.size() * plan_.chunk, strings_.size());
      std::erase_if(finds, [](const Finds& each) { return each.waiting.empty(); });
      if (!merge(finds)) return false;
      widen_codes();
      for_each_of(finds, [&](const Finds& own) {
        codes_.span().visit([&]<class Code>(Code* codes) {
          const std::uint32_t* of_newcomers = own.worker->codes.data();
          codes += own.first_row;
          for (const auto [row, newcomer] : own.waiting)
            codes[row] = static_cast<Code>(of_newcomers[newcomer]);
        });
      });
    }
    return true;
  }

  // Takes up to that many of the next chunks.
  std::vector<Finds> search(std::size_t chunks) {
    std::vector<Finds> finds(std::min(chunks, divide_up(strings_.size() - done_, plan_.chunk)));
    // A task that starts late must leave no gap, so chunks are counted apart from tasks.
    std::atomic<std::size_t> taken = 0;
    std::atomic<bool> full = false;
    parallel_for(finds.size(), plan_.threads, [&](std::size_t, std::size_t number) {
      if (full) return;
      if (!workers_[number]) workers_[number] = std::make_unique<Worker>(*this);
      Worker& worker = *workers_[number];
      if (std::exchange(worker.round, done_) != done_ && std::exchange(worker.waiting_count, 0) > 0)
        worker.newcomers.table.clear();
      const std::size_t chunk = taken++;
      finds[chunk] = search_chunk(done_ + chunk * plan_.chunk, worker);
      if (worker.newcomers.table.size() + plan_.chunk > worker.newcomers.table.capacity() ||
          worker.waiting_count + plan_.chunk > worker.waiting.size())
        full = true;
    });
    finds.resize(taken);
    return finds;
  }

  Finds search_chunk(std::size_t first_row, Worker& worker) {
    const std::size_t first_newcomer = worker.newcomers.table.size();
    Waiting* const first_waiting = worker.waiting.data() + worker.waiting_count;
    Waiting* waiting = first_waiting;
    std::uint32_t* ids = worker.searcher.ids.data();
    const std::size_t rows = std::min(plan_.chunk, strings_.size() - first_row);
    for (std::size_t row = 0; row < rows; row += kBlockSize) {
      const std::size_t count = std::min(kBlockSize, rows - row);
      const auto absent = worker.searcher.look_up(known_.table, first_row + row, count);
      worker.newcomers.add(worker.searcher.entries(), absent, ids,
                           [=](std::size_t i) { return first_row + row + i; });
      for (const std::uint32_t i : absent)
        *waiting++ = {static_cast<std::uint32_t>(row + i), ids[i]};
      codes_.span().write(first_row + row, {ids, count}, nullptr);
    }
    worker.waiting_count += static_cast<std::size_t>(waiting - first_waiting);
    return {&worker,
            first_row,
            {first_waiting, waiting},
            first_newcomer,
            worker.newcomers.table.size() - first_newcomer,
            0};
  }

  // Gives the newcomers their codes. Returns false if they are too many.
  bool merge(std::span<Finds> finds) {
    std::size_t count = 0;
    for (Finds& each : finds) each.newcomers_before = std::exchange(count, count + each.newcomers);
    if (count >= plan_.min_shared_merge) {
      Buffer<std::uint64_t> hashes(count);
      Buffer<const Piece*> entries(count);
      for_each_of(finds, [&](const Finds& own) {
        const Entries from = entries_of(own);
        std::copy_n(from.hashes, own.newcomers, hashes.data() + own.newcomers_before);
        const Piece** addresses = entries.data() + own.newcomers_before;
        for (std::size_t i = 0, size = own.newcomers; i < size; ++i) addresses[i] = from.at(i);
      });
      Classes by_hash = classes_of(KeyReader<std::uint64_t>(std::span<const std::uint64_t>(hashes)),
                                   false, plan_.threads);
      if (!make_room(by_hash.size(), done_)) return false;
      if (merge_on_all_threads(finds, by_hash, entries)) return true;
    }
    return std::ranges::all_of(finds, [&](const Finds& each) { return merge_alone(each); });
  }

  // Returns false, with the table as it was, if two that differ have the same hash.
  bool merge_on_all_threads(std::span<const Finds> finds, Classes& by_hash,
                            std::span<const Piece* const> entries) {
    const std::size_t size = known_.table.size();
    std::atomic<bool> collided = false;
    for_each_of(finds, [&](const Finds own) {
      const Entries from = entries_of(own);
      const Entries to = known_.table.view().entries;
      std::uint32_t* codes = own.worker->codes.data() + own.first_newcomer;
      const std::int64_t* firsts = own.worker->newcomers.firsts.data() + own.first_newcomer;
      by_hash.codes.span().visit([&](const auto* classes) {
        for (std::size_t i = 0; i < own.newcomers; ++i)
          codes[i] = static_cast<std::uint32_t>(size + classes[own.newcomers_before + i]);
      });
      for (std::size_t i = 0; i < own.newcomers; ++i) {
        const auto first = static_cast<std::size_t>(by_hash.index[codes[i] - size]);
        if (first == own.newcomers_before + i) {
          to.set(codes[i], from, i);
          known_.firsts[codes[i]] = firsts[i];
        } else if (!from.are_of_one_string(from.at(i), entries[first])) {
          collided = true;
        }
      }
    });
    if (!collided) known_.table.extend(by_hash.size(), plan_.threads);
    return !collided;
  }

  bool merge_alone(const Finds& finds) {
    Block<std::uint32_t> all;
    std::iota(all.begin(), all.end(), 0);
    for (std::size_t begin = 0; begin < finds.newcomers; begin += kBlockSize) {
      const std::size_t count = std::min(kBlockSize, finds.newcomers - begin);
      const std::size_t first = finds.first_newcomer + begin;
      const std::int64_t* positions = &finds.worker->newcomers.firsts[first];
      if (!make_room(count, static_cast<std::size_t>(positions[count - 1]) + 1)) return false;
      known_.add(entries_of(finds).from(begin), {all.data(), count}, &finds.worker->codes[first],
                 [=](std::size_t i) { return positions[i]; });
    }
    return true;
  }

  // A thread takes first what its own worker found, which lies in its caches.
  template <class Visitor>
  void for_each_of(std::span<const Finds> finds, const Visitor& visit) const {
    std::vector<std::atomic<bool>> taken(workers_.size());
    parallel_for(finds.empty() ? 0 : taken.size(), plan_.threads,
                 [&](std::size_t, std::size_t number) {
                   while (taken[number].exchange(true)) number = (number + 1) % taken.size();
                   for (const Finds& each : finds) {
                     if (each.worker == workers_[number].get()) visit(each);
                   }
                 });
  }

  static Entries entries_of(const Finds& finds) {
    return finds.worker->newcomers.table.view().entries.from(finds.first_newcomer);
  }

  // For more classes, with which so many rows have been seen. Returns false if there is no hope of
  // staying within the limit.
  bool make_room(std::size_t more, std::size_t rows) {
    const std::size_t needed = known_.table.size() + more;
    if (needed > plan_.limit) return false;
    const double scale = static_cast<double>(strings_.size()) / static_cast<double>(rows);
    const auto times = [=](double factor) {
      return static_cast<std::size_t>(static_cast<double>(needed) * factor);
    };
    std::size_t expected = needed;
    if (needed > kSampledClasses && !sampled_ && times(scale) > known_.table.capacity()) {
      sampled_ = true;
      // The rows so far mislead where the input goes round in cycles, and a sample where it has
      // runs.
      expected =
          std::max(needed, std::min(times(scale), estimate_distinct(strings_, plan_.threads)));
      if (expected > plan_.max_expected) return false;
    } else if (needed > known_.table.capacity()) {
      // Between no more classes, and as many more as the rows so far have had.
      expected = std::min(times(std::sqrt(scale)), plan_.limit);
    }
    if (expected <= known_.table.capacity()) return true;
    if (known_.table.size() > plan_.max_copied) return false;
    known_.table.grow(expected, plan_.threads);
    known_.firsts.resize(known_.table.size());
    known_.firsts.resize(known_.table.capacity());
    return true;
  }

  void widen_codes() {
    const std::size_t width = Codes::width_for(known_.table.size());
    if (width == codes_.span().width) return;
    Codes wider(strings_.size(), width);
    codes_.span().copy_all(done_, {}, wider.span(), plan_.threads);
    codes_ = std::move(wider);
  }

  const StringSource& strings_;
  const StringPlan& plan_;
  const StringHasher hasher_;
  Numbering known_{plan_.pieces, std::min(strings_.size(), kFirstCapacity)};
  Codes codes_{strings_.size(), 1};
  std::size_t done_ = 0;  // Rows.
  std::vector<std::unique_ptr<Worker>> workers_;
  bool sampled_ = false;
};

}  // namespace

std::optional<Classes> classes_in_rounds(const StringSource& strings, const StringPlan& plan,
                                         std::uint64_t hash_mask) {
  return RoundSchedule(strings, plan, hash_mask).run();
}

}  // namespace tallymark::cpu
