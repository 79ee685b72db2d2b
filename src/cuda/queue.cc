#include "cuda/queue.h"

#include <map>
#include <mutex>
#include <new>
#include <string>

#include "core/errors.h"

namespace tallymark::cuda {
namespace {

Limits read_limits(const Queue& queue, int device) {
  const AllowedDuringCapture allowed;
  cudaDeviceProp properties{};
  queue.check(cudaGetDeviceProperties(&properties, device));
  return {static_cast<std::size_t>(properties.multiProcessorCount),
          properties.sharedMemPerBlockOptin, static_cast<std::size_t>(properties.l2CacheSize)};
}

Limits limits_of(const Queue& queue, int device) {
  static std::mutex mutex;
  static std::map<int, Limits> known;
  const std::scoped_lock lock(mutex);
  auto found = known.find(device);
  if (found == known.end()) found = known.emplace(device, read_limits(queue, device)).first;
  return found->second;
}

}  // namespace

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

Queue::Queue(std::string_view function, const Context& context)
    : function_(function),
      context_(context),
      scope_(context.device),
      use_{scope_.device(), context.stream} {
  check(scope_.status());
  limits = limits_of(*this, use_.device);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  unsigned long long number = 0;
  check(cudaStreamGetCaptureInfo(stream(), &capture, &number));
  if (capture != cudaStreamCaptureStatusNone) use_.capture = number;
  free_postponed(use_);
}

void Queue::check(cudaError_t status) const {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the runtime would report it again, to whoever asks next.
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  refuse<Error>(function_, "CUDA failed with ", cudaGetErrorName(status), ": ",
                cudaGetErrorString(status));
}

void Queue::check_reachable(std::string_view argument, const Layout& x) const {
  if (x.chunks != nullptr || x.nan_is_missing)
    refuse<TypeError>(function_, argument, " is a column, which only the CPU takes");
  if (x.format.kind == Kind::kTime)
    refuse<TypeError>(function_, argument, " has times, which only the CPU takes");
  // Memory that a graph allocates does not exist until the graph runs.
  if (x.size == 0 || use_.capture) return;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, x.data));
  if (attributes.type == cudaMemoryTypeUnregistered) {
    refuse(function_, argument,
           " is in host memory; it must be on the device cuda:", scope_.device());
  }
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != scope_.device()) {
    refuse(function_, argument, " is on the device cuda:", attributes.device,
           ", but the call runs on cuda:", scope_.device());
  }
}

void Queue::will_wait(std::string_view reason) const {
  if (!use_.capture) return;
  refuse<Error>(function_,
                "this call waits for the device, so a CUDA graph cannot capture it: ", reason);
}

DeviceArray Queue::result(DType dtype, std::vector<std::int64_t> shape,
                          std::vector<std::int64_t> strides) const {
  return allocate(context_.results, {nullptr, dtype, std::move(shape), std::move(strides)});
}

DeviceArray Queue::scratch_bytes(std::size_t count, std::size_t element_size) const {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes)) throw std::bad_alloc();
  if (bytes == 0) return {};
  DeviceArray array{nullptr, DType::kUInt8, {bytes}};
  if (use_.capture && !context_.scratch_in_captures) return allocate({}, std::move(array));
  return allocate(context_.scratch, std::move(array));
}

DeviceArray Queue::allocate(const Allocator& allocator, DeviceArray array) const {
  auto bytes = static_cast<std::int64_t>(format_of(array.dtype).width);
  for (const std::int64_t size : array.shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) throw std::bad_alloc();
  }
  if (allocator) {
    allocator(array);
    if (bytes > 0 && array.data == nullptr) throw std::bad_alloc();
    if (bytes > 0 && reinterpret_cast<std::uintptr_t>(array.data) % 16 != 0)
      refuse(function_, "the allocator gave memory that is not aligned to 16 bytes");
  } else if (bytes > 0) {
    const cudaError_t status =
        allocate_from_pool(use_, static_cast<std::size_t>(bytes), array.owner);
    if (status == cudaErrorNotSupported) {
      refuse<Error>(function_, "cuda:", use_.device,
                    " has no memory pools, so this call needs allocators for its results and its "
                    "scratch");
    }
    check(status);
    array.data = array.owner.get();
  }
  return array;
}

void Queue::set_bytes(void* data, int byte, std::size_t bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(data, byte, bytes, stream()));
}

}  // namespace tallymark::cuda
