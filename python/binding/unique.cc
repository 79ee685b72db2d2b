#include "tallymark/unique.h"

#include "calls.h"
#include "numpy_array.h"
#include "options.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

// The values alone, or a tuple of them and the wanted outputs.
template <class Result>
nb::object outputs_of(Result result, nb::handle like, UniqueOptions wanted,
                      std::span<const std::int64_t> inverse_shape) {
  nb::object values = to_array(std::move(result.values), like);
  if (!wanted.index && !wanted.inverse && !wanted.counts) return values;
  nb::list outputs;
  outputs.append(values);
  if (wanted.index) outputs.append(to_array(std::move(result.index)));
  if (wanted.inverse) outputs.append(to_array(std::move(result.inverse), inverse_shape));
  if (wanted.counts) outputs.append(to_array(std::move(result.counts)));
  return nb::tuple(outputs);
}

nb::object unique_of(const char* function, nb::handle array, bool as_bfloat16, bool index,
                     bool inverse, bool counts, nb::handle axis_number, bool equal_nan, bool sorted,
                     bool consecutive) {
  const ArrayView x = view_of(function, "x", array, as_bfloat16);
  const UniqueOptions options{index, inverse, counts, equal_nan, sorted};
  if (axis_number.is_none()) {
    const auto flat = [&] {
      return consecutive ? unique_consecutive(x, options) : unique(x, options);
    };
    return outputs_of(call(function, x, flat), array, options, x.shape);
  }
  const std::int64_t axis = integer_of(function, "axis", axis_number);
  const auto along = consecutive ? unique_consecutive_along : unique_along;
  UniqueSlices result = call(function, x, [&] { return along(x, axis, options); });
  const std::int64_t slices = std::ssize(result.inverse);
  return outputs_of(std::move(result), array, options, {&slices, 1});
}

nb::tuple padded_of(nb::handle array, bool as_bfloat16, nb::handle size, nb::handle fill_value,
                    bool equal_nan) {
  constexpr const char* kName = "unique_padded";
  const ArrayView x = view_of(kName, "x", array, as_bfloat16);
  const PaddedOptions options = padded_options(size, equal_nan);
  const std::uint64_t bits = pack(kName, "fill_value", fill_value, dtype_object_of(array));
  const ArrayView padding{.data = &bits, .dtype = x.dtype, .byte_swapped = x.byte_swapped};
  // A lack of memory is put down to the size, if one is given.
  const ArrayView sized{.shape = options.size ? std::vector{*options.size} : x.shape};
  PaddedResult<std::byte> result =
      call(kName, sized, [&] { return unique_padded(x, padding, options); });

  Buffer<std::int64_t> count(1);
  count[0] = result.count;
  return nb::make_tuple(
      to_array(std::move(result.values), array), to_array(std::move(result.counts)),
      to_array(std::move(result.inverse), x.shape), to_array(std::move(count), {}));
}

}  // namespace

void bind_unique(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("unique", unique_of, any, any, any, any, any, any, any, any, any, any);
  module.def("unique_padded", padded_of, any, any, any, any, any);
}

}  // namespace tallymark::python
