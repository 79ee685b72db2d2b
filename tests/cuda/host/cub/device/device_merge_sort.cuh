#pragma once

#include <algorithm>
#include <set>

#include "call.h"

namespace cub {

struct DeviceMergeSort {
  template <class T, class Less>
  static cudaError_t StableSortKeys(void* storage, std::size_t& bytes, T* keys, std::size_t size,
                                    Less less, cudaStream_t stream) {
    return two_phase(storage, bytes, stream, [=] {
      // A multiset keeps equal keys in the order of their insertion.
      std::ranges::copy(std::multiset<T, Less>(keys, keys + size, less), keys);
    });
  }
};

}  // namespace cub
