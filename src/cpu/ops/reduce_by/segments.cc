// Wide rows need no tables. Once they are listed by group, each group is a segment of that list,
// and its rows are read where they lie and reduced in registers.
#include "cpu/ops/reduce_by/kernels/segments.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <ranges>
#include <utility>
#include <vector>

#include "cpu/accumulate/float_mode.h"
#include "cpu/accumulate/kernels/cells.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/ops/reduce_by/reducers.h"
#include "cpu/ops/reduce_by/row_list.h"
#include "cpu/read/gather.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/prefetch.h"

namespace tallymark::cpu::reduce_by {
namespace {

void write_bits(std::uint64_t bits, std::size_t width, std::byte* results, std::size_t count) {
  if (bits == 0) return void(std::memset(results, 0, count * width));
  visit_width(width, [&]<class Bits>(Bits) {
    std::fill_n(reinterpret_cast<Bits*>(results), count, static_cast<Bits>(bits));
  });
}

// A panel is at most a block of the columns of one slab.
template <class Reducer>
class Schedule {
 public:
  Schedule(const Job& job, std::byte* results) : job_(job), results_(results) {}

  void run() const {
    // Several tasks for each thread, of equal work. A group's results cost what a row does.
    const std::size_t work = slots() + job_.groups;
    // A task's first rows were not asked for ahead. Under a few MiB, that cost a twentieth.
    const std::size_t tasks_each = std::clamp<std::size_t>(streamed_bytes_ / threads_ >> 21, 2, 8);
    const std::size_t stretches = threads_ == 1 ? 1 : divide_up(tasks_each * threads_, panels_);
    const std::size_t share = divide_up(work, stretches);
    const auto first_group = [&](std::size_t stretch) {
      const auto groups =
          std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(job_.groups));
      return static_cast<std::size_t>(
          std::ranges::partition_point(
              groups, [&](std::size_t g) { return list_.offsets[g] + g < stretch * share; }) -
          groups.begin());
    };
    // A group of more than a task's share can only end its stretch, and is left for all threads. A
    // piece of less than a stack would not repay being merged.
    const std::size_t piece = std::max(share, kMaxStack);
    std::vector<std::size_t> large;
    std::vector<std::pair<std::size_t, std::size_t>> ranges;
    for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
      const std::size_t begin = first_group(stretch);
      std::size_t end = first_group(stretch + 1);
      if (begin < end && size_of(end - 1) > piece) large.push_back(--end);
      if (begin < end) ranges.emplace_back(begin, end);
    }
    parallel_for(panels_ * ranges.size(), threads_, [&](std::size_t task, std::size_t) {
      const auto [begin, end] = ranges[task % ranges.size()];
      reduce_groups(task / ranges.size(), begin, end);
    });
    if (!large.empty()) reduce_large(large, piece);
  }

 private:
  using State = Reducer::State;
  using Guide = Reducer::Guide;

  std::size_t slots() const { return list_.offsets[job_.groups]; }
  std::size_t size_of(std::size_t group) const {
    return list_.offsets[group + 1] - list_.offsets[group];
  }

  Segments segments_of(std::size_t panel, std::size_t group, std::size_t groups) const {
    const std::size_t column = panel % panels_per_slab_ * kBlockSize;
    const std::size_t position = panel / panels_per_slab_ * call_.ids.size * job_.width + column;
    return {address_of(call_.values, position),
            call_.dims[call_.axis].stride,
            std::min(kBlockSize, job_.width - column),
            list_.positions.data(),
            call_.ids.size,
            &list_.offsets[group],
            groups,
            strip_};
  }

  std::byte* results_of(std::size_t panel, std::size_t group) const {
    const std::size_t row = panel / panels_per_slab_ * job_.groups + group;
    return results_ + (row * job_.width + panel % panels_per_slab_ * kBlockSize) * bytes_;
  }

