// Reading elements out of any layout.
#pragma once

#include <cstddef>
#include <span>

#include "core/layout.h"

namespace tallymark::cpu {

// Copies `count` elements, from position `begin` on, to `out`: packed, in native byte order.
void gather(const Layout& layout, std::size_t begin, std::size_t count, std::byte* out);

// The same for scattered positions.
void gather(const Layout& layout, std::span<const std::size_t> positions, std::byte* out);

}  // namespace tallymark::cpu
