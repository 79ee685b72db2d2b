// Learns which bits of the keys vary, and about how many keys are distinct.
#include <bit>
#include <cmath>

#include "core/mix.h"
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

// Four blocks hold it to 64 registers, so that half of a multiprocessor's threads can be resident.
__global__ __launch_bounds__(kThreads,
                             4) void survey_keys(const __grid_constant__ Source x, Keys keys,
                                                 std::uint64_t last_sampled_hash, Notes* notes) {
  // Each key is compared with the largest so far, and through that with the first of all.
  Facts own{};
  own.extremes.raise(kLargest, keys.of(x.at(0)));
  // Few keys need these two, which would not fit the registers.
  __shared__ std::array<std::uint64_t, kThreads> not_first_zeros;
  __shared__ std::array<std::uint64_t, kThreads> not_first_nans;
  std::uint64_t& not_first_zero = not_first_zeros[threadIdx.x] = 0;
  std::uint64_t& not_first_nan = not_first_nans[threadIdx.x] = 0;
  unsigned sampled = 0;
  unsigned recent = kSeenBits;  // Keeps a common key from queueing at its bit.
  for_each_quad(x, [&](std::size_t i, const Quad& words) {
#pragma unroll
    for (unsigned j = 0; j < kQuad; ++j) {
      if (i + j >= x.size) continue;
      const std::uint64_t key = keys.of(words[j]);
      own.variety.varying |= key ^ own.extremes.of[kLargest];
      own.extremes.raise(kLargest, key);
      own.extremes.raise(kNotSmallest, ~key);
      if (keys.is_float_zero(key)) not_first_zero = most(not_first_zero, ~(i + j));
      if (keys.is_nan(key)) not_first_nan = most(not_first_nan, ~(i + j));

      // The constant keeps 0, the commonest key of all, from always being sampled.
      const std::uint64_t hash = mix(key + spread(1));
      const auto place = static_cast<unsigned>(hash % kSeenBits);
      if (hash > last_sampled_hash || place == recent) continue;
      recent = place;
      const unsigned bit = 1U << place % 32;
      if ((atomicOr(&notes->seen[place / 32], bit) & bit) == 0) ++sampled;
    }
  });
  own.extremes.raise(kNotFirstZero, not_first_zero);
  own.extremes.raise(kNotFirstNan, not_first_nan);
  own.variety.sampled = sampled;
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
