// A checked call of bincount, and the errors that only its data can show.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/layout.h"
#include "tallymark/bincount.h"

namespace tallymark {

inline constexpr std::uint64_t kMaxBins = std::uint64_t{1} << 32;
inline constexpr std::string_view kTooManyBins =
    ", which needs more than 2^32 bins; unique_counts suits values so far apart";

// It refers to the shapes of the views from which it was made.
struct BincountCall {
  Layout x;
  std::span<const std::int64_t> shape;
  std::size_t axis = 0;
  std::optional<Layout> weights{};
  std::size_t min_bins = 0;
  bool fixed_bins = false;  // Whether min_bins is also the most.
  bool drop = false;
  bool exact = true;
  DType dtype{};
  std::optional<Layout> out{};
  std::span<const std::int64_t> out_shape{};

  // For joint counts and histograms.
  std::string_view name = "bincount";
  std::string_view x_name = "x";
  std::size_t axes = 1;                     // How many, from `axis` on, are counted as one.
  std::span<const std::int64_t> lengths{};  // The shape of the bins, unless they are flat.

  // The products of the counted axes, and of those after them.
  std::size_t depth() const;
  std::size_t inner_size() const;

  // Refuses if it is too large, or not that of `out`.
  std::vector<std::int64_t> result_shape(std::size_t bins) const;

  // `word` is the value, sign-extended, at `position` in C order.
  [[noreturn]] void refuse_value(std::size_t position, std::uint64_t word) const;
  [[noreturn]] void refuse_missing(std::size_t position) const;
  [[noreturn]] void refuse_total(std::size_t position, std::size_t bins) const;
};

BincountCall check_bincount(const ArrayView& x, const ArrayView* weights,
                            const BincountOptions& options, const MutableArrayView* out);

// Several arrays of one shape, of which `x` is the first. Without an axis, they and the weights are
// visited in the order of its memory.
struct JointCall : BincountCall {
  std::span<const ArrayView> views{};
  std::vector<Layout> arrays{};

  // Keeps a reference to them.
  void set_lengths(std::span<const std::int64_t> each);
};

// For arrays of any numbers, which errors call by `names`. The lengths are still to be set.
JointCall check_together(std::string_view function, std::span<const std::string> names,
                         std::span<const ArrayView> x, const ArrayView* weights,
                         const BincountOptions& options, const MutableArrayView* out);

JointCall check_joint_bincount(std::span<const ArrayView> x, std::span<const std::int64_t> lengths,
                               const ArrayView* weights, const BincountOptions& options,
                               const MutableArrayView* out);

// As in "x[1]".
std::string joint_array_name(std::size_t number);

}  // namespace tallymark
