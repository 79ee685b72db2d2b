// What the bindings of bincount and the histograms share.
#pragma once

#include <optional>

#include "operand.h"

namespace tallymark::python {

// The type of the sums, where the weights' library has a say in it.
std::optional<DType> default_dtype_for(const std::optional<Operand>& weights);

}  // namespace tallymark::python
