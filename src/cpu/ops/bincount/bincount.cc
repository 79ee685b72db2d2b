// Finds the number of bins, and cuts a call with an axis into flat problems.
#include "cpu/ops/bincount/bincount.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "core/errors.h"
#include "cpu/accumulate/schedules.h"
#include "cpu/accumulate/sums/sums.h"
#include "cpu/ops/bincount/result.h"
#include "cpu/ops/bincount/source.h"
#include "cpu/read/block_reader.h"
#include "cpu/read/kernels/integers.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::bincount {
namespace {

using accumulate::OpenCells;
using accumulate::Output;
using accumulate::Plan;
using accumulate::Task;

// Below this size, the second reading of the input comes from the L1 or L2 cache.
constexpr std::size_t kMinSinglePassSize = 8192;

// Short slices are solved several at a time: enough to repay the set-up, within the L1 cache.
constexpr std::size_t kGroupElements = 16384;
constexpr std::size_t kGroupTableBytes = 16384;

// Tables may take most of the inputs' size and this, which leaves the rest of the limit for
// windows.
constexpr std::size_t kFreeScratchBytes = std::size_t{12} << 20;

// Under a percent of the weights lie beyond the extremes of the larger sample. A short input has
// few weights to miss, and no time to look.
constexpr std::size_t kMaxSample = 256;
constexpr std::size_t kMinSample = 32;

std::uint64_t limit_of(const BincountCall& call) {
  return call.fixed_bins ? call.min_bins : kMaxBins;
}

std::unique_ptr<accumulate::Operation> operation_for(const BincountCall& call) {
  const ElementFormat result = format_of(call.dtype);
  if (!call.weights) return accumulate::make_count(call.depth(), result);
  const ElementFormat weights = call.weights->format;
  if (weights.kind != Kind::kFloat)
    return accumulate::make_integer_sum(weights, call.depth(), result);
  if (!call.exact) return accumulate::make_inexact_sum(weights, result);
  return accumulate::make_exact_sum(
      weights, sample_words(*call.weights, std::clamp(call.x.size / 128, kMinSample, kMaxSample)),
      call.depth(), result);
}

// Sums leave only the cells open that overflow.
std::optional<std::size_t> lowest(const OpenCells& open) {
  return open.empty() ? std::nullopt : std::optional<std::size_t>(std::ranges::min(open));
}

// The offsets of `per_slab` elements of each slab, and of `more` after those.
Buffer<std::uint32_t> make_offsets(std::size_t slabs, std::size_t per_slab, std::size_t slab_cells,
                                   std::size_t inner, std::size_t more) {
  const std::size_t period = slabs * per_slab;
  Buffer<std::uint32_t> offsets(period + more);
  for (std::uint32_t i = 0, column = 0; i < per_slab;
       ++i, column = column + 1 == inner ? 0 : column + 1)
    offsets[i] = column;
  for (std::size_t slab = 1; slab < slabs; ++slab) {
    const auto first_cell = static_cast<std::uint32_t>(slab * slab_cells);
    for (std::size_t i = 0; i < per_slab; ++i)
      offsets[slab * per_slab + i] = first_cell + offsets[i];
  }
  for (std::size_t i = period; i < offsets.size(); ++i) offsets[i] = offsets[i - period];
  return offsets;
}

class Counter {
 public:
  Counter(const BincountCall& call, const Machine& machine, const Plan* imposed)
      : call_(call), machine_(machine), imposed_(imposed) {
    source_.limit = limit_of(call);
    source_.drop = call.drop;
    source_.open_ended = !call.fixed_bins;
  }

  Counter(const JointCall& call, std::span<const Binner* const> binners, const Machine& machine,
          const Plan* imposed)
      : Counter(call, machine, imposed) {
    source_.joint = &call;
    source_.binners = binners;
  }

  Array run() const {
    if (!call_.fixed_bins && call_.x.size >= kMinSinglePassSize && imposed_ == nullptr) {
      const Buffer<std::uint64_t> sample = sample_words(call_.x, 64);
      if (std::optional<Array> result = try_single_pass(sample)) return *std::move(result);
      if (std::optional<Array> result = try_minlength(sample)) return *std::move(result);
    }
    // With no bins there is nothing to write, but the values must still be checked.
    const bool scan = !call_.fixed_bins || (call_.min_bins == 0 && !call_.drop);
    return run_with_bins(std::max(scan ? scan_bins() : 0, call_.min_bins));
  }

