// A checked call of histogram or histogram2d.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/bincount.h"
#include "tallymark/histogram.h"

namespace tallymark {

inline constexpr std::int64_t kMaxHistogramBins = INT32_MAX;  // Of one array.

// NumPy's names, in the order of BinRule.
inline constexpr std::array<const char*, 8> kBinRuleNames{"auto",  "doane", "fd",    "rice",
                                                          "scott", "sqrt",  "stone", "sturges"};

// It refers to the views and binnings from which it was made.
struct HistogramCall {
  JointCall counts;  // Its lengths are known only with the edges.
  std::span<const Binning> binnings;
  bool density;

  // "x" or "y", and "bins" or "bins[1]".
  static const char* array_name(std::size_t array) { return array == 0 ? "x" : "y"; }
  const char* bins_name(std::size_t array) const;
};

// For one array or two. Only the order of given edges is still to be checked.
HistogramCall check_histogram(std::span<const ArrayView> x, std::span<const Binning> binnings,
                              const HistogramOptions& options);

}  // namespace tallymark
