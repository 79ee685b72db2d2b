// Stream-ordered memory, for calls that bring no allocator.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <optional>

namespace tallymark::cuda {

// Where memory is used, and so where it must be freed.
struct StreamUse {
  int device = 0;
  cudaStream_t stream = nullptr;
  std::optional<unsigned long long> capture{};  // Its number, if the stream is being captured.
};

// Both need the device to be current.

// The first call makes the device's pool, or fails with cudaErrorNotSupported.
cudaError_t allocate_from_pool(const StreamUse& use, std::size_t bytes,
                               std::shared_ptr<void>& memory);

// A stream that is being captured can free only what that capture has allocated. Other memory that
// was dropped meanwhile waits for this.
void free_postponed(const StreamUse& use);

}  // namespace tallymark::cuda