 private:
  bool is_flat() const { return call_.x.size == call_.depth(); }

  Task task_for(const Source& source) const {
    const std::size_t bytes = call_.x.size * (call_.x.format.width + source.payload_bytes);
    return {&source, operation_.get(), machine_, kFreeScratchBytes + bytes / 4 * 3};
  }

  // One more than the largest value.
  std::size_t scan_bins() const {
    std::atomic<std::size_t> bins = 0;
    // An element takes as long as streaming eight bytes.
    for_each_streamed_chunk(
        source_.size, 8, machine_.threads, [&](std::size_t begin, std::size_t end) {
          std::size_t own = 0;
          source_.read(begin, end, accumulate::Payloads::kSkipped,
                       [&](const accumulate::Batch& batch) { own = std::max(own, batch.end); });
          raise_to(bins, own);
        });
    return bins;
  }

  // Where a sample promises tables, they grow with the values, so that x is read only once.
  std::optional<Array> try_single_pass(std::span<const std::uint64_t> sample) const {
    std::size_t guess = 1;
    for (const std::uint64_t value : sample) {
      if (value < kMaxBins) guess = std::max(guess, value + 1);
    }
    const Task task = task_for(source_);
    const Plan plan = task.plan({nullptr, guess, format_of(call_.dtype).width});
    if (!is_flat() || plan.schedule != accumulate::Schedule::kPrivate) return std::nullopt;

    const auto tallies = fill_growing_tables(task, plan.threads, guess, call_.x.size);
    if (!tallies) return std::nullopt;
    Result result(call_, source_, std::max(tallies->end, call_.min_bins));
    // Any second reading must stay within the result, even if x has changed.
    Source bounded = source_;
    bounded.limit = tallies->end;
    return result.finish(lowest(finish_tables(task_for(bounded), *tallies, result.output())));
  }

  // A minlength is usually the number of bins, and then x needs no scan. For a short x, finding
  // that out afterwards would cost more than the scan.
  std::optional<Array> try_minlength(std::span<const std::uint64_t> sample) const {
    if (call_.out || std::ranges::max(sample) >= call_.min_bins) return std::nullopt;
    try {
      return run_with_bins(call_.min_bins);
    } catch (const ValueOutOfRange&) {
      return std::nullopt;
    }
  }

  Array run_with_bins(std::size_t bins) const {
    Source source = source_;
    source.limit = bins;
    Result result(call_, source_, bins);
    const Output output = result.output();
    if (output.cells == 0) return result.finish(std::nullopt);
    if (is_flat() || call_.x.size == 0)
      return result.finish(lowest(solve(task_for(source), output, imposed_)));
    return result.finish(solve_slabs(source, output));
  }

  // A slab is all that shares the indices before the axis. It is contiguous in both x and the
  // result, so a group of slabs is one flat problem, whose cells are the values plus an offset by
  // position. Returns the first cell that overflows.
  std::optional<std::size_t> solve_slabs(Source source, Output output) const {
    const std::size_t inner = call_.inner_size();
    const std::size_t slab_size = call_.depth() * inner;
    const std::size_t slab_cells = source.limit * inner;
    const std::size_t slabs = output.cells / slab_cells;
    const std::size_t group = std::clamp<std::size_t>(
        std::min(kGroupElements / slab_size,
                 kGroupTableBytes / (slab_cells * operation_->costs().cell_bytes)),
        1, slabs);

    Buffer<std::uint32_t> offsets;
    if (group > 1 || inner > 1) {
      source.period = group > 1 ? group * slab_size : inner;
      source.stride = static_cast<std::uint32_t>(inner);
      offsets = make_offsets(group, source.period / group, slab_cells, inner,
                             group > 1 ? 0 : std::min(slab_size, kBatchSize));
      source.offsets = offsets.data();
    }

    // A few groups get several threads each.
    const std::size_t groups = divide_up(slabs, group);
    const std::size_t work = call_.x.size + output.cells / 4;  // In nanoseconds, roughly.
    const std::size_t threads =
        std::min(groups, accumulate::useful_threads(static_cast<double>(work), machine_));
    const std::size_t threads_each = divide_up(machine_.threads, groups);
    const std::size_t stretch = divide_up(groups, 8 * threads) * group;
    std::size_t overflowed = output.cells;
    parallel_for(divide_up(slabs, stretch), threads, [&](std::size_t part, std::size_t) {
      Source own = source;
      const Task task = task_for(own).share(own, threads_each);
      const std::size_t end = std::min(slabs, (part + 1) * stretch);
      for (std::size_t slab = part * stretch; slab < end; slab += group) {
        const std::size_t count = std::min(group, end - slab);
        own.first = slab * slab_size;
        own.size = count * slab_size;
        own.cells = count * slab_cells;
        if (const auto cell =
                lowest(solve(task, output.slice(slab * slab_cells, own.cells), imposed_)))
          lower_to(overflowed, slab * slab_cells + *cell);
      }
    });
    return overflowed < output.cells ? std::optional(overflowed) : std::nullopt;
  }

