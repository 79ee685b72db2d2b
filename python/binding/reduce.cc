#include "tallymark/reduce.h"

#include <optional>

#include "calls.h"
#include "numpy_array.h"
#include "options.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

// Returns a 0-d array rather than a scalar, and None with an `out`.
void bind(nb::module_& module, const char* name,
          Array (*reduce)(const ArrayView&, const ReduceOptions&), bool finds_places) {
  const auto run = [=](nb::handle array, bool as_bfloat16, nb::handle axis, nb::handle keepdims,
                       nb::handle out_array, bool bfloat16_out) {
    const ArrayView x = view_of(name, "x", array, as_bfloat16);
    ReduceOptions options = reduce_options(name, axis, keepdims, !finds_places);
    std::optional<MutableArrayView> out;
    if (!out_array.is_none())
      options.out = &out.emplace(mutable_view_of(name, "out", out_array, bfloat16_out));
    Array result = call(name, x, [&] { return reduce(x, options); });
    if (out) return nb::object(nb::none());
    return finds_places ? to_array(std::move(result)) : to_array(std::move(result), array);
  };
  const auto any = nb::arg().none();
  module.def(name, run, any, any, any, any, any, any);
}

nb::tuple minmax_of(nb::handle array, bool as_bfloat16, nb::handle axis, nb::handle keepdims) {
  const ArrayView x = view_of("minmax", "x", array, as_bfloat16);
  const ReduceOptions options = reduce_options("minmax", axis, keepdims, true);
  auto [low, high] = call("minmax", x, [&] { return minmax(x, options); });
  return nb::make_tuple(to_array(std::move(low), array), to_array(std::move(high), array));
}

}  // namespace

void bind_reductions(nb::module_& module) {
  bind(module, "max", max, false);
  bind(module, "min", min, false);
  bind(module, "argmax", argmax, true);
  bind(module, "argmin", argmin, true);
  const auto any = nb::arg().none();
  module.def("minmax", minmax_of, any, any, any, any);
}

}  // namespace tallymark::python
