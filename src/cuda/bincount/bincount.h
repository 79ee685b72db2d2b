#pragma once

#include <cstddef>
#include <cstdint>

#include "core/bincount.h"
#include "cuda/queue.h"

namespace tallymark::cuda {

// Refuses a capture if the call will wait. It waits itself unless the number of bins is given.
std::size_t find_bins(const Queue& queue, const BincountCall& call);

// `result` is dense, in C order and apart from the inputs.
void bincount(const Queue& queue, const BincountCall& call, std::size_t bins, std::byte* result);

// For values that are all below `bins`. It does not wait.
void count_labels(const Queue& queue, const std::int64_t* labels, std::size_t size,
                  std::size_t bins, std::int64_t* counts);

}  // namespace tallymark::cuda
