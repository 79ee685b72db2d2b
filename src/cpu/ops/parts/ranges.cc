#include "cpu/ops/parts/ranges.h"

#include <algorithm>
#include <compare>
#include <mutex>
#include <queue>
#include <utility>

#include "core/chunks.h"
#include "core/mix.h"
#include "core/order.h"
#include "cpu/factorize/strings/order.h"
#include "cpu/read/gather.h"

namespace tallymark::cpu::parts {
namespace {

// Reads single elements, and holds the lock of their strings meanwhile.
class Column {
 public:
  explicit Column(const Layout& layout) : layout_(layout) {
    if (strings_ != nullptr) lock_ = std::unique_lock(*strings_);
  }

  bool is_nan(std::size_t i) const {
    if (strings_ != nullptr) return strings_->missing_is_nan() && strings_->at(i).is_missing();
    return has_nans(layout_.format) && layout_.format.is_nan(bits(i));
  }

  std::uint64_t hash(std::size_t i, std::uint64_t seed) const {
    if (strings_ == nullptr) return mix(seed + key(i));
    const Text text = strings_->at(i);
    for (std::size_t unit = 0; unit < text.units(); ++unit) seed = mix(seed + text.unit(unit));
    return mix(seed + text.units());
  }

  std::strong_ordering order(std::size_t i, const Column& other, std::size_t j) const {
    if (strings_ == nullptr) return key(i) <=> other.key(j);
    const Text own = strings_->at(i);
    const Text theirs = other.strings_->at(j);
    if (precedes(own, theirs)) return std::strong_ordering::less;
    return precedes(theirs, own) ? std::strong_ordering::greater : std::strong_ordering::equal;
  }

 private:
  std::uint64_t bits(std::size_t i) const {
    if (!is_plain_) return bits_at(layout_, i);
    return visit_width(layout_.format.width, [&]<class Bits>(Bits) -> std::uint64_t {
      return reinterpret_cast<const Bits*>(layout_.data)[i];
    });
  }
  std::uint64_t key(std::size_t i) const { return order_.key(bits(i) << shift_); }

  const Layout& layout_;
  const StringSource* strings_ = strings_of(layout_);
  std::unique_lock<const StringSource> lock_;
  bool is_plain_ = layout_.is_plain();
  // At the top of a word, every type of number has the same formula.
  std::size_t shift_ = strings_ == nullptr ? 64 - 8 * layout_.format.width : 0;
  RankOrder<std::uint64_t> order_ =
      sort_order<std::uint64_t>(at_top_of<std::uint64_t>(layout_.format));
};

class Keys {
 public:
  explicit Keys(const Ascending& keys) : positions_(keys.positions) {
    columns_.reserve(keys.columns.size());
    for (const Layout& column : keys.columns) columns_.emplace_back(column);
  }
  Keys(const Keys&) = delete;
  // The GIL, which objects take, is released in the reverse order.
  ~Keys() {
    while (!columns_.empty()) columns_.pop_back();
  }

  std::uint64_t hash(std::size_t i) const {
    std::uint64_t hash = tie(i) + 1;
    for (const Column& column : columns_) hash = column.hash(i, mix(hash));
    return hash;
  }

  bool precedes(std::size_t i, const Keys& other, std::size_t j) const {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (const auto order = columns_[column].order(i, other.columns_[column], j); order != 0)
        return order < 0;
    }
    return tie(i) < other.tie(j);
  }

 private:
  std::uint64_t tie(std::size_t i) const {
    const auto is_nan = [=](const Column& column) { return column.is_nan(i); };
    return positions_ && std::ranges::any_of(columns_, is_nan) ? bits_at(*positions_, i) : 0;
  }

  std::vector<Column> columns_;
  const std::optional<Layout>& positions_;
};

}  // namespace

Buffer<std::int64_t> sample_distinct(const Ascending& keys, std::size_t count) {
  const Keys reader(keys);
  std::priority_queue<std::pair<std::uint64_t, std::int64_t>> least;
  for (std::size_t i = 0; i < keys.size() && count > 0; ++i) {
    const std::uint64_t hash = reader.hash(i);
    if (least.size() == count && hash >= least.top().first) continue;
    if (least.size() == count) least.pop();
    least.emplace(hash, i);
  }
  Buffer<std::int64_t> places(least.size());
  for (std::int64_t& place : places) {
    place = least.top().second;
    least.pop();
  }
  std::ranges::sort(places);
  return places;
}

Buffer<std::int64_t> count_below(const Ascending& keys, const Ascending& bounds) {
  Buffer<std::int64_t> counts(bounds.size());
  const Keys key_reader(keys);
  const Keys bound_reader(bounds);
  std::size_t count = 0;
  for (std::size_t bound = 0; bound < bounds.size(); ++bound) {
    // Steps that double and then halve cost the logarithm of the distance from the last answer.
    const auto try_step = [&](std::size_t step) {
      const bool passes =
          step <= keys.size() - count && key_reader.precedes(count + step - 1, bound_reader, bound);
      count += passes ? step : 0;
      return passes;
    };
    std::size_t step = 1;
    while (try_step(step)) step *= 2;
    while ((step /= 2) > 0) try_step(step);
    counts[bound] = static_cast<std::int64_t>(count);
  }
  return counts;
}

}  // namespace tallymark::cpu::parts
