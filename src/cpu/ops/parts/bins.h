// A histogram's bins as ids, for adding a chunk's weights without rounding.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tallymark/array_view.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::parts {

// In C order, for edges that never descend. A value in no bin gets a larger number than any bin
// has.
Buffer<std::uint32_t> find_bins(const ArrayView& x, const ArrayView& edges, std::size_t threads);

}  // namespace tallymark::cpu::parts
