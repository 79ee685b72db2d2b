// Finds each array's edges, and leaves the counting to bincount.
#include "cpu/ops/histogram/histogram.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "core/chunks.h"
#include "core/errors.h"
#include "cpu/accumulate/float_mode.h"
#include "cpu/accumulate/sums/wide_sum.h"
#include "cpu/doubles.h"
#include "cpu/ops/bincount/bincount.h"
#include "cpu/ops/histogram/binners.h"
#include "cpu/ops/histogram/edges.h"
#include "cpu/ops/histogram/rules.h"
#include "cpu/ops/reduce/reduce.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/isa.h"

namespace tallymark::cpu::histogram {
namespace {

// The least and the largest value, unless none is present.
std::optional<std::array<double, 2>> extremes_of(std::string_view function, ArrayView view,
                                                 const Layout& x, const Machine& machine) {
  if (x.size == missing_in(x)) return std::nullopt;
  // The reductions would go by the order of the categories.
  if (x.chunks != nullptr && !x.chunks->ranks.empty()) {
    const Buffer<double> values = values_within(x, std::nullopt);
    view = view_of(values);
    return extremes_of(function, view, c_order(function, "x", view), machine);
  }
  view.nan_is_missing = false;
  const std::array<Array, 2> found =
      reduce::run(check_reduce(function, Reduction::kMinMax, view, {}), machine, x.nan_is_missing);
  std::array<double, 2> ends{};
  for (std::size_t i = 0; i < 2; ++i) to_doubles(found[i].data.data(), 1, x.format, &ends[i]);
  if (x.nan_is_missing && std::isnan(ends[0])) return std::nullopt;
  return ends;
}

BinRange range_of(const HistogramCall& call, std::size_t array, const Machine& machine) {
  if (const std::optional<BinRange>& given = call.binnings[array].range) return widened(*given);
  const JointCall& counts = call.counts;
  const auto ends = extremes_of(counts.name, counts.views[array], counts.arrays[array], machine);
  if (!ends) return {0, 1};
  const auto [low, high] = *ends;
  if (!std::isfinite(low) || !std::isfinite(high)) {
    refuse(counts.name, HistogramCall::array_name(array), " spans [", low, ", ", high,
           "], which is not finite; give a range");
  }
  // NumPy first copies the arrays into one.
  return widened({low, high, common_float(counts.views.front().dtype, counts.views.back().dtype)});
}

Edges edges_for(const HistogramCall& call, std::size_t array, const Machine& machine) {
  const JointCall& counts = call.counts;
  const Binning& binning = call.binnings[array];
  if (const auto* given = std::get_if<ArrayView>(&binning.bins)) {
    Edges edges({packed(c_order(counts.name, "bins", *given), 1), given->dtype, given->shape});
    if (const std::optional<std::size_t> place = edges.first_out_of_order(/*strictly=*/false)) {
      refuse(counts.name, call.bins_name(array), " must increase monotonically, but its edge ",
             *place, " is NaN or below the one before");
    }
    return edges;
  }
  const BinRange range = range_of(call, array, machine);
  const DType dtype = counts.views[array].dtype;
  const auto* rule = std::get_if<BinRule>(&binning.bins);
  const std::int64_t bins =
      rule != nullptr ? estimate_bins(*rule, counts.x, dtype, range, binning.range.has_value())
                      : std::get<std::int64_t>(binning.bins);
  if (call.binnings.size() == 1) return distinct_even_edges(bins, range, dtype);
  Edges edges = even_edges(bins, range, arithmetic_of(range));
  if (edges.first_out_of_order(/*strictly=*/false))
    refuse_too_many(counts.name, bins, edges.dtype());
  return edges;
}

std::unique_ptr<bincount::Binner> binner_for(const Edges& edges, const Binning& binning,
                                             const Layout& x, std::size_t size) {
  const bool from_extremes = !binning.range && !std::holds_alternative<ArrayView>(binning.bins);
  const std::optional<Edges> wider =
      from_extremes ? reaching_extremes(edges, x.format) : std::nullopt;
  return make_binner(wider ? *wider : edges, x.format, size);
}

// In NumPy's order of operations.
void make_density(Array& counts, std::span<const Edges> edges) {
  const std::span sums(reinterpret_cast<double*>(counts.data.data()),
                       counts.data.size() / sizeof(double));
  if (sums.empty()) return;
  WideSum exact;
  for (const double sum : sums) exact.add(sum);
  double total = 0;
  exact.write(format_of(DType::kFloat64), reinterpret_cast<std::byte*>(&total));

  const Buffer<double> heights = edges.front().widths();
  const Buffer<double> widths = edges.size() == 2 ? edges.back().widths() : Buffer<double>();
  const std::size_t columns = sums.size() / heights.size();
  for (std::size_t row = 0; row < heights.size(); ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      double& sum = sums[row * columns + column];
      sum = sum / heights[row] / (widths.empty() ? 1 : widths[column]) / total;
    }
  }
}

}  // namespace

Histogram2D compute(HistogramCall call, const Machine& machine, const accumulate::Plan* imposed) {
  apply_isa_setting();
  const accumulate::DefaultFloatMode mode;
  const std::size_t arrays = call.binnings.size();
  std::array<Edges, 2> edges;
  std::array<std::int64_t, 2> lengths{};
  for (std::size_t i = 0; i < arrays; ++i) {
    edges[i] = edges_for(call, i, machine);
    lengths[i] = static_cast<std::int64_t>(edges[i].bins());
  }
  call.counts.set_lengths({lengths.data(), arrays});

  std::array<std::unique_ptr<bincount::Binner>, 2> owned;
  for (std::size_t i = 0; i < arrays; ++i)
    owned[i] = binner_for(edges[i], call.binnings[i], call.counts.arrays[i], call.counts.x.size);
  const std::array<const bincount::Binner*, 2> binners{owned[0].get(), owned[1].get()};
  Array counts = bincount::compute_joint(call.counts, {binners.data(), arrays}, machine, imposed);
  if (call.density) make_density(counts, {edges.data(), arrays});
  return {std::move(counts), edges[0].release(), edges[1].release()};
}

}  // namespace tallymark::cpu::histogram
