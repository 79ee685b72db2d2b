// A bit for each index, and the rank of any index among the marked ones. It numbers the keys of a
// table, the used slots of a hash table, the runs of a sorted array and the first appearances.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/kernel.h"

namespace tallymark::cuda {

inline constexpr unsigned kMarksPerWord = 64;

// Both in one load.
struct alignas(16) MarkWord {
  std::uint64_t bits;
  std::uint64_t through;  // The marks in this word and, once ranked, in all before it.
};

struct Marks {
  MarkWord* words;

  __device__ std::uint64_t* bits_of(std::size_t i) const { return &words[i / kMarksPerWord].bits; }
  __device__ static std::uint64_t bit(std::size_t i) {
    return std::uint64_t{1} << i % kMarksPerWord;
  }

  __device__ void set(std::size_t i) const { atomicOr(as_atomic(bits_of(i)), bit(i)); }
  __device__ bool has(std::size_t i) const { return (*bits_of(i) & bit(i)) != 0; }

  // How many marks lie below `i`.
  __device__ std::size_t rank(std::size_t i) const {
    const MarkWord word = words[i / kMarksPerWord];
    return word.through - static_cast<unsigned>(__popcll(word.bits >> i % kMarksPerWord));
  }
};

// Each warp makes a word at a time.
template <class Rule>
__global__ void mark_by_rule(const __grid_constant__ Rule rule, std::size_t size, Marks marks) {
  for_each_index_by_warp(divide_up(size, kMarksPerWord) * kWarp, [&](std::size_t thread) {
    const std::size_t i = thread / kWarp * kMarksPerWord + lane();
    const bool low = i < size && rule.is_marked(i);
    const bool high = i + kWarp < size && rule.is_marked(i + kWarp);
    const std::uint64_t low_bits = __ballot_sync(kAllLanes, low);
    const std::uint64_t bits = std::uint64_t{__ballot_sync(kAllLanes, high)} << kWarp | low_bits;
    if (lane() == 0) marks.words[thread / kWarp] = {bits, static_cast<unsigned>(__popcll(bits))};
  });
}

class RankedMarks {
 public:
  // With no marks. `rank` follows, once a kernel has set them.
  RankedMarks(const Queue& queue, std::size_t size)
      : words_(divide_up(size, kMarksPerWord)), memory_(queue.scratch<MarkWord>(words_, 0)) {}

  // Already ranked.
  template <class Rule>
  RankedMarks(const Queue& queue, std::size_t size, const Rule& rule)
      : words_(divide_up(size, kMarksPerWord)), memory_(queue.scratch<MarkWord>(words_)) {
    launch(queue, mark_by_rule<Rule>, thread_each(words_ * kWarp), rule, size, marks());
    accumulate(queue);
  }

  void rank(const Queue& queue) const;

  Marks marks() const { return {memory_.get()}; }

  // Waits for the device.
  std::size_t count(const Queue& queue) const {
    return queue.read(&memory_.get()[words_ - 1].through);
  }

 private:
  void accumulate(const Queue& queue) const;

  std::size_t words_;
  Scratch<MarkWord> memory_;
};

}  // namespace tallymark::cuda
