// The way back from groups to their rows, which gradients take.
#pragma once

#include <cstdint>

#include "cpu/runtime/machine.h"
#include "tallymark/array.h"
#include "tallymark/array_view.h"

namespace tallymark::cpu::reduce_by {

// For each id, its group's slice along the axis of `results`, or zeros if it is out of range. Both
// that and the answer are dense, in C order.
Array expand(const ArrayView& ids, const ArrayView& results, std::int64_t axis,
             const Machine& machine);

}  // namespace tallymark::cpu::reduce_by
