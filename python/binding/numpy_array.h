// NumPy arrays in and out, through NumPy's own C API: nanobind's arrays know neither bfloat16 nor
// byte-swapped data, and making one costs as much as a whole small call.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "tallymark/array.h"
#include "tallymark/array_view.h"
#include "tallymark/buffer.h"

namespace tallymark::python {

void import_numpy();

// Whether it is an ndarray, and not of a subclass.
bool is_plain_array(nanobind::handle object);

// Views an ndarray, or raises TypeError naming `function` and `argument`. NumPy has no bfloat16 of
// its own, so a tensor of those comes as an int16 array that is marked `as_bfloat16`.
ArrayView view_of(const char* function, const char* argument, nanobind::handle array,
                  bool as_bfloat16);

// The same, or ValueError if it is read-only.
MutableArrayView mutable_view_of(const char* function, const char* argument, nanobind::handle array,
                                 bool as_bfloat16);

// An ndarray that views, and keeps alive, a DLPack capsule in host memory. bfloat16 becomes int16.
nanobind::object array_of(nanobind::handle capsule);

// For a numpy.dtype.
DType dtype_of(const char* function, nanobind::handle dtype, const char* argument = "dtype");

// The numpy.dtype of an ndarray.
nanobind::handle dtype_object_of(nanobind::handle array);

// The bytes of a scalar as an element of `dtype`, converted as by ndarray.fill; but one that does
// not fit an integer type always raises.
std::uint64_t pack(const char* function, const char* argument, nanobind::handle value,
                   nanobind::handle dtype);

// Arrays that own a buffer: 1-D with the type of `like` in native byte order, or int64.
nanobind::object to_array(Buffer<std::byte> values, nanobind::handle like);
nanobind::object to_array(Buffer<std::int64_t> integers, std::span<const std::int64_t> shape);
nanobind::object to_array(Buffer<std::int64_t> integers);

// For int32, int64, float32 and float64.
nanobind::object to_array(Array array);

// With the type of `like` in native byte order, or with exactly `dtype`.
nanobind::object to_array(Array array, nanobind::handle like);
nanobind::object to_array_of(Array array, nanobind::handle dtype);

}  // namespace tallymark::python
