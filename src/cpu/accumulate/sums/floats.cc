// Sums of floats. An exact one tries three arithmetics, each the fallback of the one before:
//
//   grid     One or two integers, for weights that a sample finds close together. The few that do
//            not fit are listed, and join their cells at the end. Many make it give up.
//   cascade  Four doubles, for any weights. It leaves a cell open if it cannot prove its rounding.
//   wide     Integers for every exponent.
#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/accumulate/sums/kernels/rounding.h"
#include "cpu/accumulate/sums/pairs.h"
#include "cpu/accumulate/sums/sums.h"
#include "cpu/accumulate/sums/wide_sum.h"
#include "cpu/accumulate/table.h"

namespace tallymark::cpu::accumulate {
namespace {

using exact::Count;
using exact::Limb;

// What every arithmetic here has.
struct Floats {
  static std::size_t width() { return 1; }

  void write(const WideSum& sum, std::byte* to) const {
    if (long_sums == nullptr) return sum.write(result, to);
    *reinterpret_cast<Pair*>(to) = long_sums->pair_for(sum);
  }

  ElementFormat weights;
  ElementFormat result;
  LongSums* long_sums = nullptr;  // Set if the results are pairs.
  const FloatSumKernels* kernels = &FloatSumKernels::get();
};

struct Doubles : Floats {
  using Value = double;

  static Value identity() { return 0; }
  void add(Value* table, Places places, const Addends& addends) const {
    kernels->add_doubles(table, places, addends, weights);
  }
  static void merge(Value& total, Value value) { total += value; }
  void finish(const Value* rows, std::size_t /*first*/, std::size_t count, std::byte* results,
              OpenCells& /*open*/) const {
    if (result.width == 8) {
      std::copy_n(rows, count, reinterpret_cast<double*>(results));
    } else {
      std::copy_n(rows, count, reinterpret_cast<float*>(results));
    }
  }
};

struct WideSums : Floats {
  using Value = WideSum;

  static Value identity() { return {}; }
  void add(Value* table, Places places, const Addends& addends) const {
    add_to_wide_sums(table, places, addends, weights);
  }
  static void merge(Value& total, const Value& value) { total.merge(value); }
  void finish(const Value* rows, std::size_t /*first*/, std::size_t count, std::byte* results,
              OpenCells& /*open*/) const {
    for (std::size_t i = 0; i < count; ++i) write(rows[i], results + i * result.width);
  }
};

struct Cascades : Floats {
  using Value = Cascade;

  static Value identity() { return {}; }
  void add(Value* table, Places places, const Addends& addends) const {
    if (kernels->add_to_cascades(table, places, addends, weights)) *met_huge = true;
  }
  static void merge(Value& total, const Value& value) { total.merge(value); }
  void finish(const Value* rows, std::size_t first, std::size_t count, std::byte* results,
              OpenCells& open) const {
    if (long_sums != nullptr) return write_pairs(rows, first, count, results, open);
    Block<std::uint32_t> unproved;
    const std::size_t found =
        RoundingKernels::get().round_cascades(rows, count, result, results, unproved.data());
    for (std::size_t i = 0; i < found; ++i)
      open.push_back(static_cast<std::uint32_t>(first + unproved[i]));
  }

  bool* met_huge;
};

class CascadeTable final : public TableOf<Cascades> {
 public:
  CascadeTable(std::size_t cells, const Floats& floats) : TableOf(cells, {floats, &met_huge_}) {}

  // An infinity or NaN is right if it came from a weight, which is sure unless some were huge.
  void finish(Tables tables, std::size_t begin, std::size_t end, Output output,
              OpenCells& open) const override {
    TableOf::finish(tables, begin, end, output, open);
    if (std::ranges::none_of(tables, [](const auto& table) {
          return static_cast<const CascadeTable&>(*table).met_huge_;
        })) {
      return;
    }
    const auto open_non_finite = [&]<class Float>(Float) {
      for (std::size_t cell = begin; cell < end; ++cell) {
        if (!std::isfinite(*reinterpret_cast<const Float*>(output.at(cell))))
          open.push_back(static_cast<std::uint32_t>(cell));
      }
    };
    output.cell_bytes == 4 ? open_non_finite(float{}) : open_non_finite(double{});
  }

