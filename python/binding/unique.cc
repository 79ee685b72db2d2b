#include "tallymark/unique.h"

#include "calls.h"
#include "numpy_array.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

// Returns the values alone, or a tuple of them and the wanted outputs.
nb::object unique_of(const char* function, nb::handle array, bool as_bfloat16, bool index,
                     bool inverse, bool counts, bool equal_nan) {
  const ArrayView x = view_of(function, "x", array, as_bfloat16);
  UniqueResult<std::byte> result =
      call(function, x, [&] { return unique(x, {index, inverse, counts, equal_nan}); });

  nb::object values = to_array(std::move(result.values), array);
  if (!index && !inverse && !counts) return values;
  nb::list outputs;
  outputs.append(values);
  if (index) outputs.append(to_array(std::move(result.index)));
  if (inverse) outputs.append(to_array(std::move(result.inverse), x.shape));
  if (counts) outputs.append(to_array(std::move(result.counts)));
  return nb::tuple(outputs);
}

}  // namespace

void bind_unique(nb::module_& module) { module.def("unique", unique_of); }

}  // namespace tallymark::python
