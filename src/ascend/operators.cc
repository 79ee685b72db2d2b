#include "operators.h"

#include <vector>

#include "core/bincount.h"
#include "core/errors.h"
#include "core/layout.h"
#include "cpu/gather.h"
#include "launch.h"
#include "tallymark/ascend/kernels.h"
#include "tiling_checks.h"

namespace tallymark::ascend {
namespace {

using ascend_model::Chip;

std::uint64_t bytes_of(const Layout& layout) { return layout.size * layout.format.width; }

// An array as a matrix, with the reduced axis on one side and all others on the other.
struct Reduction {
  MatrixShape matrix;
  MaxAxis axis;
  std::vector<std::int64_t> result_shape;
};

Reduction reduction_of(const ArrayView& x, std::size_t size, std::optional<std::int64_t> axis) {
  constexpr std::string_view kName = "max";
  const auto check_not_empty = [&](std::size_t each) {
    if (x.shape[each] > 0) return;
    refuse(kName, "axis ", each, " of x is empty, and so has no extreme; the shape is ",
           tuple_text(x.shape));
  };
  // As in NumPy, a scalar may be reduced along its one, unlisted axis.
  if (!axis || (x.shape.empty() && (*axis == 0 || *axis == -1))) {
    for (std::size_t each = 0; each < x.shape.size(); ++each) check_not_empty(each);
    return {{1, size, size}, MaxAxis::kLast, {}};
  }

  const std::size_t along = checked_axis(kName, *axis, std::ssize(x.shape));
  const bool is_last = along + 1 == x.shape.size();
  if (along != 0 && !is_last) {
    refuse(kName, "axis is ", *axis, "; on Ascend it must be the first or the last");
  }
  check_not_empty(along);
  std::vector<std::int64_t> others = x.shape;
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(along));
  const auto reduced = static_cast<std::uint64_t>(x.shape[along]);
  const std::uint64_t kept = size / reduced;
  if (is_last) return {{kept, reduced, reduced}, MaxAxis::kLast, others};
  return {{reduced, kept, kept}, MaxAxis::kFirst, others};
}

}  // namespace

UniqueResult<std::byte> unique(const ArrayView& x, bool wants_counts, Run& run) {
  const Layout input = c_order("unique", "x", x);
  const auto tiling = unique_tiling(x.dtype, input.size, wants_counts, run.limits);
  const std::uint64_t counts_bytes = wants_counts ? input.size * sizeof(std::int64_t) : 0;
  Launch launch("unique", Chip::kAtlasA2, tiling, {bytes_of(input), bytes_of(input), counts_bytes});
  std::uint8_t* elements = launch.upload(input, "x");
  std::uint8_t* values = launch.allocate(bytes_of(input), "values");
  std::uint8_t* counts = launch.allocate(counts_bytes, "counts");
  std::uint8_t* distinct = launch.allocate(sizeof(std::int64_t), "distinct");
  launch.start(run, [&] {
    tallymark_unique(elements, values, counts, distinct, launch.workspace, launch.tiling);
  });

  const std::size_t found = launch.download<std::uint64_t>(distinct, 1)[0];
  UniqueResult<std::byte> result;
  result.values = launch.download(values, found * input.format.width);
  if (wants_counts) result.counts = launch.download<std::int64_t>(counts, found);
  return result;
}

Array bincount(const ArrayView& x, const ArrayView* weights, const BincountRequest& request,
               Run& run) {
  constexpr std::string_view kName = "bincount";
  check_type(kName, "x has the type", x.dtype, {DType::kInt32});
  if (x.shape.size() != 1) {
    refuse(kName, "x has the shape ", tuple_text(x.shape), "; it must be 1-D");
  }
  // The tiling checks the result's type, against a shorter list than the CPU's.
  const BincountCall call = check_bincount(x, weights, {.length = request.length}, nullptr);
  const BincountJob job{
      .size = call.x.size,
      .length = call.min_bins,
      .weights = weights != nullptr ? std::optional(weights->dtype) : std::nullopt,
      .result = request.dtype.value_or(weights != nullptr ? DType::kFloat32 : DType::kInt64),
      .exact = request.exact,
      .schedule = request.schedule};
  const auto tiling = bincount_tiling(job, run.limits);

  const std::uint64_t bins_bytes = job.length * format_of(job.result).width;
  Launch launch(kName, Chip::kAscend950, tiling,
                {bytes_of(call.x), call.weights ? bytes_of(*call.weights) : 0, bins_bytes});
  std::uint8_t* values = launch.upload(call.x, "x");
  std::uint8_t* addends = call.weights ? launch.upload(*call.weights, "weights") : nullptr;
  std::uint8_t* bins = launch.allocate(bins_bytes, "bins");
  std::uint8_t* overflows = launch.allocate(tiling.cores * sizeof(std::int32_t), "overflows");
  launch.start(run, [&] {
    tallymark_bincount(values, addends, bins, overflows, launch.workspace, launch.tiling);
  });

  for (const std::uint32_t bin : launch.download<std::uint32_t>(overflows, tiling.cores)) {
    if (bin == job.length) continue;
    BincountCall failed = call;
    failed.dtype = job.result;
    failed.refuse_total(bin, job.length);
  }
  return {launch.download(bins, bins_bytes), job.result, {request.length}};
}

Array max(const ArrayView& x, std::optional<std::int64_t> axis, Run& run) {
  const Layout input = c_order("max", "x", x);
  const Reduction reduction = reduction_of(x, input.size, axis);
  const auto tiling = max_tiling(x.dtype, reduction.matrix, reduction.axis, run.limits);
  const std::uint64_t result_bytes =
      input.format.width *
      (reduction.axis == MaxAxis::kLast ? reduction.matrix.rows : reduction.matrix.columns);
  Launch launch("max", Chip::kAtlasA2, tiling, {bytes_of(input), result_bytes});
  std::uint8_t* elements = launch.upload(input, "x");
  std::uint8_t* result = launch.allocate(result_bytes, "y");
  launch.start(run, [&] { tallymark_max(elements, result, launch.workspace, launch.tiling); });
  return {launch.download(result, result_bytes), x.dtype, reduction.result_shape};
}

Array sign(const ArrayView& x, Run& run) {
  const Layout input = c_order("sign", "x", x);
  Launch launch("sign", Chip::kAtlasA2, sign_tiling(x.dtype, input.size, run.limits),
                {bytes_of(input), bytes_of(input)});
  std::uint8_t* elements = launch.upload(input, "x");
  std::uint8_t* result = launch.allocate(bytes_of(input), "y");
  launch.start(run, [&] { tallymark_sign(elements, result, launch.tiling); });
  return {launch.download(result, bytes_of(input)), x.dtype, x.shape};
}

void fill(const MutableArrayView& x, std::uint64_t bits, Run& run) {
  const Layout target = c_order("fill", "x", {x.data, x.dtype, x.shape, x.strides});
  Launch launch("fill", Chip::kAtlasA2, fill_tiling(x.dtype, target.size, bits, run.limits),
                {bytes_of(target)});
  std::uint8_t* result = launch.allocate(bytes_of(target), "y");
  launch.start(run, [&] { tallymark_fill(result, launch.tiling); });
  if (target.size > 0) cpu::scatter(launch.download(result, bytes_of(target)).data(), target);
}

}  // namespace tallymark::ascend
