#pragma once

#include <cstddef>

#include "cuda/bincount/job.h"
#include "cuda/queue.h"

namespace tallymark::cuda {

// Adds the elements in [begin, end) to those cells of the table that belong to the round.
void tally(const Queue& queue, const Job& job, std::size_t round, std::size_t begin,
           std::size_t end);

}  // namespace tallymark::cuda
