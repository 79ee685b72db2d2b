#pragma once

#include <cstddef>

#include "core/element_format.h"

namespace tallymark::cpu {

// Numbers of any type, of which only large 64-bit integers are rounded. It needs the default
// floating-point mode.
void to_doubles(const std::byte* elements, std::size_t size, ElementFormat format, double* doubles);

}  // namespace tallymark::cpu
