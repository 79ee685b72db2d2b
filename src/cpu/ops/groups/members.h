#pragma once

#include <cstddef>
#include <cstdint>

#include "core/layout.h"
#include "cpu/runtime/machine.h"
#include "tallymark/groups.h"

namespace tallymark::cpu::groups {

// `codes` are a plain array of unsigned integers.
Members members(const Layout& codes, std::size_t groups, std::size_t threads);

struct ShortMembers {
  Buffer<std::uint32_t> positions;
  Buffer<std::uint32_t> offsets;
};

// The same for the first `size` codes, fewer than 2^32, which it frees on the way. Any that is too
// large is of the last group.
ShortMembers members(Buffer<std::uint32_t> codes, std::size_t size, std::size_t groups,
                     const Machine& machine);

}  // namespace tallymark::cpu::groups
