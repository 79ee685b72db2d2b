// What the bindings of all operators share.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>
#include <new>
#include <numeric>

#include "tallymark/array_view.h"

namespace tallymark::python {

// Runs an operator without the GIL, and names it if memory runs out.
template <class View, class Operator>
auto call(const char* function, const View& x, const Operator& run) {
  try {
    const nanobind::gil_scoped_release release;
    return run();
  } catch (const std::bad_alloc&) {
    const long long size = std::reduce(x.shape.begin(), x.shape.end(), 1LL, std::multiplies());
    PyErr_Format(PyExc_MemoryError, "%s: not enough memory for an array of %lld elements", function,
                 size);
    throw nanobind::python_error();
  }
}

// Anything with __index__, but a bool. A number beyond 64 bits saturates, and the operator then
// refuses it.
inline std::int64_t integer_of(const char* function, const char* argument,
                               nanobind::handle number) {
  if (PyIndex_Check(number.ptr()) == 0 || PyBool_Check(number.ptr())) {
    nanobind::raise_type_error("%s: %s is %s; it must be an integer", function, argument,
                               nanobind::repr(number).c_str());
  }
  const Py_ssize_t value = PyNumber_AsSsize_t(number.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nanobind::python_error();
  return value;
}

void bind_unique(nanobind::module_& module);
void bind_bincount(nanobind::module_& module);
void bind_reductions(nanobind::module_& module);
void bind_elementwise(nanobind::module_& module);
void bind_cuda(nanobind::module_& module);

}  // namespace tallymark::python
