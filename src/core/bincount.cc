#include "core/bincount.h"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include "core/dims.h"
#include "core/errors.h"

namespace tallymark {
namespace {

constexpr std::string_view kName = "bincount";

// A position in C order as the user would index it: "5" or "(1, 2)".
std::string index_text(std::size_t position, std::span<const std::int64_t> shape) {
  if (shape.size() == 1) return std::to_string(position);
  std::vector<std::int64_t> index(shape.size());
  auto rest = static_cast<std::int64_t>(position);
  for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
    index[axis] = rest % shape[axis];
  }
  return tuple_text(index);
}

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
      call.name, out != nullptr ? "out has the type " : "dtype is ", name_of(chosen),
      "; it must be ",
      float_weights ? "float32 or float64 for float weights" : "int32, int64, float32 or float64");
}

void require_integers(std::string_view argument, DType dtype) {
  if (format_of(dtype).kind != Kind::kFloat) return;
  refuse<TypeError>(kName, argument, " has the type ", name_of(dtype),
                    "; it must be bool or an integer type");
}

Layout checked_beside_x(const BincountCall& call, std::string_view argument,
                        const ArrayView& view) {
  Layout layout = c_order(call.name, argument, view);
  if (!std::ranges::equal(view.shape, call.shape)) {
    refuse(call.name, argument, " has the shape ", tuple_text(view.shape), ", but ", call.x_name,
           " has ", tuple_text(call.shape));
  }
  return layout;
}

// All but the bins and the axis.
void check_sums(BincountCall& call, const ArrayView* weights, const BincountOptions& options,
                const MutableArrayView* out) {
  if (weights != nullptr) call.weights = checked_beside_x(call, "weights", *weights);
  call.drop = options.out_of_range == OutOfRange::kDrop;
  call.exact = options.exact;
  call.dtype = checked_dtype(call, options.dtype, out);
  if (out != nullptr) {
    call.out = c_order(kName, "out", read_only(*out));
    call.out_shape = out->shape;
  }
}

void follow_memory_of_x(JointCall& call, const ArrayView* weights) {
  if (std::ranges::any_of(call.views, &ArrayView::chunks) ||
      (weights != nullptr && weights->chunks != nullptr))
    return;
  std::vector<Dim> order = dims_of(call.views[0]);
  sort_by_stride(order);
  const auto follow = [&](const ArrayView& view, Layout& layout) {
    const std::vector<Dim> own = dims_of(view);
    std::vector<Dim> dims = order;
    for (Dim& dim : dims) dim = own[dim.result_axis];
    const bool nan_is_missing = layout.nan_is_missing;
    layout = layout_along(layout, dims);
    layout.nan_is_missing = nan_is_missing;
  };
  for (std::size_t i = 0; i < call.views.size(); ++i) follow(call.views[i], call.arrays[i]);
  if (weights != nullptr && call.weights) follow(*weights, *call.weights);
  call.x = call.arrays[0];
}

std::size_t product_of(std::span<const std::int64_t> sizes) {
  std::size_t product = 1;
  for (const std::int64_t size : sizes) product *= static_cast<std::size_t>(size);
  return product;
}

}  // namespace

BincountCall check_bincount(const ArrayView& x, const ArrayView* weights,
                            const BincountOptions& options, const MutableArrayView* out) {
  BincountCall call{.x = c_order(kName, "x", x), .shape = x.shape};
  require_integers("x", x.dtype);
  call.axis = axis_of(x, options.axis);
  call.min_bins = checked_bins("minlength", options.minlength);
  if (options.length) {
    if (options.minlength != 0) refuse(kName, "length and minlength are both given; choose one");
    call.min_bins = checked_bins("length", *options.length);
    call.fixed_bins = true;
  }
  check_sums(call, weights, options, out);
  return call;
}

