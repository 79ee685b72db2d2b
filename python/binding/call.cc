#include "call.h"

#include <nanobind/stl/vector.h>

#include <algorithm>

#include "core/errors.h"
#include "numpy_array.h"

namespace tallymark::python {
namespace {

std::string type_name_of(nb::handle array) {
  return nb::str(nb::handle(array.attr("dtype"))).c_str();
}

}  // namespace

Output::Output(Subject subject, nb::handle object, Types types)
    : object_(object), operand_(read_output(subject, object, types)) {
  ArrayView& own = operand_.column.view();
  view_ = {const_cast<void*>(own.data), own.dtype, std::move(own.shape), std::move(own.strides),
           own.byte_swapped};
}

nb::object Output::written() const {
  if (operand_.after_write) call_python(operand_.after_write, object_);
  return nb::borrow(object_);
}

void refuse_gpu(Subject subject, const Operand& operand) {
  if (!operand.home.is_gpu()) return;
  fail<TypeError>(subject, " is ", operand.home.text(), ", but ", subject.function,
                  " runs only on the CPU");
}

void Call::require_beside_x(const char* argument, const HomeRef& other) const {
  if (!other.is_gpu() && !home_.is_gpu()) return;
  if (other.text() != home_.text())
    refuse<TypeError>(function_, argument, " is ", other.text(), ", but x is ", home_.text());
}

Output Call::output(nb::handle out, Types types) const {
  if (PyTuple_Check(out.ptr()) && PyTuple_GET_SIZE(out.ptr()) == 1)
    out = PyTuple_GET_ITEM(out.ptr(), 0);
  if (out.is_none()) return {};
  Output output({function_, "out"}, out, types);
  require_beside_x("out", output.home());
  const MutableArrayView& view = *output.view();
  if (view.dtype == DType::kTime && is_plain_array(like_) &&
      !have_same_type(like_, output.like())) {
    refuse<TypeError>(function_, "out has the type ", type_name_of(output.like()), ", but x has ",
                      type_name_of(like_));
  }
  for (std::size_t axis = 0; output.home().get() != nullptr && axis < view.strides.size(); ++axis) {
    if (view.strides[axis] == 0 && view.shape[axis] > 1 && std::ranges::count(view.shape, 0) == 0)
      refuse(function_, "out is expanded, so its elements share memory");
  }
  return output;
}

nb::object Call::to_python(Array array, RankZero rank_zero) const {
  // An operator that has written to `out` gives no data.
  if (array.data.empty() && std::ranges::count(array.shape, 0) == 0) return nb::none();
  if (result_home_ != nullptr)
    return call_python(result_home_->from_dlpack, to_dlpack(std::move(array)));
  nb::object dtype = numpy_dtype_of(array.dtype, like_);
  nb::object result = to_numpy(std::move(array), std::move(dtype));
  return rank_zero == RankZero::kScalar ? scalar_or_array(std::move(result)) : result;
}

nb::object Call::to_python(const cuda::DeviceArray& array, RankZero) {
  return array.owner ? nb::borrow(static_cast<PyObject*>(array.owner.get())) : nb::none();
}

// Operators run without the GIL, so the allocator takes it to make an array, and again to drop one.
cuda::Context Call::gpu_context() const {
  const Home& home = *home_.get();
  const cuda::Allocator allocator = [&home](cuda::DeviceArray& array) {
    const WithGil held;
    const nb::object made = call_python(home.allocate, nb::cast(array.dtype), nb::cast(array.shape),
                                        nb::cast(array.strides));
    array.data = PyLong_AsVoidPtr(nb::object(made[1]).ptr());
    array.owner = {nb::object(made[0]).release().ptr(), [](PyObject* object) {
                     const WithGil again;
                     const Reference dropped(nb::steal(object));
                   }};
  };
  return {home.stream, home.device, allocator, allocator, home.scratch_in_captures};
}

void Call::raise_memory_error(const std::bad_alloc& error) const {
  unsigned long long size = 1;
  for (const std::int64_t each : shape_) size *= static_cast<unsigned long long>(each);
  if (dynamic_cast<const ResultTooLarge*>(&error) != nullptr) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } else {
    PyErr_Format(PyExc_MemoryError, "%s: not enough memory for an array of %llu element%s",
                 function_, size, size == 1 ? "" : "s");
  }
  throw nb::python_error();
}

}  // namespace tallymark::python
