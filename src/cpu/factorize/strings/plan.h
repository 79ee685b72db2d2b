// How strings that repeat are numbered in a table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/strings.h"

namespace tallymark::cpu {

struct StringPlan {
  std::size_t pieces;  // Of an entry.
  // The table hands over with more classes than it may have, than it may copy in order to grow, or
  // than are worth setting out for.
  std::size_t limit = SIZE_MAX;
  std::size_t max_copied = SIZE_MAX;
  std::size_t max_expected = SIZE_MAX;
  std::size_t threads = 1;
  // Rows that a thread takes at once: some 20 us, which repays a task and keeps a round's end even.
  std::size_t chunk = 4096;
  // Fewer newcomers than this join the table on one thread.
  std::size_t min_shared_merge = SIZE_MAX;
};

StringPlan plan_strings(const StringSource& strings, std::size_t threads);

// From a sample, which misses the repeats among neighbours.
std::size_t estimate_distinct(const StringSource& strings, std::size_t threads);

}  // namespace tallymark::cpu
