// Sums and means of floats along the fastest axis. Four slabs share a table of plain doubles, in
// pairs if the values are doubles too. A sum there is exact unless it has a value far below the
// slab's largest, and even then its rounding is nearly always certain. A slab for which it is not
// is done again by `add_values`.
#include "cpu/ops/reduce_by/kernels/slabs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cpu/accumulate/float_mode.h"
#include "cpu/accumulate/means/kernels/quotients.h"
#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/ops/reduce_by/ids.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {
namespace {

constexpr std::size_t kSlabsAtOnce = Four<double>().size();

// The bound on a sum's error grows with the square of its count, and from here on proves too few.
constexpr std::int64_t kMaxCount = 4096;

// Shorter slabs do not repay a call of their own.
constexpr std::size_t kMinRows = 32;

// A thread's sums and doubts, and a count.
constexpr std::size_t kGroupBytes = 2 * sizeof(Four<double>) + 2 * sizeof(double);

// What the slabs share. Dropped ids make one more group, the last.
struct Grouping {
  Buffer<std::uint32_t> groups;
  Buffer<double> counts;  // Padded.
  double largest_count;
  std::optional<std::uint64_t> fill;  // If any group is empty.
};

// One thread's work.
class SlabAdder {
 public:
  SlabAdder(const Job& job, const Grouping& grouping, std::byte* results)
      : job_(job), grouping_(grouping), results_(results) {
    std::memset(sums_, 0, parts_ * (job_.groups + kPadding) * sizeof *sums_);
  }

  void add_from(std::size_t first) {
    Four<const std::byte*> slabs;
    Four<std::byte*> results;
    for (std::size_t i = 0; i < kSlabsAtOnce; ++i) {
      const std::size_t slab = std::min(first + i, job_.slabs - 1);
      slabs[i] = address_of(values_, slab * job_.rows);
      results[i] = results_ + slab * job_.groups * values_.format.width;
    }
    for (std::size_t row = 0; row < job_.rows; row += kBatchSize) {
      magnitudes_[row / kBatchSize] =
          kernels_.add(slabs, values_.format, &grouping_.groups[row], batch_from(row), sums_);
      for (const std::byte*& slab : slabs) slab += batch_from(row) * values_.format.width;
    }
    const std::size_t end = std::min(first + kSlabsAtOnce, job_.slabs);
    Four<bool> proved{};
    for (std::size_t slab = first; slab < end; ++slab)
      proved[slab - first] = find_doubts(slab) && (!has_doubts_ || prove_doubted(slab - first));
    kernels_.write(sums_, grouping_.counts.data(), job_.groups, quotient_, results);
    for (std::size_t slab = first; slab < end; ++slab) {
      std::byte* own = results[slab - first];
      if (!proved[slab - first]) redo(slab, own);
      if (grouping_.fill) {
        quotients_.fill_empty(grouping_.counts.data(), job_.groups, *grouping_.fill,
                              values_.format.width, own);
      }
    }
  }

 private:
  std::size_t batch_from(std::size_t row) const { return std::min(kBatchSize, job_.rows - row); }

  // The most that the last part of a sum of this many values can be, over the largest of those.
  double reach(double count) const { return parts_ == 1 ? count : count * count * 0x1p-53; }

  // Returns false if some value is huge, or not finite.
  bool find_doubts(std::size_t slab) {
    double largest = 0;
    for (const Four<Magnitudes>& batch : magnitudes_) {
      if (!(batch[slab % kSlabsAtOnce].largest < kHugeWeight)) return false;
      largest = std::max(largest, batch[slab % kSlabsAtOnce].largest);
    }
    // No such part has 2^53 of the last places of a value from here up.
    const int digits = std::countr_zero(values_.format.infinity) + 1;
    const double fine = largest * std::ldexp(reach(grouping_.largest_count), digits - 53);
    has_doubts_ = false;
    for (std::size_t row = 0; row < job_.rows; row += kBatchSize) {
      if (!(magnitudes_[row / kBatchSize][slab % kSlabsAtOnce].least < fine)) continue;
      if (!std::exchange(has_doubts_, true)) std::ranges::fill(doubts_, 0);
      BatchOf<double> storage;
      const double* values =
          FloatSumKernels::get().to_doubles(address_of(values_, slab * job_.rows + row),
                                            batch_from(row), values_.format, storage.data());
      for (std::size_t i = 0; i < batch_from(row); ++i) {
        const std::uint32_t group = grouping_.groups[row + i];
        if (std::abs(values[i]) >= fine || values[i] == 0 || group == job_.groups) continue;
        const double count = grouping_.counts[group];
        doubts_[group] = std::max(count * reach(count) * 0x1p-53 * largest, 0x1p-1000);
      }
    }
    return true;
  }

