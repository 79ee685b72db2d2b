#pragma once

#include "core/histogram.h"
#include "cpu/accumulate/plan.h"
#include "cpu/runtime/machine.h"

namespace tallymark::cpu::histogram {

// With one array, there are no y_edges. A test may impose the plan.
Histogram2D compute(HistogramCall call, const Machine& machine,
                    const accumulate::Plan* imposed = nullptr);

}  // namespace tallymark::cpu::histogram
