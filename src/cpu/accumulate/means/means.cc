// Sums with their counts. Floats add on a grid if a sample finds them close together, and otherwise
// or for the cells that this leaves open in cascades, and last in wide sums.
#include "cpu/accumulate/means/means.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>

#include "cpu/accumulate/accumulator.h"
#include "cpu/accumulate/counters.h"
#include "cpu/accumulate/means/kernels/counted.h"
#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/accumulate/sums/kernels/integers.h"
#include "cpu/accumulate/sums/kernels/rounding.h"

namespace tallymark::cpu::accumulate {
namespace {

using exact::Limb;

constexpr ElementFormat kDouble = format_of(DType::kFloat64);

struct Finish : Quotient {
  std::optional<std::uint64_t> fill;
};

// What every arithmetic here has.
struct Adding {
  static constexpr bool kCounts = false;  // Whether its cells hold their counts.

  static std::size_t width() { return 1; }

  ElementFormat values;
  exact::Grid grid{};
  bool* met_huge = nullptr;
};

template <class Cell>
struct Counted : Adding {
  using Value = Cell;
  static constexpr bool kCounts = true;
  static constexpr bool kLimbs = std::is_same_v<Cell, CountedLimbs>;
  static constexpr Costs kCosts{sizeof(Cell), kLimbs ? .9 : .6, kLimbs ? .6 : .3, 2};

  static Value identity() { return {}; }
  void add(Value* table, Places places, const Addends& addends) const {
    if constexpr (kLimbs) {
      CountedKernels::get().add_to_limbs(table, places, addends, values, grid);
    } else {
      *met_huge |= CountedKernels::get().add_to_words(table, places, addends, values, grid);
    }
  }
  static void merge(Value& total, Value value) {
    for (std::size_t i = 0; i < value.size(); ++i) total[i] += value[i];
  }
  void estimate(const Value* cells, std::size_t size, bool /*may_overflow*/,
                Estimates& sums) const {
    if constexpr (kLimbs) {
      CountedKernels::get().estimate_limbs(cells, size, grid, sums);
    } else {
      CountedKernels::get().estimate_words(cells, size, grid, sums);
    }
  }
};

// For more integers than a counted cell can take.
struct LongIntegers : Adding {
  using Value = Int128;
  static constexpr Costs kCosts{sizeof(Value) + 4, 1.6, .4, 3};

  static Value identity() { return 0; }
  void add(Value* table, Places places, const Addends& addends) const {
    IntegerSumKernels::get().add(table, sizeof *table, places, addends, values);
  }
  static void merge(Value& total, Value value) { total += value; }
  static void estimate(const Value* cells, std::size_t size, bool /*may_overflow*/,
                       Estimates& sums) {
    for (std::size_t i = 0; i < size; ++i) {
      sums.high[i] = static_cast<double>(cells[i]);
      sums.low[i] = static_cast<double>(cells[i] - static_cast<Value>(sums.high[i]));
      sums.doubt[i] = 0;
    }
  }
};

struct Cascades : Adding {
  using Value = Cascade;
  static constexpr Costs kCosts{sizeof(Cascade) + 4, 1.6, 4, 4};

  static Value identity() { return {}; }
  void add(Value* table, Places places, const Addends& addends) const {
    if (FloatSumKernels::get().add_to_cascades(table, places, addends, values)) *met_huge = true;
  }
  static void merge(Value& total, const Value& value) { total.merge(value); }
  static void estimate(const Value* cells, std::size_t size, bool may_overflow, Estimates& sums) {
    for (std::size_t i = 0; i < size; ++i) {
      Value sum = cells[i];
      const double doubt = sum.slack + std::abs(add_exactly(sum.low, sum.pending));
      sums.high[i] = sum.high;
      sums.low[i] = sum.low;
      sums.doubt[i] = may_overflow || std::isfinite(sum.high) ? doubt : 0;
    }
  }
};

struct WideSums : Adding {
  using Value = WideSum;
  static constexpr Costs kCosts{sizeof(WideSum) + 4, 4.4, 10, 100};

  static Value identity() { return {}; }
  void add(Value* table, Places places, const Addends& addends) const {
    add_to_wide_sums(table, places, addends, values);
  }
  static void merge(Value& total, const Value& value) { total.merge(value); }
};

template <class Arithmetic>
class QuotientTable final : public Table {
 public:
  QuotientTable(std::size_t cells, const Adding& adding, Finish finish)
      : sums_(cells, {{adding.values, adding.grid, &met_huge_}}), finish_(finish) {
    if (finish.divides && !Arithmetic::kCounts) counts_.emplace(cells);
  }

