#include "cpu/ops/reduce_by/spreads.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <span>
#include <utility>

#include "cpu/accumulate/means/means.h"
#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/ops/reduce_by/cells.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/ops/reduce_by/source.h"
#include "cpu/read/kernels/integers.h"
#include "cpu/read/sample.h"
#include "cpu/runtime/blocks.h"

namespace tallymark::cpu::reduce_by {
namespace {

constexpr ElementFormat kDouble = format_of(DType::kFloat64);

void subtract_means(const Centres& own, ElementFormat format, const Ingredients& from, double* to) {
  const double* centres = &own.means[from.first_cell];
  if (format.kind != Kind::kFloat) {
    // A 64-bit integer is exact only as two doubles.
    BatchOf<std::uint64_t> words;
    IntegerKernels::get().widen(from.values, from.size, format, words.data());
    if (format.width < 8) {
      for (std::size_t i = 0; i < from.size; ++i)
        to[i] = static_cast<double>(static_cast<std::int64_t>(words[i])) - centres[from.cells[i]];
      return;
    }
    const bool is_signed = format.kind == Kind::kSigned;
    for (std::size_t i = 0; i < from.size; ++i) {
      const auto word = static_cast<std::int64_t>(words[i]);
      const std::int64_t high = is_signed ? word >> 32 : (word >> 32) & UINT32_MAX;
      const bool small = word == static_cast<std::int32_t>(word) && (is_signed || word >= 0);
      to[i] = small ? static_cast<double>(word) - centres[from.cells[i]]
                    : (static_cast<double>(high) * 0x1p32 - centres[from.cells[i]]) +
                          static_cast<double>(word & UINT32_MAX);
    }
    return;
  }
  const double* values = FloatSumKernels::get().to_doubles(from.values, from.size, format, to);
  if (own.powers.empty()) {
    for (std::size_t i = 0; i < from.size; ++i) {
      __builtin_prefetch(values + i + kReadAheadBytes / sizeof *values, 0, 2);
      to[i] = values[i] - centres[from.cells[i]];
    }
    return;
  }
  for (std::size_t i = 0; i < from.size; ++i) {
    const double scale = own.scale_of(from.first_cell + from.cells[i]);
    to[i] = values[i] * scale - centres[from.cells[i]] * scale;
  }
}

class Spreads {
 public:
  Spreads(const Job& job, std::byte* results) : job_(job), results_(results) {
    solve_means(values_.format, {values_.format.width, &values_}, sample_values(job),
                centres_.data());
    average_deviations(true, squares_);
    if (values_.format.kind == Kind::kFloat && values_.format.width == 8) rescale();
    recentre();
  }

  void write() {
    centres_ = {};
    offsets_ = {};
    const Buffer<std::int64_t> counts =
        job_.call.ddof > 0 ? count_values(job_) : Buffer<std::int64_t>();
    const auto finish = [&](std::size_t first, std::size_t end) {
      const accumulate::DefaultFloatMode mode;
      Estimates block;
      for_each_block_in(first, end, [&](std::size_t begin, std::size_t size) {
        std::copy_n(&squares_[begin], size, block.high.data());
        for (std::size_t i = 0; !counts.empty() && i < size; ++i) {
          block.count[i] = static_cast<double>(
              counts[counts.size() == job_.cells() ? begin + i : job_.group_of(begin + i)]);
        }
        write_spreads(job_, block, size, results_ + begin * job_.result().width);
        centres().unscale(job_.call.op, begin, size, results_);
      });
    };
    for_each_streamed_chunk(job_.cells(), 4 * kCellBytes, job_.machine.threads, finish);
  }

 private:
  Centres centres() const { return {centres_, powers_, offsets_}; }

  void solve_means(ElementFormat format, const Payload& payload,
                   std::span<const std::uint64_t> sample, double* means) const {
    solve(job_, *accumulate::make_quotient(format, sample, job_.call.ids.size, {kDouble, true}),
          payload, reinterpret_cast<std::byte*>(means), sizeof(double));
  }

  void average_deviations(bool squared, double* means) const {
    const Payload payload = centres().deviations(values_, squared);
    solve_means(kDouble, payload, sample_payloads(job_, payload), means);
  }

