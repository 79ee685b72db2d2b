#include "core/histogram.h"

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "bincount.h"
#include "bindings.h"
#include "call.h"
#include "core/errors.h"
#include "cpu/doubles.h"
#include "cpu/ops/histogram/edges.h"
#include "cpu/read/gather.h"
#include "options.h"

namespace tallymark::python {
namespace {

Operand read_on_cpu(Subject subject, nb::handle object,
                    Differentiable differentiable = Differentiable::kNo) {
  Operand operand = read(subject, object, differentiable);
  refuse_gpu(subject, operand);
  return operand;
}

BinRule rule_of(Subject subject, nb::handle name) {
  std::string names;
  for (std::size_t i = 0; i < kBinRuleNames.size(); ++i) {
    if (is_text(name, kBinRuleNames[i])) return static_cast<BinRule>(i);
    names.append(i == 0 ? "'" : "', '").append(kBinRuleNames[i]);
  }
  fail(subject, " is ", nb::repr(name).c_str(), ", not a valid estimator; those are ", names, "'");
}

// An end that is not one of Python's own numbers has a say in the range's type.
double end_of(Subject subject, nb::handle number, std::optional<DType>& dtype) {
  if (PyFloat_CheckExact(number.ptr()) || PyLong_Check(number.ptr())) {
    const double value = PyFloat_AsDouble(number.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return value;
  }
  const Operand end = read_on_cpu(subject, number);
  const ArrayView& view = end.view();
  if (!view.shape.empty())
    fail(subject, " has an end of the shape ", tuple_text(view.shape), "; it must be two numbers");
  dtype = !dtype || *dtype == view.dtype ? view.dtype
                                         : cpu::histogram::common_float(*dtype, view.dtype);
  const Layout layout = c_order(subject.function, subject.name, view);
  double value = 0;
  cpu::to_doubles(cpu::packed(layout, 1).data(), 1, layout.format, &value);
  return value;
}

// Keeps any edges alive.
class BinningOf {
 public:
  // `range` is None or a tuple of two.
  BinningOf(Subject subject, nb::handle bins, nb::handle range) {
    if (PyUnicode_Check(bins.ptr())) {
      binning_.bins = rule_of(subject, bins);
    } else if (!PyLong_Check(bins.ptr()) && !bins.is_none() &&
               !edges_.emplace(read_on_cpu(subject, bins)).view().shape.empty()) {
      binning_.bins = edges_->view();
      return;
    } else {
      binning_.bins = integer_of(subject, bins);
    }
    if (range.is_none()) return;
    std::optional<DType> dtype;
    const double low = end_of({subject.function, "range"}, nb::object(range[0]), dtype);
    const double high = end_of({subject.function, "range"}, nb::object(range[1]), dtype);
    binning_.range = {low, high, dtype};
  }

  const Binning& get() const { return binning_; }

 private:
  std::optional<Operand> edges_;
  Binning binning_;
};

// Calls count(options) without the GIL. The results are tensors if any array is one.
template <class Count>
nb::object run(const char* function, const Operand& x, const Operand& y, nb::handle density,
               nb::handle weights_array, const Count& count) {
  std::optional<Operand> weights;
  if (!weights_array.is_none())
    weights = read_on_cpu({function, "weights"}, weights_array, Differentiable::kYes);
  Call call(function, x);
  for (const Operand* other : {&y, weights ? &*weights : &y}) {
    if (other->home.get() != nullptr) call.set_result_home(other->home.get());
  }
  const HistogramOptions options{weights ? &weights->view() : nullptr, truth_of(density),
                                 default_dtype_for(weights)};
  return call.to_python(call.released([&] { return count(options); }), RankZero::kArray);
}

nb::object histogram_of(nb::handle x_array, nb::handle bins, nb::handle range, nb::handle density,
                        nb::handle weights) {
  constexpr const char* kName = "histogram";
  const Operand x = read_on_cpu({kName, "x"}, x_array);
  const BinningOf binning({kName, "bins"}, bins, range);
  return run(kName, x, x, density, weights, [&](const HistogramOptions& options) {
    auto [counts, edges] = histogram(x.view(), binning.get(), options);
    return Results<Array>{{std::move(counts), std::move(edges)}, 2};
  });
}

nb::object histogram2d_of(nb::handle x_array, nb::handle y_array, nb::handle x_bins,
                          nb::handle y_bins, nb::handle x_range, nb::handle y_range,
                          nb::handle density, nb::handle weights) {
  constexpr const char* kName = "histogram2d";
  const Operand x = read_on_cpu({kName, "x"}, x_array);
  const Operand y = read_on_cpu({kName, "y"}, y_array);
  const BinningOf x_binning({kName, "bins[0]"}, x_bins, x_range);
  const BinningOf y_binning({kName, "bins[1]"}, y_bins, y_range);
  return run(kName, x, y, density, weights, [&](const HistogramOptions& options) {
    auto [counts, x_edges, y_edges] =
        histogram2d(x.view(), y.view(), x_binning.get(), y_binning.get(), options);
    return Results<Array>{{std::move(counts), std::move(x_edges), std::move(y_edges)}, 3};
  });
}

}  // namespace

void bind_histogram(nb::module_& module) {
  module.def("histogram", histogram_of, any("x"), any("bins"), any("range"), any("density"),
             any("weights"));
  module.def("histogram2d", histogram2d_of, any("x"), any("y"), any("x_bins"), any("y_bins"),
             any("x_range"), any("y_range"), any("density"), any("weights"));
}

}  // namespace tallymark::python
