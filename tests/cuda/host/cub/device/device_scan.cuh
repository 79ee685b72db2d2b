#pragma once

#include <numeric>

#include "call.h"

namespace cub {

struct DeviceScan {
  template <class T, class Operation>
  static cudaError_t InclusiveScan(void* storage, std::size_t& bytes, const T* from, T* to,
                                   Operation operation, std::size_t size, cudaStream_t stream) {
    return two_phase(storage, bytes, stream,
                     [=] { std::inclusive_scan(from, from + size, to, operation); });
  }
};

}  // namespace cub
