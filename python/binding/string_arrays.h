// NumPy's strings and Python's objects, in and out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "operand.h"

namespace tallymark::python {

// Nothing if the ndarray's type is none of S, U, StringDType, plain void and object.
std::optional<Operand> strings_operand(Subject subject, nb::handle array);

// Some elements of an ndarray of S, U or StringDType, by their flat positions, or else nothing.
std::optional<nb::object> cells_at(nb::handle array, std::span<const std::int64_t> positions);

// Some entries of a column of strings as an ndarray of objects, with None for the missing ones.
nb::object objects_at(const ArrayView& column, std::span<const std::int64_t> positions);

}  // namespace tallymark::python
