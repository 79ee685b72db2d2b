// What segments.cc does with the rows of some groups. A reducer makes a State of them, merges those
// of a large group's pieces, and finishes them. If it has two passes, the first leaves a Guide.
// One that `writes_short` groups does most of those with no State.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <utility>

#include "cpu/accumulate/means/means.h"
#include "cpu/accumulate/sums/cascade.h"
#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/ops/reduce_by/cells.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/ops/reduce_by/kernels/row_extremes.h"
#include "cpu/ops/reduce_by/kernels/row_sums.h"
#include "cpu/ops/reduce_by/kernels/short_sums.h"
#include "cpu/ops/reduce_by/spreads.h"
#include "cpu/read/gather.h"

namespace tallymark::cpu::reduce_by {

// Calls visit(double) for each value of a cell that takes part, while that returns true.
template <class Visitor>
void for_each_value(const Job& job, const Segments& segments, std::size_t cell,
                    const Visitor& visit) {
  const ElementFormat format = job.call.values.format;
  const std::size_t end = segments.offsets[cell / segments.width + 1];
  const std::size_t offset = cell % segments.width * format.width;
  // Short steps, since it may soon stop.
  constexpr std::size_t kStep = 32;
  std::array<double, kStep> elements;
  std::array<double, kStep> storage;
  auto* column = reinterpret_cast<std::byte*>(elements.data());
  for (std::size_t slot = segments.offsets[cell / segments.width]; slot < end; slot += kStep) {
    const std::size_t size = std::min(kStep, end - slot);
    for (std::size_t i = 0; i < size; ++i)
      copy_bytes<8>(segments.address(segments.rows[slot + i]) + offset, format.width,
                    column + i * format.width);
    for (const double value :
         std::span(FloatSumKernels::get().to_doubles(column, size, format, storage.data()), size)) {
      if (!(std::isnan(value) && job.call.skips_nan) && !visit(value)) return;
    }
  }
}

// Thrown for what is rare and left to the accumulate block: a huge sum of integers, or a variance
// that needs the further passes of `find_spreads`.
struct NeedsOtherRoute : std::exception {};

class Sums {
 public:
  struct State : Estimates {
    bool exact;  // If so, there is no `low` or `doubt`.
  };
  struct Guide {};
  static constexpr int kPasses = 1;

  explicit Sums(const Job& job) : job_(job) {}

  bool writes_short() const {
    return job_.call.op <= Aggregate::kMean && is_float(job_.call.values.format) &&
           !job_.call.skips_nan;
  }
  std::size_t write_short(const Segments& segments, const ResultRows& results) const {
    return ShortSumKernels::get().write(segments, {job_.result(), job_.call.op == Aggregate::kMean},
                                        results);
  }

  void reduce(const Segments& segments, int /*pass*/, const Guide& /*guide*/, State& sums) const {
    sums.exact = kernels_.add(segments, job_.call.values.format, job_.call.skips_nan, sums);
  }

  static void merge(State& total, State& part, std::size_t size) {
    for (State* sums : {&total, &part}) {
      if (std::exchange(sums->exact, false)) sums->clear_errors(size);
    }
    for (std::size_t i = 0; i < size; ++i) {
      for (const double small : {add_exactly(total.high[i], part.high[i]), part.low[i]})
        total.doubt[i] += std::abs(add_exactly(total.low[i], small));
      total.doubt[i] += part.doubt[i];
      total.count[i] += part.count[i];
    }
  }

  void finish(const Segments& segments, int /*pass*/, Guide& /*guide*/, State& sums,
              std::byte* results) const {
    if (!is_float(job_.result()))
      return write_integers(sums, segments.groups * segments.width,
                            reinterpret_cast<std::int64_t*>(results));
    round(segments, sums, {job_.result(), job_.call.op == Aggregate::kMean}, nullptr, results);
    fill_skipped(segments, sums, results);
  }

 protected:
  // The sums are of the values or, with centres, of their squared deviations.
  void round(const Segments& segments, const State& sums, Quotient quotient, const double* centres,
             std::byte* results) const {
    const std::size_t size = segments.groups * segments.width;
    if (sums.exact) return quotients_.round_exact(sums, size, quotient, results);
    Block<std::uint32_t> unproved;
    const std::size_t found = quotients_.round(sums, size, quotient, results, unproved.data());
    if (found > 0 && !is_float(job_.call.values.format)) throw NeedsOtherRoute();
    for (const std::size_t cell : std::span(unproved.data(), found)) {
      WideSum sum;
      for_each_value(job_, segments, cell, [&](double value) {
        if (centres != nullptr) value = (value - centres[cell]) * (value - centres[cell]);
        sum.add(value);
        return !std::isnan(value);
      });
      accumulate::write_quotient(sum, sums.count[cell], quotient,
                                 results + cell * quotient.result.width);
    }
  }

  void fill_skipped(const Segments& segments, const State& sums, std::byte* results) const {
    if (!job_.call.fill_value || !job_.call.skips_nan) return;
    quotients_.fill_empty(sums.count.data(), segments.groups * segments.width,
                          job_.fill().value_or(0), job_.result().width, results);
  }

  const Job& job() const { return job_; }

