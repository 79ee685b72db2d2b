#include "cpu/accumulate/means/kernels/counted.h"

#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/accumulate/sums/kernels/rounding.h"
#include "cpu/read/kernels/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/means/kernels/counted.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/kernels/groups-inl.h"
#include "cpu/accumulate/means/kernels/exact-inl.h"
#include "cpu/accumulate/means/kernels/floats-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// Each lane goes to another cell, so wider vectors would save little.
using Words = hn::CappedTag<std::uint64_t, 4>;
using Signed = hn::RebindToSigned<Words>;
using Doubles = hn::RebindToFloat<Words>;
constexpr std::size_t kLanes = hn::MaxLanes(Words());

// Each half of a word has room for a count.
constexpr std::uint64_t kUpperOne = std::uint64_t{1} << 32;

// Adds to each element's cell the words that split(at, rows) writes for it.
template <class Cell, class Split>
HWY_INLINE void add_rows(Cell* table, Places places, const Addends& addends,
                         std::size_t payload_bytes, const Split& split) {
  constexpr std::size_t kWords = std::tuple_size_v<Cell>;
  const hn::CappedTag<std::uint64_t, kWords> d;
  const auto add = [&](auto at) TALLYMARK_SIMD_LAMBDA {
    HWY_ALIGN std::array<std::uint64_t, kLanes * kWords> rows;
    split(at, rows.data());
    HWY_UNROLL(4)
    for (std::size_t j = 0; j < at.lanes; ++j) {
      std::uint64_t* cell = table[places.cells[at.offset + j]].data();
      for (std::size_t k = 0; k < kWords; k += hn::Lanes(d))
        hn::StoreU(hn::Add(hn::LoadU(d, cell + k), hn::Load(d, &rows[j * kWords + k])), d,
                   cell + k);
    }
  };
  for_each_group<kLanes>(table, places, addends, payload_bytes, Distance::kShared, add);
}

// Calls add(values) with floats or doubles.
template <class Add>
HWY_INLINE auto visit_floats(const Addends& addends, std::size_t size, ElementFormat values,
                             const Add& add) {
  if (values.width == 4) return add(reinterpret_cast<const float*>(addends.payloads));
  BatchOf<double> storage;
  return add(FloatSumKernels::get().to_doubles(addends.payloads, size, values, storage.data()));
}

// Rounds under 2^51 units to whole ones, and back.
class Units {
 public:
  HWY_INLINE explicit Units(exact::Count exponent)
      : anchor_(hn::Set(Doubles(), anchor_for(exponent))) {}

  // Returns their number, and writes what they are worth.
  HWY_INLINE hn::Vec<Words> count(hn::Vec<Doubles> value, hn::Vec<Doubles>& worth) const {
    const auto anchored = hn::Add(value, anchor_);
    worth = hn::Sub(anchored, anchor_);
    return hn::Sub(hn::BitCast(Words(), anchored), hn::BitCast(Words(), anchor_));
  }

  HWY_INLINE hn::Vec<Doubles> worth(hn::Vec<Words> units) const {
    return hn::Sub(hn::BitCast(Doubles(), hn::Add(units, hn::BitCast(Words(), anchor_))), anchor_);
  }

 private:
  hn::Vec<Doubles> anchor_;
};

bool add_to_words(CountedWord* table, Places places, const Addends& addends, ElementFormat values,
                  exact::Grid grid) {
  const Words du;
  // The usual type saves a pass, which took a fifth of the time.
  if (values.kind == Kind::kSigned && values.width == 4) {
    const auto* integers = reinterpret_cast<const std::int32_t*>(addends.payloads);
    add_rows(table, places, addends, values.width,
             [&](auto at, std::uint64_t* rows) TALLYMARK_SIMD_LAMBDA {
               const auto wide =
                   hn::PromoteTo(Signed(), at.load(hn::Rebind<std::int32_t, Words>(), integers));
               hn::StoreInterleaved2(hn::BitCast(du, wide), hn::Set(du, 1), du, rows);
             });
    return false;
  }
  if (values.kind != Kind::kFloat) {
    BatchOf<std::uint64_t> words;
    IntegerKernels::get().widen(addends.payloads, places.size, values, words.data());
    add_rows(table, places, addends, values.width,
             [&](auto at, std::uint64_t* rows) TALLYMARK_SIMD_LAMBDA {
               hn::StoreInterleaved2(at.load(du, words.data()), hn::Set(du, 1), du, rows);
             });
    return false;
  }
  return visit_floats(
      addends, places.size, values, [&]<class Float>(const Float* floats) TALLYMARK_SIMD_LAMBDA {
        const Units units(grid.scale);
        // Within this range, a number of units has no higher bit.
        const auto range = hn::Set(du, std::uint64_t{1} << grid.limb_bits);
        auto bits = hn::Zero(du);
        const auto split = [&](auto at, std::uint64_t* rows) TALLYMARK_SIMD_LAMBDA {
          const auto value =
              load_doubles<Float>(Doubles(), at, reinterpret_cast<const BitsOf<Float>*>(floats));
          hn::Vec<Doubles> worth;
          const auto limb = units.count(value, worth);
          bits = hn::Or(bits, hn::Add(limb, range));
          const auto whole = hn::RebindMask(du, hn::Eq(worth, value));
          hn::StoreInterleaved2(
              limb, hn::IfThenElse(whole, hn::Set(du, 1), hn::Set(du, kUpperOne + 1)), du, rows);
        };
        add_rows(table, places, addends, values.width, split);
        return !hn::AllBits0(du, hn::ShiftRightSame(bits, static_cast<int>(grid.limb_bits) + 1));
      });
}

