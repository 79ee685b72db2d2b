// A call whose number of groups is known, and the parts that work on one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/chunks.h"
#include "core/order.h"
#include "core/reduce_by.h"
#include "cpu/accumulate/operation.h"
#include "cpu/accumulate/plan.h"
#include "cpu/runtime/machine.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::reduce_by {

// From this many elements on, a row repays being fetched and reduced as a whole.
inline constexpr std::size_t kMinRowWidth = 6;

struct Job {
  const ReduceByCall& call;
  std::size_t groups;
  Machine machine;
  const accumulate::Plan* imposed;
  std::size_t slabs = call.slabs;
  std::size_t width = call.width;
  std::size_t rows = call.ids.size;

  // A job may be a part of its call: some slabs, or some groups or rows of one. It numbers its own
  // groups and cells from zero.
  std::size_t first_slab = 0;
  std::size_t first_group = 0;
  std::size_t first_row = 0;
  std::size_t all_groups = groups;

  std::size_t table_bytes = 0;  // What the accumulate block may take.

  std::size_t cells() const { return slabs * groups * width; }
  std::size_t group_of(std::size_t cell) const { return cell / width % groups; }
  ElementFormat result() const { return format_of(call.dtype); }
  Ranking ranking() const {
    return {call.values.format, call.op == Aggregate::kMax || call.op == Aggregate::kArgMax};
  }

  // The bits of any fill value, and of an empty group's result if it has one.
  std::optional<std::uint64_t> fill() const;
  std::optional<std::uint64_t> empty_result() const;
  [[noreturn]] void refuse_empty(std::size_t cell) const {
    call.refuse_empty(first_group + group_of(cell));
  }

  // For what depends only on which values take part. If all do, it has one cell for each group.
  Job for_presence() const {
    Job own = *this;
    if (!call.skips_values()) own.slabs = own.width = 1;
    return own;
  }
};

// Whether it is an ordered dictionary column, which compares by the ranks of its entries.
inline bool has_ranks(const Layout& x) { return has_codes(x) && !x.chunks->ranks.empty(); }

struct Payload;

// Accumulates each element into its cell. Returns the first cell that the operation left open.
std::optional<std::size_t> solve(const Job& job, const accumulate::Operation& operation,
                                 const Payload& payload, std::byte* results,
                                 std::size_t cell_bytes);

// How many values take part in each cell of for_presence().
Buffer<std::int64_t> count_values(const Job& job);

// Gives its result to each cell in which no value takes part, or refuses if there is none.
void fill_empty_cells(const Job& job, std::byte* results);

// As for bincount's weights: under a percent of the values lie beyond the larger sample's extremes,
// and a short input has no time to look.
inline std::size_t sample_size(std::size_t values) {
  return std::clamp<std::size_t>(values / 128, 32, 256);
}

// The values themselves, for a sum or a mean.
Payload addends_of(const ReduceByCall& call);

// The bits of some values, if those are floats.
Buffer<std::uint64_t> sample_values(const Job& job);

// For a whole call. Each returns false if that does not suit it, and may have written some cells.
bool try_segments(const Job& job, std::byte* results);
bool try_slabs(const Job& job, std::byte* results);

// Each writes every cell.
void add_values(const Job& job, std::byte* results);
void find_extremes(const Job& job, std::byte* results);
void find_places(const Job& job, std::byte* results);  // The arg forms, first and last.
void find_spreads(const Job& job, std::byte* results);

}  // namespace tallymark::cpu::reduce_by
