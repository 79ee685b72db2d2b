// Counts, and sums of integers.
#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "cpu/accumulate/counters.h"
#include "cpu/accumulate/sums/kernels/integers.h"
#include "cpu/accumulate/sums/kernels/rounding.h"
#include "cpu/accumulate/sums/pairs.h"
#include "cpu/accumulate/sums/sums.h"
#include "cpu/accumulate/table.h"

namespace tallymark::cpu::accumulate {
namespace {

using exact::Limb;

template <class Total>
void write_totals(const Total* totals, std::size_t first, std::size_t count, ElementFormat format,
                  std::byte* results, OpenCells& open) {
  if (format.width == sizeof(Pair)) return write_integer_pairs(totals, count, results);
  const auto narrow = [&]<class Result>(Result* to) {
    bool fit = true;
    for (std::size_t i = 0; i < count; ++i) {
      to[i] = static_cast<Result>(totals[i]);
      fit &= static_cast<Result>(totals[i]) == totals[i];
    }
    for (std::size_t i = 0; !fit && i < count; ++i) {
      if (to[i] != totals[i]) open.push_back(static_cast<std::uint32_t>(first + i));
    }
  };
  if (format.kind != Kind::kFloat) {
    return format.width == 8 ? narrow(reinterpret_cast<std::int64_t*>(results))
                             : narrow(reinterpret_cast<std::int32_t*>(results));
  }
  if constexpr (sizeof(Total) == sizeof(Limb)) {
    RoundingKernels::get().round_limbs(totals, count, {0, 1, 1}, format, results);
  } else {
    constexpr exact::Count kBits = 42;
    constexpr Limb kMask = (Limb{1} << kBits) - 1;
    for (std::size_t i = 0; i < count; ++i) {
      std::array limbs{static_cast<Limb>(totals[i] & kMask),
                       static_cast<Limb>(totals[i] >> kBits & kMask),
                       static_cast<Limb>(totals[i] >> 2 * kBits)};
      const exact::Word bits = exact::round_to_float(exact::total_of(limbs.data(), {0, kBits, 3}),
                                                     format.float_format());
      std::memcpy(results + i * format.width, &bits, format.width);
    }
  }
}

class CountTable final : public Table {
 public:
  CountTable(std::size_t cells, ElementFormat result) : counters_(cells), result_(result) {}

  std::size_t cells() const override { return counters_.cells(); }
  void grow(std::size_t cells) override { counters_.grow(cells); }

  bool add(const Batch& batch) override {
    counters_.add(batch.cells, batch.size, batch.addends);
    return true;
  }

  void finish(Tables tables, std::size_t begin, std::size_t end, Output output,
              OpenCells& open) const override {
    const bool are_results = result_.kind != Kind::kFloat && result_.width == sizeof(Limb);
    Block<Limb> storage;
    for (std::size_t first = begin; first < end; first += kBlockSize) {
      const std::size_t count = std::min(kBlockSize, end - first);
      output.slice(first, count).fill_by([&](std::byte* results) {
        Limb* totals = are_results ? reinterpret_cast<Limb*>(results) : storage.data();
        std::fill_n(totals, count, 0);
        for (const auto& table : tables)
          static_cast<const CountTable&>(*table).counters_.add_to(totals, first, count);
        if (!are_results) write_totals(totals, first, count, result_, results, open);
      });
    }
  }

 private:
  Counters counters_;
  ElementFormat result_;
};

class Count final : public Operation {
 public:
  Count(std::size_t depth, ElementFormat result)
      : result_(result), in_place_(result.kind != Kind::kFloat && depth < result.sign_bit()) {}

  Costs costs() const override {
    return {sizeof(Counting::Value), .35, .1, .1, in_place_ ? InPlace::kAll : InPlace::kNone, .45};
  }

  std::unique_ptr<Table> make_table(std::size_t cells) const override {
    return std::make_unique<CountTable>(cells, result_);
  }

  void add_in_place(const Batch& batch, Output output, OpenCells& open) const override {
    if (!in_place_) return Operation::add_in_place(batch, output, open);
    const Distance distance = places_in(output, batch).distance;
    const auto add_run = [&](std::uint32_t cell, std::size_t count) {
      if (output.cell_bytes == 4) {
        reinterpret_cast<std::uint32_t*>(output.data)[cell] += static_cast<std::uint32_t>(count);
      } else {
        reinterpret_cast<std::uint64_t*>(output.data)[cell] += count;
      }
    };
    const auto add_runs = [&](const std::uint32_t* cells, std::size_t runs,
                              const std::uint32_t* starts) {
      for (std::size_t i = 0; i < runs; ++i) add_run(cells[i], starts[i + 1] - starts[i]);
    };
    count_hot_apart(kernels_, batch.cells, batch.size, add_run, [&](auto* cells, std::size_t size) {
      if (!count_by_runs(cells, size, add_runs))
        kernels_.add_ones(output.data, output.cell_bytes, {cells, size, distance}, batch.addends);
    });
  }