  void reduce_groups(std::size_t panel, std::size_t begin, std::size_t end) const {
    const accumulate::DefaultFloatMode mode;
    const std::uint32_t* offsets = list_.offsets.data();
    if (!empty_ && std::adjacent_find(offsets + begin, offsets + end + 1) <= offsets + end)
      refuse_first_empty();
    Segments segments = segments_of(panel, begin, 0);
    std::byte* results = results_of(panel, 0);
    if (!reducer_.writes_short()) return reduce_in_blocks(segments, begin, end, results);
    const std::size_t pitch = job_.width * bytes_;
    while (begin < end) {
      segments.offsets = offsets + begin;
      segments.groups = end - begin;
      begin += reducer_.write_short(segments, {results + begin * pitch, pitch, empty_.value_or(0)});
      // The group that it left, and any long ones that follow.
      std::size_t next = std::min(begin + 1, end);
      while (next < end && size_of(next) > kMaxStack) ++next;
      reduce_in_blocks(segments, std::exchange(begin, next), next, results);
    }
  }

  // `results` are those of the panel's group zero.
  void reduce_in_blocks(Segments segments, std::size_t begin, std::size_t end,
                        std::byte* results) const {
    const std::size_t at_once = kBlockSize / std::min(job_.width, kBlockSize);
    const std::size_t row_bytes = segments.width * bytes_;
    const std::size_t pitch = job_.width * bytes_;
    const std::uint32_t* offsets = list_.offsets.data();
    // Of the groups that are not empty.
    Block<std::uint32_t> starts;
    Block<std::uint32_t> owners;
    segments.offsets = starts.data();
    State state;
    Block<std::uint64_t> storage;
    auto* packed = reinterpret_cast<std::byte*>(storage.data());
    for (std::size_t group = begin; group < end;) {
      const std::size_t first = group;
      std::size_t count = 0;
      for (; group < end && count < at_once; ++group) {
        starts[count] = offsets[group];
        owners[count] = static_cast<std::uint32_t>(group);
        count += offsets[group + 1] > offsets[group] ? 1 : 0;
      }
      starts[count] = offsets[group];
      segments.groups = count;
      if (count == 0) return fill_empty(results + first * pitch, group - first, segments.width);
      const bool adjoin = owners[count - 1] - owners[0] == count - 1;
      std::byte* to = results + first * pitch;
      if (adjoin) {
        if (count < group - first)
          fill_empty(to, (group < end ? owners[0] : group) - first, segments.width);
        reduce_whole(segments, state, results + owners[0] * pitch);
        continue;
      }
      // The results' lines arrive while the rows are read.
      for (std::size_t i = 0; i < std::min((group - first) * pitch, kReadAheadBytes);
           i += kCacheLine)
        fetch_to_write(to + i);
      reduce_whole(segments, state, packed);
      fill_empty(to, group - first, segments.width);
      for (std::size_t i = 0; i < count; ++i)
        copy_bytes(packed + i * row_bytes, row_bytes, results + owners[i] * pitch);
    }
  }

  void reduce_whole(const Segments& segments, State& state, std::byte* results) const {
    Guide guide;
    for (int pass = 0; pass < Reducer::kPasses; ++pass) {
      reducer_.reduce(segments, pass, guide, state);
      reducer_.finish(segments, pass, guide, state, results);
    }
  }

  void fill_empty(std::byte* results, std::size_t groups, std::size_t columns) const {
    const std::uint64_t bits = empty_.value_or(0);
    if (columns == job_.width) return write_bits(bits, bytes_, results, groups * columns);
    for (std::size_t i = 0; i < groups; ++i)
      write_bits(bits, bytes_, results + i * job_.width * bytes_, columns);
  }

  [[noreturn]] void refuse_first_empty() const {
    call_.refuse_empty(
        static_cast<std::size_t>(std::ranges::adjacent_find(list_.offsets) - list_.offsets.data()));
  }

