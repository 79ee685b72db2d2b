// How strings that repeat are numbered in a table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/strings.h"

namespace tallymark::cpu {

struct StringPlan {
  std::size_t pieces;  // Of an entry.
  std::size_t limit;   // With more classes than this, the table hands over.
  std::size_t threads = 1;
  // Rows that a thread takes at once: some 20 us, which repays a task and keeps a round's end even.
  std::size_t chunk = 4096;
  // Fewer newcomers than this join the table on one thread.
  std::size_t min_shared_merge = SIZE_MAX;
};

StringPlan plan_strings(const StringSource& strings, std::size_t threads);

// From a sample, which misses the repeats among neighbours and much of a heavy tail.
std::size_t estimate_distinct(const StringSource& strings, std::size_t threads);

}  // namespace tallymark::cpu
