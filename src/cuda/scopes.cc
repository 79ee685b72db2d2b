#include "cuda/scopes.h"

#include <cudaTypedefs.h>

namespace tallymark::cuda {
namespace {

// Through the runtime, since linking the driver would keep the library from loading without one.
template <class Function>
Function driver_function(const char* name) {
  constexpr unsigned kVersion = 4000;  // As in the names of the functions' types.
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, kVersion, cudaEnableDefault);
  return reinterpret_cast<Function>(function);
}

struct Driver {
  PFN_cuCtxGetCurrent_v4000 get_context =
      driver_function<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent");
  PFN_cuCtxSetCurrent_v4000 set_context =
      driver_function<PFN_cuCtxSetCurrent_v4000>("cuCtxSetCurrent");
};

const Driver& driver() {
  static const Driver only;
  return only;
}

}  // namespace

cudaError_t DeviceScope::enter(std::optional<int> wanted) {
  int current = 0;
  // This starts the driver, but no context.
  if (const cudaError_t status = cudaGetDevice(&current); status != cudaSuccess) return status;
  if (driver().get_context == nullptr || driver().set_context == nullptr ||
      driver().get_context(&callers_context_) != CUDA_SUCCESS) {
    return cudaErrorInitializationError;
  }
  // Without a context, the runtime may remember the device of our last call rather than give 0.
  const bool has_context = callers_context_ != nullptr;
  device_ = wanted.value_or(has_context ? current : 0);
  if (has_context && device_ == current) return cudaSuccess;
  const cudaError_t status = cudaSetDevice(device_);
  has_switched_ = status == cudaSuccess;
  return status;
}

DeviceScope::~DeviceScope() {
  if (has_switched_) driver().set_context(callers_context_);
}

}  // namespace tallymark::cuda
