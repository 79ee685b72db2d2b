#include "numpy_array.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <cstdlib>
#include <string_view>

namespace tallymark::python {
namespace {

namespace nb = nanobind;

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

std::optional<DType> dtype_of(PyArrayObject* array) {
  const int type = PyArray_TYPE(array);
  if (PyTypeNum_ISINTEGER(type)) {
    return integer_dtype(static_cast<std::size_t>(PyArray_ITEMSIZE(array)),
                         PyTypeNum_ISSIGNED(type));
  }
  if (type == NPY_BOOL) return DType::kBool;
  if (type == NPY_HALF) return DType::kFloat16;
  if (type == NPY_FLOAT) return DType::kFloat32;
  if (type == NPY_DOUBLE) return DType::kFloat64;
  if (std::string_view(PyArray_DESCR(array)->typeobj->tp_name) == "ml_dtypes.bfloat16") {
    return DType::kBFloat16;
  }
  return std::nullopt;
}

nb::object checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

// Takes over the reference to `descr`.
template <class T>
nb::object wrap(Buffer<T> buffer, PyArray_Descr* descr, std::span<const std::int64_t> shape) {
  static_assert(sizeof(npy_intp) == sizeof(std::int64_t));
  if (descr == nullptr) throw nb::python_error();
  nb::object array =
      checked(PyArray_NewFromDescr(&PyArray_Type, descr, static_cast<int>(shape.size()),
                                   reinterpret_cast<const npy_intp*>(shape.data()), nullptr,
                                   buffer.data(), buffer.empty() ? 0 : NPY_ARRAY_CARRAY, nullptr));
  if (buffer.empty()) return array;

  nb::object owner = checked(PyCapsule_New(buffer.data(), nullptr, [](PyObject* self) {
    std::free(PyCapsule_GetPointer(self, nullptr));
  }));
  buffer.release();
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

ArrayView view_of(const char* function, nb::handle array, std::optional<DType> dtype) {
  if (!PyArray_Check(array.ptr())) nb::raise_type_error("%s: x is not a NumPy array", function);
  PyArrayObject* x = as_array(array);
  if (!dtype) dtype = dtype_of(x);
  if (!dtype) {
    nb::raise_type_error(
        "%s: x has the unsupported type %s (%s); it must be bool, an integer type, "
        "float16, bfloat16, float32 or float64",
        function, nb::str(nb::handle(reinterpret_cast<PyObject*>(PyArray_DESCR(x)))).c_str(),
        PyArray_DESCR(x)->typeobj->tp_name);
  }
  ArrayView view{.data = PyArray_DATA(x),
                 .dtype = *dtype,
                 .shape = {PyArray_DIMS(x), PyArray_DIMS(x) + PyArray_NDIM(x)},
                 .byte_swapped = PyArray_ISBYTESWAPPED(x)};
  if (!PyArray_IS_C_CONTIGUOUS(x)) {
    view.strides = {PyArray_STRIDES(x), PyArray_STRIDES(x) + PyArray_NDIM(x)};
  }
  return view;
}

nb::object to_array(Buffer<std::byte> values, nb::handle like) {
  const std::int64_t size = std::ssize(values) / PyArray_ITEMSIZE(as_array(like));
  return wrap(std::move(values), PyArray_DescrFromType(PyArray_TYPE(as_array(like))), {&size, 1});
}

nb::object to_array(Buffer<std::int64_t> integers, std::span<const std::int64_t> shape) {
  return wrap(std::move(integers), PyArray_DescrFromType(NPY_INT64), shape);
}

nb::object to_array(Buffer<std::int64_t> integers) {
  const std::int64_t size = std::ssize(integers);
  return to_array(std::move(integers), {&size, 1});
}

}  // namespace tallymark::python
