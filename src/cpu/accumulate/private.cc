#include <algorithm>
#include <atomic>

#include "cpu/accumulate/float_mode.h"
#include "cpu/accumulate/schedules.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::accumulate {

std::optional<Tallies> fill_tables(const Task& task, std::size_t threads, std::size_t cells,
                                   std::size_t max_cells) {
  Tallies tallies{std::vector<std::unique_ptr<Table>>(threads)};
  std::atomic<std::size_t> largest_end = 0;
  std::atomic<bool> given_up = false;

  // A thread that comes late for one chunk adds a whole table, and tables evict each other from the
  // shared cache. So chunks are longer the more all tables take.
  const std::size_t size = task.source->size;
  const std::size_t bytes = threads * cells * task.operation->costs().cell_bytes;
  const std::size_t chunks_each = size / threads / std::max<std::size_t>(bytes / 16, 8192);
  const Chunks chunks(size,
                      threads == 1 ? 1 : threads * std::clamp<std::size_t>(chunks_each, 1, 8));
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t thread) {
    const DefaultFloatMode mode;
    std::unique_ptr<Table>& table = tallies.tables[thread];
    std::size_t end = 0;
    const auto add = [&](const Batch& batch) {
      if (batch.end > max_cells) given_up = true;
      if (given_up) return false;
      if (!table) table = task.operation->make_table(cells);
      if (batch.end > end) {
        end = batch.end;
        if (end > table->cells()) table->grow(std::min(end + end / 4, max_cells));
      }
      if (!table->add(batch)) given_up = true;
      return true;
    };
    task.source->read_while(chunks.begin(chunk), chunks.end(chunk), Payloads::kRead,
                            std::cref(add));
    raise_to(largest_end, end);
  });
  if (given_up) return std::nullopt;
  std::erase(tallies.tables, nullptr);
  tallies.end = largest_end;
  return tallies;
}

std::optional<Tallies> fill_growing_tables(const Task& task, std::size_t threads, std::size_t guess,
                                           std::size_t max_cells) {
  const std::size_t bytes = std::min(task.scratch_bytes / threads, 4 * task.machine.l2_bytes);
  max_cells = std::min(max_cells, bytes / task.operation->costs().cell_bytes);
  if (guess > max_cells) return std::nullopt;
  return fill_tables(task, threads, std::min(guess + guess / 8, max_cells), max_cells);
}

OpenCells finish_tables(const Task& task, const Tallies& tallies, Output output) {
  const double time =
      finishing_time(task.operation->costs(), tallies.tables.size(), output.cell_bytes);
  const std::size_t threads = useful_threads(time * static_cast<double>(tallies.end), task.machine);
  const Chunks chunks(tallies.end, threads);
  OpenCells open = solve_parts(chunks.count(), threads, [&](std::size_t chunk) {
    const DefaultFloatMode mode;
    OpenCells left;
    tallies.tables[0]->finish(tallies.tables, chunks.begin(chunk), chunks.end(chunk), output, left);
    return left;
  });

  const Output rest = output.slice(tallies.end, output.cells - tallies.end);
  for_each_streamed_chunk(rest.cells, rest.cell_bytes, task.machine.threads,
                          [&](std::size_t begin, std::size_t end) {
                            task.operation->clear(rest.slice(begin, end - begin));
                          });
  Task next = task;
  next.operation = task.operation->fallback();
  return solve_again(next, std::move(open), output);
}

}  // namespace tallymark::cpu::accumulate
