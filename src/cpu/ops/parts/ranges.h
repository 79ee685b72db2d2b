// For cutting the distinct values of many chunks into ascending ranges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/layout.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::parts {

// Keys in the order that unique gives them. Each has an element of every column.
struct Ascending {
  std::vector<Layout> columns;
  // If keys with a NaN all differ, their int64 positions in the whole array, which order them.
  std::optional<Layout> positions;

  std::size_t size() const { return columns[0].size; }
};

// The places, ascending, of the `count` keys with the least hashes. The hash is the same in every
// process. So sampling the union of samples gives a fair sample of all distinct keys, however many
// chunks have each.
Buffer<std::int64_t> sample_distinct(const Ascending& keys, std::size_t count);

// For each of `bounds`, how many keys are less. The two have the same types, and share no strings.
Buffer<std::int64_t> count_below(const Ascending& keys, const Ascending& bounds);

}  // namespace tallymark::cpu::parts
