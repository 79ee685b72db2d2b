#include "cpu/accumulate/sums/kernels/floats.h"

#include <array>
#include <bit>
#include <cmath>

#include "cpu/accumulate/sums/kernels/rounding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/sums/kernels/floats.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/kernels/groups-inl.h"
#include "cpu/accumulate/means/kernels/exact-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using exact::Limb;

// Each lane goes to another cell, so wider vectors would save little.
using Doubles = hn::CappedTag<double, 4>;
constexpr std::size_t kLanes = hn::MaxLanes(Doubles());

template <class At, class Float>
HWY_INLINE hn::Vec<Doubles> load_doubles(At at, const Float* floats) {
  const Doubles d;
  const auto v = at.load(hn::Rebind<Float, Doubles>(), floats);
  if constexpr (sizeof(Float) == 8) {
    return v;
  } else if constexpr (sizeof(Float) == 4) {
    return hn::PromoteTo(d, v);
  } else {
    return hn::PromoteTo(d, hn::PromoteTo(hn::Rebind<float, Doubles>(), v));
  }
}

template <class Float>
void doubles_from(const std::byte* elements, std::size_t size, double* doubles) {
  const auto* floats = reinterpret_cast<const Float*>(elements);
  for_each_vector(Doubles(), size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(floats);
    at.store(load_doubles(at, floats), Doubles(), doubles);
  });
}

// Highway's conversion of float16 gives no infinity or NaN on processors that lack the instruction.
void doubles_from_float16(const std::byte* elements, std::size_t size, double* doubles) {
  constexpr exact::FloatFormat kHalf = format_of(DType::kFloat16).float_format();
  doubles_from<hwy::float16_t>(elements, size, doubles);
  const auto* bits = reinterpret_cast<const std::uint16_t*>(elements);
  for (std::size_t i = 0; HWY_ARCH_X86 && HWY_TARGET > HWY_AVX2 && i < size; ++i) {
    if (const unsigned infinities = exact::infinities_in(bits[i], kHalf)) {
      doubles[i] = std::bit_cast<double>(
          exact::non_finite_float(infinities, format_of(DType::kFloat64).float_format()));
    }
  }
}

const double* to_doubles(const std::byte* elements, std::size_t size, ElementFormat format,
                         double* doubles) {
  if (format.width == 8) return reinterpret_cast<const double*>(elements);
  if (format.width == 4) {
    doubles_from<float>(elements, size, doubles);
  } else if (format.infinity == format_of(DType::kFloat16).infinity) {
    doubles_from_float16(elements, size, doubles);
  } else {
    doubles_from<hwy::bfloat16_t>(elements, size, doubles);
  }
  return doubles;
}

// Calls add(weights) with floats or doubles.
template <class Add>
HWY_INLINE void visit_weights(const Addends& addends, std::size_t size, ElementFormat format,
                              const Add& add) {
  if (format.width == 4) return add(reinterpret_cast<const float*>(addends.payloads));
  BatchOf<double> storage;
  add(to_doubles(addends.payloads, size, format, storage.data()));
}

void add_doubles(double* table, Places places, const Addends& addends, ElementFormat format) {
  visit_weights(addends, places.size, format, [&](const auto* weights) TALLYMARK_SIMD_LAMBDA {
    for_each_element(table, places, addends, sizeof *weights,
                     [=](std::size_t i, std::uint32_t cell)
                         TALLYMARK_SIMD_LAMBDA { table[cell] += weights[i]; });
  });
}