 private:
  const CellKernels& kernels_ = CellKernels::get();
  ElementFormat result_;
  bool in_place_;
};

// In totals that cannot overflow.
template <class Total>
struct Adding {
  using Value = Total;

  static Value identity() { return 0; }
  static std::size_t width() { return 1; }
  void add(Value* table, Places places, const Addends& addends) const {
    kernels->add(table, sizeof *table, places, addends, weights);
  }
  static void merge(Value& total, Value value) { total += value; }
  void finish(const Value* rows, std::size_t first, std::size_t count, std::byte* results,
              OpenCells& open) const {
    write_totals(rows, first, count, result, results, open);
  }

  ElementFormat weights;
  ElementFormat result;
  const IntegerSumKernels* kernels = &IntegerSumKernels::get();
};

// Most int64 are far smaller than their type allows. It gives up at the first that is not.
class SmallWeightsTable final : public TableOf<Adding<Limb>> {
 public:
  SmallWeightsTable(std::size_t cells, const Adding<Limb>& adding, int weight_bits)
      : TableOf(cells, adding), weight_bits_(weight_bits) {}

  bool add(const Batch& batch) override {
    const Adding<Limb>& adding = arithmetic();
    return adding.kernels->are_within(batch.addends.payloads, batch.size, adding.weights,
                                      weight_bits_) &&
           TableOf::add(batch);
  }

 private:
  int weight_bits_;
};

template <class Total>
class IntegerSum : public Operation {
 public:
  IntegerSum(ElementFormat weights, ElementFormat result) : adding_{weights, result} {}

  Costs costs() const override {
    const double words = sizeof(Total) == sizeof(Limb) ? 1 : 2;
    return {sizeof(Total),
            .6 * words,
            .2 * words,
            .3 * words,
            in_place() ? InPlace::kAll : InPlace::kNone,
            .9,
            3.5};
  }

  std::unique_ptr<Table> make_table(std::size_t cells) const override {
    return std::make_unique<TableOf<Adding<Total>>>(cells, adding_);
  }

  void add_in_place(const Batch& batch, Output output, OpenCells& open) const override {
    if (!in_place()) return Operation::add_in_place(batch, output, open);
    BatchOf<std::uint32_t> overflowed;
    const std::size_t count =
        adding_.kernels->add_checked(output.data, output.cell_bytes, places_in(output, batch),
                                     batch.addends, adding_.weights, overflowed.data());
    open.insert(open.end(), overflowed.data(), overflowed.data() + count);
  }

 protected:
  const Adding<Total>& adding() const { return adding_; }

 private:
  bool in_place() const { return adding_.result.kind != Kind::kFloat; }

  Adding<Total> adding_;
};

class SmallIntegerSum final : public IntegerSum<Limb> {
 public:
  SmallIntegerSum(ElementFormat weights, ElementFormat result, int weight_bits)
      : IntegerSum(weights, result), wide_(weights, result), weight_bits_(weight_bits) {}

  std::unique_ptr<Table> make_table(std::size_t cells) const override {
    return std::make_unique<SmallWeightsTable>(cells, adding(), weight_bits_);
  }

  const Operation* fallback() const override { return &wide_; }

 private:
  IntegerSum<Int128> wide_;
  int weight_bits_;
};

}  // namespace

std::unique_ptr<Operation> make_count(std::size_t depth, ElementFormat result) {
  return std::make_unique<Count>(depth, result);
}

std::unique_ptr<Operation> make_integer_sum(ElementFormat weights, std::size_t depth,
                                            ElementFormat result) {
  // Those that a weight may have, if `depth` of them are to fit a limb.
  const int weight_bits = 62 - static_cast<int>(std::bit_width(depth));
  if (std::cmp_less_equal(8 * weights.width, weight_bits + 1))
    return std::make_unique<IntegerSum<Limb>>(weights, result);
  if (weights.width == 8 && weight_bits > 0)
    return std::make_unique<SmallIntegerSum>(weights, result, weight_bits);
  return std::make_unique<IntegerSum<Int128>>(weights, result);
}

}  // namespace tallymark::cpu::accumulate
