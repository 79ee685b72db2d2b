// The host launcher: three small pretend GPUs, which are stricter than a real one.
//
// Devices   The last has no memory pools. Any use of a device starts its context.
// Streams   Work runs only when the host waits for it, so a missing wait reads poison. A captured
//           stream records its work, and refuses to wait or to free what it did not allocate.
// Memory    It starts as poison and ends at a guard page, and the host cannot touch it.
// Threads   Each is a fiber. Blocks, warps and lanes run in shuffled order, as far as the next
//           barrier or warp function, which all must reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>

struct CUstream_st;

namespace stand_in {

inline constexpr int kDeviceWithoutPools = 2;

struct State {
  std::size_t waits = 0;
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t pool_allocations = 0;
  std::set<int> devices_used;
  std::set<CUstream_st*> streams_used;    // By their handles, for work and for the pool's memory.
  std::int64_t calls_until_failure = -1;  // When this counts down past 0, a call fails.

  // For mock arrays in Python: work runs at once, and host memory passes for the device's.
  bool takes_host_memory = false;
};

State& state();

}  // namespace stand_in
