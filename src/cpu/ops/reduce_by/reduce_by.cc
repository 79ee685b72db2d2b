#include "cpu/ops/reduce_by/reduce_by.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/chunks.h"
#include "cpu/accumulate/means/means.h"
#include "cpu/accumulate/sums/sums.h"
#include "cpu/ops/bincount/source.h"
#include "cpu/ops/reduce_by/cells.h"
#include "cpu/ops/reduce_by/ids.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/ops/reduce_by/source.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/masks.h"
#include "cpu/runtime/isa.h"

namespace tallymark::cpu::reduce_by {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

std::unique_ptr<accumulate::Operation> adding_for(const Job& job) {
  const ElementFormat values = job.call.values.format;
  const std::size_t depth = job.call.ids.size;
  const bool divides = job.call.op == Aggregate::kMean;
  if (divides || job.result().width == 2) {
    return accumulate::make_quotient(values, sample_values(job), depth, {job.result(), divides},
                                     job.fill());
  }
  if (values.kind != Kind::kFloat) return accumulate::make_integer_sum(values, depth, job.result());
  if (!job.call.exact) return accumulate::make_inexact_sum(values, job.result());
  return accumulate::make_exact_sum(values, sample_values(job), depth, job.result());
}

Buffer<std::byte> counts_of(const Job& job) {
  Buffer<std::int64_t> counts = count_values(job);
  if (counts.size() == job.cells() && !job.call.fill_value)
    return Buffer<std::byte>(std::move(counts));
  Buffer<std::int64_t> all(job.cells());
  const auto fill = static_cast<std::int64_t>(job.empty_result().value_or(0));
  for_each_run(job, job.for_presence(), [&](std::size_t cell, std::size_t size, std::size_t own) {
    std::fill_n(&all[cell], size, counts[own] == 0 ? fill : counts[own]);
  });
  return Buffer<std::byte>(std::move(all));
}

// A mean knows its count, and a sum of nothing is zero anyway.
bool counts_to_fill(const Job& job) {
  if (job.call.op == Aggregate::kSum) return job.fill().value_or(0) != 0;
  return job.call.op != Aggregate::kMean && job.call.fill_value;
}

void accumulate_elements(const Job& job, std::byte* results) {
  using enum Aggregate;
  const Aggregate op = job.call.op;
  if (op <= kStd) {
    (op <= kMean ? add_values : find_spreads)(job, results);
    if (counts_to_fill(job)) fill_empty_cells(job, results);
  } else if (op <= kMax && !has_ranks(job.call.values)) {
    find_extremes(job, results);
  } else {
    find_places(job, results);
  }
}

// The most that an operation holds itself, beside the result and the accumulate block's tables.
std::size_t held_bytes(const Job& job) {
  using enum Aggregate;
  const Aggregate op = job.call.op;
  const std::size_t width = job.result().width;
  const std::size_t counts = sizeof(std::int64_t) * job.for_presence().cells();
  if (op <= kMean) return counts_to_fill(job) ? counts : 0;
  if (op <= kStd) return job.cells() * (width == 8 ? 17 : 24);
  if (op == kFirst || op == kLast) return counts;
  if (finds_places(op) || has_ranks(job.call.values)) return job.cells() * (width == 8 ? 16 : 8);
  return counts + (width < 4 ? 4 * job.cells() : 0);
}

// Scratch is limited to 8 bytes an id, four times the result and 16 MiB, of which some is left for
// lists of open cells and for the threads. An operation that would hold too much of it works on a
// band of the result at a time.
Buffer<std::byte> results_of(Job job) {
  const std::size_t ids = job.call.ids.size;
  const std::size_t bytes = job.cells() * job.result().width;
  const std::size_t held = held_bytes(job);
  const std::size_t bands = held / (4 * ids + bytes / 4 * 9 + 4 * kMebibyte) + 1;
  job.table_bytes = 8 * ids + 3 * bytes + 12 * kMebibyte - held / bands;
  if (job.call.op == Aggregate::kCount) return counts_of(job);
  Buffer<std::byte> results(bytes);
  if (try_segments(job, results.data()) || try_slabs(job, results.data())) return results;

  const std::size_t slabs = std::max<std::size_t>(job.slabs / bands, 1);
  const std::size_t groups = std::min(divide_up(job.slabs * job.groups, bands), job.groups);
  std::byte* next = results.data();
  for (Job band = job; band.first_slab < job.slabs; band.first_slab += slabs) {
    band.slabs = std::min(slabs, job.slabs - band.first_slab);
    for (band.first_group = 0; band.first_group < job.groups; band.first_group += groups) {
      band.groups = std::min(groups, job.groups - band.first_group);
      accumulate_elements(band, next);
      next += band.cells() * job.result().width;
    }
  }
  return results;
}

}  // namespace

