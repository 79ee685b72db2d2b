// tallymark._core: the C++ interface, for the arrays and columns of Python.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <utility>

#include "bindings.h"
#include "call.h"
#include "core/errors.h"
#include "cpu/runtime/estimate.h"
#include "numpy_array.h"
#include "tallymark/tallymark.h"

namespace tallymark::python {
namespace {

void translate_errors(const std::exception_ptr& error, void*) {
  try {
    std::rethrow_exception(error);
  } catch (const TypeError& type_error) {
    PyErr_SetString(PyExc_TypeError, type_error.what());
  } catch (const ResultTooLarge& memory_error) {
    PyErr_SetString(PyExc_MemoryError, memory_error.what());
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

void set_before_next_call(nb::callable function) {
  std::exchange(before_next_call, function.release()).dec_ref();
}

nb::tuple estimate_scaling(const nb::callable& call) {
  const auto cores = static_cast<std::size_t>(get_num_threads());
  const auto [work, finish] = cpu::estimate([&] { call(); }, cores);
  return nb::make_tuple(work, finish);
}

}  // namespace
}  // namespace tallymark::python

// threadpoolctl knows a library by a symbol.
extern "C" TALLYMARK_EXPORT void tallymark_python_module() {}

NB_MODULE(_core, module) {
  using namespace tallymark;
  python::import_numpy();
  // A daemon thread may still hold operands when the interpreter exits.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate_errors);
  module.attr("VERSION") = TALLYMARK_VERSION;
  module.attr("MAX_THREADS") = kMaxThreads;
  // The package sets this to its `_inputs`.
  module.attr("inputs") = nanobind::none();
  python::bind_operands(module);
  python::bind_arrow(module);
  python::bind_lists(module);
  python::bind_unique(module);
  python::bind_groups(module);
  python::bind_sets(module);
  python::bind_bincount(module);
  python::bind_histogram(module);
  python::bind_reductions(module);
  python::bind_reduce_by(module);
  python::bind_elementwise(module);
  python::bind_parts(module);
#ifdef TALLYMARK_CUDA
  nanobind::module_ cuda = module.def_submodule("cuda");
  python::bind_cuda(cuda);
#else
  module.attr("cuda") = nanobind::none();
#endif
  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", get_num_threads);
  module.def("release_memory", release_memory);
  module.def("set_before_next_call", python::set_before_next_call);
  module.def("info", python::info_as_dict);
  module.def("estimate_scaling", python::estimate_scaling);
}
