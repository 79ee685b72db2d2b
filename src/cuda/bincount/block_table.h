// A block's counts or sums in shared memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cuda/bincount/job.h"
#include "cuda/bincount/plan.h"

namespace tallymark::cuda {

// Past the table. Counting an unwanted element there costs less than a branch around the count.
inline constexpr std::size_t kSpareSlotBytes = kWarp * sizeof(unsigned);

// One large block to a multiprocessor has one large table, and leaves the fewest to merge.
inline constexpr unsigned kTableThreads = 1024;

inline std::size_t table_bytes(const Limits& limits) {
  // Shared memory is taken from the L1 cache, and loads in flight need the rest: 60 KiB on an H100.
  constexpr std::size_t kMaxBytes = std::size_t{192} << 10;
  // The rest is for the spare slot and the kernel's own shared variables.
  return least(limits.shared_bytes - 1024, kMaxBytes);
}

template <class... Parameters, class... Arguments>
void launch_with_tables(const Queue& queue, void (*kernel)(Parameters...), std::size_t blocks,
                        const Arguments&... arguments) {
  const std::size_t bytes = table_bytes(queue.limits) + kSpareSlotBytes;
  queue.check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(bytes)));
  launch(queue, kernel, {blocks, kTableThreads, bytes}, arguments...);
}

// What one element adds to a cell: a piece for each word from `word` on.
template <unsigned kPieces>
struct Addend {
  unsigned word;
  std::array<exact::Limb, kPieces> pieces;
  std::uint64_t cell = 0;  // From the task's first.
  bool is_wanted = false;
};

// Shared memory adds natively in 32 bits only. So a sum's word is two halves, each in a plane of
// its own, and the thread that wraps the low half carries to the high one.
template <bool kSums>
class BlockTable {
 public:
  static constexpr std::size_t kWordBytes = kSums ? 8 : 4;

  __device__ BlockTable(std::uint64_t* global, const Round& round, const BincountPlan& plan)
      : global_(global),
        first_cell_(round.first_cell),
        cells_(round.cells),
        words_(kSums ? round.cell.words : 1),
        slots_(plan.slots),
        copy_bits_(plan.copy_bits),
        plane_(slots_ * words_ << copy_bits_),
        is_cache_(plan.schedule == BincountSchedule::kGlobal) {}

  // Until the next barrier, a cache then takes `offer`s.
  __device__ void clear() const {
    for (unsigned i = threadIdx.x; i < (kSums ? 2 : 1) * plane_; i += blockDim.x) halves()[i] = 0;
    for (unsigned i = threadIdx.x; is_cache_ && i < slots_; i += blockDim.x) tags()[i] = kNone;
  }

  // The first cell offered for a slot keeps it, and a common one is likely to come first.
  __device__ void offer(std::uint64_t cell) const {
    atomicCAS(as_atomic(&tags()[slot_of(cell)]), kNone, cell);
  }

  // The hardware merges the lanes that add 1 to the same counter.
  __device__ void count(unsigned slot) const {
    atomicAdd(halves() + place_of(0) + (slot << copy_bits_), 1U);
  }
  __device__ unsigned spare_slot() const { return slots_; }

  // Whether many lanes add to the same words, and would wait for each other. The candidate is the
  // last one that won, or else a lane's whose turn it is. The whole warp calls this and
  // merge_lanes.
  template <unsigned kPieces>
  __device__ bool is_crowded(const Addend<kPieces>& addend) {
    if ((!kSums && !is_cache_) || copy_bits_ >= kEnoughCopyBits) return false;
    if (__popc(hot_lanes(addend)) >= kMinCrowd) return true;
    const auto candidate = static_cast<int>(turn_++ % kWarp);
    hot_cell_ = __shfl_sync(kAllLanes, addend.cell, candidate);
    hot_word_ = __shfl_sync(kAllLanes, addend.word, candidate);
    return __popc(hot_lanes(addend)) >= kMinCrowd;
  }

  // The first lane of the crowd takes over the others' pieces.
  template <unsigned kPieces>
  __device__ void merge_lanes(Addend<kPieces>& addend) const {
    const unsigned crowd = hot_lanes(addend);
    const bool is_in_crowd = (crowd >> lane() & 1) != 0;
#pragma unroll
    for (unsigned i = 0; i < kPieces; ++i) {
      exact::Limb sum = __popc(crowd);
      if constexpr (kSums) {
        // A piece has 33 bits and the warp adds in 32, so it goes in two parts.
        const exact::Limb piece = is_in_crowd ? addend.pieces[i] : 0;
        sum = exact::Limb{__reduce_add_sync(kAllLanes, static_cast<int>(piece >> 16))} * 0x10000 +
              __reduce_add_sync(kAllLanes, static_cast<int>(piece & 0xFFFF));
      }
      if (is_in_crowd) addend.pieces[i] = sum;
    }
    if (is_in_crowd && (crowd & ((1U << lane()) - 1)) != 0) addend.is_wanted = false;
  }

