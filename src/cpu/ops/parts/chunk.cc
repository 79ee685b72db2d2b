#include "cpu/ops/parts/chunk.h"

#include <memory>

#include "cpu/accumulate/schedules.h"
#include "cpu/accumulate/sums/sums.h"
#include "cpu/ops/reduce_by/ids.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/ops/reduce_by/source.h"
#include "cpu/runtime/isa.h"

namespace tallymark::cpu::parts {
namespace {

using accumulate::kPairFormat;
using accumulate::Pair;
using reduce_by::Job;
using reduce_by::Payload;

// Tables may take as much as the values do, and this.
constexpr std::size_t kFreeScratchBytes = std::size_t{12} << 20;

Job job_for(const ReduceByCall& call, std::size_t groups, const Machine& machine) {
  // It refuses too many cells.
  call.result_for(groups);
  Job job{call, groups, machine, nullptr};
  job.table_bytes =
      kFreeScratchBytes + 8 * call.ids.size + call.values.size * call.values.format.width;
  return job;
}

class Adder {
 public:
  Adder(const Payload& payload, ElementFormat format, std::span<const std::uint64_t> sample,
        std::size_t depth)
      : payload_(payload),
        operation_(format.kind == Kind::kFloat
                       ? make_exact_sum(format, sample, depth, kPairFormat, &long_sums_)
                       : accumulate::make_integer_sum(format, depth, kPairFormat)) {}

  Sums add(const Job& job) {
    Buffer<Pair> pairs(job.cells());
    if (!pairs.empty()) solve(job, *operation_, payload_, output_in(pairs).data, sizeof(Pair));
    return sums_of(pairs, long_sums_);
  }

  // For 1-D values, without a scan of the ids.
  std::optional<ChunkSums> try_single_pass(const Job& unbounded, std::size_t most_groups) {
    const Machine& machine = unbounded.machine;
    const reduce_by::Source source(unbounded, payload_, 0, 1);
    accumulate::Task task{&source, operation_.get(), machine, unbounded.table_bytes};
    const std::size_t threads =
        accumulate::useful_threads(static_cast<double>(source.size), machine);
    const auto tallies = fill_growing_tables(task, threads, 0, most_groups);
    if (!tallies || tallies->end == 0) return std::nullopt;

    // Any second reading must stay within the result, even if the ids have changed.
    const Job job = job_for(unbounded.call, tallies->end, machine);
    const reduce_by::Source bounded(job, payload_, 0, 1);
    task.source = &bounded;
    Buffer<Pair> pairs(job.groups);
    finish_tables(task, *tallies, output_in(pairs));
    return ChunkSums{sums_of(pairs, long_sums_), job.groups};
  }

 private:
  static accumulate::Output output_in(Buffer<Pair>& pairs) {
    return {reinterpret_cast<std::byte*>(pairs.data()), pairs.size(), sizeof(Pair)};
  }

  const Payload& payload_;
  accumulate::LongSums long_sums_;
  std::unique_ptr<accumulate::Operation> operation_;
};

template <class Run>
auto naming_bad_ids(const ReduceByCall& call, const Run& run) {
  apply_isa_setting();
  try {
    return run();
  } catch (const reduce_by::IdOutOfRange&) {
    reduce_by::refuse_first_bad_id(call);
  }
}

}  // namespace

std::optional<ChunkSums> sum_chunk(const ReduceByCall& call, std::size_t most_groups,
                                   const Machine& machine) {
  return naming_bad_ids(call, [&]() -> std::optional<ChunkSums> {
    const bool is_open = !call.length && call.dims.size() == 1;
    const Job outline = job_for(call, call.length.value_or(is_open ? kMaxGroups : 0), machine);
    const Payload payload = reduce_by::addends_of(call);
    Adder adder(payload, call.values.format, sample_values(outline), call.ids.size);
    if (auto found = is_open ? adder.try_single_pass(outline, most_groups) : std::nullopt)
      return found;

    // With no cells there is nothing to add, but the ids must still be checked.
    const bool scans = !call.length || outline.cells() == 0;
    const std::size_t seen = scans ? reduce_by::scan_ids(call, machine.threads) : 0;
    if (!call.length && seen > most_groups) return std::nullopt;
    const std::size_t groups = call.length.value_or(seen);
    return ChunkSums{adder.add(job_for(call, groups, machine)), groups};
  });
}

Sums sum_deviations(const ReduceByCall& call, const reduce_by::Centres& centres, bool squared,
                    const Machine& machine) {
  return naming_bad_ids(call, [&] {
    const Job job = job_for(call, call.length.value_or(0), machine);
    if (job.cells() == 0) return Sums{};
    const Payload payload = centres.deviations(call.values, squared);
    return Adder(payload, format_of(DType::kFloat64), sample_payloads(job, payload), call.ids.size)
        .add(job);
  });
}

}  // namespace tallymark::cpu::parts
