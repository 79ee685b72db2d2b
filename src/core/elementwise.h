// What sign and fill need on every target.
#pragma once

#include <cstdint>

#include "core/layout.h"
#include "tallymark/array_view.h"

namespace tallymark {

// Returns x in C order.
Layout check_sign(const ArrayView& x, const MutableArrayView* out);

// Eight bytes of the one element of `value`, over and over, in the given byte order.
std::uint64_t pattern_of(const Layout& value, bool byte_swapped);

// By rising address, and without the broadcast axes, whose elements need writing only once.
Layout each_element_once(const Layout& x);

}  // namespace tallymark
