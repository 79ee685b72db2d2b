#pragma once

#include <cstddef>

#include "tallymark/runtime.h"

namespace tallymark {

// The most threads that a call may use, as the CPU target takes it.
inline std::size_t threads() { return static_cast<std::size_t>(get_num_threads()); }

}  // namespace tallymark
