// Settings of the calling thread that a call changes, and puts back.
#pragma once

#include <cuda_runtime.h>

#include <optional>

struct CUctx_st;  // What the driver's CUcontext points to.

namespace tallymark::cuda {

// Makes a device the thread's current one for as long as it lives, if `status` is success.
//
// It then restores the thread's context, or its lack of one. Setting the device back would create a
// context, of hundreds of megabytes, on a GPU 0 that the process may never have used.
class DeviceScope {
 public:
  explicit DeviceScope(std::optional<int> wanted) : status_(enter(wanted)) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  int device() const { return device_; }
  cudaError_t status() const { return status_; }

 private:
  cudaError_t enter(std::optional<int> wanted);

  CUctx_st* callers_context_ = nullptr;
  int device_ = 0;
  bool has_switched_ = false;
  cudaError_t status_;
};

// While any stream is captured, the runtime forbids calls that it cannot prove harmless.
class AllowedDuringCapture {
 public:
  AllowedDuringCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  AllowedDuringCapture(const AllowedDuringCapture&) = delete;
  AllowedDuringCapture& operator=(const AllowedDuringCapture&) = delete;
  ~AllowedDuringCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace tallymark::cuda
