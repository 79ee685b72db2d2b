#include "core/histogram.h"

#include <cmath>
#include <string>

#include "core/chunks.h"
#include "core/errors.h"

namespace tallymark {
namespace {

void check_range(std::string_view function, const BinRange& range) {
  if (range.dtype && !is_among(*range.dtype, Types::kNumbers))
    refuse<TypeError>(function, "range has the unsupported type ", name_of(*range.dtype));
  if (!std::isfinite(range.low) || !std::isfinite(range.high))
    refuse(function, "range is [", range.low, ", ", range.high, "], which is not finite");
  if (range.low > range.high)
    refuse(function, "range is [", range.low, ", ", range.high, "]; max must be larger than min");
}

void check_edges(std::string_view function, std::string_view name, const ArrayView& edges) {
  const Layout layout = c_order(function, name, edges);
  if (edges.shape.size() != 1)
    refuse(function, name, " has the shape ", tuple_text(edges.shape), "; edges must be 1d");
  if (missing_in(layout) > 0) refuse(function, name, " has ", counted(missing_in(layout), "null"));
  if (edges.shape[0] > kMaxHistogramBins)
    refuse(function, name, " has ", edges.shape[0], " edges; there must be fewer than 2^31");
}

void check_binning(const HistogramCall& call, std::size_t array) {
  const std::string_view function = call.counts.name;
  const std::string_view name = call.bins_name(array);
  const Binning& binning = call.binnings[array];
  if (const auto* edges = std::get_if<ArrayView>(&binning.bins))
    return check_edges(function, name, *edges);
  if (const auto* count = std::get_if<std::int64_t>(&binning.bins)) {
    if (*count < 1 || *count > kMaxHistogramBins)
      refuse(function, name, " is ", *count, "; it must be positive, and below 2^31");
  } else if (call.binnings.size() > 1) {
    refuse<TypeError>(function, name, " is an estimator, which only histogram takes");
  } else if (call.counts.weights) {
    refuse<TypeError>(function, name, " is an estimator, which takes no weights");
  }
  if (binning.range) check_range(function, *binning.range);
}

}  // namespace

const char* HistogramCall::bins_name(std::size_t array) const {
  if (binnings.size() == 1) return "bins";
  return array == 0 ? "bins[0]" : "bins[1]";
}

HistogramCall check_histogram(std::span<const ArrayView> x, std::span<const Binning> binnings,
                              const HistogramOptions& options) {
  const std::array<std::string, 2> names{HistogramCall::array_name(0),
                                         HistogramCall::array_name(1)};
  const BincountOptions sums{.out_of_range = OutOfRange::kDrop,
                             .dtype = options.density ? DType::kFloat64 : options.dtype};
  HistogramCall call{check_together(x.size() == 1 ? "histogram" : "histogram2d", names, x,
                                    options.weights, sums, nullptr),
                     binnings, options.density};
  for (std::size_t array = 0; array < x.size(); ++array) check_binning(call, array);
  return call;
}

}  // namespace tallymark
