// How often each id of a set occurs, as one thread sees it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/accumulate/counters.h"

namespace tallymark::cpu {

// Adds to bytes, and calls carry(id, count) for what they cannot hold.
template <class Carry>
void count_in_bytes(const std::uint32_t* ids, std::size_t size, std::uint8_t* counts,
                    const Carry& carry) {
  count_hot_apart(CellKernels::get(), ids, size, carry,
                  [&](const std::uint32_t* others, std::size_t left) {
                    // A byte's store could otherwise change the closure.
                    std::uint8_t* const bytes = counts;
                    for (std::size_t i = 0; i < left; ++i) {
                      if (++bytes[others[i]] == 0) [[unlikely]]
                        carry(others[i], UINT8_MAX + 1);
                    }
                  });
}

// The set needs the caches too. So many ids count in bytes, and only what those lose by wrapping
// around goes to wide counters.
class IdCounts {
 public:
  // Counts a block of ids, all below `bound`.
  void add(const std::uint32_t* ids, std::size_t size, std::size_t bound) {
    if (bound <= kMaxWideIds) {
      wide_.grow(bound);
      return wide_.add(ids, size);
    }
    if (const std::size_t old_size = bytes_.size(); bound > old_size) {
      bytes_.resize(bound);
      std::fill(bytes_.begin() + old_size, bytes_.end(), 0);
    }
    count_in_bytes(ids, size, bytes_.data(),
                   [this](std::uint32_t id, std::size_t count) { add_wide(id, count); });
  }

  // The same where ids[i] occurs starts[i + 1] - starts[i] times.
  void add_runs(const std::uint32_t* ids, std::size_t size, const std::uint32_t* starts,
                std::size_t bound) {
    wide_.grow(bound);
    wide_.add_runs(ids, size, starts);
  }

  // Adds the counts of `count` ids, from `first` on, to totals[0] and on.
  void add_to(std::int64_t* __restrict totals, std::size_t first, std::size_t count) const {
    wide_.add_to(totals, first, count);
    const std::uint8_t* bytes = bytes_.data();
    for (std::size_t id = first, end = std::min(first + count, bytes_.size()); id < end; ++id)
      totals[id - first] += bytes[id];
  }

 private:
  // Their counters fit the L1 cache.
  static constexpr std::size_t kMaxWideIds = 8192;

  [[gnu::noinline]] void add_wide(std::uint32_t id, std::size_t count) {
    wide_.grow(std::size_t{id} + 1);
    wide_.add_runs(&id, 1, std::array{0UL, count}.data());
  }

  Buffer<std::uint8_t> bytes_;
  Counters wide_;
};

}  // namespace tallymark::cpu
