// Extremes, their places, and the first and last values are all the largest of some keys.
#include <algorithm>
#include <atomic>
#include <bit>
#include <optional>
#include <span>
#include <utility>

#include "cpu/accumulate/largest.h"
#include "cpu/ops/reduce_by/cells.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/ops/reduce_by/kernels/elements.h"
#include "cpu/ops/reduce_by/source.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/atomics.h"

namespace tallymark::cpu::reduce_by {
namespace {

// The key of each cell's winner. Its low `place_bytes` hold a number from 1 that gives its place.
struct Winners {
  Buffer<std::byte> keys;
  std::size_t key_bytes;
  std::size_t place_bytes;
  PlaceOrder order;

  // Calls visitor(place_of). An empty cell's place is beyond the rows, and so may be any that a
  // changing input has garbled.
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    const auto with = [&]<class Number>(Number) {
      visitor([numbers = reinterpret_cast<const Number*>(keys.data()),
               step = key_bytes / sizeof(Number),
               own = order](std::size_t cell) { return own.place(numbers[cell * step]); });
    };
    place_bytes == 8 ? with(std::uint64_t{}) : with(std::uint32_t{});
  }
};

template <class Predicate>
std::optional<std::size_t> first_cell(const Job& job, const Predicate& holds) {
  std::size_t first = SIZE_MAX;
  for_each_streamed_chunk(job.cells(), kCellBytes, job.machine.threads,
                          [&](std::size_t cell, std::size_t end) {
                            while (cell < end && !holds(cell)) ++cell;
                            if (cell < end) lower_to(first, cell);
                          });
  return first == SIZE_MAX ? std::nullopt : std::optional(first);
}

// Random ids have met every group after about this many rows, in all but one call in twenty.
std::size_t rows_to_meet(std::size_t groups) {
  return groups * (3 + std::bit_width(groups) * 7 / 10);
}

// The first or last values. The rows at that end often settle them all.
template <class Number>
void solve_from_the_end(const Job& job, const Payload& payload, Number* numbers) {
  const auto solve_rows = [&](std::size_t skipped, std::size_t rows, Number* to) {
    Job part = job;
    part.first_row = job.call.op == Aggregate::kLast ? job.rows - skipped - rows : skipped;
    part.rows = rows;
    solve(part, *accumulate::make_largest(sizeof *to), payload, reinterpret_cast<std::byte*>(to),
          sizeof *to);
  };
  // A shorter lead would not repay the set-up of a second problem.
  const std::size_t lead = std::max<std::size_t>(rows_to_meet(job.groups), 2 * kBatchSize);
  if (job.slabs > 1 || lead > job.rows / 2) return solve_rows(0, job.rows, numbers);
  solve_rows(0, lead, numbers);
  // A second lead serves the groups that bad luck or skipped values left.
  for (std::size_t done = lead; done < job.rows;) {
    if (!first_cell(job, [=](std::size_t cell) { return numbers[cell] == 0; })) {
      // The other ids must still be checked.
      if (job.call.length && !job.call.drop) scan_ids(job.call, job.machine.threads);
      return;
    }
    const std::size_t rows = done == lead && lead < job.rows / 3 ? lead : job.rows - done;
    Buffer<Number> others(job.cells());
    solve_rows(std::exchange(done, done + rows), rows, others.data());
    for_each_cell(job, [&](std::size_t i) { numbers[i] = std::max(numbers[i], others[i]); });
  }
}

Winners find_ends(const Job& job) {
  const ReduceByCall& call = job.call;
  const std::size_t bytes = call.ids.size <= UINT32_MAX ? 4 : 8;
  const PlaceOrder order{call.ids.size, call.op == Aggregate::kLast};
  const auto make = [&](const Ingredients& from, std::byte* numbers) {
    ElementKernels::get().place_numbers(call.skips_nan ? from.values : nullptr, call.values.format,
                                        {from.places, from.first_place, order}, from.size, bytes,
                                        numbers);
  };
  const Payload payload{bytes, call.skips_values() ? &call.values : nullptr, true, make, true};
  Winners winners{Buffer<std::byte>(job.cells() * bytes), bytes, bytes, order};
  std::byte* numbers = winners.keys.data();
  bytes == 8 ? solve_from_the_end(job, payload, reinterpret_cast<std::uint64_t*>(numbers))
             : solve_from_the_end(job, payload, reinterpret_cast<std::uint32_t*>(numbers));
  return winners;
}

Winners find_by_value(const Job& job) {
  const ReduceByCall& call = job.call;
  const bool ranked = has_ranks(call.values);
  const Layout values = ranked ? codes_of(call.values) : call.values;
  const Ranking ranking{ranked ? format_of(DType::kUInt32) : values.format,
                        job.ranking().largest_win};
  const std::size_t place_bytes = call.ids.size <= UINT32_MAX && ranking.format.width <= 4 ? 4 : 8;
  const std::size_t key_bytes = 2 * place_bytes;
  const PlaceOrder order{call.ids.size, false};

  const auto make = [&](const Ingredients& from, std::byte* keys) {
    const std::byte* elements = from.values;
    BatchOf<std::uint32_t> ranks;
    if (ranked) {
      const Buffer<std::uint32_t>& table = values.chunks->ranks;
      const auto* codes = reinterpret_cast<const std::uint32_t*>(from.values);
      for (std::size_t i = 0; i < from.size; ++i)
        ranks[i] = table[std::min<std::size_t>(codes[i], table.size() - 1)];
      elements = reinterpret_cast<std::byte*>(ranks.data());
    }
    ElementKernels::get().place_keys(elements, ranking, {from.places, from.first_place, order},
                                     from.size, place_bytes, keys);
  };
  Winners winners{Buffer<std::byte>(job.cells() * key_bytes), key_bytes, place_bytes, order};
  solve(job, *accumulate::make_largest(key_bytes), {key_bytes, &values, true, make},
        winners.keys.data(), key_bytes);
  return winners;
}

// Copies each cell's winner, a block of cells at a time.
template <class Bits, class PlaceOf>
void copy_winners(const Job& job, const PlaceOf place_of, bool by_group, Bits fill, Bits* results) {
  const Layout& values = job.call.values;
  const std::size_t rows = job.rows;
  if (values.is_plain() && job.cells() == job.groups) {
    const Bits* from = reinterpret_cast<const Bits*>(values.data) + job.first_slab * rows;
    return for_each_cell(job, [=](std::size_t cell) {
      const std::size_t place = place_of(cell);
      results[cell] = chosen(place < rows, from[chosen<std::size_t>(place < rows, place, 0)], fill);
    });
  }
  const auto copy = [&](std::size_t begin, std::size_t end) {
    std::size_t column = begin % job.width;
    std::size_t group = job.group_of(begin);
    std::size_t slab = job.first_slab + begin / job.width / job.groups;
    Block<std::size_t> positions;
    Block<std::uint32_t> unfilled;
    for (; begin < end; begin += kBlockSize) {
      const std::size_t size = std::min(kBlockSize, end - begin);
      std::size_t empties = 0;
      for (std::uint32_t i = 0; i < size; ++i) {
        const std::size_t place = place_of(by_group ? group : begin + i);
        unfilled[empties] = i;
        empties += static_cast<std::size_t>(place >= rows);
        positions[i] =
            (slab * rows + chosen<std::size_t>(place < rows, place, 0)) * job.width + column;
        if (++column < job.width) continue;
        column = 0;
        if (++group == job.groups) group = 0, ++slab;
      }
      if (empties < size)
        gather(values, {positions.data(), size}, reinterpret_cast<std::byte*>(results + begin));
      for (const std::uint32_t i : std::span(unfilled.data(), empties)) results[begin + i] = fill;
    }
  };
  // A value from anywhere takes as long as a cache line.
  for_each_streamed_chunk(job.cells(), kCacheLine, job.machine.threads, copy);
}

// The same where a group's cells all come from one row.
template <class Bits, class PlaceOf>
void copy_rows(const Job& job, const PlaceOf place_of, Bits fill, Bits* results) {
  for_each_run(job, job.for_presence(), [&](std::size_t cell, std::size_t size, std::size_t own) {
    const std::size_t place = place_of(own);
    if (place >= job.rows) {
      std::fill_n(results + cell, size, fill);
    } else {
      const std::size_t slab = job.first_slab + (job.slabs == 1 ? 0 : cell / (job.groups * size));
      gather(job.call.values, (slab * job.rows + place) * size, size,
             reinterpret_cast<std::byte*>(results + cell));
    }
  });
}

}  // namespace

