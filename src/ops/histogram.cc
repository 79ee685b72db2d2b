#include "tallymark/histogram.h"

#include <array>
#include <utility>

#include "core/histogram.h"
#include "cpu/ops/histogram/histogram.h"
#include "ops/threads.h"

namespace tallymark {

Histogram histogram(const ArrayView& x, const Binning& binning, const HistogramOptions& options) {
  Histogram2D result = cpu::histogram::compute(check_histogram({&x, 1}, {&binning, 1}, options),
                                               cpu::this_machine(threads()));
  return {std::move(result.counts), std::move(result.x_edges)};
}

Histogram2D histogram2d(const ArrayView& x, const ArrayView& y, const Binning& x_binning,
                        const Binning& y_binning, const HistogramOptions& options) {
  const std::array arrays{x, y};
  const std::array binnings{x_binning, y_binning};
  return cpu::histogram::compute(check_histogram(arrays, binnings, options),
                                 cpu::this_machine(threads()));
}

}  // namespace tallymark
