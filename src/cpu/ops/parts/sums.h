// The exact sums of chunks that lie apart: made, merged, and at last rounded once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/element_format.h"
#include "cpu/accumulate/sums/pairs.h"
#include "tallymark/array.h"

namespace tallymark::cpu::parts {

// The halves of each cell's Pair. `low` is empty if it would be all zeros.
struct Sums {
  Buffer<double> high;
  Buffer<double> low;
  Buffer<double> long_terms;
};

Sums sums_of(std::span<const accumulate::Pair> pairs, const accumulate::LongSums& long_sums);

struct SumsView {
  std::span<const double> high;
  std::span<const double> low;
  std::span<const double> long_terms;

  accumulate::Pair operator[](std::size_t i) const { return {high[i], low.empty() ? 0 : low[i]}; }
};

// Whole rows of sums, and the ascending rows of a total that they belong to; by default the first.
struct Addend {
  SumsView sums;
  std::span<const std::int64_t> rows;
};

Sums merge_sums(std::span<const Addend> addends, std::size_t rows, std::size_t width,
                std::size_t threads);

// Writes the sums, or with `counts` their means. Each count serves an equal stretch of cells.
// Returns the first cell that an integer result cannot hold.
std::optional<std::size_t> round_sums(SumsView sums, std::span<const std::int64_t> counts,
                                      ElementFormat format, std::byte* results,
                                      std::size_t threads);

}  // namespace tallymark::cpu::parts
