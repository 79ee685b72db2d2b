#include "cpu/keyset/hash.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>
#include <vector>

#include "cpu/factorize/factorize.h"
#include "cpu/factorize/id_counts.h"
#include "cpu/factorize/renumber.h"
#include "cpu/factorize/schedules.h"
#include "cpu/keys/run_collapser.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Threads number the keys in a set, one for all or one each, and write those ids as the inverse.
// Ranking the keys of all sets together then tells what each id stands for. By first appearance,
// sets of their own each take one share of the input, and so number its keys in the wanted order.
template <class Key>
class HashSchedule {
 public:
  HashSchedule(const Task<Key>& task, const HashPlan& plan) : task_(task), plan_(plan) {}

  std::optional<Result> run() {
    if (task_.wanted.inverse) ids_ = task_.new_inverse(result_, UINT32_MAX);
    if (plan_.head > 0) head_keys_ = solve_head();
    if (plan_.shared) start_set(workers_[0], task_.threads);
    if (!scan_input() || (by_shares_ && !join_shares())) return std::nullopt;

    by_shares_ ? write_values(workers_[0].set->keys().first(classes_)) : write_values(rank_keys());
    for (Worker& worker : workers_) {
      if (worker.set && (task_.wanted.index || task_.wanted.counts)) write_totals(worker);
    }
    // Keys do not tell which zero or NaN came first.
    if (!task_.wanted.sorted && (!by_shares_ || task_.input.lost_bits() != 0)) result_.values = {};
    if (!task_.wanted.sorted && !by_shares_) {
      const Buffer<std::int64_t> places =
          sort_by_index(result_, task_.wanted.inverse, task_.threads);
      if (task_.wanted.inverse) relabel(ranks_, places, task_.threads);
    }
    if (task_.wanted.inverse) write_ranks();
    return std::move(result_);
  }

 private:
  using Set = HashSet<Key>;

  struct alignas(kCacheLine) Worker {
    std::unique_ptr<Set> set;  // Only the first has one if it is shared.
    SetGrowth growth;
    std::size_t first_id = 0;  // Where its set's ids begin among those of all sets.
    Set::Builder builder;
    IdCounts counters;
    std::size_t elements = 0;
  };

  Worker& owner_for(Worker& worker) { return plan_.shared ? workers_[0] : worker; }

  // Its keys get their ranks as ids. If they are all the keys, the inverse is written only once.
  Buffer<Key> solve_head() const {
    Buffer<Key> keys(plan_.head);
    task_.input.read(0, keys.size(), keys.data());
    const Layout head = unsigned_layout(keys);
    return Buffer<Key>(factorize(head, {.sorted = task_.wanted.sorted}, task_.threads).values);
  }

  // The scan will find the true positions of the head's keys, which are all before its end.
  void start_set(Worker& worker, std::size_t builders) {
    const std::size_t size = head_keys_.size();
    worker.set =
        std::make_unique<Set>(size > 0 ? head_keys_[0] : task_.input.at(0), plan_.head,
                              std::max(plan_.expected, size), builders, task_.wanted.index);
    Block<std::uint32_t> ids;
    for (std::size_t first = 0; first < size && !congested_; first += kBlockSize) {
      worker.set->insert({&head_keys_[first], std::min(kBlockSize, size - first)}, plan_.head,
                         nullptr, worker.builder, ids.data());
      if (worker.builder.congested()) congested_ = true;
    }
  }

  // Threads stop when a shared set is full, and go on where they were once it has grown.
  bool scan_input() {
    std::vector<std::size_t> next(chunks_.count());
    for (std::size_t chunk = 0; chunk < next.size(); ++chunk) next[chunk] = chunks_.begin(chunk);
    const auto add_elements = [](std::size_t sum, const Worker& by) { return sum + by.elements; };
    do {
      stopped_ = false;
      parallel_for(next.size(), task_.threads, [&](std::size_t chunk, std::size_t thread) {
        if (stopped_) return;
        Worker& worker = workers_[by_shares_ ? chunk : thread];
        owners_[chunk] = &owner_for(worker);
        if (!owners_[chunk]->set) start_set(*owners_[chunk], 1);
        next[chunk] = scan(next[chunk], chunks_.end(chunk), worker);
      });
    } while (
        stopped_ && plan_.shared && !congested_ &&
        grow(workers_[0], std::accumulate(workers_.begin(), workers_.end(), 0UL, add_elements)));
    return !stopped_;
  }

