// Bad arguments throw std::invalid_argument, or one of these kinds of it.
#pragma once

#include <stdexcept>

#include "tallymark/export.h"

namespace tallymark {

// An array has a type that the operator does not take.
struct TALLYMARK_EXPORT TypeError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// An axis that the array does not have.
struct TALLYMARK_EXPORT AxisError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

}  // namespace tallymark