JointCall check_together(std::string_view function, std::span<const std::string> names,
                         std::span<const ArrayView> x, const ArrayView* weights,
                         const BincountOptions& options, const MutableArrayView* out) {
  JointCall call{{.x = c_order(function, names[0], x[0]),
                  .shape = x[0].shape,
                  .fixed_bins = true,
                  .name = function,
                  .x_name = names[0]},
                 x};
  call.arrays.reserve(x.size());
  for (std::size_t i = 0; i < x.size(); ++i)
    call.arrays.push_back(checked_beside_x(call, names[i], x[i]));
  check_sums(call, weights, options, out);
  call.x_name = "x";
  if (options.axis) {
    call.axis = axis_of(x[0], options.axis);
  } else {
    call.axes = call.shape.size();
    if (call.x.size > 0 && !call.x.outer.empty()) follow_memory_of_x(call, weights);
  }
  return call;
}

std::string joint_array_name(std::size_t number) {
  return std::string("x[").append(std::to_string(number)).append("]");
}

JointCall check_joint_bincount(std::span<const ArrayView> x, std::span<const std::int64_t> lengths,
                               const ArrayView* weights, const BincountOptions& options,
                               const MutableArrayView* out) {
  if (lengths.empty()) refuse(kName, "length is (); it must have an entry for each array of x");
  if (x.size() != lengths.size())
    refuse(kName, "x has ", counted(x.size(), "array"), ", but length is ", tuple_text(lengths));
  if (options.minlength != 0) refuse(kName, "length and minlength are both given; choose one");
  if (options.length) refuse(kName, "both length and lengths are given");
  std::vector<std::string> names(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) names[i] = joint_array_name(i);
  JointCall call = check_together(kName, names, x, weights, options, out);
  for (std::size_t i = 0; i < x.size(); ++i) {
    require_integers(names[i], x[i].dtype);
    checked_bins("an entry of length", lengths[i]);
  }
  call.set_lengths(lengths);
  return call;
}

void JointCall::set_lengths(std::span<const std::int64_t> each) {
  lengths = each;
  min_bins = std::ranges::count(each, 0) > 0 ? 0 : 1;
  for (const std::int64_t length : each) {
    if (__builtin_mul_overflow(min_bins, length, &min_bins) || min_bins > kMaxBins)
      refuse(name, "the bins have the shape ", tuple_text(each), kTooManyBins);
  }
}

std::size_t BincountCall::depth() const { return product_of(shape.subspan(axis, axes)); }

std::size_t BincountCall::inner_size() const { return product_of(shape.subspan(axis + axes)); }

std::vector<std::int64_t> BincountCall::result_shape(std::size_t bins) const {
  const auto flat = static_cast<std::int64_t>(bins);
  const std::span<const std::int64_t> own = lengths.empty() ? std::span(&flat, 1) : lengths;
  std::vector<std::int64_t> result(shape.size() - axes + own.size());
  auto next = std::ranges::copy(shape.first(axis), result.begin()).out;
  std::ranges::copy(shape.subspan(axis + axes), std::ranges::copy(own, next).out);
  if (out && !std::ranges::equal(result, out_shape)) {
    refuse(kName, "out has the shape ", tuple_text(out_shape), ", but the result has ",
           tuple_text(result));
  }
  if (std::ranges::count(result, 0) > 0) return result;
  if (std::size_t cells = 0;
      __builtin_mul_overflow(bins, inner_size(), &cells) || cells > kMaxBins) {
    refuse(kName, "the result would have the shape ", tuple_text(result),
           ", with more than 2^32 elements from the bins' axis on");
  }
  return result;
}

void BincountCall::refuse_value(std::size_t position, std::uint64_t word) const {
  const std::string place = " at position " + index_text(position, shape);
  if (const auto value = static_cast<std::int64_t>(word);
      x.format.kind == Kind::kSigned && value < 0) {
    refuse(kName, x_name, " has the negative value ", value, place);
  }
  if (fixed_bins)
    refuse(kName, x_name, " has the value ", word, place,
           x_name == "x" ? ", but length is " : ", but its length is ", min_bins);
  refuse(kName, "x has the value ", word, place, kTooManyBins);
}

void BincountCall::refuse_missing(std::size_t position) const {
  refuse(kName, x_name, " has a null at position ", index_text(position, shape),
         "; out_of_range='drop' skips missing entries");
}

void BincountCall::refuse_total(std::size_t position, std::size_t bins) const {
  refuse<std::overflow_error>(name, "the total of bin ", index_text(position, result_shape(bins)),
                              " does not fit the dtype ", name_of(dtype));
}

}  // namespace tallymark