// A sum's error is a multiple of the finer addend's last place. If taking the other addend from the
// sum gives that one back, the error is at most half of that place, and so zero.
template <class Float>
std::size_t add_checked_to(Float* table, Places places, const Addends& addends,
                           ElementFormat format, std::uint32_t* rounded) {
  const Doubles d;
  std::size_t count = 0;
  visit_weights(addends, places.size, format, [&](const auto* weights) TALLYMARK_SIMD_LAMBDA {
    // Checking afterwards takes whole vectors, and lets more of the table's misses overlap.
    BatchOf<Float> totals;
    for_each_element(table, places, addends, sizeof *weights,
                     [&](std::size_t i, std::uint32_t cell) TALLYMARK_SIMD_LAMBDA {
                       const double total = totals[i] = table[cell];
                       table[cell] = static_cast<Float>(total + weights[i]);
                     });
    for_each_vector(d, places.size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      const auto total = load_doubles(at, totals.data());
      const auto weight = load_doubles(at, weights);
      auto sum = hn::Add(total, weight);
      if constexpr (sizeof(Float) == 4)
        sum = hn::PromoteTo(d, hn::DemoteTo(hn::Rebind<float, Doubles>(), sum));
      const auto exact =
          hn::And(hn::Eq(hn::Sub(sum, total), weight), hn::Eq(hn::Sub(sum, weight), total));
      if (hn::AllTrue(d, exact)) [[likely]] {
        return;
      }
      count += append_positions(d, at.offset, hn::Not(exact), rounded + count);
    });
  });
  for (std::size_t i = 0; i < count; ++i) rounded[i] = places.cells[rounded[i]];
  return count;
}

std::size_t add_checked(void* table, std::size_t width, Places places, const Addends& addends,
                        ElementFormat format, std::uint32_t* rounded) {
  if (width == 4)
    return add_checked_to(static_cast<float*>(table), places, addends, format, rounded);
  return add_checked_to(static_cast<double*>(table), places, addends, format, rounded);
}

// A weight below the grid's bound is under 2^51 top units. So adding the top anchor rounds it to
// whole units, and taking those from it is exact. The rest, at most half a top unit, is rounded to
// low units in the same way. The weight fits if the last rounding changed nothing.
template <std::size_t kLimbs, class Float>
HWY_INLINE void add_pieces(Limb* table, Places places, const Float* weights, const Addends& addends,
                           exact::Grid grid, std::vector<Misfit>& misfits) {
  const Doubles d;
  const hn::RebindToSigned<Doubles> di;
  const auto low_anchor = hn::Set(d, anchor_for(grid.scale));
  const auto top_anchor = hn::Set(d, anchor_for(grid.scale + grid.limb_bits));
  const auto bound = hn::Set(d, power_of_two(grid.scale + grid.limbs * grid.limb_bits));
  auto* sums = reinterpret_cast<std::array<Limb, kLimbs>*>(table);
  BatchOf<std::uint32_t> positions;
  std::size_t found = 0;

  const auto add = [&](auto at) TALLYMARK_SIMD_LAMBDA {
    auto rest = load_doubles(at, weights);
    const auto small = hn::Lt(hn::Abs(rest), bound);
    const auto take = [&](auto anchor, auto& piece) TALLYMARK_SIMD_LAMBDA {
      const auto anchored = hn::Add(rest, anchor);
      piece = hn::Sub(hn::BitCast(di, anchored), hn::BitCast(di, anchor));
      return hn::Sub(anchored, anchor);
    };
    auto top = hn::Zero(di);
    auto low = hn::Zero(di);
    if constexpr (kLimbs == 2) rest = hn::Sub(rest, take(top_anchor, top));
    const auto fits = hn::And(small, hn::Eq(take(low_anchor, low), rest));
    if (!hn::AllTrue(d, fits)) [[unlikely]] {
      found += append_positions(d, at.offset, hn::Not(fits), &positions[found]);
      top = hn::IfThenElseZero(hn::RebindMask(di, fits), top);
      low = hn::IfThenElseZero(hn::RebindMask(di, fits), low);
    }
    if constexpr (kLimbs == 1) {
      HWY_ALIGN std::array<Limb, kLanes> pieces;
      hn::Store(low, di, pieces.data());
      for (std::size_t j = 0; j < at.lanes; ++j) table[places.cells[at.offset + j]] += pieces[j];
    } else {
      const hn::Full128<Limb> d2;
      const auto add_pair = [&](std::size_t j, auto pair) TALLYMARK_SIMD_LAMBDA {
        if (j >= at.lanes) return;
        Limb* sum = sums[places.cells[at.offset + j]].data();
        hn::StoreU(hn::Add(hn::LoadU(d2, sum), pair), d2, sum);
      };
      const auto even = hn::InterleaveLower(di, low, top);
      const auto odd = hn::InterleaveUpper(di, low, top);
      add_pair(0, hn::ExtractBlock<0>(even));
      add_pair(1, hn::ExtractBlock<0>(odd));
      add_pair(2, hn::ExtractBlock<kLanes / 4>(even));
      add_pair(3, hn::ExtractBlock<kLanes / 4>(odd));
    }
  };
  for_each_group<kLanes>(sums, places, addends, sizeof(Float), Distance::kShared, add);
  for (std::size_t i = 0; i < found; ++i) misfits.push_back({positions[i], weights[positions[i]]});
}

