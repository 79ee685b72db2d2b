#include "cpu/ops/parts/sums.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "cpu/accumulate/float_mode.h"
#include "cpu/accumulate/means/means.h"
#include "cpu/accumulate/sums/kernels/integers.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/blocks.h"
#include "cpu/runtime/isa.h"

namespace tallymark::cpu::parts {
namespace {

using accumulate::Pair;

// A cell takes about as long as streaming this many bytes.
constexpr std::size_t kCellBytes = 32;

// Calls visit(its own cell, the total's cell less `first`) for those that fall in a block.
template <class Visitor>
void for_each_within(const Addend& addend, std::size_t width, std::size_t first, std::size_t size,
                     const Visitor& visit) {
  const std::size_t end = first + size;
  if (addend.rows.empty()) {
    const std::size_t own_end = std::min(end, addend.sums.high.size());
    for (std::size_t cell = first; cell < own_end; ++cell) visit(cell, cell - first);
    return;
  }
  auto row = std::ranges::lower_bound(addend.rows, static_cast<std::int64_t>(first / width));
  for (; row != addend.rows.end(); ++row) {
    const std::size_t start = static_cast<std::size_t>(*row) * width;
    const std::size_t own = static_cast<std::size_t>(row - addend.rows.begin()) * width;
    if (start >= end) return;
    for (std::size_t cell = std::max(start, first); cell < std::min(start + width, end); ++cell)
      visit(own + cell - start, cell - first);
  }
}

// Two doubles add nearly all pairs exactly. Any other cell is done again in a wide sum.
void merge_block(std::span<const Addend> addends, std::size_t width, std::size_t first,
                 std::span<Pair> totals, accumulate::LongSums& long_sums) {
  // As three arrays, the additions vectorise.
  Block<double> high{};
  Block<double> low{};
  Block<double> lost{};
  for (const Addend& addend : addends) {
    for_each_within(addend, width, first, totals.size(),
                    [&, sums = addend.sums](std::size_t own, std::size_t cell) {
                      const Pair pair = sums[own];
                      const double error = add_exactly(high[cell], pair.high);
                      lost[cell] += std::abs(add_exactly(low[cell], error));
                      lost[cell] += std::abs(add_exactly(low[cell], pair.low));
                    });
  }
  Block<std::uint32_t> numbers{};  // From 1, of the wide sums.
  std::uint32_t open = 0;
  for (std::size_t cell = 0; cell < totals.size(); ++cell) {
    const std::optional<Pair> pair = accumulate::exact_pair({high[cell], low[cell], 0, lost[cell]});
    totals[cell] = pair.value_or(Pair{});
    if (!pair) numbers[cell] = ++open;
  }
  if (open == 0) return;

  std::vector<WideSum> wide(open);
  for (const Addend& addend : addends) {
    for_each_within(addend, width, first, totals.size(), [&](std::size_t own, std::size_t cell) {
      if (numbers[cell] > 0)
        add_pair(wide[numbers[cell] - 1], addend.sums[own], addend.sums.long_terms);
    });
  }
  for (std::size_t cell = 0; cell < totals.size(); ++cell) {
    if (numbers[cell] > 0) totals[cell] = long_sums.pair_for(wide[numbers[cell] - 1]);
  }
}

void round_to_floats(SumsView sums, std::span<const std::int64_t> counts, std::size_t first,
                     std::size_t size, Quotient quotient, std::byte* results) {
  const std::size_t stretch = counts.empty() ? 1 : sums.high.size() / counts.size();
  Estimates estimates;
  for (std::size_t i = 0; i < size; ++i) {
    const Pair pair = sums[first + i];
    // A long sum stands in as one too large to be proved.
    estimates.high[i] = pair.is_long() ? kHugeSum : pair.high;
    estimates.low[i] = pair.low;
    estimates.doubt[i] = 0;
    estimates.count[i] = counts.empty() ? 1 : static_cast<double>(counts[(first + i) / stretch]);
  }
  Block<std::uint32_t> unproved;
  const std::size_t found =
      QuotientKernels::get().round(estimates, size, quotient, results, unproved.data());
  for (const std::size_t i : std::span(unproved.data(), found)) {
    WideSum sum;
    add_pair(sum, sums[first + i], sums.long_terms);
    accumulate::write_quotient(sum, estimates.count[i], quotient,
                               results + i * quotient.result.width);
  }
}

// Returns whether it fits. A long sum of integers is beyond 2^106.
bool write_integer(Pair pair, ElementFormat format, std::byte* result) {
  if (!(std::abs(pair.high) + std::abs(pair.low) < 0x1p64)) return false;
  const Int128 total = static_cast<Int128>(pair.high) + static_cast<Int128>(pair.low);
  std::memcpy(result, &total, format.width);
  return total >= -Int128{format.sign_bit()} && total < Int128{format.sign_bit()};
}

}  // namespace

Sums sums_of(std::span<const Pair> pairs, const accumulate::LongSums& long_sums) {
  // Comparing bits does not depend on the floating-point mode.
  const bool has_low = std::ranges::any_of(
      pairs, [](Pair pair) { return std::bit_cast<std::uint64_t>(pair.low) << 1 != 0; });
  Sums sums{Buffer<double>(pairs.size()), Buffer<double>(has_low ? pairs.size() : 0),
            Buffer<double>(long_sums.terms().size())};
  std::ranges::transform(pairs, sums.high.data(), &Pair::high);
  if (has_low) std::ranges::transform(pairs, sums.low.data(), &Pair::low);
  std::ranges::copy(long_sums.terms(), sums.long_terms.data());
  return sums;
}

Sums merge_sums(std::span<const Addend> addends, std::size_t rows, std::size_t width,
                std::size_t threads) {
  Buffer<Pair> totals(rows * width);
  accumulate::LongSums long_sums;
  const auto merge = [&](std::size_t first, std::size_t size) {
    const accumulate::DefaultFloatMode mode;
    merge_block(addends, width, first, {&totals[first], size}, long_sums);
  };
  for_each_streamed_block(totals.size(), kCellBytes * addends.size(), threads, merge);
  return sums_of(totals, long_sums);
}

std::optional<std::size_t> round_sums(SumsView sums, std::span<const std::int64_t> counts,
                                      ElementFormat format, std::byte* results,
                                      std::size_t threads) {
  apply_isa_setting();
  std::size_t overflowed = SIZE_MAX;
  const auto round = [&](std::size_t first, std::size_t size) {
    const accumulate::DefaultFloatMode mode;
    if (format.kind == Kind::kFloat) {
      return round_to_floats(sums, counts, first, size, {format, !counts.empty()},
                             results + first * format.width);
    }
    for (std::size_t cell = first; cell < first + size; ++cell) {
      if (!write_integer(sums[cell], format, results + cell * format.width))
        lower_to(overflowed, cell);
    }
  };
  for_each_streamed_block(sums.high.size(), kCellBytes, threads, round);
  return overflowed == SIZE_MAX ? std::nullopt : std::optional(overflowed);
}

}  // namespace tallymark::cpu::parts
