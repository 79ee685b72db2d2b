// Devices, streams, graphs and memory. One host thread may use them at a time.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cudaTypedefs.h"
#include "cuda_runtime.h"

struct CUgraph_st {
  std::vector<std::function<void()>> work;
  std::vector<void*> allocations;
  unsigned long long number = 0;
};

struct CUstream_st {
  int device = 0;
  std::vector<std::function<void()>> work{};
  CUgraph_st* capture = nullptr;
  bool is_blocking = true;  // Whether the legacy stream waits for it.
};

struct CUctx_st {
  int device;
};

struct CUmemPoolHandle_st {
  int device;
};

namespace stand_in {
namespace {

constexpr int kDevices = 3;
constexpr std::size_t kMemoryBytes = std::size_t{1} << 30;
constexpr std::size_t kDefaultSharedBytes = 48 << 10;
constexpr std::byte kPoison{0xCD};

struct Allocation {
  std::span<std::byte> pages;  // Without the guard page that follows.
  std::size_t bytes;
  int device;
  unsigned long long capture = 0;
};

// As in CUDA, the runtime's own idea of the device counts only while the thread has no context.
thread_local CUcontext current_context = nullptr;
thread_local int chosen_device = 0;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
int captures = 0;
int blocking_captures = 0;
std::array<CUctx_st, kDevices> contexts{{{0}, {1}, {2}}};
std::array<CUstream_st, kDevices> legacy_streams{{{0}, {1}, {2}}};
std::array<CUmemPoolHandle_st, kDevices> pools{{{0}, {1}, {2}}};
CUstream_st legacy_handle, per_thread_handle;
std::vector<std::unique_ptr<CUstream_st>> per_thread_streams;
std::map<const std::byte*, Allocation> allocations;
std::map<const void*, std::size_t> allowed_shared_bytes;

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

int current_device() {
  if (current_context == nullptr) cudaSetDevice(chosen_device);
  return current_context->device;
}

CUstream_st& resolve(cudaStream_t stream) {
  const auto device = static_cast<std::size_t>(current_device());
  if (stream == nullptr || stream == cudaStreamLegacy) return legacy_streams.at(device);
  if (stream != cudaStreamPerThread) return *stream;
  thread_local std::array<CUstream_st*, kDevices> own{};
  if (own.at(device) == nullptr) {
    own[device] =
        per_thread_streams.emplace_back(std::make_unique<CUstream_st>(current_device())).get();
  }
  return *own[device];
}

bool is_legacy(const CUstream_st& stream) {
  return &stream == &legacy_streams.at(static_cast<std::size_t>(stream.device));
}

CUresult get_context(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult set_context(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

bool fails() {
  std::int64_t& calls = state().calls_until_failure;
  return std::exchange(calls, std::max<std::int64_t>(calls - 1, -1)) == 0;
}

bool is_forbidden_by_capture() {
  return captures > 0 && capture_mode == cudaStreamCaptureModeGlobal;
}

void protect_all(int protection) {
  for (const auto& [data, each] : allocations)
    mprotect(each.pages.data(), each.pages.size(), protection);
}

void drain(CUstream_st& stream) {
  for (const auto& earlier : per_thread_streams) {
    if (is_legacy(stream) && earlier->device == stream.device) drain(*earlier);
  }
  protect_all(PROT_READ | PROT_WRITE);
  for (const auto& work : std::exchange(stream.work, {})) work();
  protect_all(PROT_NONE);
}

cudaError_t allocate(void** data, std::size_t bytes, int device) {
  if (fails() || bytes > kMemoryBytes - state().live_bytes) return cudaErrorMemoryAllocation;
  const std::size_t size = round_up(bytes, page_bytes());
  void* mapping = mmap(nullptr, size + page_bytes(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return cudaErrorMemoryAllocation;
  const std::span pages(static_cast<std::byte*>(mapping), size);
  std::ranges::fill(pages, kPoison);
  mprotect(mapping, size + page_bytes(), PROT_NONE);

  *data = pages.last(round_up(bytes, 16)).data();
  allocations[static_cast<std::byte*>(*data)] = {pages, bytes, device};
  state().live_bytes += bytes;
  state().peak_bytes = std::max(state().peak_bytes, state().live_bytes);
  return cudaSuccess;
}

void release(void* data) {
  const auto node = allocations.extract(static_cast<std::byte*>(data));
  if (node.empty()) fail("memory was freed twice");
  const auto [pages, bytes, device, capture] = node.mapped();
  mprotect(pages.data(), pages.size(), PROT_READ);
  const std::size_t padded = round_up(bytes, 16);
  for (const auto margin : {pages.first(pages.size() - padded), pages.last(padded - bytes)}) {
    if (std::ranges::count(margin, kPoison) != std::ssize(margin))
      fail("a kernel wrote outside an allocation");
  }
  munmap(pages.data(), pages.size() + page_bytes());
}

// For the counts, memory is free as soon as later work on its stream could have it.
void count_as_free(void* data) {
  state().live_bytes -= allocations.at(static_cast<std::byte*>(data)).bytes;
}

}  // namespace

State& state() {
  static State only;
  return only;
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  CUstream_st& own = resolve(stream);
  state().streams_used.insert(stream);
  if (own.device != current_device()) return cudaErrorInvalidDevice;
  if (fails()) return cudaErrorLaunchFailure;
  (own.capture != nullptr ? own.capture->work : own.work).push_back(std::move(work));
  if (state().takes_host_memory) drain(own);
  return cudaSuccess;
}

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  if (fails() || std::cmp_greater(bytes, kSharedBytes)) return cudaErrorInvalidValue;
  allowed_shared_bytes[kernel] = static_cast<std::size_t>(bytes);
  return cudaSuccess;
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> thread) {
  if (config.gridDim.x == 0 || config.blockDim.x == 0 || config.blockDim.x > 1024 ||
      config.dynamicSmemBytes >
          allowed_shared_bytes.try_emplace(kernel, kDefaultSharedBytes).first->second) {
    return cudaErrorInvalidValue;
  }
  return enqueue(config.stream, [config, thread = std::move(thread)] {
    run_grid(config.gridDim, config.blockDim, config.dynamicSmemBytes, thread);
  });
}

}  // namespace stand_in

using namespace stand_in;

CUstream_st* const cudaStreamLegacy = &legacy_handle;
CUstream_st* const cudaStreamPerThread = &per_thread_handle;

const char* cudaGetErrorName(cudaError_t error) {
  constexpr std::array kNames{"cudaSuccess",
                              "cudaErrorInvalidValue",
                              "cudaErrorMemoryAllocation",
                              "cudaErrorInvalidDevice",
                              "cudaErrorLaunchFailure",
                              "cudaErrorStreamCaptureUnsupported",
                              "cudaErrorStreamCaptureImplicit",
                              "cudaErrorInitializationError",
                              "cudaErrorNotSupported"};
  return kNames.at(error);
}

const char* cudaGetErrorString(cudaError_t) { return "as the host launcher reports"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long) {
  const std::map<std::string_view, void*> functions{
      {"cuCtxGetCurrent", reinterpret_cast<void*>(get_context)},
      {"cuCtxSetCurrent", reinterpret_cast<void*>(set_context)}};
  *function = functions.at(name);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_context != nullptr ? current_context->device : chosen_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  chosen_device = device;
  current_context = &contexts.at(static_cast<std::size_t>(device));
  state().devices_used.insert(device);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  *properties = {3, kSharedBytes, 1 << 20, kMemoryBytes, device != kDeviceWithoutPools ? 1 : 0};
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  *stream =
      new CUstream_st{.device = current_device(), .is_blocking = flags != cudaStreamNonBlocking};
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  drain(*stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (resolve(stream).capture != nullptr) return cudaErrorStreamCaptureUnsupported;
  ++state().waits;
  drain(resolve(stream));
  return fails() ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* number) {
  const CUstream_st& own = resolve(stream);
  if (is_legacy(own) && blocking_captures > 0) return cudaErrorStreamCaptureImplicit;
  *status = own.capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  if (own.capture != nullptr) *number = own.capture->number;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  static unsigned long long begun = 0;
  CUstream_st& own = resolve(stream);
  own.capture = new CUgraph_st{{}, {}, ++begun};
  ++captures;
  blocking_captures += own.is_blocking ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  CUstream_st& own = resolve(stream);
  *graph = std::exchange(own.capture, nullptr);
  --captures;
  blocking_captures -= own.is_blocking ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph) {
  *executable = new CUgraph_st(std::exchange(*graph, {}));
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return enqueue(stream, [executable] {
    for (const auto& work : executable->work) work();
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return cudaGraphDestroy(executable);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  std::ranges::for_each(graph->allocations, release);
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (properties->location.id == kDeviceWithoutPools) return cudaErrorNotSupported;
  *pool = &pools.at(static_cast<std::size_t>(properties->location.id));
  return is_forbidden_by_capture() ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void** data, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  const CUgraph_st* capture = resolve(stream).capture;
  if (capture == nullptr && is_forbidden_by_capture()) return cudaErrorStreamCaptureUnsupported;
  state().streams_used.insert(stream);
  ++state().pool_allocations;
  const cudaError_t status = allocate(data, bytes, pool->device);
  if (status == cudaSuccess && capture != nullptr)
    allocations.at(static_cast<std::byte*>(*data)).capture = capture->number;
  return status;
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t stream) {
  CUstream_st& own = resolve(stream);
  if (own.capture == nullptr && is_forbidden_by_capture()) return cudaErrorStreamCaptureUnsupported;
  if (is_legacy(own) && blocking_captures > 0) fail("the legacy stream ended a capture");
  if (own.capture != nullptr &&
      own.capture->number != allocations.at(static_cast<std::byte*>(data)).capture) {
    return cudaErrorInvalidValue;
  }
  state().streams_used.insert(stream);
  count_as_free(data);
  if (own.capture != nullptr) {
    own.capture->allocations.push_back(data);
  } else {
    own.work.emplace_back([data] { release(data); });
  }
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  if (is_forbidden_by_capture()) return cudaErrorStreamCaptureUnsupported;
  return allocate(data, bytes, current_device());
}

cudaError_t cudaFree(void* data) {
  count_as_free(data);
  release(data);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  *attributes = {state().takes_host_memory ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered,
                 current_device()};
  if (auto next = allocations.upper_bound(static_cast<const std::byte*>(data));
      next != allocations.begin()) {
    const auto& [start, allocation] = *--next;
    if (data < start + allocation.bytes) *attributes = {cudaMemoryTypeDevice, allocation.device};
  }
  return fails() ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* data, int byte, std::size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { std::memset(data, byte, bytes); });
}

// As with pageable memory, the host's side of a copy is over when the call returns.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (resolve(stream).capture != nullptr) return cudaErrorStreamCaptureUnsupported;
  if (kind == cudaMemcpyHostToDevice) {
    const auto* first = static_cast<const std::byte*>(from);
    return enqueue(stream, [to, staged = std::vector(first, first + bytes)] {
      std::ranges::copy(staged, static_cast<std::byte*>(to));
    });
  }
  const cudaError_t status = enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  drain(resolve(stream));
  return status;
}
