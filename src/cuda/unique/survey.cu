// Learns which bits of the keys vary, and about how many keys are distinct.
#include <bit>
#include <cmath>

#include "cuda/unique/schedules.h"

namespace tallymark::cuda {
namespace {

// A key is sampled or not by its hash, so the distinct ones are sampled evenly, however skewed
// their counts. At most 2^14 are expected, which few of 2^16 bits confuse.
constexpr int kSampleBits = 14;
constexpr std::size_t kSeenBits = 1 << 16;

enum Extreme : std::uint8_t { kLargest, kNotSmallest, kNotFirstZero, kNotFirstNan };

struct Variety {
  std::uint64_t varying;
  std::uint64_t sampled;

  __device__ void meet(const Variety& other) {
    varying |= other.varying;
    sampled += other.sampled;
  }
};

struct Facts {
  Maxima<4> extremes;
  Variety variety;
};

struct Notes {
  Facts facts;
  std::array<unsigned, kSeenBits / 32> seen;
};

__global__ void survey_keys(const __grid_constant__ Source x, Keys keys,
                            std::uint64_t last_sampled_hash, Notes* notes) {
  const std::uint64_t first_key = keys.of(x.at(0));
  Facts own{};
  std::uint64_t recent = kNone;  // Keeps a common key from queueing at its bit.
  for_each_quad(x, [&](std::size_t i, const Quad& words) {
#pragma unroll
    for (unsigned j = 0; j < kQuad; ++j) {
      if (i + j >= x.size) continue;
      const std::uint64_t key = keys.of(words[j]);
      own.extremes.raise(kLargest, key);
      own.extremes.raise(kNotSmallest, ~key);
      if (keys.is_float_zero(key)) own.extremes.raise(kNotFirstZero, ~(i + j));
      if (keys.is_nan(key)) own.extremes.raise(kNotFirstNan, ~(i + j));
      own.variety.varying |= key ^ first_key;

      // The constant keeps 0, the commonest key of all, from always being sampled.
      const std::uint64_t hash = mix(key + spread(1));
      if (hash > last_sampled_hash || hash == recent) continue;
      recent = hash;
      const unsigned bit = 1U << hash % 32;
      if ((atomicOr(&notes->seen[hash % kSeenBits / 32], bit) & bit) == 0) ++own.variety.sampled;
    }
  });
  own.extremes.publish(&notes->facts.extremes);
  const Variety block = meet_neighbours(own.variety, kThreads);
  if (threadIdx.x != 0) return;
  atomicOr(as_atomic(&notes->facts.variety.varying), block.varying);
  atomicAdd(as_atomic(&notes->facts.variety.sampled), block.sampled);
}

// From the lowest set bit to the highest.
std::uint64_t field_around(std::uint64_t bits) {
  return bits == 0 ? 0 : kNone >> std::countl_zero(bits) & kNone << std::countr_zero(bits);
}

// Leaves out the widest gap, such as that between a table's number and a row's.
Coding coding_for(std::uint64_t varying, std::uint64_t smallest) {
  Coding coding{field_around(varying)};
  for (int split = 1; split < 64; ++split) {
    const std::uint64_t low = field_around(varying & ~(kNone << split));
    const std::uint64_t high = field_around(varying & kNone << split);
    if (std::popcount(low | high) < std::popcount(coding.low_mask | coding.high_mask))
      coding = {low, high};
  }
  if (coding.low_mask != 0)
    coding.low_shift = static_cast<unsigned>(std::countr_zero(coding.low_mask));
  if (coding.high_mask != 0) {
    coding.high_shift =
        static_cast<unsigned>(std::countr_zero(coding.high_mask) - std::popcount(coding.low_mask));
  }
  coding.base = coding.encode(smallest);
  coding.other_bits = smallest & ~(coding.low_mask | coding.high_mask);
  return coding;
}

}  // namespace

Survey survey(const Queue& queue, const Layout& x) {
  Coded coded{Source(x), Keys(x.format)};
  const int thinning = most(static_cast<int>(std::bit_width(x.size)) - kSampleBits, 0);
  const auto notes = queue.scratch<Notes>(1, 0);
  launch_one_wave(queue, survey_keys, thread_each_quad(x.size), coded.x, coded.keys,
                  kNone >> thinning, notes.get());
  const auto [extremes, variety] = queue.read(&notes.get()->facts);

  coded.coding = coding_for(variety.varying, ~extremes.of[kNotSmallest]);
  coded.last_code = coded.coding.encode(extremes.of[kLargest]);
  coded.first_zero = ~extremes.of[kNotFirstZero];
  coded.first_nan = ~extremes.of[kNotFirstNan];
  // The sample's size is a Poisson count: this allows about three standard deviations.
  const auto margin = static_cast<std::size_t>(3 * std::sqrt(variety.sampled)) + 8;
  return {coded, (variety.sampled + margin) << thinning};
}

}  // namespace tallymark::cuda