  template <class Predicate>
  bool any_cell(const Predicate& holds) const {
    std::atomic<bool> found = false;
    for_each_cell(job_, [&](std::size_t cell) {
      if (holds(cell) && !found) found = true;
    });
    return found;
  }

  void rescale() {
    const auto needs = [&](std::size_t cell) {
      return needs_scaling(centres_[cell], squares_[cell]);
    };
    if (!any_cell(needs)) return;
    powers_.resize(job_.cells());
    for_each_cell(job_, [&](std::size_t cell) {
      powers_[cell] = scaling_power(centres_[cell], squares_[cell]);
    });
    average_deviations(true, squares_);
  }

  void recentre() {
    const auto needs = [this, own = centres()](std::size_t cell) {
      return own.is_off(cell, squares_[cell]);
    };
    if (!any_cell(needs)) return;
    Buffer<double> offsets(job_.cells());
    average_deviations(false, offsets.data());
    for_each_cell(job_, [&](std::size_t cell) {
      if (!needs(cell)) offsets[cell] = 0;
    });
    offsets_ = std::move(offsets);
    average_deviations(true, squares_);
  }

  const Job& job_;
  std::byte* results_;
  const Layout& values_ = job_.call.values;
  Buffer<double> centres_{job_.cells()};
  Buffer<double> own_squares_{job_.result().width == 8 ? 0 : job_.cells()};
  double* squares_ =
      own_squares_.empty() ? reinterpret_cast<double*>(results_) : own_squares_.data();
  // Each of these is empty unless some cell needs it.
  Buffer<std::uint8_t> powers_;  // Which of kScales.
  Buffer<double> offsets_;
};

}  // namespace

Buffer<std::uint64_t> sample_payloads(const Job& job, const Payload& payload) {
  const std::size_t slab_size = job.rows * job.width;
  const std::size_t size = job.slabs * slab_size;
  if (size == 0) return {};
  constexpr std::size_t kStretch = 16;
  Buffer<std::uint64_t> sample(sample_size(size));
  std::size_t count = 0;
  for (const std::size_t position :
       sample_positions(size, std::min(sample.size() / kStretch, size), 0)) {
    const std::size_t begin = position % slab_size;
    Source(job, payload, position / slab_size, 1)
        .read(begin, std::min(begin + kStretch, slab_size), accumulate::Payloads::kRead,
              [&](const accumulate::Batch& batch) {
                std::memcpy(&sample[count], batch.addends.payloads, batch.size * sizeof sample[0]);
                count += batch.size;
              });
  }
  sample.resize(count);
  return sample;
}

Payload Centres::deviations(const Layout& values, bool squared) const {
  const auto make = [*this, squared, format = values.format](const Ingredients& from,
                                                             std::byte* payloads) {
    const accumulate::DefaultFloatMode mode;
    auto* to = reinterpret_cast<double*>(payloads);
    subtract_means(*this, format, from, to);
    for (std::size_t i = 0; !offsets.empty() && i < from.size; ++i)
      to[i] -= offsets[from.first_cell + from.cells[i]];
    for (std::size_t i = 0; squared && i < from.size; ++i) to[i] *= to[i];
  };
  return {sizeof(double), &values, false, make};
}

void Centres::unscale(Aggregate op, std::size_t first, std::size_t size, std::byte* results) const {
  auto* spreads = reinterpret_cast<double*>(results);
  for (std::size_t cell = first; !powers.empty() && cell < first + size; ++cell) {
    spreads[cell] /= scale_of(cell);
    if (op == Aggregate::kVar) spreads[cell] /= scale_of(cell);
  }
}

void write_spreads(const Job& job, Estimates& squares, std::size_t size, std::byte* results) {
  const auto ddof = static_cast<double>(job.call.ddof);
  for (std::size_t i = 0; ddof > 0 && i < size; ++i)
    squares.high[i] *= squares.count[i] / std::max(squares.count[i] - ddof, 0.0);
  for (std::size_t i = 0; job.call.op == Aggregate::kStd && i < size; ++i)
    squares.high[i] = std::sqrt(squares.high[i]);
  QuotientKernels::get().round_exact(squares, size, {job.result(), false}, results);
}

void find_spreads(const Job& job, std::byte* results) { Spreads(job, results).write(); }

}  // namespace tallymark::cpu::reduce_by
