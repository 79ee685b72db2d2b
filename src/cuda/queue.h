// One call's use of a device: its stream, its memory and its waits.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "core/layout.h"
#include "cuda/pool.h"
#include "cuda/scopes.h"
#include "tallymark/cuda.h"

namespace tallymark::cuda {

// What plans know of a device. Tests shrink these, to reach every schedule with small inputs.
struct Limits {
  std::size_t multiprocessors;
  std::size_t shared_bytes;  // The most that one block may have.
  std::size_t l2_bytes;
  // Scratch that a call may take, however small its arrays.
  std::size_t free_scratch_bytes = std::size_t{64} << 20;
  // The elements that one launch may give to 32-bit counters and positions.
  std::size_t launch_elements = std::size_t{1} << 30;
};

// Device memory that lasts until the work enqueued before its destruction is done.
template <class T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(DeviceArray array) : data_(array.data), owner_(std::move(array.owner)) {}

  T* get() const { return static_cast<T*>(data_); }

 private:
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

class Queue {
 public:
  // Makes the context's device current for as long as it lives. Errors name `function`.
  Queue(std::string_view function, const Context& context);

  cudaStream_t stream() const { return context_.stream; }

  // Throws for anything but success.
  void check(cudaError_t status) const;

  // Refuses memory that would make a kernel fault, which would end all use of the device.
  void check_reachable(std::string_view argument, const Layout& x) const;

  // Refuses a stream that is being captured. Called before any work, it leaves the capture valid.
  void will_wait(std::string_view reason) const;

  DeviceArray result(DType dtype, std::vector<std::int64_t> shape,
                     std::vector<std::int64_t> strides = {}) const;

  template <class T>
  Scratch<T> scratch(std::size_t count) const {
    return Scratch<T>(scratch_bytes(count, sizeof(T)));
  }

  // With every byte set to `byte`.
  template <class T>
  Scratch<T> scratch(std::size_t count, int byte) const {
    Scratch<T> memory = scratch<T>(count);
    set_bytes(memory.get(), byte, count * sizeof(T));
    return memory;
  }

  void set_bytes(void* data, int byte, std::size_t bytes) const;

  // Waits for the stream.
  template <class T>
  T read(const T* on_device) const {
    T value{};
    check(cudaMemcpyAsync(&value, on_device, sizeof(T), cudaMemcpyDeviceToHost, stream()));
    check(cudaStreamSynchronize(stream()));
    return value;
  }

  Limits limits{};

 private:
  DeviceArray scratch_bytes(std::size_t count, std::size_t element_size) const;
  DeviceArray allocate(const Allocator& allocator, DeviceArray array) const;

  std::string_view function_;
  const Context& context_;
  DeviceScope scope_;
  StreamUse use_;
};

}  // namespace tallymark::cuda
