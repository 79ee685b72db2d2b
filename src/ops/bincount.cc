#include "tallymark/bincount.h"

#include <algorithm>

#include "core/bincount.h"
#include "core/dims.h"
#include "core/errors.h"
#include "core/layout.h"
#include "cpu/bincount/bincount.h"
#include "ops/threads.h"

namespace tallymark {
namespace {

constexpr std::string_view kName = "bincount";

std::size_t axis_of(const ArrayView& x, std::optional<std::int64_t> axis) {
  const auto rank = std::ssize(x.shape);
  if (!axis) {
    if (rank != 1)
      refuse(kName, "x has the shape ", tuple_text(x.shape),
             "; it must be 1-D unless axis is given");
    return 0;
  }
  return checked_axis(kName, *axis, rank);
}

std::size_t checked_bins(std::string_view argument, std::int64_t bins) {
  if (bins < 0) refuse(kName, argument, " is ", bins, "; it must not be negative");
  if (static_cast<std::uint64_t>(bins) > kMaxBins)
    refuse(kName, argument, " is ", bins, kTooManyBins);
  return static_cast<std::size_t>(bins);
}

DType checked_dtype(const BincountCall& call, std::optional<DType> dtype,
                    const MutableArrayView* out) {
  const bool float_weights = call.weights && call.weights->format.kind == Kind::kFloat;
  if (out != nullptr && dtype && *dtype != out->dtype) {
    refuse<TypeError>(kName, "out has the type ", name_of(out->dtype), ", but dtype is ",
                      name_of(*dtype));
  }
  using enum DType;
  const DType chosen =
      out != nullptr ? out->dtype : dtype.value_or(float_weights ? kFloat64 : kInt64);
  const bool is_integer = chosen == kInt32 || chosen == kInt64;
  if (chosen == kFloat32 || chosen == kFloat64 || (is_integer && !float_weights)) return chosen;
  refuse<TypeError>(
      kName, out != nullptr ? "out has the type " : "dtype is ", name_of(chosen), "; it must be ",
      float_weights ? "float32 or float64 for float weights" : "int32, int64, float32 or float64");
}

}  // namespace

BincountCall check_bincount(const ArrayView& x, const ArrayView* weights,
                            const BincountOptions& options, const MutableArrayView* out) {
  BincountCall call{.x = c_order(kName, "x", x), .shape = x.shape};
  if (call.x.format.kind == Kind::kFloat) {
    refuse<TypeError>(kName, "x has the type ", name_of(x.dtype),
                      "; it must be bool or an integer type");
  }
  call.axis = axis_of(x, options.axis);
  if (weights != nullptr) {
    call.weights = c_order(kName, "weights", *weights);
    if (weights->shape != x.shape) {
      refuse(kName, "weights has the shape ", tuple_text(weights->shape), ", but x has ",
             tuple_text(x.shape));
    }
  }
  call.min_bins = checked_bins("minlength", options.minlength);
  if (options.length) {
    if (options.minlength != 0) refuse(kName, "length and minlength are both given; choose one");
    call.min_bins = checked_bins("length", *options.length);
    call.fixed_bins = true;
  }
  call.drop = options.out_of_range == OutOfRange::kDrop;
  call.exact = options.exact;
  call.dtype = checked_dtype(call, options.dtype, out);
  if (out != nullptr) {
    call.out = c_order(kName, "out", read_only(*out));
    call.out_shape = out->shape;
  }
  return call;
}

Array bincount(const ArrayView& x, const ArrayView* weights, const BincountOptions& options) {
  return cpu::bincount(check_bincount(x, weights, options, nullptr), threads());
}

void bincount_into(const MutableArrayView& out, const ArrayView& x, const ArrayView* weights,
                   const BincountOptions& options) {
  cpu::bincount(check_bincount(x, weights, options, &out), threads());
}

}  // namespace tallymark
