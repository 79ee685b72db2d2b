#include "tallymark/reduce.h"

#include <array>
#include <string_view>

#include "core/errors.h"
#include "core/reduce.h"
#include "cpu/reduce/reduce.h"
#include "ops/threads.h"

namespace tallymark {
namespace {

void mark_reduced(std::string_view name, const std::vector<std::int64_t>& axes,
                  std::vector<Dim>& dims) {
  const auto rank = std::ssize(dims);
  // As in NumPy, a scalar may be reduced along its one, unlisted axis.
  if (rank == 0 && axes.size() == 1 && (axes[0] == 0 || axes[0] == -1)) return;
  for (const std::int64_t axis : axes) {
    Dim& dim = dims[checked_axis(name, axis, rank)];
    if (dim.reduced) refuse(name, "axis ", axis, " is given twice");
    dim.reduced = true;
  }
}

std::array<Array, 2> reduce(std::string_view name, Reduction reduction, const ArrayView& x,
                            const ReduceOptions& options) {
  return cpu::reduce(check_reduce(name, reduction, x, options), threads());
}

}  // namespace

ReduceCall check_reduce(std::string_view name, Reduction reduction, const ArrayView& x,
                        const ReduceOptions& options) {
  ReduceCall call{reduction, c_order(name, "x", x), dims_of(x)};
  if (!options.axes) {
    for (Dim& dim : call.dims) dim.reduced = true;
  } else if (finds_places(reduction) && options.axes->size() != 1) {
    refuse<TypeError>(name, "axis is ", tuple_text(*options.axes), "; it must be a single one");
  } else {
    mark_reduced(name, *options.axes, call.dims);
  }

  for (Dim& dim : call.dims) {
    if (dim.reduced && dim.size == 0) {
      refuse(name, "axis ", dim.result_axis, " of x is empty, and so has no extreme; the shape is ",
             tuple_text(x.shape));
    }
    dim.result_axis = call.shape.size();
    if (!dim.reduced || options.keepdims)
      call.shape.push_back(dim.reduced ? 1 : static_cast<std::int64_t>(dim.size));
  }
  call.dtype = finds_places(reduction) ? DType::kInt64 : x.dtype;
  if (options.out != nullptr) {
    if (reduction == Reduction::kMinMax) refuse(name, "out is given, but there are two results");
    check_out(name, *options.out, call.shape, call.dtype);
    call.out = options.out;
  }
  return call;
}

Array max(const ArrayView& x, const ReduceOptions& options) {
  return std::move(reduce("max", Reduction::kMax, x, options)[0]);
}

Array min(const ArrayView& x, const ReduceOptions& options) {
  return std::move(reduce("min", Reduction::kMin, x, options)[0]);
}

Array argmax(const ArrayView& x, const ReduceOptions& options) {
  return std::move(reduce("argmax", Reduction::kArgMax, x, options)[0]);
}

Array argmin(const ArrayView& x, const ReduceOptions& options) {
  return std::move(reduce("argmin", Reduction::kArgMin, x, options)[0]);
}

std::pair<Array, Array> minmax(const ArrayView& x, const ReduceOptions& options) {
  auto [low, high] = reduce("minmax", Reduction::kMinMax, x, options);
  return {std::move(low), std::move(high)};
}

}  // namespace tallymark