 private:
  static void write_integers(const State& sums, std::size_t size, std::int64_t* results) {
    for (std::size_t i = 0; i < size; ++i) {
      if (std::abs(sums.high[i]) + std::abs(sums.low[i]) > 0x1p62 || sums.doubt[i] > 0)
        throw NeedsOtherRoute();
      results[i] = static_cast<std::int64_t>(sums.high[i]) + static_cast<std::int64_t>(sums.low[i]);
    }
  }

  const Job& job_;
  const RowSumKernels& kernels_ = RowSumKernels::get();
  const QuotientKernels& quotients_ = QuotientKernels::get();
};

class Spreads : public Sums {
 public:
  using Guide = Block<double>;  // The centres.
  static constexpr int kPasses = 2;

  using Sums::Sums;

  void reduce(const Segments& segments, int pass, const Guide& centres, State& sums) const {
    if (pass == 0) return Sums::reduce(segments, pass, {}, sums);
    RowSumKernels::get().add_squares(segments, job().result(), job().call.skips_nan, centres, sums);
    sums.exact = false;
  }

  void finish(const Segments& segments, int pass, Guide& centres, State& sums,
              std::byte* results) const {
    constexpr Quotient kMean{format_of(DType::kFloat64), true};
    const std::size_t size = segments.groups * segments.width;
    if (pass == 0) {
      // Kernels read them in whole vectors.
      std::fill_n(&centres[size], kPadding, 0);
      return round(segments, sums, kMean, nullptr, reinterpret_cast<std::byte*>(centres.data()));
    }
    // Each sum is read before its mean is written.
    round(segments, sums, kMean, centres.data(), reinterpret_cast<std::byte*>(sums.high.data()));
    for (std::size_t i = 0; i < size; ++i) {
      if (is_off_centre(centres[i], sums.high[i])) throw NeedsOtherRoute();
    }
    for (std::size_t i = 0; job().result().width == 8 && i < size; ++i) {
      if (!needs_scaling(centres[i], sums.high[i])) continue;
      // Scaling would change nothing for a cell of zeros.
      for_each_value(job(), segments, i,
                     [](double value) { return value == 0 ? true : throw NeedsOtherRoute(); });
    }
    write_spreads(job(), sums, size, results);
    fill_skipped(segments, sums, results);
  }
};

// Gives the result of an empty group to each cell for which is_empty(cell, its bits).
template <class Predicate>
void fill_where(const Job& job, std::byte* results, std::size_t size, const Predicate is_empty) {
  visit_width(job.result().width, [&]<class Bits>(Bits) {
    const auto fill = static_cast<Bits>(job.empty_result().value_or(0));
    auto* cells = reinterpret_cast<Bits*>(results);
    for (std::size_t i = 0; i < size; ++i) cells[i] = chosen(is_empty(i, cells[i]), fill, cells[i]);
  });
}

class Extremes {
 public:
  using State = Leaders;
  struct Guide {};
  static constexpr int kPasses = 1;

  explicit Extremes(const Job& job) : job_(job) { ranking_.nans_win = !job.call.skips_nan; }

  bool writes_short() const { return !finds_rows_ && (ranking_.nans_win || !job_.call.fill_value); }
  std::size_t write_short(const Segments& segments, const ResultRows& results) const {
    return kernels_.write(segments, ranking_, results);
  }

  void reduce(const Segments& segments, int /*pass*/, const Guide& /*guide*/,
              State& leaders) const {
    kernels_.lead(segments, ranking_, finds_rows_, leaders);
  }

  void merge(State& total, const State& part, std::size_t size) const {
    visit_width(ranking_.format.width, [&]<class Bits>(Bits) {
      auto* keys = reinterpret_cast<Bits*>(total.keys.data());
      const auto* others = reinterpret_cast<const Bits*>(part.keys.data());
      for (std::size_t i = 0; i < size; ++i) {
        if (finds_rows_ && others[i] >= keys[i])
          total.rows[i] =
              others[i] > keys[i] ? part.rows[i] : std::min(total.rows[i], part.rows[i]);
        keys[i] = std::max(keys[i], others[i]);
      }
    });
  }

  void finish(const Segments& segments, int /*pass*/, Guide& /*guide*/, const State& leaders,
              std::byte* results) const {
    const std::size_t size = segments.groups * segments.width;
    if (finds_rows_) {
      std::copy_n(leaders.rows.data(), size, reinterpret_cast<std::int64_t*>(results));
    } else {
      kernels_.decode(leaders, size, ranking_, results);
    }
    if (ranking_.nans_win || (!finds_rows_ && !job_.call.fill_value)) return;
    // Where NaNs lose, they lead only a cell that has nothing else.
    visit_width(ranking_.format.width, [&]<class Bits>(Bits) {
      const auto* keys = reinterpret_cast<const Bits*>(leaders.keys.data());
      fill_where(job_, results, size,
                 [&, format = ranking_.format](std::size_t i, std::uint64_t bits) {
                   return finds_rows_ ? keys[i] == 0 : format.is_nan(bits);
                 });
    });
  }

 private:
  const Job& job_;
  Ranking ranking_ = job_.ranking();
  const bool finds_rows_ = finds_places(job_.call.op);
  const RowExtremeKernels& kernels_ = RowExtremeKernels::get();
};

}  // namespace tallymark::cpu::reduce_by
