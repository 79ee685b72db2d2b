// The distinct values of an array, taken as flat in C order.
//
// Order     Ascending, with NaNs last. -0.0 equals +0.0, and any nonzero bool is true.
// Bits      Each value has the bits of its first occurrence, which settles the sign of zero and
//           the payload of NaN. Results depend on nothing but the input's values.
// Memory    The input is never written. Beyond the outputs and 4 MiB a thread, scratch is at most
//           the input's size plus 1 byte an element, and 8 bytes more with index or inverse. With
//           few distinct values it does not grow with the input.
// Errors    std::invalid_argument for a malformed view, std::bad_alloc when memory runs out.
// Threads   Calls may run at the same time. The input must not change during a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>

#include "tallymark/array_view.h"
#include "tallymark/buffer.h"
#include "tallymark/dtype.h"
#include "tallymark/export.h"

namespace tallymark {

struct UniqueOptions {
  bool index = false;
  bool inverse = false;
  bool counts = false;
  bool equal_nan = true;  // If false, each NaN is a value of its own, in input order.
};

// Outputs that were not asked for are empty.
template <class T>
struct UniqueResult {
  Buffer<T> values;
  Buffer<std::int64_t> index;    // The first position of each value.
  Buffer<std::int64_t> inverse;  // For each element, the place of its value in `values`.
  Buffer<std::int64_t> counts;   // How often each value occurs.
};

// For any layout. `values` holds elements of `x.dtype`, in this machine's byte order;
// `Buffer<T>(std::move(result.values))` gives them their type.
TALLYMARK_EXPORT UniqueResult<std::byte> unique(const ArrayView& x, UniqueOptions options = {});

// For a span, vector or array:  auto result = tallymark::unique(ids, {.counts = true});
template <ElementRange Range, class T = std::ranges::range_value_t<Range>>
UniqueResult<T> unique(const Range& x, UniqueOptions options = {}) {
  UniqueResult<std::byte> result = unique(view_of(x), options);
  return {Buffer<T>(std::move(result.values)), std::move(result.index), std::move(result.inverse),
          std::move(result.counts)};
}

}  // namespace tallymark