void find_extremes(const Job& job, std::byte* results) {
  const Layout& values = job.call.values;
  const ElementKernels& kernels = ElementKernels::get();
  const std::size_t width = values.format.width;
  const std::size_t key_bytes = std::max<std::size_t>(width, 4);
  Buffer<std::byte> wider(key_bytes == width ? 0 : job.cells() * key_bytes);
  std::byte* keys = wider.empty() ? results : wider.data();
  std::atomic<bool> met_weakest = false;
  const auto make = [&](const Ingredients& from, std::byte* to) {
    if (kernels.value_keys(from.values, from.size, job.ranking(), job.call.skips_nan, to) &&
        !met_weakest)
      met_weakest = true;
  };
  solve(job, *accumulate::make_largest(key_bytes), {key_bytes, &values, false, make, true}, keys,
        key_bytes);

  // The weakest number has the key of an empty cell. If it occurs, only counting tells them apart.
  const std::optional<std::uint64_t> fill = job.empty_result();
  const auto first_zero = [&]<class Key>(Key) {
    return first_cell(job, [keys](std::size_t i) { return reinterpret_cast<Key*>(keys)[i] == 0; });
  };
  std::optional<std::size_t> zero;
  if (met_weakest || !fill)
    zero = key_bytes == 8 ? first_zero(std::uint64_t{}) : first_zero(std::uint32_t{});
  if (zero && !met_weakest) job.refuse_empty(*zero);
  for_each_streamed_chunk(job.cells(), kCellBytes, job.machine.threads,
                          [&](std::size_t begin, std::size_t end) {
                            kernels.key_values(keys + begin * key_bytes, end - begin, job.ranking(),
                                               zero ? std::nullopt : fill, results + begin * width);
                          });
  wider = {};
  if (zero) fill_empty_cells(job, results);
}

