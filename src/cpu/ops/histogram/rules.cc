// Each estimator gives a bin's width. A last place can decide the number of bins, so the steps
// round to the types that NumPy's have.
#include "cpu/ops/histogram/rules.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>
#include <utility>

#include "core/errors.h"
#include "core/histogram.h"
#include "core/order.h"
#include "cpu/doubles.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/ops/histogram/edges.h"
#include "cpu/read/block_reader.h"

namespace tallymark::cpu::histogram {
namespace {

constexpr auto kOrder = sort_order<std::uint64_t>(format_of(DType::kFloat64));

std::uint64_t key_of(double value) { return kOrder.key(std::bit_cast<std::uint64_t>(value)); }
double value_of(std::uint64_t key) { return std::bit_cast<double>(kOrder.element(key)); }

// Each value becomes its key.
Buffer<std::uint64_t> keys_of(Buffer<double> values) {
  Buffer<std::uint64_t> keys(std::move(values));
  for (std::uint64_t& key : keys) key = kOrder.key(key);
  return keys;
}

struct Width {
  double value;
  DType dtype = DType::kFloat64;
};

// For at least one value.
class Estimator {
 public:
  Estimator(Buffer<double> values, DType dtype, const BinRange& range)
      : values_(std::move(values)), dtype_(dtype), range_(range) {
    double least = values_[0];
    double most = least;
    for (const double value : values_) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    spread_ = in_own_type(most - least).value;
  }

  Width width(BinRule rule) {
    using enum BinRule;
    if (spread_ == 0) return {0};
    if (rule == kSqrt) return {spread_ / std::sqrt(size_)};
    if (rule == kSturges) return {spread_ / (std::log2(size_) + 1)};
    if (rule == kRice) return in_own_type(spread_ / in_own_type(2 * std::pow(size_, 1. / 3)).value);
    if (rule == kScott) return scott();
    if (rule == kDoane) return doane();
    if (rule == kStone) return stone();
    const double fd = 2 * interquartile_range() * std::pow(size_, -1. / 3);
    if (rule == kFreedmanDiaconis) return {fd};
    return {std::min(std::max(fd, width(kSqrt).value / 2), width(kSturges).value)};
  }

 private:
  // What that type cannot hold stays a double.
  Width in_own_type(double value) const {
    const DType own = common_float(dtype_, dtype_);
    const double narrow = rounded(value, own);
    return std::isinf(narrow) ? Width{value} : Width{narrow, own};
  }

  // Of the deviations from the mean in units of the spread, in which no power overflows.
  std::pair<double, double> second_and_third_moments() const {
    const double scale = 1 / std::max(spread_, std::numeric_limits<double>::min());
    double sum = 0;
    for (const double value : values_) sum += (value - values_[0]) * scale;
    double squares = 0;
    double cubes = 0;
    for (const double value : values_) {
      const double deviation = (value - values_[0]) * scale - sum / size_;
      squares += deviation * deviation;
      cubes += deviation * deviation * deviation;
    }
    return {squares / size_, cubes / size_};
  }

  Width scott() const {
    const double factor = std::pow(24 * std::sqrt(std::numbers::pi) / size_, 1. / 3);
    const double deviation = std::sqrt(second_and_third_moments().first) * spread_;
    return in_own_type(in_own_type(factor).value * in_own_type(deviation).value);
  }

  Width doane() const {
    if (size_ <= 2) return {0};
    const auto [second, third] = second_and_third_moments();
    const double skew = std::abs(third) / std::pow(second, 1.5);
    const double usual_skew = std::sqrt(6 * (size_ - 2) / ((size_ + 1) * (size_ + 3)));
    return {spread_ / (1 + std::log2(size_) + std::log2(1 + skew / usual_skew))};
  }

