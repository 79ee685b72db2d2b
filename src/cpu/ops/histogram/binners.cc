// A value's place on a ruler gives a guess of its bin, which comparisons in its own type settle.
//
// Places never fall as values rise. So measuring the values on both sides of each edge, with the
// same kernel, shows exactly how wrong a guess can be. No analysis of the rounding is needed.
#include "cpu/ops/histogram/binners.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "cpu/accumulate/float_mode.h"
#include "cpu/accumulate/kernels/cells.h"
#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/ops/histogram/bounds.h"
#include "cpu/ops/histogram/kernels/places.h"
#include "cpu/read/kernels/integers.h"

namespace tallymark::cpu::histogram {
namespace {

// A place is a float, whose 24 bits could tell no more bins or slots apart.
constexpr std::size_t kMaxSlots = std::size_t{1} << 22;

// The slots of a few edges, which then seldom share one, take half the L1 cache.
constexpr std::size_t kCachedSlots = 4096;

// In steps of a search: the time to prepare the kernels for a bin, and to do without them for a
// value among even bins.
constexpr std::size_t kStepsToPrepare = 4;
constexpr std::size_t kStepsToGuess = 3;

class NoBins final : public bincount::Binner {
 public:
  bool find(const std::byte* /*elements*/, std::size_t size, std::uint32_t* bins) const override {
    std::fill_n(bins, size, UINT32_MAX);
    return true;
  }
};

// Integers are compared as int32 or int64, less this. Only their top bit then differs.
Int128 offset_of(ElementFormat format) {
  if (format.kind == Kind::kSigned && format.width < 4) return -Int128{format.sign_bit()};
  return format.kind == Kind::kUnsigned && format.width >= 4 ? format.sign_bit() : 0;
}

// Returns the elements themselves if they have the type T.
template <class T>
const T* values_of(const std::byte* elements, std::size_t size, ElementFormat format, T* storage) {
  const auto* values = reinterpret_cast<const T*>(elements);
  if constexpr (std::same_as<T, double>) {
    return FloatSumKernels::get().to_doubles(elements, size, format, storage);
  } else if constexpr (std::integral<T>) {
    if (format.width < 4) {
      IntegerKernels::get().narrow(elements, size, format,
                                   reinterpret_cast<std::uint32_t*>(storage));
      values = storage;
    }
    if (offset_of(format) == 0) return values;
    const auto top_bit = static_cast<T>(format.sign_bit());
    for (std::size_t i = 0; i < size; ++i) storage[i] = values[i] ^ top_bit;
    return storage;
  } else {
    return values;
  }
}

template <class T>
class BinnerOf final : public bincount::Binner {
 public:
  // `starts` has the least value of each bin, as far as any value reaches.
  BinnerOf(ElementFormat format, std::size_t bins, Buffer<T> starts, T most)
      : format_(format), bins_(bins), starts_(std::move(starts)), ruler_{starts_[0], most} {
    last_ = starts_.size() - 1;
    bins_per_unit_ = static_cast<double>(last_) /
                     (static_cast<double>(starts_[last_]) - static_cast<double>(starts_[0]));
    first_ =
        static_cast<std::size_t>(std::ranges::upper_bound(starts_, starts_[0]) - starts_.begin()) -
        1;
  }

  // `low` and `high` are the outer edges, less the offset.
  void prepare(long double low, long double high, std::size_t size) {
    const std::size_t inner = last_ - first_;
    const std::size_t probe = starts_.size() / 3;
    const bool looks_even =
        std::max(guess_of(starts_[probe]), probe) - std::min(guess_of(starts_[probe]), probe) <= 1;
    if (size * (looks_even ? kStepsToGuess : std::bit_width(inner)) <= kStepsToPrepare * inner)
      return;
    find_ends();
    if (try_even(low, high)) return;
    skip_empty_bins();
    prepare_search(std::min({size, std::max(kCachedSlots, 2 * (last_ - first_)), kMaxSlots}));
  }