  std::size_t cells() const override { return sums_.cells(); }
  void grow(std::size_t cells) override {
    sums_.grow(cells);
    if (counts_) counts_->grow(cells);
  }

  bool add(const Batch& batch) override {
    sums_.add(batch.cells, batch.size, batch.addends);
    if (counts_) counts_->add(batch.cells, batch.size, batch.addends);
    return !(Arithmetic::kCounts && met_huge_);
  }

  void finish(Tables tables, std::size_t begin, std::size_t end, Output output,
              OpenCells& open) const override {
    // The merged cells stay in the L1 cache.
    constexpr std::size_t kStep = std::min(kBlockSize, 8192 / sizeof(Value));
    // Kernels read them in whole vectors, for which a table's spare cells are enough.
    const bool alone = tables.size() == 1 && sums_.rows() != nullptr && end <= cells();
    Buffer<Value> merged(
        alone ? 0 : std::min(kStep, end - begin) + (Arithmetic::kCounts ? kPadding : 0));
    Block<Limb> counts;
    for (std::size_t first = begin; first < end; first += kStep) {
      const std::size_t size = std::min(kStep, end - first);
      if (!Arithmetic::kCounts) std::fill_n(counts.data(), size, 0);
      bool may_overflow = false;
      for (const auto& table : tables) {
        const auto& own = static_cast<const QuotientTable&>(*table);
        if (!alone) {
          table == tables[0] ? own.sums_.copy_to(merged.data(), first, size)
                             : own.sums_.merge_into(merged.data(), first, size);
        }
        if (own.counts_) own.counts_->add_to(counts.data(), first, size);
        may_overflow |= own.met_huge_;
      }
      write(alone ? sums_.rows() + first : merged.data(), counts, may_overflow, first, size, output,
            open);
    }
  }

 private:
  using Value = Arithmetic::Value;

  void write(const Value* sums, const Block<Limb>& counts, bool may_overflow, std::size_t first,
             std::size_t size, Output output, OpenCells& open) const {
    if constexpr (std::is_same_v<Value, WideSum>) {
      for (std::size_t i = 0; i < size; ++i)
        write_quotient(sums[i], static_cast<double>(counts[i]), finish_, output.at(first + i));
    } else {
      Estimates estimates;
      sums_.operation().estimate(sums, size, may_overflow, estimates);
      for (std::size_t i = 0; !Arithmetic::kCounts && i < size; ++i)
        estimates.count[i] = static_cast<double>(counts[i]);
      round(estimates, first, size, output, open);
    }
  }

  void round(const Estimates& estimates, std::size_t first, std::size_t size, Output output,
             OpenCells& open) const {
    Block<std::uint32_t> unproved;
    const std::size_t found =
        QuotientKernels::get().round(estimates, size, finish_, output.at(first), unproved.data());
    for (std::size_t i = 0; i < found; ++i)
      open.push_back(static_cast<std::uint32_t>(first + unproved[i]));
    if (finish_.fill) {
      QuotientKernels::get().fill_empty(estimates.count.data(), size, *finish_.fill,
                                        output.cell_bytes, output.at(first));
    }
  }

  bool met_huge_ = false;
  Accumulator<Arithmetic> sums_;
  std::optional<Counters> counts_;
  Finish finish_;
};

template <class Arithmetic>
class Quotients final : public Operation {
 public:
  Quotients(const Adding& adding, Finish finish, std::unique_ptr<Operation> fallback = nullptr)
      : adding_(adding), finish_(finish), fallback_(std::move(fallback)) {}

  Costs costs() const override { return Arithmetic::kCosts; }
  std::unique_ptr<Table> make_table(std::size_t cells) const override {
    return std::make_unique<QuotientTable<Arithmetic>>(cells, adding_, finish_);
  }
  const Operation* fallback() const override { return fallback_.get(); }

  void clear(Output output) const override {
    visit_width(output.cell_bytes, [&]<class Bits>(Bits) {
      std::fill_n(reinterpret_cast<Bits*>(output.data), output.cells,
                  static_cast<Bits>(
                      finish_.fill.value_or(finish_.divides ? finish_.result.quiet_nan() : 0)));
    });
  }