 private:
  bool met_huge_ = false;
};

struct Limbs : Floats {
  using Value = Limb;

  static Value identity() { return 0; }
  std::size_t width() const { return static_cast<std::size_t>(grid.limbs); }
  void add(Value* table, Places places, const Addends& addends) const {
    kernels->add_on_grid(table, places, addends, weights, grid, *misfits);
  }
  static void merge(Value& total, Value value) { total += value; }
  void finish(const Value* rows, std::size_t /*first*/, std::size_t count, std::byte* results,
              OpenCells& /*open*/) const {
    if (long_sums != nullptr) return write_pairs(rows, count, grid, results);
    RoundingKernels::get().round_limbs(rows, count, grid, result, results);
  }

  exact::Grid grid;
  std::vector<Misfit>* misfits;
};

class GridTable final : public TableOf<Limbs> {
 public:
  GridTable(std::size_t cells, const Floats& floats, exact::Grid grid)
      : TableOf(cells, {floats, grid, &misfits_}) {}

  bool add(const Batch& batch) override {
    const std::size_t known = misfits_.size();
    TableOf::add(batch);
    for (Misfit& misfit : std::span(misfits_).subspan(known))
      misfit.place = batch.cells[misfit.place];
    // A misfit costs a hundred times what another weight does.
    added_ += batch.size;
    return misfits_.size() <= added_ / 128 + 32;
  }

  void finish(Tables tables, std::size_t begin, std::size_t end, Output output,
              OpenCells& open) const override {
    TableOf::finish(tables, begin, end, output, open);
    std::vector<Misfit> misfits;
    for (const auto& table : tables) {
      std::ranges::copy_if(
          static_cast<const GridTable&>(*table).misfits_, std::back_inserter(misfits),
          [&](Misfit misfit) { return begin <= misfit.place && misfit.place < end; });
    }
    std::ranges::sort(misfits, {}, &Misfit::place);
    for (auto next = misfits.begin(); next != misfits.end();) {
      const std::uint32_t cell = next->place;
      WideSum sum = total_of(tables, cell);
      for (; next != misfits.end() && next->place == cell; ++next) sum.add(next->weight);
      arithmetic().write(sum, output.at(cell));
    }
  }

 private:
  WideSum total_of(Tables tables, std::size_t cell) const {
    const exact::Grid grid = arithmetic().grid;
    std::array<Limb, 2> limbs{};
    merge(tables, cell, 1, limbs.data());
    WideSum sum;
    for (Count exponent = grid.scale; const Limb limb : limbs) {
      exact::Term term = exact::integer_term(static_cast<exact::Word>(limb), true);
      term.exponent = std::exchange(exponent, exponent + grid.limb_bits);
      sum.add(term);
    }
    return sum;
  }

  std::vector<Misfit> misfits_;
  std::size_t added_ = 0;
};

// The narrowest grid that holds a sample with a little to spare, if any does.
std::optional<exact::Grid> grid_for(std::span<const exact::Word> sample, exact::FloatFormat format,
                                    std::size_t depth) {
  // Narrow enough that a sum of hundreds of pieces is still an exact double, which rounds faster.
  constexpr Count kMaxLimbBits = 43;
  constexpr Count kMinSpareBits = 2;

  // The exponents between which all bits lie.
  Count begin = INT32_MAX;
  Count end = INT32_MIN;
  for (const exact::Word word : sample) {
    const exact::Term term = exact::float_term(word, format);
    if (term.magnitude == 0) continue;
    begin = std::min(begin, term.exponent + std::countr_zero(term.magnitude));
    end = std::max(end, term.exponent + format.fraction_bits + 1);
  }
  if (begin > end) begin = -format.fraction_bits, end = 1;

  // Each limb has room for `depth` pieces, and for the carry from the limb below.
  const Count limb_bits = std::min(62 - static_cast<Count>(std::bit_width(depth)), kMaxLimbBits);
  const Count limbs = end - begin + kMinSpareBits <= limb_bits ? 1 : 2;
  const Count spare = limbs * limb_bits - (end - begin);
  // Unseen weights are more often far smaller than far larger, so most spare bits go below.
  const exact::Grid grid{end + (spare + 2) / 3 - limbs * limb_bits, limb_bits, limbs};
  if (spare < kMinSpareBits || end > format.end_exponent() || !suits_anchors(grid))
    return std::nullopt;
  return grid;
}

class FloatSum final : public Operation {
 public:
  enum class Method : std::uint8_t { kDoubles, kGrid, kCascade, kWide };

