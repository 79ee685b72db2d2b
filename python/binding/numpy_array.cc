#include "numpy_array.h"

#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <nanobind/ndarray.h>
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "core/errors.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

DType checked_dtype(const char* function, const char* argument, PyArray_Descr* descr) {
  const int type = descr->type_num;
  if (PyTypeNum_ISINTEGER(type)) {
    return integer_dtype(static_cast<std::size_t>(PyDataType_ELSIZE(descr)),
                         PyTypeNum_ISSIGNED(type));
  }
  if (type == NPY_BOOL) return DType::kBool;
  if (type == NPY_HALF) return DType::kFloat16;
  if (type == NPY_FLOAT) return DType::kFloat32;
  if (type == NPY_DOUBLE) return DType::kFloat64;
  if (std::string_view(descr->typeobj->tp_name) == "ml_dtypes.bfloat16") return DType::kBFloat16;
  nb::raise_type_error("%s: %s has the unsupported type %s (%s)", function, argument,
                       nb::str(nb::handle(reinterpret_cast<PyObject*>(descr))).c_str(),
                       descr->typeobj->tp_name);
}

template <class Void>
BasicArrayView<Void> basic_view_of(const char* function, const char* argument, nb::handle array,
                                   bool as_bfloat16) {
  // The package hands over nothing but NumPy arrays and views of a GPU's.
  if (!PyArray_Check(array.ptr())) {
    nb::raise_type_error("%s: %s is %s, but x is on the CPU", function, argument,
                         nb::str(array).c_str());
  }
  PyArrayObject* x = as_array(array);
  BasicArrayView<Void> view{.data = PyArray_DATA(x),
                            .dtype = checked_dtype(function, argument, PyArray_DESCR(x)),
                            .shape = {PyArray_DIMS(x), PyArray_DIMS(x) + PyArray_NDIM(x)},
                            .byte_swapped = PyArray_ISBYTESWAPPED(x)};
  if (as_bfloat16 && view.dtype == DType::kInt16) view.dtype = DType::kBFloat16;
  if (!PyArray_IS_C_CONTIGUOUS(x)) {
    view.strides = {PyArray_STRIDES(x), PyArray_STRIDES(x) + PyArray_NDIM(x)};
  }
  return view;
}

// NumPy narrows floats in hardware, which would follow the caller's mode, such as flush to zero.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&callers_); }

  // Asking is much cheaper than switching.
  static bool is_current() {
    const volatile float smallest = std::numeric_limits<float>::denorm_min();
    return std::fegetround() == FE_TONEAREST && smallest + smallest != 0;
  }

 private:
  std::fenv_t callers_{};
};

nb::object checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

// Takes over the reference to `descr`.
template <class T>
nb::object wrap(Buffer<T> buffer, PyArray_Descr* descr, std::span<const std::int64_t> shape,
                std::span<const std::int64_t> strides = {}) {
  static_assert(sizeof(npy_intp) == sizeof(std::int64_t));
  if (descr == nullptr) throw nb::python_error();
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, descr, static_cast<int>(shape.size()),
      reinterpret_cast<const npy_intp*>(shape.data()),
      strides.empty() || buffer.empty() ? nullptr
                                        : reinterpret_cast<const npy_intp*>(strides.data()),
      buffer.data(), buffer.empty() ? 0 : NPY_ARRAY_WRITEABLE, nullptr));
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

bool is_plain_array(nb::handle object) { return PyArray_CheckExact(object.ptr()); }

ArrayView view_of(const char* function, const char* argument, nb::handle array, bool as_bfloat16) {
  return basic_view_of<const void>(function, argument, array, as_bfloat16);
}

MutableArrayView mutable_view_of(const char* function, const char* argument, nb::handle array,
                                 bool as_bfloat16) {
  MutableArrayView view = basic_view_of<void>(function, argument, array, as_bfloat16);
  if (!PyArray_ISWRITEABLE(as_array(array))) refuse(function, argument, " is read-only");
  return view;
}

