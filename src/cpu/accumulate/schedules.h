// Accumulates the elements of a source into cells, under an operation.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cpu/accumulate/operation.h"
#include "cpu/accumulate/plan.h"
#include "cpu/runtime/machine.h"

namespace tallymark::cpu::accumulate {

struct Task {
  const Source* source;
  const Operation* operation;
  Machine machine;
  std::size_t scratch_bytes;  // What the tables may take.
  bool needs_tables = false;  // Whether adding in place has been tried.

  Plan plan(Output output) const;

  // For a part of the problem that gets some of the threads.
  Task share(const Source& part, std::size_t threads) const {
    return {&part, operation, machine.on(threads), scratch_bytes / machine.threads * threads,
            needs_tables};
  }
};

// Writes every cell of `output`, which has all those of the source and at least one. Returns the
// cells that even the last fallback left open. A test may impose a plan.
OpenCells solve(Task task, Output output, const Plan* imposed = nullptr);

// The two halves of the private schedule, which gives each thread a table. Tables begin with
// `cells`, and grow with the batches; nothing comes of more than `max_cells`, or if one gives up.
struct Tallies {
  std::vector<std::unique_ptr<Table>> tables;
  std::size_t end = 0;  // The largest of the batches' ends.
};
std::optional<Tallies> fill_tables(const Task& task, std::size_t threads, std::size_t cells,
                                   std::size_t max_cells);
OpenCells finish_tables(const Task& task, const Tallies& tallies, Output output);

// The first half for a source that has not been scanned for its end, of which `guess` is a
// sample's. Nothing comes of more than `max_cells`, or than fit the caches and the scratch.
std::optional<Tallies> fill_growing_tables(const Task& task, std::size_t threads, std::size_t guess,
                                           std::size_t max_cells);

// Partitions the elements by windows of cells, and solves each window as a problem of its own.
OpenCells solve_windowed(const Task& task, const Plan& plan, Output output);

// Works in the output itself, and touches only the cells that occur. Each thread reads all
// elements, and keeps those of its own cells.
OpenCells solve_direct(const Task& task, const Plan& plan, Output output);

// Solves only the open cells, in a problem that has no others.
OpenCells solve_again(Task task, OpenCells open, Output output);

// Calls solve_part(part) on some threads, and joins the open cells that it returns.
OpenCells solve_parts(std::size_t parts, std::size_t threads,
                      const std::function<OpenCells(std::size_t part)>& solve_part);

}  // namespace tallymark::cpu::accumulate
