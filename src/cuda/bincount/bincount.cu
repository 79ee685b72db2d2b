// The passes around the tally: finding the bins and the weights' range, and rounding the totals.
#include "cuda/bincount/bincount.h"

#include <type_traits>

#include "core/errors.h"
#include "cuda/bincount/job.h"
#include "cuda/bincount/tally.h"

namespace tallymark::cuda {
namespace {

enum ValueScan : std::uint8_t { kBins, kNotFirstBad };

// Values from `limit` up to `last_bad` are errors. Any above those are negative, and dropped.
struct Bounds {
  std::uint64_t ceiling;  // Makes any true bool 1.
  std::uint64_t limit;
  std::uint64_t last_bad;
};

// Out of line, as it is only for an error or the array's end.
__device__ __noinline__ Maxima<2> scan_each(const Source& x, const Bounds& bounds,
                                            std::size_t begin, std::size_t end, Maxima<2> own) {
#pragma unroll 1
  for (std::size_t i = begin; i < end; ++i) {
    const std::uint64_t value = least(x.at(i), bounds.ceiling);
    if (value < bounds.limit) {
      own.raise(kBins, value + 1);
    } else if (value <= bounds.last_bad) {
      own.raise(kNotFirstBad, ~i);
    }
  }
  return own;
}

// Loads in flight for each thread.
constexpr unsigned kScannedPacks = 4;

// Only the largest of a thread's packs is held against the bounds.
template <class T>
__global__ void scan_values(const __grid_constant__ Source x, const __grid_constant__ Bounds bounds,
                            Maxima<2>* total) {
  using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, unsigned>;
  constexpr std::size_t kStep = std::size_t{kWarp} * kPerPack<T>;
  constexpr std::size_t kBatch = kScannedPacks * kStep;
  // Flipping the sign puts the values that are dropped below all others.
  const auto flip = static_cast<Word>(bounds.last_bad + 1);
  const std::size_t whole = x.size / kBatch * kBatch;
  Maxima<2> own{};
  for (std::size_t i = grid_thread() / kWarp * kBatch + std::size_t{lane()} * kPerPack<T>;
       i < whole; i += grid_threads() / kWarp * kBatch) {
    Word top = 0;
    const auto raise_top = [&](const Pack& pack) {
#pragma unroll
      for (unsigned j = 0; j < kPerPack<T>; ++j) top = most<Word>(top, pack.get<T>(j) ^ flip);
    };
    if (x.packed) {
#pragma unroll
      for (unsigned k = 0; k < kScannedPacks; ++k)
        raise_top(load<Pack>(x.data + (i + k * kStep) * sizeof(T)));
    } else {
#pragma unroll 1
      for (unsigned k = 0; k < kScannedPacks; ++k) raise_top(x.gather_pack<T>(i + k * kStep));
    }
    if (top < flip) continue;
    Word value = top ^ flip;
    if constexpr (sizeof(T) == 1) value = least(value, static_cast<Word>(bounds.ceiling));
    if (value < bounds.limit) {
      own.raise(kBins, std::uint64_t{value} + 1);
      continue;
    }
#pragma unroll 1
    for (std::size_t first = i; first < i + kBatch; first += kStep)
      own = scan_each(x, bounds, first, first + kPerPack<T>, own);
  }
  for_each_index(x.size - whole,
                 [&](std::size_t i) { own = scan_each(x, bounds, whole + i, whole + i + 1, own); });
  own.publish(total);
}

auto* scan_for(std::size_t width) {
  if (width == 8) return scan_values<std::uint64_t>;
  if (width == 4) return scan_values<std::uint32_t>;
  return width == 2 ? scan_values<std::uint16_t> : scan_values<std::uint8_t>;
}

__global__ void fetch_element(const __grid_constant__ Source x, std::size_t position,
                              std::uint64_t* word) {
  *word = x.at(position);
}

__global__ void scan_weights(const __grid_constant__ Source weights, exact::FloatFormat format,
                             Findings* findings) {
  Maxima<3> own{};
  for_each_quad(weights, [&](std::size_t, const Quad& words) {
    for (const std::uint64_t bits : words) {
      const std::uint64_t magnitude = bits & (format.sign_bit() - 1);
      if (magnitude >= format.infinity()) {
        own.of[Findings::kNonFinite] = 1;
      } else if (magnitude != 0) {
        own.raise(Findings::kLargest, magnitude);
        own.raise(Findings::kNotSmallest, ~magnitude);
      }
    }
  });
  own.publish(&findings->weights);
}

__global__ void clear_table(const __grid_constant__ Job job, std::size_t number) {
  const Round round = job.round(number);
  for_each_index(round.cells * round.cell.words, [&](std::size_t i) { job.table[i] = 0; });
}

__device__ exact::Limb* limbs_of(const Job& job, const Round& round, std::size_t cell) {
  return reinterpret_cast<exact::Limb*>(job.table) + cell * round.cell.words;
}

__global__ void carry_table(const __grid_constant__ Job job, std::size_t number) {
  const Round round = job.round(number);
  for_each_index(round.cells,
                 [&](std::size_t i) { exact::carry(limbs_of(job, round, i), round.cell.grid); });
}

struct Totals {
  std::byte* data;
  std::size_t width;
  bool is_float;
  exact::FloatFormat format;
};

__device__ std::uint64_t float_of(exact::Term total, const exact::Limb* limbs, const Cell& cell,
                                  exact::FloatFormat format) {
  if (cell.words > cell.grid.limbs) {
    const unsigned met = (limbs[cell.grid.limbs] != 0 ? exact::kPlusInfinity : 0) |
                         (limbs[cell.grid.limbs + 1] != 0 ? exact::kMinusInfinity : 0);
    if (met != 0) return exact::non_finite_float(met, format);
  }
  return exact::round_to_float(total, format);
}

__global__ void write_totals(const __grid_constant__ Job job, std::size_t number, Totals totals) {
  const Round round = job.round(number);
  const exact::Grid grid = round.cell.grid;
  std::uint64_t not_first_overflow = 0;
  for_each_index(round.cells, [&](std::size_t i) {
    exact::Limb* limbs = limbs_of(job, round, i);
    const exact::Term total = grid.limbs == 2 ? exact::total_of_two(limbs[0], limbs[1], grid)
                                              : exact::total_of(limbs, grid);
    const std::size_t cell = round.first_cell + i;
    const auto bits = static_cast<exact::Count>(8 * totals.width);
    if (!totals.is_float && exact::excess_over_integer(total, bits) != 0) {
      not_first_overflow = most(not_first_overflow, ~cell);
    }
    store_word(totals.data + cell * totals.width, totals.width,
               totals.is_float ? float_of(total, limbs, round.cell, totals.format)
                               : exact::to_integer(total));
  });
  if (not_first_overflow != 0) {
    atomicMax(as_atomic(&job.findings->not_first_overflow), not_first_overflow);
  }
}

std::uint64_t limit_for(ElementFormat format, std::uint64_t bins) {
  return format.kind == Kind::kSigned ? least(bins, format.sign_bit()) : bins;
}

// Refuses the first bad value, or else returns one more than the largest.
std::size_t scan_bins(const Queue& queue, const BincountCall& call) {
  if (call.x.size == 0) return 0;
  const ElementFormat format = call.x.format;
  const bool is_signed = format.kind == Kind::kSigned;
  const Source x(call.x);
  const auto found = queue.scratch<Maxima<2>>(1, 0);
  const Bounds bounds{format.max_key(),
                      limit_for(format, call.fixed_bins ? call.min_bins : kMaxBins),
                      is_signed && call.drop ? format.sign_bit() - 1 : kNone};
  launch_one_wave(queue, scan_for(x.width), thread_each_quad(x.size), x, bounds, found.get());
  const Maxima<2> scan = queue.read(found.get());
  if (scan.of[kNotFirstBad] == 0) return scan.of[kBins];

  const std::size_t position = ~scan.of[kNotFirstBad];
  const auto word = queue.scratch<std::uint64_t>(1);
  launch(queue, fetch_element, {1, 1}, x, position, word.get());
  const std::uint64_t sign = is_signed ? format.sign_bit() : 0;
  call.refuse_value(position, (least(queue.read(word.get()), format.max_key()) ^ sign) - sign);
}

std::size_t depth_of(const BincountCall& call) {
  return static_cast<std::size_t>(call.shape[call.axis]);
}

bool may_overflow(const BincountCall& call) {
  if (format_of(call.dtype).kind == Kind::kFloat) return false;
  return call.weights || (call.dtype == DType::kInt32 && depth_of(call) > INT32_MAX);
}

Job job_of(const Queue& queue, const BincountCall& call, std::size_t bins, std::size_t cells) {
  Job job{};
  job.x = Source(call.x);
  job.ceiling = call.x.format.max_key();
  job.limit = limit_for(call.x.format, bins);
  job.inner = call.inner_size();
  job.slab_size = depth_of(call) * job.inner;
  job.slab_cells = bins * job.inner;
  job.cells = cells;
  job.raises = call.fixed_bins && !call.drop;
  if (call.weights) {
    const ElementFormat format = call.weights->format;
    const bool floats = format.kind == Kind::kFloat;
    job.weights = Source(*call.weights);
    job.addends = {floats ? Addends::kFloats : Addends::kIntegers, format,
                   floats ? format.float_format() : exact::FloatFormat{},
                   depth_of(call) > queue.limits.launch_elements};
  }
  return job;
}

// A limb has room for the pieces of one launch, and so has a counter in shared memory.
void tally_all(const Queue& queue, const Job& job, std::size_t round) {
  const std::size_t size = job.x.size;
  const bool is_deep = job.slab_size / job.inner > queue.limits.launch_elements;
  const std::size_t step = is_deep ? queue.limits.launch_elements : size;
  for (std::size_t begin = 0; begin < size; begin += step) {
    tally(queue, job, round, begin, least(begin + step, size));
    if (job.addends.spare_limb)
      launch_one_wave(queue, carry_table, thread_each(job.cells), job, round);
  }
}

// The table cannot always have room for the widest sums, which few weights need. Then it takes the
// cells in rounds. The host launches as many as any weights could need, and the spare ones return.
void tally_and_round(const Queue& queue, const BincountCall& call, Job job, std::byte* result) {
  const ElementFormat format = format_of(call.dtype);
  const std::size_t words = job.addends.widest_cell().words;
  const std::size_t budget =
      queue.limits.free_scratch_bytes +
      2 * (job.x.size * (job.x.width + job.weights.width) + job.cells * format.width);
  const std::size_t per_round = least(most<std::size_t>(budget / 8 / words, 1), job.cells);
  job.table_words = per_round * words;
  const auto table = queue.scratch<std::uint64_t>(job.table_words);
  job.table = table.get();

  if (call.weights && job.addends.type == Addends::kFloats) {
    launch_one_wave(queue, scan_weights, thread_each_quad(job.x.size),
                    Source(memory_order(*call.weights)), job.addends.float_format, job.findings);
  }
  const bool is_float = format.kind == Kind::kFloat;
  const Totals totals{result, format.width, is_float,
                      is_float ? format.float_format() : exact::FloatFormat{}};
  for (std::size_t round = 0; round < divide_up(job.cells, per_round); ++round) {
    launch_one_wave(queue, clear_table, thread_each(job.table_words), job, round);
    tally_all(queue, job, round);
    launch_one_wave(queue, write_totals, thread_each(job.cells), job, round, totals);
  }
}

}  // namespace

std::size_t find_bins(const Queue& queue, const BincountCall& call) {
  if (!call.fixed_bins) queue.will_wait("the number of bins depends on x, unless length is given");
  if (!call.drop) queue.will_wait("a value out of range must raise, unless out_of_range is 'drop'");
  if (may_overflow(call)) queue.will_wait("a total could overflow, unless dtype is a float type");
  // With no bins there is nothing to count, but the values must still be checked.
  const bool scans = !call.fixed_bins || (call.min_bins == 0 && !call.drop);
  return most(scans ? scan_bins(queue, call) : 0, call.min_bins);
}

void bincount(const Queue& queue, const BincountCall& call, std::size_t bins, std::byte* result) {
  std::size_t cells = 1;
  for (const std::int64_t size : call.result_shape(bins)) cells *= static_cast<std::size_t>(size);
  if (cells == 0 || call.x.size == 0) {
    return queue.set_bytes(result, 0, cells * format_of(call.dtype).width);
  }

  Job job = job_of(queue, call, bins, cells);
  const bool checks = job.raises || may_overflow(call);
  const auto findings = queue.scratch<Findings>(checks || call.weights ? 1 : 0, 0);
  job.findings = findings.get();
  if (!call.weights && call.dtype == DType::kInt64) {
    job.table = reinterpret_cast<std::uint64_t*>(result);
    job.table_words = cells;
    queue.set_bytes(result, 0, cells * sizeof(std::uint64_t));
    tally_all(queue, job, 0);
  } else {
    tally_and_round(queue, call, job, result);
  }

  if (!checks) return;
  const Findings found = queue.read(findings.get());
  if (found.met_bad_value != 0) {
    scan_bins(queue, call);
    refuse("bincount", "x changed during the call");
  }
  if (found.not_first_overflow != 0) call.refuse_total(~found.not_first_overflow, bins);
}

void count_labels(const Queue& queue, const std::int64_t* labels, std::size_t size,
                  std::size_t bins, std::int64_t* counts) {
  const std::array shape{static_cast<std::int64_t>(size)};
  const BincountCall call{.x = plain_layout(labels, format_of(DType::kInt64), size),
                          .shape = shape,
                          .min_bins = bins,
                          .fixed_bins = true,
                          .drop = true,
                          .dtype = DType::kInt64};
  bincount(queue, call, bins, reinterpret_cast<std::byte*>(counts));
}

}  // namespace tallymark::cuda
