#include "core/reduce.h"

#include <utility>

#include "bindings.h"
#include "call.h"
#include "options.h"

namespace tallymark::python {
namespace {

ReduceOptions options_of(const char* function, Reduction reduction, nb::handle axis,
                         nb::handle keepdims) {
  ReduceOptions options{.keepdims = truth_of(keepdims)};
  if (!finds_places(reduction) && PyTuple_Check(axis.ptr())) {
    auto& axes = options.axes.emplace();
    for (const nb::handle each : nb::borrow<nb::tuple>(axis))
      axes.push_back(integer_of({function, "axis"}, each));
  } else if (!axis.is_none()) {
    options.axes = {integer_of({function, "axis"}, axis)};
  }
  return options;
}

template <class Target>
auto function_for(Reduction reduction, const Target& target) {
  if (finds_places(reduction))
    return reduction == Reduction::kArgMax ? target.argmax : target.argmin;
  return reduction == Reduction::kMax ? target.max : target.min;
}

// `skipping` is given for the forms that skip NaNs, which only the CPU has.
void bind(nb::module_& module, const char* name, Reduction reduction,
          CpuTarget::Reduction skipping = nullptr) {
  const auto reduce = [=](nb::handle array, nb::handle axis, nb::handle out_array,
                          nb::handle keepdims) {
    const Operand x =
        read({name, "x"}, array,
             finds_places(reduction) ? Differentiable::kNo : Differentiable::kYes, Types::kTimes);
    if (skipping != nullptr) refuse_gpu({name, "x"}, x);
    const Call call(name, x);
    ReduceOptions options = options_of(name, reduction, axis, keepdims);
    const Output out = call.output(out_array, Types::kTimes);
    options.out = out.view();
    if (skipping != nullptr) {
      Array result = call.released([&] { return skipping(x.view(), options); });
      return out ? out.written() : call.to_python(std::move(result), RankZero::kScalar);
    }
    nb::object result = call([&](const auto& target, const auto&... context) {
      return function_for(reduction, target)(context..., x.view(), options);
    });
    return out ? out.written() : result;
  };
  module.def(name, reduce, any("x"), any("axis"), any("out"), any("keepdims"));
}

nb::object nanminmax_of(nb::handle array, nb::handle axis, nb::handle keepdims) {
  constexpr const char* kName = "nanminmax";
  const Operand x = read({kName, "x"}, array, Differentiable::kYes, Types::kTimes);
  refuse_gpu({kName, "x"}, x);
  const ReduceOptions options = options_of(kName, Reduction::kMinMax, axis, keepdims);
  const Call call(kName, x);
  auto [low, high] = call.released([&] { return nanminmax(x.view(), options); });
  return call.to_python(Results<Array>{{std::move(low), std::move(high)}, 2}, RankZero::kScalar);
}

nb::object minmax_of(nb::handle array, nb::handle axis, nb::handle keepdims) {
  constexpr const char* kName = "minmax";
  const Operand x = read({kName, "x"}, array, Differentiable::kYes, Types::kTimes);
  const ReduceOptions options = options_of(kName, Reduction::kMinMax, axis, keepdims);
  return Call(kName, x)([&](const auto& target, const auto&... context) {
    auto [low, high] = target.minmax(context..., x.view(), options);
    return Results<decltype(low)>{{std::move(low), std::move(high)}, 2};
  });
}

}  // namespace

void bind_reductions(nb::module_& module) {
  bind(module, "max", Reduction::kMax);
  bind(module, "min", Reduction::kMin);
  bind(module, "argmax", Reduction::kArgMax);
  bind(module, "argmin", Reduction::kArgMin);
  module.def("minmax", minmax_of, any("x"), any("axis"), any("keepdims"));
  bind(module, "nanmax", Reduction::kMax, nanmax);
  bind(module, "nanmin", Reduction::kMin, nanmin);
  bind(module, "nanargmax", Reduction::kArgMax, nanargmax);
  bind(module, "nanargmin", Reduction::kArgMin, nanargmin);
  module.def("nanminmax", nanminmax_of, any("x"), any("axis"), any("keepdims"));
}

}  // namespace tallymark::python
