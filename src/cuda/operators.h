// Checked calls on a given Queue, whose limits a test may have changed.
#pragma once

#include <array>

#include "core/bincount.h"
#include "core/reduce.h"
#include "cuda/queue.h"

namespace tallymark::cuda {

DeviceArray run_bincount(const Queue& queue, const BincountCall& call, const MutableArrayView* out);

std::array<DeviceArray, 2> run_reduction(const Queue& queue, ReduceCall call);

}  // namespace tallymark::cuda