nb::object array_of(nb::handle capsule) {
  // A DLManagedTensor begins with its DLTensor.
  const auto* tensor =
      static_cast<nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (tensor == nullptr) throw nb::python_error();
  if (tensor->data == nullptr) refuse("from_dlpack", "tensor has no memory");
  const DType dtype = detail::dlpack_dtype(tensor->device.device_type, tensor->dtype.code,
                                           tensor->dtype.bits, tensor->dtype.lanes);
  // In the order of DType.
  constexpr std::array kTypes{NPY_BOOL,  NPY_INT8,    NPY_INT16,  NPY_INT32,  NPY_INT64,
                              NPY_UINT8, NPY_UINT16,  NPY_UINT32, NPY_UINT64, NPY_HALF,
                              NPY_INT16, NPY_FLOAT32, NPY_FLOAT64};
  // NumPy refuses more axes than these.
  std::array<npy_intp, NPY_MAXDIMS> strides;
  for (std::size_t axis = 0;
       tensor->strides != nullptr && std::cmp_less(axis, std::min(tensor->ndim, NPY_MAXDIMS));
       ++axis) {
    strides[axis] = tensor->strides[axis] * (tensor->dtype.bits / 8);
  }
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, PyArray_DescrFromType(kTypes.at(static_cast<std::size_t>(dtype))),
      tensor->ndim, tensor->shape, tensor->strides == nullptr ? nullptr : strides.data(),
      static_cast<std::byte*>(tensor->data) + tensor->byte_offset, NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(as_array(array), capsule.inc_ref().ptr()) < 0) throw nb::python_error();
  return array;
}

DType dtype_of(const char* function, nb::handle dtype, const char* argument) {
  if (!PyArray_DescrCheck(dtype.ptr())) nb::raise_type_error("%s: dtype is not a dtype", function);
  return checked_dtype(function, argument, reinterpret_cast<PyArray_Descr*>(dtype.ptr()));
}

nb::handle dtype_object_of(nb::handle array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array)));
}

std::uint64_t pack(const char* function, const char* argument, nb::handle value, nb::handle dtype) {
  auto* descr = reinterpret_cast<PyArray_Descr*>(dtype.ptr());
  const bool is_array = PyArray_Check(value.ptr());
  if (is_array ? PyArray_NDIM(as_array(value)) > 0
               : PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    refuse(function, argument, " is a sequence; it must be a scalar");
  }
  try {
    // NumPy checks the range of Python's integers, but lets its own wrap around.
    const bool is_integer = PyTypeNum_ISINTEGER(descr->type_num);
    const nb::object number = is_integer ? checked(PyNumber_Long(value.ptr())) : nb::borrow(value);
    std::optional<DefaultFloatMode> mode;
    if (!is_integer && !DefaultFloatMode::is_current()) mode.emplace();
    std::uint64_t bits = 0;
    if (PyArray_Pack(descr, &bits, number.ptr()) < 0) throw nb::python_error();
    return bits;
  } catch (const nb::python_error& error) {
    PyErr_Format(error.type().ptr(), "%s: %s %R cannot be converted to %S: %S", function, argument,
                 value.ptr(), dtype.ptr(), error.value().ptr());
    throw nb::python_error();
  }
}

nb::object to_array_of(Array array, nb::handle dtype) {
  return wrap(std::move(array.data), reinterpret_cast<PyArray_Descr*>(dtype.inc_ref().ptr()),
              array.shape);
}

nb::object to_array(Array array, nb::handle like) {
  return wrap(std::move(array.data), PyArray_DescrFromType(PyArray_TYPE(as_array(like))),
              array.shape, array.strides);
}

nb::object to_array(Array array) {
  int type = NPY_INT64;
  if (array.dtype == DType::kInt32) type = NPY_INT32;
  if (array.dtype == DType::kFloat32) type = NPY_FLOAT32;
  if (array.dtype == DType::kFloat64) type = NPY_FLOAT64;
  return wrap(std::move(array.data), PyArray_DescrFromType(type), array.shape, array.strides);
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
