// From values to places on a ruler, and from those to guesses of their bins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace tallymark::cpu {

// A value's place is about (value - origin) * scale + intercept, within [0, top]. Whatever the
// rounding does, a larger value never has a smaller place.
template <class T>
struct Ruler {
  T least;  // A value below this, or above `most`, or a NaN, has a negative place.
  T most;
  T origin{};
  T end{};        // For integers: all from here on have one place.
  int shift = 0;  // For integers: the bits that are cut off, so that end - origin has at most 31.
  double scale = 1;  // Positive, and after the shift.
  float intercept = 0;
  float top = 0;
};

// For even bins, a place plus `bias` is a bin with `bits` binary places. It is kept within [least,
// most], and may be one too low only if its fraction is above `sure`.
struct EvenGuess {
  int bits;
  std::int32_t bias;
  std::int32_t sure;
  std::int32_t least;
  std::int32_t most;
  std::int32_t nowhere;  // For a negative place.
};

// For any others, a place gives one of `slots`: its whole part or, for edges that crowd at the low
// end, the leading bits of its float, which grow as its logarithm.
struct SlotGrid {
  std::int32_t slots = 1;
  bool logarithmic = false;
  std::int32_t base = 0;  // Is taken from those bits, before the shift.
  int shift = 0;
};

template <class T>
struct ValueKernels {
  void (*measure)(const T* values, std::size_t size, const Ruler<T>& ruler, float* places);

  // For at most a batch, adds `stride` to each bin whose value is above ends[bin].
  void (*step)(const T* values, std::size_t size, const T* ends, std::uint32_t stride,
               std::uint32_t* bins);
};

// Those that return a bool tell whether any place was negative.
struct PlaceKernels {
  static const PlaceKernels& get();

  std::tuple<ValueKernels<float>, ValueKernels<double>, ValueKernels<std::int32_t>,
             ValueKernels<std::int64_t>>
      by_type;

  // Lists the positions of the doubtful bins in a padded array.
  bool (*guess_even)(const float* places, std::size_t size, EvenGuess guess, std::uint32_t* bins,
                     std::uint32_t* doubtful, std::size_t& doubts);

  // A negative place gives the slot after the last.
  bool (*find_slots)(const float* places, std::size_t size, SlotGrid grid, std::uint32_t* slots);
};

}  // namespace tallymark::cpu