  bool find(const std::byte* elements, std::size_t size, std::uint32_t* bins) const override {
    const accumulate::DefaultFloatMode mode;
    BatchOf<T> storage;
    const T* values = values_of(elements, size, format_, storage.data());
    if (!even_ && first_bins_.empty()) return search_each(values, size, bins);
    BatchOf<float> places;
    own_kernels_.measure(values, size, ruler_, places.data());
    return even_ ? settle_even(*even_, values, places.data(), size, bins)
                 : search(values, places.data(), size, bins);
  }

 private:
  void find_ends() {
    ends_.resize(bins_ + 1);
    std::fill_n(ends_.begin(), first_, kLowest<T>);
    for (std::size_t bin = first_; bin < last_; ++bin) ends_[bin] = predecessor(starts_[bin + 1]);
    std::fill(&ends_[last_], ends_.end(), kHighest<T>);
  }

  // Many edges may lie between two integers. Where most bins can so get no value, a search would
  // spend its steps on them. It then runs on the others, under new numbers.
  void skip_empty_bins() {
    Buffer<std::uint32_t> names(starts_.size() + 1);
    std::size_t count = 0;
    for (std::size_t bin = first_; bin <= last_; ++bin) {
      names[count] = static_cast<std::uint32_t>(bin);
      count += bin == last_ || starts_[bin] < starts_[bin + 1] ? 1 : 0;
    }
    if (2 * count > last_ - first_) return;
    for (std::size_t i = 0; i < count; ++i) starts_[i] = starts_[names[i]];
    starts_.resize(count);
    names[count] = static_cast<std::uint32_t>(std::exchange(bins_, count));
    names_ = std::move(names);
    first_ = 0;
    last_ = count - 1;
    find_ends();
  }

  // Were the bins even.
  std::size_t guess_of(T value) const {
    const double place =
        (static_cast<double>(value) - static_cast<double>(ruler_.least)) * bins_per_unit_;
    return place > 0 ? static_cast<std::size_t>(std::min(place, static_cast<double>(last_))) : 0;
  }

  std::size_t bin_of(T value) const {
    const std::size_t guess = guess_of(value);
    if (starts_[guess] <= value && (guess == last_ || value < starts_[guess + 1])) return guess;
    std::size_t bin = 0;
    for (std::size_t count = starts_.size(); count > 1; count -= count / 2)
      bin += count / 2 * static_cast<std::size_t>(starts_[bin + count / 2] <= value);
    return bin;
  }

  // For few values among many edges.
  bool search_each(const T* values, std::size_t size, std::uint32_t* bins) const {
    std::transform(values, values + size, bins, [&](T value) {
      const bool is_inside = ruler_.least <= value && value <= ruler_.most;
      return static_cast<std::uint32_t>(is_inside ? bin_of(value) : bins_);
    });
    return std::find(bins, bins + size, bins_) != bins + size;
  }

  // Of the first values of the bins after the first, and of the values before those.
  Buffer<float> places_from(const T* values) const {
    Buffer<float> places(last_ - first_);
    own_kernels_.measure(values, places.size(), ruler_, places.data());
    return places;
  }
  Buffer<float> places_of_starts() const { return places_from(starts_.data() + first_ + 1); }
  Buffer<float> places_of_ends() const { return places_from(ends_.data() + first_); }

  // Puts `low` at 0 and `high` at `top`, for values from `origin` to `end`.
  void set_ruler(long double low, long double high, T origin, T end, float top) {
    using Scale = std::conditional_t<std::integral<T>, float, T>;
    const long double scale = high > low ? top / (high - low) : 1;
    ruler_.origin = origin;
    ruler_.end = end;
    if constexpr (std::integral<T>) {
      const auto span = static_cast<std::uint64_t>(Int128{end} - origin);
      ruler_.shift = std::max(static_cast<int>(std::bit_width(span)) - 31, 0);
    }
    ruler_.scale = static_cast<double>(std::clamp<long double>(
        scale * static_cast<long double>(1LL << ruler_.shift), std::numeric_limits<Scale>::min(),
        std::numeric_limits<Scale>::max()));
    ruler_.intercept = static_cast<float>(std::clamp<long double>((origin - low) * scale, 0, top));
    ruler_.top = top;
  }