  // In pieces of a task's share, which merge in any order.
  void reduce_large(const std::vector<std::size_t>& groups, std::size_t share) const {
    struct Total {
      std::unique_ptr<State> state;
      Guide guide;
      std::mutex mutex;
      std::size_t merged = 0;
    };
    struct Piece {
      Total* total;
      std::size_t panel;
      std::size_t group;
      std::size_t first;
    };
    std::vector<Total> totals(panels_ * groups.size());
    std::vector<Piece> pieces;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const std::size_t group = groups[i / panels_];
      for (std::size_t first = 0; first < size_of(group); first += share)
        pieces.push_back({&totals[i], i % panels_, group, first});
    }
    const auto reduce_piece = [&](int pass, const Piece& piece) {
      const accumulate::DefaultFloatMode mode;
      const auto [total, panel, group, first] = piece;
      const Segments whole = segments_of(panel, group, 1);
      const std::size_t size = std::min(share, size_of(group) - first);
      const std::array offsets{static_cast<std::uint32_t>(whole.offsets[0] + first),
                               static_cast<std::uint32_t>(whole.offsets[0] + first + size)};
      Segments own = whole;
      own.offsets = offsets.data();
      auto state = std::make_unique_for_overwrite<State>();
      reducer_.reduce(own, pass, total->guide, *state);
      const std::scoped_lock lock(total->mutex);
      if (total->merged == 0) {
        total->state = std::move(state);
      } else {
        reducer_.merge(*total->state, *state, whole.width);
      }
      total->merged += size;
      if (total->merged < size_of(group)) return;
      reducer_.finish(whole, pass, total->guide, *total->state, results_of(panel, group));
      total->merged = 0;
    };
    for (int pass = 0; pass < Reducer::kPasses; ++pass) {
      parallel_for(pieces.size(), threads_,
                   [&](std::size_t task, std::size_t) { reduce_piece(pass, pieces[task]); });
    }
  }

  const Job& job_;
  const ReduceByCall& call_ = job_.call;
  std::byte* results_;
  const Reducer reducer_{job_};
  const RowList list_ = list_rows(job_);
  const std::optional<std::uint64_t> empty_ = job_.empty_result();
  const std::size_t bytes_ = job_.result().width;
  const std::size_t strip_ =
      strip_for(std::min(job_.width, kBlockSize) * call_.values.format.width);
  const std::size_t panels_per_slab_ = divide_up(job_.width, kBlockSize);
  const std::size_t panels_ = job_.slabs * panels_per_slab_;
  const std::size_t streamed_bytes_ =
      Reducer::kPasses * (call_.values.size * call_.values.format.width + job_.cells() * bytes_);
  const std::size_t threads_ = streaming_threads(2 * streamed_bytes_, job_.machine.threads);
};

// Narrower rows are faster in tables, unless those would be too large for each thread to have one.
std::size_t min_width(const Job& job) {
  using enum Aggregate;
  const Aggregate op = job.call.op;
  const bool spreads = op == kVar || op == kStd;
  const std::size_t words = job.call.values.format.width < 8 && op != kMean ? 1 : 2;
  const std::size_t cell_bytes = 8 * (spreads ? 4 : words);
  if (job.machine.threads * job.groups * job.width * cell_bytes > job.table_bytes) return 2;
  return spreads ? 3 : kMinRowWidth;
}

bool suits_segments(const Job& job) {
  using enum Aggregate;
  const ReduceByCall& call = job.call;
  const bool adds = call.op >= kSum && call.op <= (is_float(call.values.format) ? kStd : kMean);
  const bool compares = call.op == kMin || call.op == kMax || finds_places(call.op);
  return (compares || adds) && job.imposed == nullptr && job.width >= min_width(job) &&
         call.values.size > 0 && call.ids.size <= UINT32_MAX && call.values.has_plain_rows() &&
         call.values.inner.size >= job.width;
}

}  // namespace

bool try_segments(const Job& job, std::byte* results) {
  if (!suits_segments(job)) return false;
  try {
    if (job.call.op <= Aggregate::kMean) {
      Schedule<Sums>(job, results).run();
    } else if (job.call.op <= Aggregate::kStd) {
      Schedule<Spreads>(job, results).run();
    } else {
      Schedule<Extremes>(job, results).run();
    }
    return true;
  } catch (const NeedsOtherRoute&) {
    return false;
  }
}

}  // namespace tallymark::cpu::reduce_by
