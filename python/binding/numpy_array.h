// NumPy arrays in and out, through NumPy's own C API: nanobind's arrays know neither bfloat16 nor
// byte-swapped data, and making one costs as much as a whole small call.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "tallymark/array_view.h"
#include "tallymark/buffer.h"

namespace tallymark::python {

void import_numpy();

// Views an ndarray, or raises TypeError naming `function`. `dtype` overrides the array's own type
// with one of the same size.
ArrayView view_of(const char* function, nanobind::handle array, std::optional<DType> dtype);

// Arrays that own a buffer: 1-D with the type of `like` in native byte order, or int64.
nanobind::object to_array(Buffer<std::byte> values, nanobind::handle like);
nanobind::object to_array(Buffer<std::int64_t> integers, std::span<const std::int64_t> shape);
nanobind::object to_array(Buffer<std::int64_t> integers);

}  // namespace tallymark::python