  template <unsigned kPieces>
  __device__ void add(const Addend<kPieces>& addend, std::size_t task_cell) const {
    if (!addend.is_wanted) return;
    if (!kSums && !is_cache_) return count(static_cast<unsigned>(addend.cell));
    auto slot = static_cast<unsigned>(addend.cell);
    if (is_cache_) {
      slot = slot_of(addend.cell);
      if (tags()[slot] != addend.cell)
        return add_to_global(task_cell + addend.cell, addend.word, addend.pieces);
    }
    unsigned* low_half = halves() + place_of(slot * words_ + addend.word);
#pragma unroll
    for (unsigned i = 0; i < kPieces; ++i) {
      if (addend.pieces[i] != 0) add_here(low_half + (i << copy_bits_), addend.pieces[i]);
    }
  }

  __device__ void merge_into_global(std::size_t task_cell) const {
    const unsigned copies = 1U << copy_bits_;
    for (unsigned i = threadIdx.x; i < slots_ * words_; i += blockDim.x) {
      std::uint64_t sum = 0;
      for (unsigned copy = 0; copy < copies; ++copy) {
        // Each lane starts at another copy, and so in another bank.
        const unsigned place = (i << copy_bits_) + ((copy + i) & (copies - 1));
        sum += halves()[place] + (kSums ? std::uint64_t{halves()[plane_ + place]} << 32 : 0);
      }
      if (sum == 0) continue;
      const unsigned slot = i / words_;
      add_to_global(task_cell + (is_cache_ ? tags()[slot] : slot), i - slot * words_,
                    std::array{static_cast<exact::Limb>(sum)});
    }
  }

 private:
  // With eight copies, at most four lanes wait for each other. Fewer than eight are not merged.
  static constexpr unsigned kEnoughCopyBits = 3;
  static constexpr int kMinCrowd = 8;

  __device__ static std::uint64_t* tags() {
    return reinterpret_cast<std::uint64_t*>(dynamic_shared);
  }
  __device__ unsigned* halves() const {
    return reinterpret_cast<unsigned*>(tags() + (is_cache_ ? slots_ : 0));
  }
  __device__ unsigned slot_of(std::uint64_t cell) const {
    // Fibonacci hashing, in 32 bits.
    return static_cast<unsigned>(cell) * 0x9E37'79B9U /
               static_cast<unsigned>(0x1'0000'0000 / kMaxCacheSlots) &
           (slots_ - 1);
  }
  __device__ unsigned place_of(unsigned word) const {
    return (word << copy_bits_) + (threadIdx.x & ((1U << copy_bits_) - 1));
  }

  __device__ void add_here(unsigned* low_half, exact::Limb piece) const {
    const auto low = static_cast<unsigned>(piece);
    const unsigned before = atomicAdd(low_half, low);
    const unsigned high = static_cast<unsigned>(piece >> 32) + (before + low < low ? 1 : 0);
    if (kSums && high != 0) atomicAdd(low_half + plane_, high);
  }

  template <std::size_t kPieces>
  __device__ void add_to_global(std::size_t cell, unsigned word,
                                const std::array<exact::Limb, kPieces>& pieces) const {
    const std::size_t in_round = cell - first_cell_;
    if (in_round >= cells_) return;
    std::uint64_t* words = global_ + in_round * words_ + word;
#pragma unroll
    for (unsigned i = 0; i < kPieces; ++i) {
      if (pieces[i] != 0) atomicAdd(as_atomic(words + i), static_cast<std::uint64_t>(pieces[i]));
    }
  }

  template <unsigned kPieces>
  __device__ unsigned hot_lanes(const Addend<kPieces>& addend) const {
    return __ballot_sync(kAllLanes,
                         addend.is_wanted && addend.cell == hot_cell_ && addend.word == hot_word_);
  }

  std::uint64_t* global_;
  std::size_t first_cell_;
  std::size_t cells_;
  unsigned words_;
  unsigned slots_;
  unsigned copy_bits_;
  unsigned plane_;
  bool is_cache_;
  std::uint64_t hot_cell_ = kNone;
  unsigned hot_word_ = 0;
  unsigned turn_ = 0;
};

}  // namespace tallymark::cuda
