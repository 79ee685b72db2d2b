// The operators on the host model: arrays are packed into its global memory, a kernel runs, and the
// results are copied out. The host computes nothing.
//
// Errors    Those of the CPU's operators and of tiling.h. ModelError for any finding of the model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>

#include "tallymark/array.h"
#include "tallymark/array_view.h"
#include "tallymark/ascend/tiling.h"
#include "tallymark/ascend_model.h"
#include "tallymark/bincount.h"
#include "tallymark/unique.h"

namespace tallymark::ascend {

struct ModelError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// How a call is to run and, afterwards, what it is estimated to cost.
struct Run {
  Limits limits{};
  ascend_model::LaunchOptions options{};
  ascend_model::CostReport cost{};
};

UniqueResult<std::byte> unique(const ArrayView& x, bool wants_counts, Run& run);

struct BincountRequest {
  std::int64_t length = 0;
  std::optional<DType> dtype{};  // By default int64 for counts, and float32 for weights.
  bool exact = true;
  std::optional<Schedule> schedule{};
};

// Drops the values that are out of range.
Array bincount(const ArrayView& x, const ArrayView* weights, const BincountRequest& request,
               Run& run);

// Along the first or the last axis, or without one over all elements.
Array max(const ArrayView& x, std::optional<std::int64_t> axis, Run& run);

Array sign(const ArrayView& x, Run& run);

// The element is the low bytes of `bits`, as it is to lie in memory.
void fill(const MutableArrayView& x, std::uint64_t bits, Run& run);

}  // namespace tallymark::ascend
