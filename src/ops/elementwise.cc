#include "tallymark/elementwise.h"

#include "core/dims.h"
#include "core/elementwise.h"
#include "core/errors.h"
#include "cpu/elementwise/elementwise.h"
#include "ops/threads.h"

namespace tallymark {

Layout check_sign(const ArrayView& x, const MutableArrayView* out) {
  Layout layout = c_order("sign", "x", x);
  if (x.dtype == DType::kBool) refuse<TypeError>("sign", "x has the type bool, which has no sign");
  if (out != nullptr) check_out("sign", *out, x.shape, x.dtype);
  return layout;
}

Array sign(const ArrayView& x, const MutableArrayView* out) {
  const Layout layout = check_sign(x, out);
  return cpu::sign(layout, dims_of(x), {{}, x.dtype, x.shape}, out, threads());
}

void fill(const MutableArrayView& x, const ArrayView& value) {
  const Layout layout = c_order("fill", "x", read_only(x));
  cpu::fill(layout, checked_scalar("fill", "value", value, x.dtype), threads());
}

Array full(const std::vector<std::int64_t>& shape, const ArrayView& value) {
  const Layout element = checked_scalar("full", "value", value, value.dtype);
  const std::size_t size = c_order("full", "shape", {value.data, value.dtype, shape}).size;
  return {cpu::full(size, element, threads()), value.dtype, shape};
}

}  // namespace tallymark
