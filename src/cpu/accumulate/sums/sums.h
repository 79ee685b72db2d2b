// The operations that count and add. Results have 4 or 8 bytes, or are the unrounded pairs of
// pairs.h. A total that an integer result cannot hold is left open. `depth` is the most elements
// that one cell can get.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/element_format.h"
#include "cpu/accumulate/operation.h"

namespace tallymark::cpu::accumulate {

class LongSums;

// Takes no payloads.
std::unique_ptr<Operation> make_count(std::size_t depth, ElementFormat result);

// Exact, and rounded once if the result is a float.
std::unique_ptr<Operation> make_integer_sum(ElementFormat weights, std::size_t depth,
                                            ElementFormat result);

// Exact, and rounded once. The bits of a sample of the weights affect only the speed. Pairs need
// `long_sums`.
std::unique_ptr<Operation> make_exact_sum(ElementFormat weights,
                                          std::span<const std::uint64_t> sample, std::size_t depth,
                                          ElementFormat result, LongSums* long_sums = nullptr);

// Adds floats as doubles, in any order.
std::unique_ptr<Operation> make_inexact_sum(ElementFormat weights, ElementFormat result);

}  // namespace tallymark::cpu::accumulate
