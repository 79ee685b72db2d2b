#pragma once

#include <cstdint>

#include "core/layout.h"
#include "cuda/queue.h"

namespace tallymark::cuda {

// Between layouts of one size and width that do not overlap.
void copy(const Queue& queue, const Layout& from, const Layout& to);

// `pattern` is eight bytes of the value over and over, in the byte order of `x`.
void fill(const Queue& queue, const Layout& x, std::uint64_t pattern);

// `result` is plain, and is either `x` itself or apart from it.
void sign(const Queue& queue, const Layout& x, std::byte* result);

}  // namespace tallymark::cuda
