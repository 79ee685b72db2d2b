// The bins of a chunk in the histogram of a whole array.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tallymark/array.h"
#include "tallymark/array_view.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::parts {

// The edges to count by, for `edges` that came from the extremes of a whole array of this type.
Array edges_to_count_by(const ArrayView& edges, DType x_dtype);

// Ids by which to add weights, in C order, for edges that never descend. A value in no bin gets a
// larger number than any bin has.
Buffer<std::uint32_t> find_bins(const ArrayView& x, const ArrayView& edges, std::size_t threads);

}  // namespace tallymark::cpu::parts
