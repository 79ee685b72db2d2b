// What the user chooses for the whole process. Each reads its environment variable at first use,
// and throws std::invalid_argument if that is malformed.
#pragma once

#include <cstddef>

namespace tallymark::cpu {

// The most threads that one call may use.
std::size_t thread_limit();
void set_thread_limit(std::size_t threads);

// The most freed memory to keep for later calls.
std::size_t max_kept_bytes();
void lower_max_kept_bytes(std::size_t bytes);

bool huge_pages_allowed();

}  // namespace tallymark::cpu
