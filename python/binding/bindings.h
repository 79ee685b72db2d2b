// The parts of tallymark._core.
#pragma once

#include "interpreter.h"

namespace tallymark::python {

// A parameter that takes any object. Its function converts it, and so words the errors.
inline auto any(const char* name) { return nb::arg(name).none(); }

void bind_operands(nb::module_& module);
void bind_arrow(nb::module_& module);
void bind_lists(nb::module_& module);

void bind_unique(nb::module_& module);
void bind_groups(nb::module_& module);
void bind_sets(nb::module_& module);
void bind_bincount(nb::module_& module);
void bind_histogram(nb::module_& module);
void bind_reductions(nb::module_& module);
void bind_reduce_by(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_parts(nb::module_& module);

void bind_cuda(nb::module_& module);

}  // namespace tallymark::python
