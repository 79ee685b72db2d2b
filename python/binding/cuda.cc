// tallymark._core.cuda: the functions of _core, with a _cuda.View in place of each NumPy array.
// They return arrays of the library that owns the view.
#include "tallymark/cuda.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <utility>

#include "calls.h"
#include "core/element_format.h"
#include "core/errors.h"
#include "numpy_array.h"
#include "options.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;
using Sizes = std::vector<std::int64_t>;

template <class T>
T* pointer_in(nb::handle number) {
  return static_cast<T*>(PyLong_AsVoidPtr(number.ptr()));
}

// Operators run without the GIL, so this takes it to make an array, and again to drop one.
cuda::Allocator allocator_for(nb::handle view) {
  return [view](cuda::DeviceArray& array) {
    const nb::gil_scoped_acquire acquire;
    const nb::object made = view.attr("library").attr("allocate")(
        view.attr("array"), name_of(array.dtype), array.shape, array.strides);
    array.data = pointer_in<void>(made[1]);
    array.owner = {nb::object(made[0]).release().ptr(), [](PyObject* object) {
                     const nb::gil_scoped_acquire again;
                     Py_DECREF(object);
                   }};
  };
}

nb::object to_object(const cuda::DeviceArray& array) {
  return array.owner ? nb::borrow(static_cast<PyObject*>(array.owner.get())) : nb::none();
}

// A call on the device and stream of its first array.
class GpuCall {
 public:
  GpuCall(const char* function, nb::handle first, bool as_bfloat16)
      : function_(function),
        first_(first),
        context_{pointer_in<CUstream_st>(first.attr("stream")), nb::cast<int>(first.attr("device")),
                 allocator_for(first)},
        x(view<const void>("x", first, as_bfloat16)) {
    if (nb::cast<bool>(first.attr("library").attr("lends_scratch")))
      context_.scratch = context_.results;
  }

  template <class Void>
  BasicArrayView<Void> view(const char* argument, nb::handle array, bool as_bfloat16) const {
    if (is_plain_array(array) || !array.attr("library").is(first_.attr("library")) ||
        !array.attr("device").equal(first_.attr("device"))) {
      nb::raise_type_error("%s: %s is %s, but x is %s", function_, argument,
                           is_plain_array(array) ? "on the CPU" : nb::str(array).c_str(),
                           nb::str(first_).c_str());
    }
    return {pointer_in<Void>(array.attr("address")),
            as_bfloat16 ? DType::kBFloat16 : dtype_of(function_, array.attr("dtype"), argument),
            nb::cast<Sizes>(array.attr("shape")), nb::cast<Sizes>(array.attr("strides"))};
  }

  // Null for None.
  template <class Void>
  const BasicArrayView<Void>* optional_view(const char* argument, nb::handle array,
                                            bool as_bfloat16,
                                            std::optional<BasicArrayView<Void>>& storage) const {
    return array.is_none() ? nullptr : &storage.emplace(view<Void>(argument, array, as_bfloat16));
  }

  // The bits of a scalar, in the type of the first array.
  std::uint64_t scalar(const char* argument, nb::handle value) const {
    return pack(function_, argument, value, first_.attr("dtype"));
  }

  template <class Operator, class... Arguments>
  auto run(Operator* run_operator, const Arguments&... arguments) const {
    return call(function_, x, [&] { return run_operator(context_, arguments...); });
  }

 private:
  const char* function_;
  nb::handle first_;
  cuda::Context context_;

 public:
  ArrayView x;
};

nb::object unique_of(const char* function, nb::handle array, bool as_bfloat16, bool index,
                     bool inverse, bool counts, nb::handle axis, bool equal_nan, bool sorted,
                     bool consecutive) {
  const GpuCall gpu(function, array, as_bfloat16);
  const UniqueOptions options{index, inverse, counts, equal_nan, sorted};
  const cuda::UniqueArrays result =
      axis.is_none()
          ? gpu.run(consecutive ? cuda::unique_consecutive : cuda::unique, gpu.x, options)
          : gpu.run(consecutive ? cuda::unique_consecutive_along : cuda::unique_along, gpu.x,
                    integer_of(function, "axis", axis), options);
  if (!index && !inverse && !counts) return to_object(result.values);
  nb::list outputs;
  for (const auto* output : {&result.values, &result.index, &result.inverse, &result.counts}) {
    if (output->owner) outputs.append(to_object(*output));
  }
  return nb::tuple(outputs);
}

