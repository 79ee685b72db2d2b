// Runs a grid, a block at a time, with a fiber for each thread.
#include <ucontext.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "cuda_pipeline_primitives.h"
#include "device_functions.h"

namespace tallymark::cuda {

// NOLINTNEXTLINE(modernize-avoid-c-arrays, misc-use-internal-linkage): kernels declare it so.
thread_local uint4 dynamic_shared[stand_in::kSharedBytes / sizeof(uint4)];

}  // namespace tallymark::cuda

namespace stand_in {
namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kMaxThreads = 1024;
// No multiple of a page, or the tops of all stacks would compete for the same lines of the cache.
constexpr std::size_t kStackBytes = (64 << 10) + 320;
constexpr std::byte kPoison{0xCD};

enum class Stop : std::uint8_t { kNone, kWarp, kBarrier, kEnd };

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

struct Fiber {
  std::jmp_buf place;
  Stop stop;
  WarpFunction function;
  std::uint64_t word;
  std::vector<Copy> copies;
  std::size_t committed;
  std::array<std::byte, kStackBytes> stack;
};

std::array<Fiber, kMaxThreads> fibers;
std::jmp_buf scheduler;
const std::function<void()>* body;
LaneWords exchanged;

unsigned random_below(unsigned limit) {
  static std::minstd_rand random;
  return static_cast<unsigned>(random() % limit);
}

// swapcontext would make a system call each time. So it only starts a fiber, and jumps do the rest.
// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
void stop_at(Stop stop) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.stop = stop;
  if (_setjmp(fiber.place) == 0) _longjmp(scheduler, 1);
}

void resume(unsigned thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler) == 0) _longjmp(fibers[thread].place, 1);
}

void start(unsigned thread) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fibers[thread].stack.data();
  context.uc_stack.ss_size = kStackBytes;
  makecontext(
      &context,
      [] {
        for (;;) {
          stop_at(Stop::kEnd);
          (*body)();
        }
      },
      0);
  threadIdx.x = thread;
  if (_setjmp(scheduler) == 0) setcontext(&context);
}
// NOLINTEND(modernize-avoid-setjmp-longjmp)

// Returns where all its lanes stopped: at a barrier, or at the end.
Stop run_warp(unsigned first, unsigned count) {
  const std::span lanes(&fibers[first], count);
  for (Fiber& fiber : lanes) fiber.stop = Stop::kNone;
  for (;;) {
    const unsigned shuffle = random_below(kLanes);
    for (unsigned i = 0; i < kLanes; ++i) {
      const unsigned lane = i ^ shuffle;
      if (lane < count && lanes[lane].stop == Stop::kNone) resume(first + lane);
    }
    if (std::ranges::count(lanes, Stop::kNone, &Fiber::stop) > 0) continue;
    const Stop stop = lanes[0].stop;
    if (std::ranges::count(lanes, stop, &Fiber::stop) != count)
      fail("a warp's lanes wait for different things");
    if (stop != Stop::kWarp) return stop;
    if (std::ranges::count(lanes, lanes[0].function, &Fiber::function) != kLanes)
      fail("not all lanes call the same warp function");
    std::ranges::transform(lanes, exchanged.begin(), &Fiber::word);
    for (Fiber& fiber : lanes) fiber.stop = Stop::kNone;
  }
}

void run_block() {
  const unsigned warps = (blockDim.x + kLanes - 1) / kLanes;
  for (unsigned ended = 0; ended < warps;) {
    const unsigned offset = random_below(warps);
    for (unsigned i = 0; i < warps; ++i) {
      const unsigned first = (i + offset) % warps * kLanes;
      ended += run_warp(first, std::min(kLanes, blockDim.x - first)) == Stop::kEnd ? 1 : 0;
    }
    if (ended != 0 && ended != warps) fail("some warps ended while others wait at a barrier");
  }
}

}  // namespace

void fail(const char* message) {
  std::fprintf(stderr, "host launcher: %s\n", message);
  std::abort();
}

void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes,
              const std::function<void()>& thread) {
  for (static unsigned started = 0; started < threads.x; ++started) start(started);
  gridDim = blocks;
  blockDim = threads;
  body = &thread;

  const auto shared = std::as_writable_bytes(std::span(tallymark::cuda::dynamic_shared));
  const auto guard =
      shared.subspan(shared_bytes, std::min<std::size_t>(256, kSharedBytes - shared_bytes));
  const unsigned offset = random_below(blocks.x);
  for (unsigned i = blocks.x; i-- > 0;) {
    blockIdx.x = (i + offset) % blocks.x;
    std::ranges::fill(shared.first(shared_bytes + guard.size()), kPoison);
    run_block();
    if (std::ranges::count(guard, kPoison) != std::ssize(guard))
      fail("a block wrote past its shared memory");
  }
}

const LaneWords& exchange(WarpFunction function, unsigned mask, std::uint64_t word) {
  if (mask != 0xFFFF'FFFF) fail("only whole warps are modelled");
  fibers[threadIdx.x].function = function;
  fibers[threadIdx.x].word = word;
  stop_at(Stop::kWarp);
  return exchanged;
}

void pause() { stop_at(Stop::kNone); }

}  // namespace stand_in

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
void __syncthreads() { stand_in::stop_at(stand_in::Stop::kBarrier); }

void __pipeline_memcpy_async(void* to, const void* from, std::size_t bytes) {
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % bytes != 0)
    stand_in::fail("a copy to shared memory is not aligned");
  stand_in::fibers[threadIdx.x].copies.push_back({to, from, bytes});
}

void __pipeline_commit() {
  stand_in::Fiber& fiber = stand_in::fibers[threadIdx.x];
  fiber.committed = fiber.copies.size();
}

void __pipeline_wait_prior(std::size_t batches_left) {
  stand_in::Fiber& fiber = stand_in::fibers[threadIdx.x];
  if (batches_left != 0 || fiber.committed != fiber.copies.size())
    stand_in::fail("only a wait for all copies, once committed, is modelled");
  for (const stand_in::Copy copy : fiber.copies) std::memcpy(copy.to, copy.from, copy.bytes);
  fiber.copies.clear();
}
// NOLINTEND(bugprone-reserved-identifier)