Payload addends_of(const ReduceByCall& call) {
  const Layout& values = call.values;
  Payload payload{values.format.width, &values};
  payload.skips_by_zero = call.op == Aggregate::kSum;
  if (payload.skips_by_zero && call.skips_nan) {
    payload.make = [&values](const Ingredients& from, std::byte* to) {
      MaskKernels::get().zero_nans(from.values, from.size, values.format, to);
    };
  }
  return payload;
}

Buffer<std::uint64_t> sample_values(const Job& job) {
  const Layout& values = job.call.values;
  if (!is_float(values.format)) return {};
  Buffer<std::uint64_t> sample = bincount::sample_words(values, sample_size(values.size));
  for (std::uint64_t& word : sample)
    word = job.call.skips_nan && values.format.is_nan(word) ? 0 : word;
  return sample;
}

void add_values(const Job& job, std::byte* results) {
  if (const auto cell =
          solve(job, *adding_for(job), addends_of(job.call), results, job.result().width))
    ReduceByCall::refuse_sum(job.first_group + job.group_of(*cell));
}

void fill_empty_cells(const Job& job, std::byte* results) {
  const Job coarse = job.for_presence();
  const Buffer<std::int64_t> counts = count_values(job);
  const std::int64_t* empty = std::ranges::find(counts, 0);
  if (empty == counts.end()) return;
  const std::optional<std::uint64_t> fill = job.empty_result();
  if (!fill) coarse.refuse_empty(static_cast<std::size_t>(empty - counts.data()));
  visit_width(job.result().width, [&]<class Bits>(Bits) {
    for_each_run(job, coarse, [&](std::size_t cell, std::size_t size, std::size_t own) {
      if (counts[own] == 0)
        std::fill_n(reinterpret_cast<Bits*>(results) + cell, size, static_cast<Bits>(*fill));
    });
  });
}

std::optional<std::uint64_t> Job::fill() const {
  return call.fill_value ? std::optional(bits_at(*call.fill_value, 0)) : std::nullopt;
}

std::optional<std::uint64_t> Job::empty_result() const {
  if (call.fill_value) return fill();
  if (call.op <= Aggregate::kSum) return 0;
  if (finds_places(call.op)) return static_cast<std::uint64_t>(-1);
  return has_nans(result()) ? std::optional(result().quiet_nan()) : std::nullopt;
}

Array compute(const ReduceByCall& call, const Machine& machine, const accumulate::Plan* imposed) {
  apply_isa_setting();
  try {
    const Job job{call, call.length ? *call.length : scan_ids(call, machine.threads), machine,
                  imposed};
    Array result = call.result_for(job.groups);
    if (job.cells() > 0) {
      result.data = results_of(job);
    } else if (call.length) {
      // There is nothing to write, but the ids must still be checked.
      scan_ids(call, machine.threads);
    }
    return result;
  } catch (const IdOutOfRange&) {
    refuse_first_bad_id(call);
  }
}

}  // namespace tallymark::cpu::reduce_by
