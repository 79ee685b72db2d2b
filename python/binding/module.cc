// tallymark._core: the C++ interface, on NumPy arrays.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "calls.h"
#include "numpy_array.h"
#include "tallymark/tallymark.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

void translate_errors(const std::exception_ptr& error, void*) {
  try {
    std::rethrow_exception(error);
  } catch (const TypeError& type_error) {
    PyErr_SetString(PyExc_TypeError, type_error.what());
  } catch (const AxisError& axis_error) {
    PyErr_SetString(nb::module_::import_("numpy.exceptions").attr("AxisError").ptr(),
                    axis_error.what());
  }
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
  nanobind::register_exception_translator(python::translate_errors);
  module.attr("VERSION") = TALLYMARK_VERSION;
  module.attr("MAX_THREADS") = kMaxThreads;
  python::bind_unique(module);
  python::bind_bincount(module);
  python::bind_reductions(module);
  python::bind_elementwise(module);
#ifdef TALLYMARK_CUDA
  nanobind::module_ cuda = module.def_submodule("cuda");
  python::bind_cuda(cuda);
#else
  module.attr("cuda") = nanobind::none();
#endif
  module.def("array_of", python::array_of);
  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", get_num_threads);
  module.def("info", python::info_as_dict);
}