  // Whether a guess is at most one bin off.
  bool try_even(long double low, long double high) {
    if (bins_ > kMaxSlots || !std::isfinite(high - low) || !std::isfinite(ruler_.least))
      return false;
    const int bits = 29 - static_cast<int>(std::bit_width(bins_));
    const auto fixed = [&](std::size_t bin) { return static_cast<std::int32_t>(bin << bits); };
    set_ruler(low, high, ruler_.least, ruler_.most, static_cast<float>(fixed(bins_)));
    const Buffer<float> starts = places_of_starts();
    const Buffer<float> ends = places_of_ends();
    // The bias keeps each bin's last value from the next bin, whose first values may then fall
    // short.
    std::int32_t bias = fixed(bins_);
    std::int32_t shortfall = -fixed(bins_);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      bias = std::min(bias, fixed(first_ + i + 1) - 1 - static_cast<std::int32_t>(ends[i]));
      shortfall = std::max(shortfall, fixed(first_ + i + 1) - static_cast<std::int32_t>(starts[i]));
    }
    const std::int32_t sure = fixed(1) - 1 - (shortfall - bias);
    if (sure >= 0) even_ = {bits, bias, sure, fixed(first_), fixed(last_), fixed(bins_)};
    return even_.has_value();
  }

  bool settle_even(EvenGuess guess, const T* values, const float* places, std::size_t size,
                   std::uint32_t* bins) const {
    BatchOf<std::uint32_t> doubtful;
    std::size_t doubts = 0;
    const bool any_outside =
        kernels_.guess_even(places, size, guess, bins, doubtful.data(), doubts);
    // Rounded values may all lie on edges. One of the list takes as long as three of the batch.
    if (3 * doubts > size) {
      own_kernels_.step(values, size, ends_.data(), 1, bins);
      return any_outside;
    }
    for (const std::uint32_t i : std::span(doubtful.data(), doubts))
      bins[i] += values[i] > ends_[bins[i]] ? 1 : 0;
    return any_outside;
  }

  // Takes the grid whose fullest slot has the fewest edges.
  void prepare_search(std::size_t slots) {
    const auto is_finite = [](T value) { return std::isfinite(value); };
    const std::span inner(starts_.begin() + first_ + 1, starts_.end());
    const auto origin = std::ranges::find_if(inner, is_finite);
    const auto end = std::find_if(inner.rbegin(), inner.rend(), is_finite);
    const auto top = static_cast<float>(slots);
    if (origin != inner.end()) set_ruler(*origin, *end, *origin, *end, top);
    const Buffer<float> places = places_of_starts();
    try_grid({static_cast<std::int32_t>(slots)}, places);

    const float* second = std::ranges::upper_bound(places, 0.F);
    if (steps_ > 1 && second != places.end()) {
      const auto base = std::bit_cast<std::int32_t>(*second / 2);
      const auto span = static_cast<std::size_t>(std::bit_cast<std::int32_t>(top) - base);
      try_grid({grid_.slots, true, base, static_cast<int>(std::bit_width(span / slots))}, places);
    }
    // A search may look that far past the last bin.
    ends_.resize(bins_ + (std::size_t{1} << steps_));
    std::fill(&ends_[bins_], ends_.end(), kHighest<T>);
  }

