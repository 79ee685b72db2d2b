// How many numbers fall between each two edges, or the sum of the weights that come with them.
//
// Edges     Those of numpy.histogram and numpy.histogram2d, to the bit and in the same type.
// Bins      A bin has its lower edge, and the last its upper one too. Values and edges compare as
//           the numbers that they are, whatever their types. NaNs, missing entries and values
//           outside the edges are left out.
// Sums      As in bincount.h: exact, and rounded once.
// Memory    Inputs are never written. Scratch is as for bincount, plus 48 bytes an edge. A BinRule
//           takes 8 bytes an element.
// Errors    std::invalid_argument for a bad argument, a range that is not finite, or more bins than
//           the edges' type can tell apart. std::overflow_error for a total that an integer result
//           cannot hold. std::bad_alloc when memory runs out.
// Threads   Calls may run at the same time. If an input changes during one, its answer may be
//           anything.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "tallymark/array.h"
#include "tallymark/array_view.h"
#include "tallymark/dtype.h"
#include "tallymark/errors.h"
#include "tallymark/export.h"

namespace tallymark {

// NumPy's estimators of the number of even bins. They take no weights, and only one array.
enum class BinRule : std::uint8_t {
  kAuto,
  kDoane,
  kFreedmanDiaconis,
  kRice,
  kScott,
  kSqrt,
  kStone,
  kSturges,
};

struct BinRange {
  double low;
  double high;
  // The type of the two as NumPy scalars, which has a say in that of the edges. None stands for
  // Python's numbers.
  std::optional<DType> dtype{};
};

struct Binning {
  // So many even bins, fewer than 2^31; a rule for their number; or 1-D edges that never descend.
  std::variant<std::int64_t, BinRule, ArrayView> bins = std::int64_t{10};
  // Of even bins. By default from the least value to the largest.
  std::optional<BinRange> range{};
};

struct HistogramOptions {
  const ArrayView* weights = nullptr;  // Of any type, in the shape of x.
  bool density = false;          // Divides by each bin's size and by the total, and gives float64.
  std::optional<DType> dtype{};  // Otherwise, as for bincount.
};

struct Histogram {
  Array counts;
  Array edges;
};

struct Histogram2D {
  Array counts;  // With a row for each bin of x.
  Array x_edges;
  Array y_edges;
};

// `x` has any shape:  tallymark::histogram(view_of(x), {.bins = 64, .range = {{0, 1}}})
TALLYMARK_EXPORT Histogram histogram(const ArrayView& x, const Binning& binning = {},
                                     const HistogramOptions& options = {});

// `y` has the shape of `x`. There are at most 2^32 bins in all.
TALLYMARK_EXPORT Histogram2D histogram2d(const ArrayView& x, const ArrayView& y,
                                         const Binning& x_binning = {},
                                         const Binning& y_binning = {},
                                         const HistogramOptions& options = {});

}  // namespace tallymark
