#pragma once

#include <cstddef>

#include "core/layout.h"
#include "tallymark/unique.h"

namespace tallymark::cpu {

// Schedules see one key for both zeros and one for all NaNs. This gives those values the bits of
// their first occurrence in `x`, and parts the NaNs if they are not to be equal.
template <class Key>
void restore_special_floats(const Layout& x, UniqueOptions options, std::size_t threads,
                            unsigned lost_bits, UniqueResult<std::byte>& result);

}  // namespace tallymark::cpu
