// The operation for means, and for sums that are to have 16 bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "core/element_format.h"
#include "cpu/accumulate/means/kernels/quotients.h"
#include "cpu/accumulate/operation.h"
#include "cpu/accumulate/sums/wide_sum.h"

namespace tallymark::cpu::accumulate {

// Payloads are numbers of any type. `depth` is the most that one cell can get. The bits of a sample
// of floats affect only the speed. A mean of nothing has the bits `fill`, or else is NaN.
std::unique_ptr<Operation> make_quotient(ElementFormat values,
                                         std::span<const std::uint64_t> sample, std::size_t depth,
                                         Quotient quotient, std::optional<std::uint64_t> fill = {});

// For a result that QuotientKernels::round left unproved.
void write_quotient(const WideSum& sum, double count, Quotient quotient, std::byte* result);

}  // namespace tallymark::cpu::accumulate