  // The number of bins with the least error under cross-validation.
  Width stone() {
    Buffer<std::uint64_t> keys = keys_of(std::move(values_));
    sort_keys(keys.data(), keys.size());
    const std::int64_t most =
        std::max<std::int64_t>(100, static_cast<std::int64_t>(std::sqrt(size_)));
    Width best{0};
    double least_error = std::numeric_limits<double>::infinity();
    for (std::int64_t bins = 1; bins <= most; ++bins) {
      double squares = 0;
      distinct_even_edges(bins, range_, dtype_).visit([&](auto edges) {
        const std::uint64_t* begin = keys.begin();
        for (std::size_t i = 1; i < edges.size(); ++i) {
          const std::uint64_t* end = std::as_const(keys).end();
          if (i + 1 < edges.size())
            end = std::lower_bound(begin, end, key_of(static_cast<double>(edges[i])));
          const double share = static_cast<double>(end - std::exchange(begin, end)) / size_;
          squares += share * share;
        }
      });
      const Width width = in_own_type(spread_ / static_cast<double>(bins));
      const double error = (2 - (size_ + 1) * squares) / width.value;
      if (error < least_error) least_error = error, best = width;
    }
    return best;
  }

  double interquartile_range() {
    Buffer<std::uint64_t> keys = keys_of(std::move(values_));
    // Between two neighbours in order. Only the keys before `end` need still be searched.
    std::size_t end = keys.size();
    const auto quantile = [&](double share) {
      const double place = (size_ - 1) * share;
      const auto below = static_cast<std::size_t>(place);
      hwy::VQSelect(keys.data(), end, below + 1, hwy::SortAscending());
      end = below + 2;
      const double low = value_of(*std::max_element(keys.data(), &keys[below + 1]));
      const double high = value_of(keys[below + 1]);
      const double gap = in_own_type(high - low).value;
      const double part = place - static_cast<double>(below);
      return part < .5 ? low + gap * part : high - gap * (1 - part);
    };
    const double upper = quantile(.75);
    return upper - quantile(.25);
  }

  Buffer<double> values_;  // An estimator that needs their order takes them.
  const DType dtype_;
  const BinRange range_;
  const double size_ = static_cast<double>(values_.size());
  double spread_;
};

}  // namespace

Buffer<double> values_within(const Layout& x, const std::optional<BinRange>& range) {
  const bool keeps_nans = !range && !x.nan_is_missing;
  const double low = range ? range->low : -std::numeric_limits<double>::infinity();
  const double high = range ? range->high : std::numeric_limits<double>::infinity();
  Buffer<double> values(x.size);
  std::size_t kept = 0;
  BlockReader reader(x, 0, x.size, Missing::kMarked);
  for (Elements block = reader.next(); block.size > 0; block = reader.next()) {
    double* read = &values[kept];
    to_doubles(block.data, block.size, x.format, read);
    if (keeps_nans && !block.present) {
      kept += block.size;
      continue;
    }
    for (std::size_t i = 0; i < block.size; ++i) {
      const double value = values[kept] = read[i];
      const bool within = keeps_nans || std::clamp(value, low, high) == value;
      kept += within && (!block.present || block.present[i]) ? 1 : 0;
    }
  }
  values.resize(kept);
  return values;
}

std::int64_t estimate_bins(BinRule rule, const Layout& x, DType dtype, const BinRange& range,
                           bool was_given) {
  std::optional<BinRange> kept;
  if (was_given) {
    // Python's numbers take the type of the floats that they are compared with.
    const DType compared = range.dtype ? DType::kFloat64 : common_float(dtype, dtype);
    kept = {rounded(range.low, compared), rounded(range.high, compared)};
  }
  Buffer<double> values = values_within(x, kept);
  if (values.empty()) return 1;
  Width width = Estimator(std::move(values), dtype, range).width(rule);
  if (width.value == 0) return 1;
  if (x.format.kind != Kind::kFloat) width.value = std::max(width.value, 1.0);

  const DType arithmetic = arithmetic_of(range);
  const double span = range.high - range.low;
  double bins =
      rounded(rounded(span, arithmetic) / width.value, common_float(arithmetic, width.dtype));
  bins = std::ceil(std::isinf(bins) ? span / width.value : bins);
  if (!(bins <= kMaxHistogramBins))
    refuse("histogram", "bins is an estimator that gives ", bins, " bins; they must be below 2^31");
  return std::max<std::int64_t>(static_cast<std::int64_t>(bins), 1);
}

}  // namespace tallymark::cpu::histogram