void find_places(const Job& job, std::byte* results) {
  const bool by_value = job.call.op != Aggregate::kFirst && job.call.op != Aggregate::kLast;
  const Job coarse = by_value ? job : job.for_presence();
  const Winners winners = by_value ? find_by_value(job) : find_ends(coarse);
  const bool by_group = coarse.cells() < job.cells();
  const std::size_t rows = job.rows;
  const std::uint64_t fill = job.empty_result().value_or(0);
  winners.visit([&](const auto place_of) {
    if (!job.empty_result()) {
      if (const auto cell = first_cell(coarse, [=](std::size_t i) { return place_of(i) >= rows; }))
        coarse.refuse_empty(*cell);
    }
    if (finds_places(job.call.op)) {
      return for_each_cell(job, [=](std::size_t cell) {
        const std::uint64_t place = place_of(cell);
        reinterpret_cast<std::uint64_t*>(results)[cell] = chosen(place < rows, place, fill);
      });
    }
    visit_width(job.result().width, [&]<class Bits>(Bits) {
      auto* to = reinterpret_cast<Bits*>(results);
      if (rows == 0) return void(std::fill_n(to, job.cells(), static_cast<Bits>(fill)));
      by_group&& job.width >= kMinRowWidth
          ? copy_rows(job, place_of, static_cast<Bits>(fill), to)
          : copy_winners(job, place_of, by_group, static_cast<Bits>(fill), to);
    });
  });
  // A true bool is 1, whatever byte the input had.
  if (job.call.dtype != DType::kBool) return;
  for_each_cell(
      job, [results](std::size_t cell) { results[cell] = std::min(results[cell], std::byte{1}); });
}

}  // namespace tallymark::cpu::reduce_by
