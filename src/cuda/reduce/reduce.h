#pragma once

#include <array>
#include <cstddef>

#include "core/reduce.h"
#include "cuda/queue.h"

namespace tallymark::cuda {

// Each result is dense, with its axes in the order that sort_by_stride gives the call's dims. Only
// minmax has a second.
void reduce(const Queue& queue, ReduceCall call, std::array<std::byte*, 2> results);

}  // namespace tallymark::cuda
