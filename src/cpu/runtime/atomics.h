// For results that several threads may write to the same place of.
#pragma once

#include <atomic>

namespace tallymark::cpu {

// Returns what was there before.
template <class T>
T lower_to(T& place, T value) {
  const std::atomic_ref lowest(place);
  T seen = lowest.load(std::memory_order_relaxed);
  while (value < seen && !lowest.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
  return seen;
}

template <class T>
void raise_to(std::atomic<T>& highest, T value) {
  for (T seen = highest; seen < value && !highest.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace tallymark::cpu
