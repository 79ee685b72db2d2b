#include "tallymark/elementwise.h"

#include "core/dims.h"
#include "core/errors.h"
#include "cpu/elementwise/elementwise.h"
#include "tallymark/runtime.h"

namespace tallymark {
namespace {

std::size_t threads() { return static_cast<std::size_t>(get_num_threads()); }

Layout checked_value(std::string_view function, const ArrayView& value) {
  if (!value.shape.empty())
    refuse(function, "value has the shape ", tuple_text(value.shape), "; it must be a scalar");
  return c_order(function, "value", value);
}

}  // namespace

Array sign(const ArrayView& x, const MutableArrayView* out) {
  const Layout layout = c_order("sign", "x", x);
  if (x.dtype == DType::kBool) refuse<TypeError>("sign", "x has the type bool, which has no sign");
  if (out != nullptr) check_out("sign", *out, x.shape, x.dtype);
  return cpu::sign(layout, dims_of(x), {{}, x.dtype, x.shape}, out, threads());
}

void fill(const MutableArrayView& x, const ArrayView& value) {
  const Layout layout = c_order("fill", "x", read_only(x));
  if (value.dtype != x.dtype) {
    refuse<TypeError>("fill", "value has the type ", name_of(value.dtype), ", but x has ",
                      name_of(x.dtype));
  }
  cpu::fill(layout, checked_value("fill", value), threads());
}

Array full(const std::vector<std::int64_t>& shape, const ArrayView& value) {
  const Layout element = checked_value("full", value);
  const std::size_t size = c_order("full", "shape", {value.data, value.dtype, shape}).size;
  return {cpu::full(size, element, threads()), value.dtype, shape};
}

}  // namespace tallymark