  const BincountCall& call_;
  const Machine machine_;
  const Plan* imposed_;
  const std::unique_ptr<accumulate::Operation> operation_ = operation_for(call_);
  Source source_{call_.x, call_.weights ? &*call_.weights : nullptr};
};

// One value over and over counts as that value once, with their number for its weight.
Array count_repeated(BincountCall call, const Machine& machine) {
  static constexpr std::array<std::int64_t, 1> kOne{1};
  const std::uint64_t repeats = call.x.size;
  call.x = without_broadcast(call.x);
  call.shape = kOne;
  call.weights = plain_layout(&repeats, format_of(DType::kUInt64), 1);
  return Counter(call, machine, nullptr).run();
}

// A value that may not be dropped. It has no word if it is missing.
struct BadValue {
  std::size_t position;
  std::optional<std::uint64_t> word;
};

std::optional<BadValue> first_bad_value(const BincountCall& call) {
  if (call.drop && call.fixed_bins) return std::nullopt;
  const bool drops_negatives = call.drop && call.x.format.kind == Kind::kSigned;
  const Layout stored = without_broadcast(call.x);
  BlockReader reader(stored, 0, stored.size, Missing::kMarked);
  Block<std::uint64_t> words;
  for (Elements block = reader.next(); block.size > 0; block = reader.next()) {
    IntegerKernels::get().widen(block.data, block.size, call.x.format, words.data());
    for (std::size_t i = 0; i < block.size; ++i) {
      if (block.present && !block.present[i]) {
        if (!call.drop) return BadValue{block.position + i, std::nullopt};
      } else if (words[i] >= limit_of(call) && (!drops_negatives || words[i] >> 63 == 0)) {
        return BadValue{first_repeat(call.x, block.position + i), words[i]};
      }
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_bad_value(const BincountCall& call, const std::optional<BadValue>& bad) {
  if (!bad) refuse(call.name, "x changed during the call");
  if (!bad->word) call.refuse_missing(bad->position);
  call.refuse_value(bad->position, *bad->word);
}

// Names the array whose bad value comes first.
[[noreturn]] void refuse_bad_joint_value(const JointCall& joint) {
  const auto alone = [&](std::size_t array) {
    BincountCall call = static_cast<const BincountCall&>(joint);
    call.x = c_order(joint.name, "x", joint.views[array]);
    call.min_bins = static_cast<std::size_t>(joint.lengths[array]);
    return call;
  };
  std::optional<BadValue> first;
  std::size_t culprit = 0;
  for (std::size_t array = 0; array < joint.views.size(); ++array) {
    const std::optional<BadValue> bad = first_bad_value(alone(array));
    if (!bad || (first && first->position <= bad->position)) continue;
    first = bad;
    culprit = array;
  }
  BincountCall call = alone(culprit);
  const std::string name = joint_array_name(culprit);
  call.x_name = name;
  refuse_bad_value(call, first);
}

}  // namespace

Array compute(const BincountCall& call, const Machine& machine, const Plan* imposed) {
  apply_isa_setting();
  try {
    if (!call.weights && call.x.is_broadcast() && call.x.size > 1 && call.shape.size() == 1)
      return count_repeated(call, machine);
    return Counter(call, machine, imposed).run();
  } catch (const ValueOutOfRange&) {
    refuse_bad_value(call, first_bad_value(call));
  }
}

Array compute_joint(const JointCall& call, std::span<const Binner* const> binners,
                    const Machine& machine, const Plan* imposed) {
  apply_isa_setting();
  try {
    return Counter(call, binners, machine, imposed).run();
  } catch (const ValueOutOfRange&) {
    refuse_bad_joint_value(call);
  }
}

}  // namespace tallymark::cpu::bincount
