// Devices, streams, graphs and memory. One host thread may use them at a time.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "cuda_runtime.h"

struct CUgraph_st {
  std::vector<std::function<void()>> work;
  std::vector<void*> allocations;
};

struct CUstream_st {
  int device = 0;
  std::vector<std::function<void()>> work{};
  CUgraph_st* capture = nullptr;
};

struct CUmemPoolHandle_st {
  int device;
};

namespace stand_in {
namespace {

constexpr int kDevices = 2;
constexpr std::size_t kMemoryBytes = std::size_t{1} << 30;
constexpr std::size_t kDefaultSharedBytes = 48 << 10;
constexpr std::byte kPoison{0xCD};

struct Allocation {
  std::span<std::byte> pages;  // Without the guard page that follows.
  std::size_t bytes;
  int device;
};

int current_device = 0;
cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
int captures = 0;
std::array<CUstream_st, kDevices> null_streams{{{0}, {1}}};
std::array<CUmemPoolHandle_st, kDevices> pools{{{0}, {1}}};
std::map<const std::byte*, Allocation> allocations;
std::map<const void*, std::size_t> allowed_shared_bytes;

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

CUstream_st& resolve(cudaStream_t stream) {
  return stream != nullptr ? *stream : null_streams.at(static_cast<std::size_t>(current_device));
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
  const auto [pages, bytes, device] = node.mapped();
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
  if (own.device != current_device) return cudaErrorInvalidDevice;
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

const char* cudaGetErrorName(cudaError_t error) {
  constexpr std::array kNames{"cudaSuccess",
                              "cudaErrorInvalidValue",
                              "cudaErrorMemoryAllocation",
                              "cudaErrorInvalidDevice",
                              "cudaErrorLaunchFailure",
                              "cudaErrorStreamCaptureUnsupported"};
  return kNames.at(error);
}

const char* cudaGetErrorString(cudaError_t) { return "as the host launcher reports"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= kDevices) return cudaErrorInvalidDevice;
  *properties = {3, kSharedBytes, 1 << 20, kMemoryBytes};
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = new CUstream_st{current_device};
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

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = resolve(stream).capture != nullptr ? cudaStreamCaptureStatusActive
                                               : cudaStreamCaptureStatusNone;
  return fails() ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  stream->capture = new CUgraph_st;
  ++captures;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = std::exchange(stream->capture, nullptr);
  --captures;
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
  *pool = &pools.at(static_cast<std::size_t>(properties->location.id));
  return is_forbidden_by_capture() ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void** data, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t) {
  return allocate(data, bytes, pool->device);
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t stream) {
  CUstream_st& own = resolve(stream);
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
  return allocate(data, bytes, current_device);
}

cudaError_t cudaFree(void* data) {
  count_as_free(data);
  release(data);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  *attributes = {state().takes_host_memory ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered,
                 current_device};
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