  // Unless there is no hope of staying within the limit.
  bool grow(Worker& owner, std::size_t elements) {
    const SetGrowth now{static_cast<double>(owner.set->capacity()), static_cast<double>(elements)};
    const std::size_t share = task_.size() / (plan_.shared ? 1 : task_.threads);
    if (outgrows(plan_, std::exchange(owner.growth, now), now, share)) return false;
    owner.set->grow(plan_.shared ? task_.threads : 1);
    return true;
  }

  // Returns how far it came.
  std::size_t scan(std::size_t done, std::size_t end, Worker& worker) {
    Set& set = *owner_for(worker).set;
    RunCollapser<Key> collapser;
    Block<std::uint32_t> ids;
    task_.input.while_blocks(done, end, [&](const Key* keys, auto size, std::size_t position) {
      const Runs<Key> runs = collapser.collapse(keys, size);
      if (congested_ || worker.builder.congested()) stopped_ = congested_ = true;
      while (
          !set.insert({runs.keys, runs.size}, position, runs.starts, worker.builder, ids.data())) {
        if (!plan_.shared && grow(worker, worker.elements)) continue;
        stopped_ = true;
        return false;
      }
      if (task_.wanted.counts) {
        runs.collapsed()
            ? worker.counters.add_runs(ids.data(), runs.size, runs.starts, set.capacity())
            : worker.counters.add(ids.data(), size, set.capacity());
      }
      if (task_.wanted.inverse) ids_.write(position, {ids.data(), runs.size}, runs.starts);
      worker.elements += size;
      done = position + size;
      return !stopped_;
    });
    return done;
  }

  // The later sets' keys join the first set, whose ids are then the ranks. Returns false if they
  // collide.
  bool join_shares() {
    Worker& first = workers_[0];
    std::size_t ids = 0;
    for (Worker& later : std::span(workers_).subspan(1)) {
      later.first_id = ids;
      if (later.set) ids += later.set->finish().size();
    }
    ranks_.resize(ids);
    for (Worker& later : std::span(workers_).subspan(1, chunks_.count() - 1)) {
      const std::span<const Key> keys = later.set->keys();
      Block<std::uint32_t> ranks;
      for (std::size_t id = 0; id < keys.size(); id += kBlockSize) {
        const auto block = keys.subspan(id, std::min(kBlockSize, keys.size() - id));
        // Their positions are in their own set, and beat this one.
        while (!first.set->insert(block, task_.size(), nullptr, first.builder, ranks.data()))
          first.set->grow(1);
        if (first.builder.congested()) return false;
        std::copy_n(ranks.data(), block.size(), &ranks_[later.first_id + id]);
      }
    }
    classes_ = first.set->finish().size();
    while (!first.set->is_used(classes_ - 1)) --classes_;
    return true;
  }

  // Returns the distinct keys, in the order of their ranks.
  Buffer<Key> rank_keys() {
    std::size_t ids = 0;
    for (Worker& worker : workers_) {
      worker.first_id = ids;
      if (worker.set) ids += worker.set->finish().size();
    }
    Buffer<Key> keys(ids);
    for (Worker& worker : workers_) {
      if (!worker.set) continue;
      const std::span<const Key> own = worker.set->keys();
      for_each_streamed_chunk(own.size(), sizeof(Key), task_.threads, [&](auto begin, auto end) {
        std::copy_n(&own[begin], end - begin, &keys[worker.first_id + begin]);
      });
    }
    const bool needs_ranks = task_.wants_positions() || task_.wanted.counts;
    // By first appearance, ranks mostly rise with the ids, and so threads write apart.
    Result ranked =
        factorize(unsigned_layout(keys), {.inverse = needs_ranks, .sorted = task_.wanted.sorted},
                  task_.threads);
    ranks_ = std::move(ranked.inverse);
    return Buffer<Key>(std::move(ranked.values));
  }

  // Readies the other outputs too.
  void write_values(std::span<const Key> keys) {
    classes_ = keys.size();
    task_.resize(result_, classes_);
    for_each_streamed_chunk(classes_, 2 * sizeof(Key), total_threads_, [&](auto begin, auto end) {
      task_.input.decode(&keys[begin], end - begin, result_.values.data(), begin);
      if (task_.wanted.counts) std::fill_n(&result_.counts[begin], end - begin, 0);
      if (task_.wanted.index) std::fill_n(&result_.index[begin], end - begin, task_.size() - 1);
    });
  }

