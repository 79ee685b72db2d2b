// What reduce_by does between the passes of a variance, for means that many chunks gave.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/ops/reduce_by/spreads.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::parts {

using reduce_by::Centres;

Buffer<std::uint8_t> scaling_powers(std::span<const double> centres,
                                    std::span<const double> squares);

// Each is 0 or 1.
Buffer<std::uint8_t> are_off_centre(const Centres& centres, std::span<const double> squares);

// Of the call, it needs only the op, ddof and dtype. Each count serves an equal stretch of cells.
Buffer<std::byte> round_spreads(const ReduceByCall& call, const Centres& centres,
                                std::span<const double> squares,
                                std::span<const std::int64_t> counts);

}  // namespace tallymark::cpu::parts
