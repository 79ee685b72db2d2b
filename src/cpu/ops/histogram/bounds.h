// Edges of any type as values of the type that is to be compared with them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include "cpu/accumulate/sums/kernels/integers.h"

namespace tallymark::cpu::histogram {

template <class T>
inline constexpr T kHighest =
    std::floating_point<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
template <class T>
inline constexpr T kLowest = std::floating_point<T> ? -kHighest<T> : std::numeric_limits<T>::min();

// The next value up, of any but the highest. std::nextafter takes five times as long.
template <class T>
T successor(T value) {
  if constexpr (std::integral<T>) {
    return value + 1;
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    const auto bits = std::bit_cast<Bits>(value + T{0});  // Never those of -0.0.
    return std::bit_cast<T>(bits + (bits < 0 ? -1 : 1));
  }
}

// The next value down, of any but the lowest.
template <class T>
T predecessor(T value) {
  return std::integral<T> ? value - 1 : -successor(-value);
}

template <std::floating_point T>
T rounded_up(double edge) {
  const auto nearest = static_cast<T>(edge);
  return nearest < edge ? successor(nearest) : nearest;
}

template <std::floating_point T>
T rounded_up(Int128 edge) {
  const auto nearest = static_cast<double>(edge);
  return rounded_up<T>(static_cast<Int128>(nearest) < edge ? successor(nearest) : nearest);
}

inline Int128 ceiling_of(Int128 edge) { return edge; }

// Beyond any 64-bit integer, it may be nearer to zero.
inline Int128 ceiling_of(double edge) {
  if (!(std::abs(edge) < 0x1p63)) return static_cast<Int128>(std::clamp(edge, -0x1p65, 0x1p65));
  const auto whole = static_cast<std::int64_t>(edge);
  return whole + (static_cast<double>(whole) < edge ? 1 : 0);
}

// The least value at or above an edge, and the largest at or below it. An integer of the type T
// stands for itself plus `offset`.
template <class T, class Edge>
std::optional<T> least_from(Edge edge, Int128 offset) {
  if constexpr (std::floating_point<T>) {
    return rounded_up<T>(edge);
  } else {
    const Int128 least = std::max<Int128>(ceiling_of(edge) - offset, kLowest<T>);
    return least <= kHighest<T> ? std::optional(static_cast<T>(least)) : std::nullopt;
  }
}

template <class T, class Edge>
std::optional<T> most_up_to(Edge edge, Int128 offset) {
  if constexpr (std::floating_point<T>) {
    return -rounded_up<T>(-edge);
  } else {
    const Int128 most = std::min<Int128>(-ceiling_of(-edge) - offset, kHighest<T>);
    return most >= kLowest<T> ? std::optional(static_cast<T>(most)) : std::nullopt;
  }
}

}  // namespace tallymark::cpu::histogram
