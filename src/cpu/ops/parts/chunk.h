// The unrounded sums of one chunk.
#pragma once

#include <cstddef>
#include <optional>

#include "core/reduce_by.h"
#include "cpu/ops/parts/sums.h"
#include "cpu/ops/reduce_by/spreads.h"
#include "cpu/runtime/machine.h"

namespace tallymark::cpu::parts {

// The cells lie as in the result of the call.
struct ChunkSums {
  Sums sums;
  std::size_t groups;
};

// Nothing if the call has no length, and its ids name more than `most_groups`.
std::optional<ChunkSums> sum_chunk(const ReduceByCall& call, std::size_t most_groups,
                                   const Machine& machine);

// For a call with a length, and centres for each of its cells.
Sums sum_deviations(const ReduceByCall& call, const reduce_by::Centres& centres, bool squared,
                    const Machine& machine);

}  // namespace tallymark::cpu::parts
