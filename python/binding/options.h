// Python's arguments as the operators' options, for every target.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <vector>

#include "calls.h"
#include "core/errors.h"
#include "numpy_array.h"
#include "tallymark/tallymark.h"

namespace tallymark::python {

inline OutOfRange out_of_range_of(const char* function, nanobind::handle name) {
  if (PyUnicode_Check(name.ptr())) {
    if (PyUnicode_CompareWithASCIIString(name.ptr(), "raise") == 0) return OutOfRange::kRaise;
    if (PyUnicode_CompareWithASCIIString(name.ptr(), "drop") == 0) return OutOfRange::kDrop;
  }
  refuse(function, "out_of_range is ", nanobind::repr(name).c_str(),
         "; it must be 'raise' or 'drop'");
}

inline BincountOptions bincount_options(nanobind::handle minlength, nanobind::handle length,
                                        nanobind::handle out_of_range, nanobind::handle axis,
                                        nanobind::handle dtype, nanobind::handle exact) {
  constexpr const char* kName = "bincount";
  BincountOptions options{.minlength = integer_of(kName, "minlength", minlength),
                          .out_of_range = out_of_range_of(kName, out_of_range),
                          .exact = static_cast<bool>(nanobind::bool_(exact))};
  if (!length.is_none()) options.length = integer_of(kName, "length", length);
  if (!axis.is_none()) options.axis = integer_of(kName, "axis", axis);
  if (!dtype.is_none()) options.dtype = dtype_of(kName, dtype);
  return options;
}

inline ReduceOptions reduce_options(const char* function, nanobind::handle axis,
                                    nanobind::handle keepdims, bool takes_tuple) {
  ReduceOptions options{.keepdims = static_cast<bool>(nanobind::bool_(keepdims))};
  if (takes_tuple && PyTuple_Check(axis.ptr())) {
    auto& axes = options.axes.emplace();
    for (const nanobind::handle each : nanobind::borrow<nanobind::tuple>(axis))
      axes.push_back(integer_of(function, "axis", each));
  } else if (!axis.is_none()) {
    options.axes = {integer_of(function, "axis", axis)};
  }
  return options;
}

inline PaddedOptions padded_options(nanobind::handle size, bool equal_nan) {
  PaddedOptions options{.equal_nan = equal_nan};
  if (!size.is_none()) options.size = integer_of("unique_padded", "size", size);
  return options;
}

inline std::vector<std::int64_t> shape_of(const nanobind::tuple& sizes) {
  std::vector<std::int64_t> shape;
  for (const nanobind::handle size : sizes) shape.push_back(integer_of("full", "shape", size));
  return shape;
}

}  // namespace tallymark::python
