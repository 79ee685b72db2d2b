// How often each cell occurs, as one thread sees it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/accumulate/accumulator.h"
#include "cpu/keys/kernels/runs.h"

namespace tallymark::cpu {

// For fewer than 2^32 elements.
struct Counting {
  using Value = std::uint32_t;

  static Value identity() { return 0; }
  static std::size_t width() { return 1; }
  void add(Value* table, Places places, const Addends& addends = {}) const {
    kernels->add_ones(table, sizeof *table, places, addends);
  }
  // Element i counts starts[i + 1] - starts[i] times.
  template <class Start>
  static void add(Value* table, Places places, const Start* starts) {
    for (std::size_t i = 0; i < places.size; ++i)
      table[places.cells[i]] += static_cast<Value>(starts[i + 1] - starts[i]);
  }
  template <class Total>
  static void merge(Total& total, Value count) {
    total += count;
  }

  const CellKernels* kernels = &CellKernels::get();
};

// Calls add_run(cell, count) if a batch has a hot cell, and add(cells, size) for the others.
template <class AddRun, class Add>
void count_hot_apart(const CellKernels& kernels, const std::uint32_t* cells, std::size_t size,
                     const AddRun& add_run, const Add& add) {
  const std::optional<std::uint32_t> hot = hot_cell(cells, size);
  if (!hot) return add(cells, size);
  BatchOf<std::uint32_t> others;
  const std::size_t left = kernels.keep_others(cells, size, *hot, others.data());
  add_run(*hot, size - left);
  add(others.data(), left);
}

// Calls add_runs(cells, runs, starts) if a batch lies in runs, as sorted ids do, and returns
// whether it did.
template <class AddRuns>
bool count_by_runs(const std::uint32_t* cells, std::size_t size, const AddRuns& add_runs) {
  // Runs pay from a length of about four.
  constexpr std::size_t kProbes = 16;
  constexpr std::size_t kMinEqual = 12;
  if (size < kBlockSize / 2) return false;
  std::size_t equal = 0;
  // An odd step, since runs often have a length that is a power of two.
  for (std::size_t i = 0, step = (size / kProbes - 1) | 1; i < kProbes; ++i)
    equal += cells[i * step] == cells[i * step + 1] ? 1 : 0;
  if (equal < kMinEqual) return false;
  BatchOf<std::uint32_t> heads;
  BatchOf<std::uint32_t> starts;
  const std::size_t runs =
      RunKernels<std::uint32_t>::get().find_runs(cells, size, heads.data(), starts.data());
  add_runs(heads.data(), runs, starts.data());
  return true;
}

// For any number of elements: a table that could overflow is set aside for a new one.
class Counters {
 public:
  explicit Counters(std::size_t cells = 0) : table_(cells) {}

  std::size_t cells() const { return table_.cells(); }

  // Makes room for at least this many cells, in few steps if they come a few at a time.
  void grow(std::size_t cells) {
    if (cells > table_.cells()) table_.grow(cells + cells / 4);
  }

  // Counts at most a batch of cells.
  void add(const std::uint32_t* cells, std::size_t size, const Addends& addends = {}) {
    make_room(size);
    count_hot_apart(
        *table_.operation().kernels, cells, size,
        [&](std::uint32_t hot, std::size_t count) {
          table_.add(&hot, 1, std::array{0UL, count}.data());
        },
        [&](const std::uint32_t* others, std::size_t left) {
          if (!count_by_runs(others, left, [&](auto... runs) { table_.add(runs...); }))
            table_.add(others, left, addends);
        });
  }

  // The same for runs: cells[i] occurs starts[i + 1] - starts[i] times, and all fewer than 2^32.
  template <class Start>
  void add_runs(const std::uint32_t* cells, std::size_t size, const Start* starts) {
    make_room(starts[size] - starts[0]);
    table_.add(cells, size, starts);
  }

  // Adds the counts of `count` cells, from `first` on, to totals[0] and on.
  template <class Total>
  void add_to(Total* totals, std::size_t first, std::size_t count) const {
    table_.merge_into(totals, first, count);
    for (const Accumulator<Counting>& table : full_) table.merge_into(totals, first, count);
  }

 private:
  void make_room(std::size_t elements) {
    if (counted_ + elements > UINT32_MAX) {
      full_.push_back(std::exchange(table_, Accumulator<Counting>(table_.cells())));
      counted_ = 0;
    }
    counted_ += elements;
  }

  Accumulator<Counting> table_;
  std::size_t counted_ = 0;
  std::vector<Accumulator<Counting>> full_;
};

}  // namespace tallymark::cpu
