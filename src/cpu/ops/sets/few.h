// A few keys are put in the form of x, whose memory is then compared with them as it is. That takes
// less than reading x as keys would.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/sets.h"
#include "cpu/ops/sets/index.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::sets {

// isin of numbers or times, if the keys are few and nothing is missing.
std::optional<Buffer<std::byte>> isin_of_few(const Entries& x, const Entries& keys, bool invert,
                                             bool equal_nan, std::size_t threads);

// For this x alone, if that has strings in cells of one width and the keys are few. Else null.
std::unique_ptr<Index> index_of_few_cells(const Entries& x, const Entries& keys);

}  // namespace tallymark::cpu::sets
