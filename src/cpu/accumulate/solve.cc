#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

#include "cpu/accumulate/schedules.h"
#include "cpu/accumulate/selection.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/read/sample.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::accumulate {

namespace {

// A sample takes as long as a few hundred elements.
constexpr std::size_t kMinSampledSize = 4096;
constexpr std::size_t kMinProbedSize = 512;

// For a shorter source. Guessing too few costs far more than guessing too many.
constexpr double kUsualRepeats = .25;

// Neighbours show runs, and several stretches show cells that are common everywhere.
double sample_repeats(const Source& source) {
  constexpr std::size_t kStretches = 4;
  constexpr std::size_t kMaxLength = 64;
  const std::size_t length = std::clamp<std::size_t>(source.size / 1024, 16, kMaxLength);
  std::array<std::uint32_t, kStretches * kMaxLength> cells;
  std::size_t count = 0;
  for (const std::size_t begin : sample_positions(source.size - length, kStretches, 0)) {
    source.read(begin, begin + length, Payloads::kSkipped, [&](const Batch& batch) {
      std::copy_n(batch.cells, batch.size, &cells[count]);
      count += batch.size;
    });
  }
  sort_keys(cells.data(), count);
  const std::size_t distinct = count_repeats<std::uint32_t>({cells.data(), count}).distinct;
  return static_cast<double>(count - distinct) / static_cast<double>(count + 1);
}

// For a short source, in a tenth of that time: it sees only runs and a dominant cell.
double probe_repeats(const Source& source) {
  constexpr std::size_t kLength = 16;
  std::size_t equal = 0;
  source.read(source.size / 2, source.size / 2 + kLength, Payloads::kSkipped,
              [&](const Batch& batch) {
                for (std::size_t i = 1; i < batch.size; ++i)
                  equal += batch.cells[i] == batch.cells[i - 1] ? 1 : 0;
              });
  // Two neighbours are equal if both are in the dominant cell.
  return std::sqrt(static_cast<double>(equal) / kLength);
}

}  // namespace

Plan Task::plan(Output output) const {
  Problem problem{source->size,  source->payload_bytes, output.cells,  output.cell_bytes,
                  output.zeroed, operation->costs(),    scratch_bytes, needs_tables};
  if (source->size < kMinProbedSize) problem.repeats = kUsualRepeats;
  const Plan plan = make_plan(problem, machine);
  const bool is_sure = plan.schedule == Schedule::kPrivate &&
                       plan.threads * output.cells * problem.costs.cell_bytes <= machine.l2_bytes;
  // Repeats cost most where they leave cells open.
  const bool direct = plan.schedule == Schedule::kDirect;
  const bool risky = direct && problem.costs.in_place == InPlace::kFirst;
  if (is_sure || source->size < kMinProbedSize) return plan;
  if (risky || source->size >= kMinSampledSize) {
    problem.repeats = sample_repeats(*source);
  } else if (direct && problem.costs.wait_in_place > 0) {
    problem.repeats = probe_repeats(*source);
  }
  return problem.repeats > 0 ? make_plan(problem, machine) : plan;
}

OpenCells solve(Task task, Output output, const Plan* imposed) {
  for (;; task.operation = task.operation->fallback()) {
    const Plan plan = imposed != nullptr ? *imposed : task.plan(output);
    if (plan.schedule == Schedule::kDirect) return solve_direct(task, plan, output);
    if (plan.schedule == Schedule::kWindowed) return solve_windowed(task, plan, output);
    if (const auto tallies = fill_tables(task, plan.threads, output.cells, output.cells))
      return finish_tables(task, *tallies, output);
  }
}

OpenCells solve_again(Task task, OpenCells open, Output output) {
  if (open.empty() || task.operation == nullptr) return open;
  const ChosenCells chosen(*task.source, std::move(open), output);
  const OpenCells& cells = chosen.cells();
  task.source = &chosen;
  task.needs_tables = true;
  Buffer<std::byte> storage(cells.size() * output.cell_bytes);
  const Output results{storage.data(), cells.size(), output.cell_bytes};
  OpenCells left = solve(task, results);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    // A size that is known here needs no call.
    output.cell_bytes == 8 ? std::memcpy(output.at(cells[i]), results.at(i), 8)
                           : std::memcpy(output.at(cells[i]), results.at(i), output.cell_bytes);
  }
  for (std::uint32_t& cell : left) cell = cells[cell];
  return left;
}

OpenCells solve_parts(std::size_t parts, std::size_t threads,
                      const std::function<OpenCells(std::size_t part)>& solve_part) {
  if (parts == 1) return solve_part(0);
  OpenCells all;
  std::mutex mutex;
  parallel_for(parts, threads, [&](std::size_t part, std::size_t) {
    const OpenCells open = solve_part(part);
    if (open.empty()) return;
    const std::scoped_lock lock(mutex);
    all.insert(all.end(), open.begin(), open.end());
  });
  return all;
}

}  // namespace tallymark::cpu::accumulate
