#pragma once

#include <cstddef>
#include <memory>

#include "core/element_format.h"
#include "cpu/ops/bincount/binner.h"
#include "cpu/ops/histogram/edges.h"

namespace tallymark::cpu::histogram {

// For edges that never descend. `size`, the number of elements, tells how much preparation pays.
std::unique_ptr<bincount::Binner> make_binner(const Edges& edges, ElementFormat format,
                                              std::size_t size);

}  // namespace tallymark::cpu::histogram
