// How often each non-negative integer occurs, or the sum of the weights that come with it.
//
// Bins      max(largest value + 1, minlength), or exactly `length`; at most 2^32. Bins that nothing
//           falls in cost no resident memory where the system hands out zero pages.
// Sums      Each bin holds the true sum of its weights, rounded once, to nearest even. Infinities
//           and NaN follow IEEE 754, and a zero sum is +0.0. Results depend on nothing but the
//           inputs' values, unless `exact` is false.
// Memory    Inputs are never written. Scratch is at most 2 * (inputs + output) + 16 MiB.
// Errors    std::invalid_argument for a bad argument, or for a value outside the bins, naming the
//           first one's position. std::overflow_error for a total that an integer result cannot
//           hold. std::bad_alloc when memory runs out.
// Threads   Calls may run at the same time. If an input changes during one, its answer may be
//           anything.
#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "tallymark/array.h"
#include "tallymark/array_view.h"
#include "tallymark/buffer.h"
#include "tallymark/dtype.h"
#include "tallymark/errors.h"
#include "tallymark/export.h"

namespace tallymark {

enum class OutOfRange : std::uint8_t { kRaise, kDrop };

struct BincountOptions {
  std::int64_t minlength = 0;
  std::optional<std::int64_t> length{};  // Not together with minlength.
  OutOfRange out_of_range = OutOfRange::kRaise;

  // Counts each 1-D slice along this axis apart, and the bins replace the axis. Without it, x is
  // 1-D. The bins times the sizes of all later axes are at most 2^32.
  std::optional<std::int64_t> axis{};

  // int32, int64, float32 or float64, but no integer type for float weights. The default is
  // float64 for float weights, and otherwise int64.
  std::optional<DType> dtype{};

  bool exact = true;  // If false, float weights are added in float64, in any order.
};

// `x` is bool or any integer type. `weights` has its shape and any type, or is null for counts.
TALLYMARK_EXPORT Array bincount(const ArrayView& x, const ArrayView* weights,
                                const BincountOptions& options = {});

// Overwrites `out`, which has the result's shape, sets or matches its type, and may overlap an
// input. After an error in the data, its contents are unspecified.
TALLYMARK_EXPORT void bincount_into(const MutableArrayView& out, const ArrayView& x,
                                    const ArrayView* weights, const BincountOptions& options = {});

// Joint counts, such as a confusion matrix, on the CPU. `x` has an array for each of `lengths`, all
// of one shape, and the result has `lengths` for its shape. Without an axis the arrays have any
// rank; with one, `lengths` replace it. `length` and `minlength` must not be set.
TALLYMARK_EXPORT Array joint_bincount(std::span<const ArrayView> x,
                                      std::span<const std::int64_t> lengths,
                                      const ArrayView* weights,
                                      const BincountOptions& options = {});
TALLYMARK_EXPORT void joint_bincount_into(const MutableArrayView& out, std::span<const ArrayView> x,
                                          std::span<const std::int64_t> lengths,
                                          const ArrayView* weights,
                                          const BincountOptions& options = {});

// For spans, vectors and arrays:  auto counts = tallymark::bincount(ids, {.length = 256});
// The template argument takes the place of `dtype`.
template <Element Total = std::int64_t, ElementRange Values>
Buffer<Total> bincount(const Values& x, BincountOptions options = {}) {
  options.dtype = dtype_of<Total>();
  return Buffer<Total>(bincount(view_of(x), nullptr, options).data);
}

template <class Chosen = void, ElementRange Values, ElementRange Weights>
auto bincount(const Values& x, const Weights& weights, BincountOptions options = {}) {
  using Default =
      std::conditional_t<std::integral<std::ranges::range_value_t<Weights>>, std::int64_t, double>;
  using Total = std::conditional_t<std::is_void_v<Chosen>, Default, Chosen>;
  options.dtype = dtype_of<Total>();
  const ArrayView weights_view = view_of(weights);
  return Buffer<Total>(bincount(view_of(x), &weights_view, options).data);
}

}  // namespace tallymark
