// For results that several threads may write to the same place of.
#pragma once

#include <atomic>

namespace tallymark::cpu {

// For a place that is one thread's own unless the caller changes the input during the call. It is
// the same instruction as an assignment.
template <class T>
void store_to(T& place, T value) {
  std::atomic_ref(place).store(value, std::memory_order_relaxed);
}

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
