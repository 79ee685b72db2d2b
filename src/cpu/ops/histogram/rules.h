// NumPy's estimators of the number of bins.
#pragma once

#include <cstdint>
#include <optional>

#include "core/layout.h"
#include "tallymark/histogram.h"

namespace tallymark::cpu::histogram {

// Those that are present, and within the range if there is one.
Buffer<double> values_within(const Layout& x, const std::optional<BinRange>& range);

// `range` has a width. Unless it `was_given`, it holds all of x.
std::int64_t estimate_bins(BinRule rule, const Layout& x, DType dtype, const BinRange& range,
                           bool was_given);

}  // namespace tallymark::cpu::histogram
