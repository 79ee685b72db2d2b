// A reduction over a single axis, to which every other is brought.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/layout.h"
#include "cpu/ops/reduce/kernels/extremes.h"
#include "cpu/runtime/machine.h"

namespace tallymark::cpu::reduce {

struct Pass {
  Goal goal;
  Layout kept;  // The first element of each slice to reduce, in the order of the results.
  Axis reduced;

  // Dense arrays of kept.size. The values get the results of max, min or minmax. The arg forms
  // write `places`, and their keys to values[0] unless that is null.
  std::array<std::byte*, 2> values{};
  std::int64_t* places = nullptr;
};

// Returns whether an arg form that skips NaNs met a slice of nothing else.
bool run_pass(const Pass& pass, const Machine& machine);

}  // namespace tallymark::cpu::reduce
