#include "tallymark/elementwise.h"

#include <optional>
#include <vector>

#include "calls.h"
#include "numpy_array.h"
#include "options.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

// Returns None with an `out`.
nb::object sign_of(nb::handle array, bool as_bfloat16, nb::handle out_array, bool bfloat16_out) {
  const ArrayView x = view_of("sign", "x", array, as_bfloat16);
  if (out_array.is_none()) return to_array(call("sign", x, [&] { return sign(x); }), array);
  const MutableArrayView out = mutable_view_of("sign", "out", out_array, bfloat16_out);
  call("sign", x, [&] { sign(x, &out); });
  return nb::none();
}

// NumPy packs the value in the array's own byte order, so both are taken as they are.
void fill_array(nb::handle array, nb::handle value) {
  MutableArrayView x = mutable_view_of("fill", "x", array, false);
  x.byte_swapped = false;
  const std::uint64_t bits = pack("fill", "value", value, dtype_object_of(array));
  call("fill", x, [&] { fill(x, {&bits, x.dtype}); });
}

nb::object full_array(const nb::tuple& sizes, nb::handle value, nb::handle dtype) {
  const ArrayView result{.dtype = dtype_of("full", dtype), .shape = shape_of(sizes)};
  const std::uint64_t bits = pack("full", "fill_value", value, dtype);
  return to_array_of(
      call("full", result, [&] { return full(result.shape, {&bits, result.dtype}); }), dtype);
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("sign", sign_of, any, any, any, any);
  module.def("fill", fill_array, any, any);
  module.def("pack", pack, any, any, any, any);
  module.def("full", full_array, any, any, any);
}

}  // namespace tallymark::python
