// From values to places on a ruler, and from those to guesses of their bins.
#pragma once

#include <cstddef>
#include <cstdint>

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
// most], and may be one too high only if its fraction is below `doubt`.
struct EvenGuess {
  int bits;
  std::int32_t bias;
  std::int32_t doubt;
  std::int32_t least;
  std::int32_t most;
};

// For any others, a place gives one of `slots`: its whole part or, for edges that crowd at the low
// end, the leading bits of its float, which grow as its logarithm.
struct SlotGrid {
  std::int32_t slots = 1;
  bool logarithmic = false;
  std::int32_t base = 0;  // Is taken from those bits, before the shift.
  int shift = 0;
};

// Those that return a bool tell whether any place was negative.
struct PlaceKernels {
  static const PlaceKernels& get();

  template <class T>
  using Measure = void (*)(const T* values, std::size_t size, const Ruler<T>& ruler, float* places);

  Measure<float> measure_floats;
  Measure<double> measure_doubles;
  Measure<std::int32_t> measure_int32;
  Measure<std::int64_t> measure_int64;

  // A negative place gives 2^32 - 1. Lists the positions of the doubtful bins in a padded array.
  bool (*guess_even)(const float* places, std::size_t size, EvenGuess guess, std::uint32_t* bins,
                     std::uint32_t* doubtful, std::size_t& doubts);

  // A negative place gives the slot after the last.
  bool (*find_slots)(const float* places, std::size_t size, SlotGrid grid, std::uint32_t* slots);
};

}  // namespace tallymark::cpu
