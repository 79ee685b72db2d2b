#include "core/reduce_by.h"

#include <optional>
#include <string>

#include "bindings.h"
#include "call.h"
#include "core/errors.h"
#include "cpu/ops/reduce_by/expand.h"
#include "numpy.h"
#include "numpy_array.h"
#include "ops/threads.h"
#include "options.h"
#include "value.h"

namespace tallymark::python {
namespace {

constexpr const char* kName = "reduce_by";

Aggregate aggregate_of(nb::handle op) {
  for (std::size_t i = 0; i < kAggregateNames.size(); ++i) {
    if (is_text(op, kAggregateNames[i])) return static_cast<Aggregate>(i);
  }
  std::string names;
  for (const char* name : kAggregateNames) names.append(names.empty() ? "'" : "', '").append(name);
  refuse(kName, "op is ", nb::repr(op).c_str(), "; it must be one of ", names, "'");
}

nb::object reduce_by_of(nb::handle ids_array, nb::handle values_array, nb::handle op_name,
                        nb::handle length, nb::handle axis, nb::handle skip_nan,
                        nb::handle fill_value, nb::handle out_of_range, nb::handle exact,
                        nb::handle ddof) {
  const Aggregate op = aggregate_of(op_name);
  Operand ids = read({kName, "ids"}, ids_array, Differentiable::kNo);
  if (ids.untyped) ids.column.view().dtype = DType::kInt64;
  const bool gives_integers = op == Aggregate::kCount || finds_places(op);
  const Operand values =
      read({kName, "values"}, values_array,
           gives_integers ? Differentiable::kNo : Differentiable::kYes, types_for(op));
  refuse_gpu({kName, "ids"}, ids);
  refuse_gpu({kName, "values"}, values);
  Call call(kName, values);
  if (result_dtype(op, values.view().dtype) == DType::kTime && ids.home.get() != nullptr)
    refuse<TypeError>(kName, "ids is ", ids.home.get()->kind,
                      ", which cannot hold the resulting times");
  if (values.home.get() == nullptr) call.set_result_home(ids.home.get());

  ReduceByOptions options{.length = optional_integer_of({kName, "length"}, length),
                          .axis = integer_of({kName, "axis"}, axis),
                          .skip_nan = truth_of(skip_nan),
                          .out_of_range = out_of_range_of(kName, out_of_range),
                          .exact = truth_of(exact),
                          .ddof = integer_of({kName, "ddof"}, ddof)};
  std::optional<Value> fill;
  ArrayView fill_view;
  std::int64_t ticks = 0;
  if (!fill_value.is_none()) {
    const DType dtype = result_dtype(op, values.view().dtype);
    if (dtype == DType::kTime) {
      if (PyArray_Pack(as_descr(numpy_dtype_of(dtype, values.like())), &ticks, fill_value.ptr()) <
          0)
        throw nb::python_error();
      fill_view = {&ticks, dtype};
    } else {
      fill_view = fill.emplace(Subject{kName, "fill_value"}, fill_value).as(dtype);
    }
    options.fill_value = &fill_view;
  }
  return call.to_python(
      call.released([&] { return reduce_by(ids.view(), values.view(), op, options); }),
      RankZero::kArray);
}

nb::object expand_groups(nb::handle ids_array, nb::handle results_array, std::int64_t axis) {
  const Operand ids = read({kName, "ids"}, ids_array, Differentiable::kNo);
  const Operand results = read({kName, "the gradient"}, results_array, Differentiable::kNo);
  refuse_gpu({kName, "ids"}, ids);
  refuse_gpu({kName, "the gradient"}, results);
  const Call call(kName, results);
  const auto expand = [&] {
    return cpu::reduce_by::expand(ids.view(), results.view(), axis, cpu::this_machine(threads()));
  };
  return call.to_python(call.released(expand), RankZero::kArray);
}

}  // namespace

void bind_reduce_by(nb::module_& module) {
  module.def(kName, reduce_by_of, any("ids"), any("values"), any("op"), any("length"), any("axis"),
             any("skip_nan"), any("fill_value"), any("out_of_range"), any("exact"), any("ddof"));
  module.def("expand_groups", expand_groups, any("ids"), any("results"), nb::arg("axis"));
}

}  // namespace tallymark::python