 private:
  Adding adding_;
  Finish finish_;
  std::unique_ptr<Operation> fallback_;
};

double rounded(const WideSum& sum, exact::Count shift) {
  double value = 0;
  sum.write(kDouble, reinterpret_cast<std::byte*>(&value), shift);
  return value;
}

// A grid on which nearly all values have room, and most keep all their digits, if the sample
// allows.
std::optional<exact::Grid> grid_for(std::span<const std::uint64_t> sample, ElementFormat values,
                                    int depth_bits, exact::Count limbs) {
  // Only values this many bits below the usual ones are rounded.
  constexpr exact::Count kMinSpareBits = 6;
  const exact::FloatFormat format = values.float_format();
  exact::Count largest = 0;
  exact::Count total = 0;
  exact::Count count = 0;
  for (const std::uint64_t bits : sample) {
    const std::uint64_t magnitude = bits & (values.sign_bit() - 1);
    const auto field = static_cast<exact::Count>(magnitude >> format.fraction_bits);
    if (magnitude >= values.infinity) return std::nullopt;
    largest = std::max(largest, field);
    total += field;
    count += magnitude == 0 ? 0 : 1;
  }
  // Zeros say nothing of the others, which are then most likely near one.
  if (count == 0) total = largest = -format.min_exponent() - format.fraction_bits, count = 1;

  // The further the sample's largest is above the usual, the further may others be above that.
  const exact::Count lead = largest - total / count;
  const exact::Count headroom = 3 + lead;
  const exact::Count end = largest + format.min_exponent() + format.fraction_bits + headroom;
  const exact::Count limb_bits =
      std::min<exact::Count>(62 - depth_bits, limbs == 1 ? 50 : kMaxCountedLimbBits);
  const exact::Grid grid{end - limbs * limb_bits, limb_bits, limbs};
  const bool holds = headroom + lead + format.fraction_bits + kMinSpareBits <= limbs * limb_bits;
  // A quarter of a unit must not vanish.
  return holds && suits_anchors(grid) && grid.scale > -1000 ? std::optional(grid) : std::nullopt;
}

}  // namespace

void write_quotient(const WideSum& sum, double count, Quotient quotient, std::byte* result) {
  if (!quotient.divides) return sum.write(quotient.result, result);
  // Only a sum of doubles can be huge. Scaling it changes no digit of its mean.
  const exact::Count shift = std::abs(rounded(sum, 0)) < kHugeSum ? 0 : -128;
  const double high = rounded(sum, shift);
  WideSum rest = sum;
  if (std::isfinite(high)) {
    exact::Term term = exact::float_term(std::bit_cast<exact::Word>(-high), kDouble.float_format());
    term.exponent -= shift;
    rest.add(term);
  }
  Estimates one;
  one.high[0] = high;
  one.low[0] = rounded(rest, shift);
  one.doubt[0] = 0;
  one.count[0] = count;
  std::array<std::uint32_t, kPadding> unproved;
  QuotientKernels::get().round(one, 1, quotient, result, unproved.data());
  if (shift != 0 && std::isfinite(high)) *reinterpret_cast<double*>(result) *= 0x1p128;
}

std::unique_ptr<Operation> make_quotient(ElementFormat values,
                                         std::span<const std::uint64_t> sample, std::size_t depth,
                                         Quotient quotient, std::optional<std::uint64_t> fill) {
  const Finish finish{quotient, quotient.divides ? fill : std::nullopt};
  const auto depth_bits = static_cast<int>(std::bit_width(depth));
  const bool shallow = depth_bits <= kMaxCountBits;
  if (values.kind != Kind::kFloat) {
    const Adding adding{values, kIntegerGrid};
    if (!shallow) return std::make_unique<Quotients<LongIntegers>>(adding, finish);
    if (values.width < 8) return std::make_unique<Quotients<Counted<CountedWord>>>(adding, finish);
    return std::make_unique<Quotients<Counted<CountedLimbs>>>(adding, finish);
  }
  std::unique_ptr<Operation> best = std::make_unique<Quotients<WideSums>>(Adding{values}, finish);
  best = std::make_unique<Quotients<Cascades>>(Adding{values}, finish, std::move(best));
  const auto prefer = [&]<class Cell>(Cell, exact::Count limbs) {
    const auto grid = shallow ? grid_for(sample, values, depth_bits, limbs) : std::nullopt;
    if (grid)
      best = std::make_unique<Quotients<Counted<Cell>>>(Adding{values, *grid}, finish,
                                                        std::move(best));
  };
  prefer(CountedLimbs{}, 2);
  // One limb rounds too many values for the last places of a double.
  if (quotient.result.width < 8) prefer(CountedWord{}, 1);
  return best;
}

}  // namespace tallymark::cpu::accumulate
