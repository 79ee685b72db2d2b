#include "cuda/unique/cccl.h"

// From compute capability 9.0 on, CUB lets the kernels of a merge sort overlap. In CUDA 13.0 a
// merge may then read its bounds before they are written (NVIDIA/cccl pull request 5456). That
// version has no public switch for the overlap.
#ifdef __CUDACC__
#include <cuda/std/version>
#if CCCL_VERSION < 3001000
#include <cuda/std/__cccl/cuda_capabilities.h>
#undef _CCCL_HAS_PDL
#define _CCCL_HAS_PDL 0
#endif
#endif

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include <bit>
#include <utility>

#include "cuda/unique/marks.h"

namespace tallymark::cuda {
namespace {

// CUB is called twice: without memory, it only says how much it needs.
template <class Call>
void with_storage(const Queue& queue, const Call& call) {
  std::size_t bytes = 0;
  queue.check(call(nullptr, bytes));
  const auto storage = queue.scratch<std::byte>(most<std::size_t>(bytes, 1));
  queue.check(call(storage.get(), bytes));
}

template <class Code>
void radix_sort(const Queue& queue, CodeList& list, std::uint64_t last_code) {
  CodeList other(queue, list.size, last_code, list.positions.get() != nullptr);
  cub::DoubleBuffer<Code> codes(reinterpret_cast<Code*>(list.codes.get()),
                                reinterpret_cast<Code*>(other.codes.get()));
  cub::DoubleBuffer<std::uint32_t> positions(list.positions.get(), other.positions.get());
  const auto size = static_cast<std::uint32_t>(list.size);
  const auto bits = static_cast<int>(std::bit_width(last_code));
  with_storage(queue, [&](void* storage, std::size_t& bytes) {
    if (list.positions.get() == nullptr) {
      return cub::DeviceRadixSort::SortKeys(storage, bytes, codes, size, 0, bits, queue.stream());
    }
    return cub::DeviceRadixSort::SortPairs(storage, bytes, codes, positions, size, 0, bits,
                                           queue.stream());
  });
  if (codes.selector == 1) std::swap(list.codes, other.codes);
  if (positions.selector == 1) std::swap(list.positions, other.positions);
}

struct RowComesFirst {
  Rows rows;

  __device__ bool operator()(std::uint64_t a, std::uint64_t b) const {
    return rows.compare(a, b, false) < 0;
  }
};

// Associative, though not commutative, which CUB's scan allows.
struct AddMarks {
  __device__ MarkWord operator()(const MarkWord& earlier, const MarkWord& later) const {
    return {later.bits, earlier.through + later.through};
  }
};

__global__ void count_marks(MarkWord* words, std::size_t size) {
  for_each_index(size, [&](std::size_t i) {
    words[i].through = static_cast<unsigned>(__popcll(words[i].bits));
  });
}

}  // namespace

void sort_codes(const Queue& queue, CodeList& list, std::uint64_t last_code) {
  if (last_code == 0) return;
  if (list.width == 4) return radix_sort<std::uint32_t>(queue, list, last_code);
  radix_sort<std::uint64_t>(queue, list, last_code);
}

void sort_rows(const Queue& queue, const Rows& rows, std::uint64_t* numbers) {
  with_storage(queue, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceMergeSort::StableSortKeys(storage, bytes, numbers, rows.rows.size,
                                                RowComesFirst{rows}, queue.stream());
  });
}

void RankedMarks::rank(const Queue& queue) const {
  launch(queue, count_marks, thread_each(words_), memory_.get(), words_);
  accumulate(queue);
}

void RankedMarks::accumulate(const Queue& queue) const {
  with_storage(queue, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveScan(storage, bytes, memory_.get(), memory_.get(), AddMarks{},
                                          words_, queue.stream());
  });
}

}  // namespace tallymark::cuda