  // What each id of a set stands for, or nothing if for itself.
  std::span<const std::int64_t> ranks_of(const Worker& owner) const {
    // Any key beyond the head's would have added a class.
    const bool are_ranks =
        classes_ == head_keys_.size() || (by_shares_ && &owner == workers_.data());
    return std::span(ranks_).subspan(are_ranks ? ranks_.size() : owner.first_id);
  }

  // Takes a set's first positions and counts into the outputs.
  void write_totals(const Worker& owner) {
    const Set& set = *owner.set;
    const std::span<const Worker> users(&owner, plan_.shared ? workers_.size() : 1);
    const std::span<const std::int64_t> ranks = ranks_of(owner);
    const auto write = [&](std::size_t first, std::size_t size) {
      Block<std::int64_t> counts;
      std::fill_n(counts.data(), size, 0);
      for (const Worker& user : users) user.counters.add_to(counts.data(), first, size);
      for (std::size_t id = first; id < first + size; ++id) {
        if (!set.is_used(id)) continue;
        const auto rank = ranks.empty() ? id : static_cast<std::size_t>(ranks[id]);
        if (task_.wanted.counts) result_.counts[rank] += counts[id - first];
        if (!task_.wanted.index) continue;
        const auto position = static_cast<std::int64_t>(set.first_positions()[id]);
        result_.index[rank] = std::min(result_.index[rank], position);
      }
    };
    const std::size_t bytes_each = kCacheLine / 2 + users.size() * sizeof(Counting::Value);
    for_each_streamed_chunk(set.keys().size(), bytes_each, total_threads_,
                            [&](std::size_t first, std::size_t end) {
                              for (; first < end; first += kBlockSize)
                                write(first, std::min(kBlockSize, end - first));
                            });
  }

  // Replaces the ids of the inverse.
  void write_ranks() {
    const bool narrows = task_.codes != nullptr && Codes::width_for(classes_) < ids_.width;
    const Codes wide = narrows ? std::move(*task_.codes) : Codes();
    const CodeSpan out = narrows ? task_.new_inverse(result_, classes_) : ids_;
    std::size_t first = 0;
    while (!narrows && first < chunks_.count() && ranks_of(*owners_[first]).empty()) ++first;
    // With few chunks left, all threads take part in each.
    const std::size_t left = chunks_.count() - first;
    const std::size_t parts = left < task_.threads ? task_.threads : 1;
    parallel_for(left * parts, task_.threads, [&](std::size_t task, std::size_t) {
      const std::size_t chunk = first + task / parts;
      const auto cut = [&](std::size_t part) {
        return chunks_.begin(chunk) + (chunks_.end(chunk) - chunks_.begin(chunk)) * part / parts;
      };
      ids_.copy(cut(task % parts), cut(task % parts + 1), ranks_of(*owners_[chunk]), out);
    });
  }

  const Task<Key>& task_;
  const HashPlan& plan_;
  const bool by_shares_ = !task_.wanted.sorted && !plan_.shared;
  const Chunks chunks_ = by_shares_ ? Chunks(task_.size(), task_.threads)
                                    : Chunks::balanced(task_.size(), task_.threads);
  // A few threads that scatter the totals lose more by trading cache lines than they gain.
  const std::size_t total_threads_ = plan_.shared ? task_.threads : 1;
  Buffer<Key> head_keys_;
  std::vector<Worker> workers_ = std::vector<Worker>(task_.threads);
  std::vector<Worker*> owners_ = std::vector<Worker*>(chunks_.count());  // Of each chunk's set.
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> congested_ = false;
  CodeSpan ids_;
  std::size_t classes_ = 0;
  Buffer<std::int64_t> ranks_;  // By id, for one set after another.
  Result result_;
};

}  // namespace

template <class Key>
std::optional<Result> factorize_by_hash(const Task<Key>& task, const HashPlan& plan) {
  return HashSchedule<Key>(task, plan).run();
}

template std::optional<Result> factorize_by_hash(const Task<std::uint32_t>&, const HashPlan&);
template std::optional<Result> factorize_by_hash(const Task<std::uint64_t>&, const HashPlan&);

}  // namespace tallymark::cpu