  FloatSum(const Floats& floats, Method method, std::unique_ptr<Operation> fallback,
           exact::Grid grid = {})
      : floats_(floats), method_(method), fallback_(std::move(fallback)), grid_(grid) {}

  Costs costs() const override {
    // Sums of weights that fit one limb are mostly exact in a double.
    InPlace in_place = InPlace::kFirst;
    if (floats_.result.width < floats_.weights.width || floats_.long_sums != nullptr)
      in_place = InPlace::kNone;
    if (floats_.result.width == 8 && (method_ == Method::kDoubles || grid_.limbs == 1))
      in_place = InPlace::kAll;
    const double checked = 1;
    const double wait = 3.5;
    if (method_ == Method::kDoubles) return {sizeof(double), .55, .15, .1, in_place, .55, wait};
    if (method_ == Method::kCascade) return {sizeof(Cascade), 1.4, 3, 1.3, in_place, checked, wait};
    if (method_ == Method::kWide) return {sizeof(WideSum), 4, 10, 30, in_place, checked, wait};
    if (grid_.limbs == 1) return {sizeof(Limb), .6, .15, .3, in_place, checked, wait};
    return {2 * sizeof(Limb), .65, .3, .6, in_place, checked, wait};
  }

  std::unique_ptr<Table> make_table(std::size_t cells) const override {
    if (method_ == Method::kDoubles)
      return std::make_unique<TableOf<Doubles>>(cells, Doubles{floats_});
    if (method_ == Method::kGrid) return std::make_unique<GridTable>(cells, floats_, grid_);
    if (method_ == Method::kCascade) return std::make_unique<CascadeTable>(cells, floats_);
    return std::make_unique<TableOf<WideSums>>(cells, WideSums{floats_});
  }

  const Operation* fallback() const override { return fallback_.get(); }

  void add_in_place(const Batch& batch, Output output, OpenCells& open) const override {
    if (floats_.long_sums != nullptr) return Operation::add_in_place(batch, output, open);
    if (method_ == Method::kDoubles && output.cell_bytes == 8) {
      return floats_.kernels->add_doubles(reinterpret_cast<double*>(output.data),
                                          places_in(output, batch), batch.addends, floats_.weights);
    }
    BatchOf<std::uint32_t> rounded;
    const std::size_t count =
        floats_.kernels->add_checked(output.data, output.cell_bytes, places_in(output, batch),
                                     batch.addends, floats_.weights, rounded.data());
    open.insert(open.end(), rounded.data(), rounded.data() + count);
  }

 private:
  Floats floats_;
  Method method_;
  std::unique_ptr<Operation> fallback_;
  exact::Grid grid_;
};

}  // namespace

std::unique_ptr<Operation> make_exact_sum(ElementFormat weights,
                                          std::span<const std::uint64_t> sample, std::size_t depth,
                                          ElementFormat result, LongSums* long_sums) {
  using enum FloatSum::Method;
  const Floats floats{weights, result, long_sums};
  auto sum = std::make_unique<FloatSum>(floats, kWide, nullptr);
  sum = std::make_unique<FloatSum>(floats, kCascade, std::move(sum));
  if (const auto grid = grid_for(sample, weights.float_format(), depth))
    return std::make_unique<FloatSum>(floats, kGrid, std::move(sum), *grid);
  return sum;
}

std::unique_ptr<Operation> make_inexact_sum(ElementFormat weights, ElementFormat result) {
  return std::make_unique<FloatSum>(Floats{weights, result}, FloatSum::Method::kDoubles, nullptr);
}

}  // namespace tallymark::cpu::accumulate
