#include "cuda/pool.h"

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>

#include "cuda/scopes.h"

namespace tallymark::cuda {
namespace {

// Mapping memory afresh takes longer than most calls, so the pool keeps this share of the device's.
constexpr std::size_t kKeptFraction = 16;

struct Block {
  void* data;
  StreamUse use;
  std::uint64_t thread;
};

struct Pools {
  std::mutex mutex;
  std::map<int, cudaMemPool_t> of_device;
  std::list<Block> postponed;
};

// Never destroyed, since a result in static storage may be dropped later.
Pools& pools() {
  static auto* const only = new Pools;
  return *only;
}

// Unlike a std::thread::id, no later thread gets the same.
std::uint64_t thread_number() {
  static std::atomic<std::uint64_t> next;
  thread_local const std::uint64_t own = next++;
  return own;
}

// The pool is our own, so that its settings change nothing for other libraries.
cudaError_t make_pool(int device, cudaMemPool_t& pool) {
  cudaDeviceProp facts{};
  if (const cudaError_t status = cudaGetDeviceProperties(&facts, device); status != cudaSuccess)
    return status;
  if (facts.memoryPoolsSupported == 0) return cudaErrorNotSupported;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  if (const cudaError_t status = cudaMemPoolCreate(&pool, &properties); status != cudaSuccess)
    return status;
  std::uint64_t kept = facts.totalGlobalMem / kKeptFraction;
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
}

cudaError_t find_pool(int device, cudaMemPool_t& pool) {
  const std::scoped_lock lock(pools().mutex);
  cudaMemPool_t& own = pools().of_device[device];
  const cudaError_t status = own != nullptr ? cudaSuccess : make_pool(device, own);
  pool = own;
  return status;
}

// No thread can name another's default stream, but the legacy stream waits for them all.
cudaStream_t stream_to_free_in(const Block& block) {
  const bool is_anothers =
      block.use.stream == cudaStreamPerThread && block.thread != thread_number();
  return is_anothers ? cudaStreamLegacy : block.use.stream;
}

// Returns false if a capture is in the way. The device must be current. A destructor cannot throw,
// and an error that matters will meet the stream's next call too.
bool try_to_free(const Block& block) {
  const AllowedDuringCapture allowed;
  cudaStream_t stream = stream_to_free_in(block);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  unsigned long long number = 0;
  const cudaError_t status = cudaStreamGetCaptureInfo(stream, &capture, &number);
  if (status != cudaSuccess) cudaGetLastError();
  // The legacy stream cannot be used while one that it would wait for is captured.
  if (status == cudaErrorStreamCaptureImplicit) return false;
  if (capture == cudaStreamCaptureStatusActive && block.use.capture != number) return false;
  if (capture == cudaStreamCaptureStatusInvalidated && !block.use.capture) return false;
  if (cudaFreeAsync(block.data, stream) != cudaSuccess) cudaGetLastError();
  return true;
}

// A list of one block, whose node can join the postponed ones without allocating.
struct Owner {
  std::list<Block> block;

  explicit Owner(const StreamUse& use) : block{{nullptr, use, thread_number()}} {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() {
    if (block.front().data == nullptr) return;
    const DeviceScope scope(block.front().use.device);  // Says which device a default stream means.
    if (try_to_free(block.front())) return;
    const std::scoped_lock lock(pools().mutex);
    pools().postponed.splice(pools().postponed.end(), block);
  }
};

bool is_default_stream(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

}  // namespace

cudaError_t allocate_from_pool(const StreamUse& use, std::size_t bytes,
                               std::shared_ptr<void>& memory) {
  const AllowedDuringCapture allowed;
  cudaMemPool_t pool = nullptr;
  if (const cudaError_t status = find_pool(use.device, pool); status != cudaSuccess) return status;
  const auto owner = std::make_shared<Owner>(use);
  void* data = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool, use.stream);
  if (status != cudaSuccess) return status;
  owner->block.front().data = data;
  memory = {owner, data};
  return cudaSuccess;
}

void free_postponed(const StreamUse& use) {
  const std::scoped_lock lock(pools().mutex);
  pools().postponed.remove_if([&](const Block& block) {
    // Any stream but these may have been destroyed since.
    const bool exists = block.use.stream == use.stream || is_default_stream(block.use.stream);
    return block.use.device == use.device && exists && try_to_free(block);
  });
}

}  // namespace tallymark::cuda