  void try_grid(SlotGrid grid, const Buffer<float>& places) {
    Buffer<std::uint32_t> slots(places.size());
    kernels_.find_slots(places.data(), places.size(), grid, slots.data());
    Buffer<std::uint32_t> first_bins =
        zeroed<std::uint32_t>(static_cast<std::size_t>(grid.slots) + 1);
    for (const std::uint32_t slot : slots) ++first_bins[slot];
    const auto steps = static_cast<int>(std::bit_width(std::ranges::max(first_bins)));
    if (!first_bins_.empty() && steps >= steps_) return;
    auto bin = static_cast<std::uint32_t>(first_);
    for (std::uint32_t& each : first_bins) bin += std::exchange(each, bin);
    first_bins.end()[-1] = static_cast<std::uint32_t>(bins_);
    grid_ = grid;
    steps_ = steps;
    first_bins_ = std::move(first_bins);
  }

  // A step for the whole batch at a time, so that no load waits for another.
  bool search(const T* values, const float* places, std::size_t size, std::uint32_t* bins) const {
    const bool any_outside = kernels_.find_slots(places, size, grid_, bins);
    const std::uint32_t* first_bins = first_bins_.data();
    for (std::size_t i = 0; i < size; ++i) bins[i] = first_bins[bins[i]];
    for (std::uint32_t stride = (1U << steps_) / 2; stride > 0; stride /= 2)
      own_kernels_.step(values, size, &ends_[stride - 1], stride, bins);
    if (const std::uint32_t* names = names_.data())
      std::transform(bins, bins + size, bins, [names](std::uint32_t bin) { return names[bin]; });
    return any_outside;
  }

  const PlaceKernels& kernels_ = PlaceKernels::get();
  const ValueKernels<T>& own_kernels_ = std::get<ValueKernels<T>>(kernels_.by_type);
  const ElementFormat format_;
  std::size_t bins_;
  Buffer<T> starts_;
  Ruler<T> ruler_;
  std::size_t first_;  // The bins of the least value within the edges, and of the largest.
  std::size_t last_;
  double bins_per_unit_;
  Buffer<T> ends_;  // The largest value before the next bin. From the last on, none is larger.

  std::optional<EvenGuess> even_;

  SlotGrid grid_;
  int steps_ = 0;
  Buffer<std::uint32_t> first_bins_;  // That a value in each slot can have.
  Buffer<std::uint32_t> names_;       // The caller's numbers of the bins, if they differ.
};

template <class T, class Edge>
std::unique_ptr<bincount::Binner> binner_of(std::span<const Edge> edges, ElementFormat format,
                                            std::size_t size) {
  const Int128 offset = offset_of(format);
  const std::optional<T> most = most_up_to<T>(edges.back(), offset);
  Buffer<T> starts(edges.size() - 1);
  std::size_t reached = 0;
  for (; most && reached < starts.size(); ++reached) {
    const std::optional<T> start = least_from<T>(edges[reached], offset);
    if (!start || *start > *most) break;
    starts[reached] = *start;
  }
  if (!most || reached == 0) return std::make_unique<NoBins>();
  starts.resize(reached);
  auto binner = std::make_unique<BinnerOf<T>>(format, edges.size() - 1, std::move(starts), *most);
  const auto shifted = [&](Edge edge) {
    return static_cast<long double>(edge) - static_cast<long double>(offset);
  };
  binner->prepare(shifted(edges.front()), shifted(edges.back()), size);
  return binner;
}

}  // namespace

std::unique_ptr<bincount::Binner> make_binner(const Edges& edges, ElementFormat format,
                                              std::size_t size) {
  if (edges.bins() == 0) return std::make_unique<NoBins>();
  return edges.visit([&](auto exact) {
    if (format.kind == Kind::kFloat) {
      return format.width == 4 ? binner_of<float>(exact, format, size)
                               : binner_of<double>(exact, format, size);
    }
    return format.width == 8 ? binner_of<std::int64_t>(exact, format, size)
                             : binner_of<std::int32_t>(exact, format, size);
  });
}

}  // namespace tallymark::cpu::histogram
