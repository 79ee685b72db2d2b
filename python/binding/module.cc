// tallymark._core: the C++ interface, on NumPy arrays.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <functional>
#include <new>
#include <numeric>

#include "numpy_array.h"
#include "tallymark/tallymark.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

// Runs an operator without the GIL, and names it if memory runs out.
template <class Operator>
auto call(const char* function, const ArrayView& x, const Operator& run) {
  try {
    const nb::gil_scoped_release release;
    return run();
  } catch (const std::bad_alloc&) {
    const long long size = std::reduce(x.shape.begin(), x.shape.end(), 1LL, std::multiplies());
    PyErr_Format(PyExc_MemoryError, "%s: not enough memory for x of %lld elements", function, size);
    throw nb::python_error();
  }
}

// Returns the values alone, or a tuple of them and the wanted outputs.
nb::object unique_of(const char* function, nb::handle array, bool as_bfloat16, bool index,
                     bool inverse, bool counts, bool equal_nan) {
  const ArrayView x =
      view_of(function, array, as_bfloat16 ? std::optional(DType::kBFloat16) : std::nullopt);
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

nb::dict info_as_dict() {
  const Info current = info();
  nb::dict fields;
  fields["version"] = current.version;
  fields["isa"] = current.isa;
  fields["threads"] = current.threads;
  fields["devices"] = current.devices;
  return fields;
}

}  // namespace
}  // namespace tallymark::python

NB_MODULE(_core, module) {
  using namespace tallymark;
  python::import_numpy();
  module.attr("VERSION") = TALLYMARK_VERSION;
  module.attr("MAX_THREADS") = kMaxThreads;
  module.def("unique", python::unique_of);
  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", get_num_threads);
  module.def("info", python::info_as_dict);
}