void add_on_grid(Limb* table, Places places, const Addends& addends, ElementFormat format,
                 exact::Grid grid, std::vector<Misfit>& misfits) {
  visit_weights(addends, places.size, format, [&](const auto* weights) TALLYMARK_SIMD_LAMBDA {
    if (grid.limbs == 1) return add_pieces<1>(table, places, weights, addends, grid, misfits);
    add_pieces<2>(table, places, weights, addends, grid, misfits);
  });
}

// One step of a cascade in each pair of lanes: `sums` has high and low, `errors` has pending and
// slack, and the weight is the first of its pair.
template <class D, class V>
HWY_INLINE void cascade(D d, V weights, V& sums, V& errors) {
  const V error = two_sum(sums, hn::InterleaveLower(d, weights, errors));
  errors = hn::Add(hn::AndNot(hn::Dup128VecFromValues(d, 0.0, -0.0), error),
                   hn::OddEven(errors, hn::Zero(d)));
}

// Adds the first weight of each 128-bit block to a cell: `first`, and `second` if there are two.
template <class D>
HWY_INLINE void add_blocks(D d, hn::Vec<D> weights, Cascade* first, Cascade* second) {
  const hn::Full128<double> d2;
  auto* a = reinterpret_cast<double*>(first);
  if constexpr (hn::MaxLanes(D()) == 2) {
    auto sums = hn::LoadU(d, a);
    auto errors = hn::LoadU(d, a + 2);
    cascade(d, weights, sums, errors);
    hn::StoreU(sums, d, a);
    hn::StoreU(errors, d, a + 2);
  } else if (first == second) {
    add_blocks(d2, hn::LowerHalf(d2, weights), first, nullptr);
    add_blocks(d2, hn::UpperHalf(d2, weights), second, nullptr);
  } else {
    auto* b = reinterpret_cast<double*>(second);
    auto sums = hn::Combine(d, hn::LoadU(d2, b), hn::LoadU(d2, a));
    auto errors = hn::Combine(d, hn::LoadU(d2, b + 2), hn::LoadU(d2, a + 2));
    cascade(d, weights, sums, errors);
    hn::StoreU(hn::LowerHalf(d2, sums), d2, a);
    hn::StoreU(hn::LowerHalf(d2, errors), d2, a + 2);
    hn::StoreU(hn::UpperHalf(d2, sums), d2, b);
    hn::StoreU(hn::UpperHalf(d2, errors), d2, b + 2);
  }
}

bool add_to_cascades(Cascade* table, Places places, const Addends& addends, ElementFormat format) {
  const Doubles d;
  const hn::Repartition<std::uint32_t, Doubles> d32;
  // In the high half of each double, less the bits of infinity: huge ones come out on top.
  constexpr auto high_half = [](double value) {
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 32) * 2 - 0xFFE0'0000;
  };
  auto largest = hn::Zero(d32);
  BatchOf<double> storage;
  const double* weights = to_doubles(addends.payloads, places.size, format, storage.data());
  const auto add = [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = at.load(d, weights);
    const auto bits = hn::BitCast(d32, v);
    largest = hn::Max(largest, hn::Sub(hn::Add(bits, bits), hn::Set(d32, 0xFFE0'0000)));
    // Lanes past the end add zeros.
    const auto cell = cells_at(at, places);
    add_blocks(d, v, table + cell(0), table + cell(2));
    add_blocks(d, hn::InterleaveUpper(d, v, v), table + cell(1), table + cell(3));
  };
  for_each_group<kLanes>(table, places, addends, format.width, Distance::kShared, add);
  return hn::ReduceMax(d32, hn::DupOdd(largest)) >= high_half(kHugeWeight);
}

const FloatSumKernels* float_sum_kernels() {
  static constexpr FloatSumKernels kTable{to_doubles, add_doubles, add_checked, add_on_grid,
                                          add_to_cascades};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(FloatSumKernels, float_sum_kernels)
}
#endif