  // Returns whether those sums round as if they were exact.
  bool prove_doubted(std::size_t lane) const {
    Estimates sums;
    Block<std::uint64_t> results;
    Block<std::uint32_t> unproved;
    for (std::size_t group = 0; group < job_.groups;) {
      std::size_t size = 0;
      for (; group < job_.groups && size < kBlockSize; ++group) {
        if (doubts_[group] == 0) continue;
        sums.high[size] = sums_[parts_ * group][lane];
        sums.low[size] = parts_ == 2 ? sums_[2 * group + 1][lane] : 0;
        sums.doubt[size] = doubts_[group];
        sums.count[size++] = grouping_.counts[group];
      }
      if (quotients_.round(sums, size, quotient_, reinterpret_cast<std::byte*>(results.data()),
                           unproved.data()) > 0)
        return false;
    }
    return true;
  }

  void redo(std::size_t slab, std::byte* results) const {
    Job own = job_;
    own.first_slab = slab;
    own.slabs = 1;
    own.machine = job_.machine.on(1);
    own.table_bytes /= 2 * job_.machine.threads;
    add_values(own, results);
  }

  const Job& job_;
  const Grouping& grouping_;
  std::byte* results_;
  const Layout& values_ = job_.call.values;
  const SlabKernels& kernels_ = SlabKernels::get();
  const QuotientKernels& quotients_ = QuotientKernels::get();
  const Quotient quotient_{values_.format, job_.call.op == Aggregate::kMean};
  const std::size_t parts_ = values_.format.width == 8 ? 2 : 1;  // Of a sum.
  Scratch<double> storage_;
  Four<double>* sums_ = reinterpret_cast<Four<double>*>(
      storage_.reserve(kSlabsAtOnce * parts_ * (job_.groups + kPadding)));
  Buffer<Four<Magnitudes>> magnitudes_{divide_up(job_.rows, kBatchSize)};  // Of each batch.
  Buffer<double> doubts_{job_.groups};
  bool has_doubts_ = false;
};

bool suits_slabs(const Job& job, std::size_t threads) {
  const ReduceByCall& call = job.call;
  const Layout& values = call.values;
  const bool adds = call.op == Aggregate::kSum || call.op == Aggregate::kMean;
  const bool lies_plainly = values.has_plain_rows() && values.inner.size >= job.rows;
  const bool fits = threads * job.groups * kGroupBytes + 4 * job.rows <= job.table_bytes / 2;
  // With fewer slabs, half the threads or lanes would idle. With more groups, tables waste time.
  return adds && is_float(values.format) && !call.skips_nan && job.width == 1 &&
         job.imposed == nullptr && lies_plainly && fits && job.slabs > 2 * threads &&
         job.rows >= std::max(kMinRows, job.groups / 2) && job.rows <= job.groups * kMaxCount;
}

}  // namespace

bool try_slabs(const Job& job, std::byte* results) {
  // A value takes as long as streaming eight bytes.
  const std::size_t threads = streaming_threads(8 * job.call.values.size, job.machine.threads);
  if (!suits_slabs(job, threads)) return false;
  const Buffer<std::int64_t> counts = count_values(job);
  const auto [least, most] = std::ranges::minmax(counts);
  if (most > kMaxCount) return false;

  GroupList list = list_groups(job);
  for (std::uint32_t& group : std::span(list.groups.data(), list.dropped ? job.rows : 0))
    group = std::min(group, static_cast<std::uint32_t>(job.groups));
  Grouping grouping{std::move(list.groups), zeroed<double>(job.groups + kPadding),
                    static_cast<double>(most), least == 0 ? job.fill() : std::nullopt};
  std::ranges::copy(counts, grouping.counts.data());

  const std::size_t fours = divide_up(job.slabs, kSlabsAtOnce);
  // A thread's table stays in its own cache.
  std::vector<std::optional<SlabAdder>> adders(threads);
  const std::size_t tasks = std::min(fours, threads == 1 ? 1 : 8 * threads);
  parallel_for(tasks, threads, [&](std::size_t task, std::size_t thread) {
    const accumulate::DefaultFloatMode mode;
    SlabAdder& adder =
        adders[thread] ? *adders[thread] : adders[thread].emplace(job, grouping, results);
    for (std::size_t four = fours * task / tasks; four < fours * (task + 1) / tasks; ++four)
      adder.add_from(four * kSlabsAtOnce);
  });
  return true;
}

}  // namespace tallymark::cpu::reduce_by