void add_integers(CountedLimbs* table, Places places, const Addends& addends,
                  ElementFormat values) {
  const Words d;
  const auto* words = reinterpret_cast<const std::uint64_t*>(addends.payloads);
  const auto sign = hn::Set(d, values.kind == Kind::kSigned ? std::uint64_t{1} << 31 : 0);
  add_rows(table, places, addends, values.width,
           [&](auto at, std::uint64_t* rows) TALLYMARK_SIMD_LAMBDA {
             const auto word = at.load(d, words);
             const auto top = hn::Sub(hn::Xor(hn::ShiftRight<32>(word), sign), sign);
             hn::StoreInterleaved4(hn::And(word, hn::Set(d, UINT32_MAX)), top, hn::Set(d, 1),
                                   hn::Zero(d), d, rows);
           });
}

// As for a sum on a grid, but what is too fine for the low limb is rounded.
void add_to_limbs(CountedLimbs* table, Places places, const Addends& addends, ElementFormat values,
                  exact::Grid grid) {
  if (values.kind != Kind::kFloat) return add_integers(table, places, addends, values);
  visit_floats(
      addends, places.size, values, [&]<class Float>(const Float* floats) TALLYMARK_SIMD_LAMBDA {
        const Words du;
        const Units low_units(grid.scale);
        const Units top_units(grid.scale + grid.limb_bits);
        const auto bound = hn::Set(Doubles(), power_of_two(grid.scale + 2 * grid.limb_bits));
        const auto split = [&](auto at, std::uint64_t* rows) TALLYMARK_SIMD_LAMBDA {
          const auto value =
              load_doubles<Float>(Doubles(), at, reinterpret_cast<const BitsOf<Float>*>(floats));
          hn::Vec<Doubles> worth;
          const auto top = top_units.count(value, worth);
          const auto rest = hn::Sub(value, worth);
          const auto low = low_units.count(rest, worth);
          const auto fits = hn::RebindMask(du, hn::Lt(hn::Abs(value), bound));
          const auto whole = hn::RebindMask(du, hn::Eq(worth, rest));
          hn::StoreInterleaved4(low, top,
                                hn::IfThenElse(fits, hn::Set(du, 1), hn::Set(du, kUpperOne)),
                                hn::IfThenZeroElse(whole, hn::Set(du, 1)), du, rows);
        };
        add_rows(table, places, addends, values.width, split);
      });
}

HWY_INLINE hn::Vec<Words> shifted_down(hn::Vec<Words> number, exact::Count bits) {
  return hn::BitCast(Words(),
                     hn::ShiftRightSame(hn::BitCast(Signed(), number), static_cast<int>(bits)));
}

// Each rounded value is within half a unit.
void estimate_words(const CountedWord* cells, std::size_t size, exact::Grid grid, Estimates& sums) {
  const Words du;
  const Doubles d;
  const Units ones(0);
  const Units units(grid.scale);
  const Units upper_units(grid.scale + 32);
  const Units quarters(grid.scale - 2);
  const auto lower_half = hn::Set(du, kUpperOne - 1);
  for (std::size_t i = 0; i < size; i += kLanes) {
    hn::Vec<Words> sum, count;  // NOLINT(readability-isolate-declaration)
    hn::LoadInterleaved2(du, cells[i].data(), sum, count);
    auto high = upper_units.worth(shifted_down(sum, 32));
    hn::Store(two_sum(high, units.worth(hn::And(sum, lower_half))), d, &sums.low[i]);
    hn::Store(high, d, &sums.high[i]);
    hn::Store(quarters.worth(hn::ShiftRight<32>(count)), d, &sums.doubt[i]);
    hn::Store(ones.worth(hn::And(count, lower_half)), d, &sums.count[i]);
  }
}

// After the carry, the top limb's error in a double has at most 11 bits, and so joins the low limb
// exactly.
void estimate_limbs(const CountedLimbs* cells, std::size_t size, exact::Grid grid,
                    Estimates& sums) {
  const Words du;
  const Doubles d;
  const Units ones(0);
  const Units low_units(grid.scale);
  const Units top_units(grid.scale + grid.limb_bits);
  const Units upper_units(grid.scale + grid.limb_bits + 32);
  const Units quarters(grid.scale - 2);
  const auto lower_half = hn::Set(du, kUpperOne - 1);
  const auto low_bits = hn::Set(du, (std::uint64_t{1} << grid.limb_bits) - 1);
  for (std::size_t i = 0; i < size; i += kLanes) {
    hn::Vec<Words> low, top, count, rounded;  // NOLINT(readability-isolate-declaration)
    hn::LoadInterleaved4(du, cells[i].data(), low, top, count, rounded);
    top = hn::Add(top, shifted_down(low, grid.limb_bits));
    auto high = upper_units.worth(shifted_down(top, 32));
    const auto error = two_sum(high, top_units.worth(hn::And(top, lower_half)));
    const auto sound = hn::RebindMask(d, hn::Eq(hn::ShiftRight<32>(count), hn::Zero(du)));
    hn::Store(high, d, &sums.high[i]);
    hn::Store(hn::Add(error, low_units.worth(hn::And(low, low_bits))), d, &sums.low[i]);
    hn::Store(hn::IfThenElse(sound, quarters.worth(rounded), hn::Inf(d)), d, &sums.doubt[i]);
    hn::Store(ones.worth(hn::And(count, lower_half)), d, &sums.count[i]);
  }
}

const CountedKernels* counted_kernels() {
  static constexpr CountedKernels kTable{add_to_words, add_to_limbs, estimate_words,
                                         estimate_limbs};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(CountedKernels, counted_kernels)
}
#endif