nb::tuple padded_of(nb::handle array, bool as_bfloat16, nb::handle size, nb::handle fill_value,
                    bool equal_nan) {
  const GpuCall gpu("unique_padded", array, as_bfloat16);
  const PaddedOptions options = padded_options(size, equal_nan);
  const std::uint64_t bits = gpu.scalar("fill_value", fill_value);
  const auto [values, counts, inverse, count] =
      gpu.run(cuda::unique_padded, gpu.x, ArrayView{&bits, gpu.x.dtype}, options);
  return nb::make_tuple(to_object(values), to_object(counts), to_object(inverse), to_object(count));
}

nb::object bincount_of(nb::handle array, nb::handle weights_array, bool bfloat16_weights,
                       nb::handle minlength, nb::handle length, nb::handle out_of_range,
                       nb::handle axis, nb::handle dtype, nb::handle exact, nb::handle out_array) {
  const GpuCall gpu("bincount", array, false);
  std::optional<ArrayView> storage;
  const ArrayView* weights = gpu.optional_view("weights", weights_array, bfloat16_weights, storage);
  const BincountOptions options =
      bincount_options(minlength, length, out_of_range, axis, dtype, exact);
  if (out_array.is_none()) return to_object(gpu.run(cuda::bincount, gpu.x, weights, options));
  gpu.run(cuda::bincount_into, gpu.view<void>("out", out_array, false), gpu.x, weights, options);
  return nb::none();
}

void bind_reduction(nb::module_& module, const char* name, decltype(cuda::max)* reduce,
                    bool finds_places) {
  const auto run = [=](nb::handle array, bool as_bfloat16, nb::handle axis, nb::handle keepdims,
                       nb::handle out_array, bool bfloat16_out) {
    const GpuCall gpu(name, array, as_bfloat16);
    ReduceOptions options = reduce_options(name, axis, keepdims, !finds_places);
    std::optional<MutableArrayView> storage;
    options.out = gpu.optional_view("out", out_array, bfloat16_out, storage);
    return to_object(gpu.run(reduce, gpu.x, options));
  };
  const auto any = nb::arg().none();
  module.def(name, run, any, any, any, any, any, any);
}

nb::tuple minmax_of(nb::handle array, bool as_bfloat16, nb::handle axis, nb::handle keepdims) {
  const GpuCall gpu("minmax", array, as_bfloat16);
  const auto [low, high] =
      gpu.run(cuda::minmax, gpu.x, reduce_options("minmax", axis, keepdims, true));
  return nb::make_tuple(to_object(low), to_object(high));
}

nb::object sign_of(nb::handle array, bool as_bfloat16, nb::handle out_array, bool bfloat16_out) {
  const GpuCall gpu("sign", array, as_bfloat16);
  std::optional<MutableArrayView> storage;
  return to_object(
      gpu.run(cuda::sign, gpu.x, gpu.optional_view("out", out_array, bfloat16_out, storage)));
}

void fill_array(nb::handle array, nb::handle value) {
  const GpuCall gpu("fill", array, false);
  const std::uint64_t bits = gpu.scalar("value", value);
  gpu.run(cuda::fill, gpu.view<void>("x", array, false), ArrayView{&bits, gpu.x.dtype});
}

// `like` has the result's type.
nb::object full_array(nb::handle like, bool as_bfloat16, const nb::tuple& sizes, nb::handle value) {
  GpuCall gpu("full", like, as_bfloat16);
  gpu.x.shape = shape_of(sizes);
  const std::uint64_t bits = gpu.scalar("fill_value", value);
  return to_object(gpu.run(cuda::full, gpu.x.shape, ArrayView{&bits, gpu.x.dtype}));
}

}  // namespace

void bind_cuda(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("device_count", cuda::device_count);
  module.def("unique", unique_of, any, any, any, any, any, any, any, any, any, any);
  module.def("unique_padded", padded_of, any, any, any, any, any);
  module.def("bincount", bincount_of, any, any, any, any, any, any, any, any, any, any);
  bind_reduction(module, "max", cuda::max, false);
  bind_reduction(module, "min", cuda::min, false);
  bind_reduction(module, "argmax", cuda::argmax, true);
  bind_reduction(module, "argmin", cuda::argmin, true);
  module.def("minmax", minmax_of, any, any, any, any);
  module.def("sign", sign_of, any, any, any, any);
  module.def("fill", fill_array, any, any);
  module.def("full", full_array, any, any, any, any);
}

}  // namespace tallymark::python
