#include "cpu/ops/reduce_by/kernels/slabs.h"

#include <bit>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/slabs.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/results-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using reduce_by::Four;
using reduce_by::Magnitudes;

template <class Float>
Four<Magnitudes> add_slabs_of(const Four<const std::byte*> slabs, const std::uint32_t* groups,
                              std::size_t size, Four<double>* sums) {
  using Lane = std::conditional_t<sizeof(Float) == 8, double, float>;
  const hn::ScalableTag<Lane> d;
  const hn::CappedTag<double, 4> dd;
  Four<Range> ranges;
  ranges.fill(Range::none());
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto load = [&](std::size_t slab) TALLYMARK_SIMD_LAMBDA {
      const auto* elements = reinterpret_cast<const BitsOf<Float>*>(slabs[slab]);
      at.read_ahead(elements);
      const auto floats = load_floats<Float>(d, at, elements);
      ranges[slab].meet(floats);
      return floats;
    };
    HWY_ALIGN std::array<Lane, 4 * hn::MaxLanes(d)> by_id;
    hn::StoreInterleaved4(load(0), load(1), load(2), load(3), d, by_id.data());
    for (std::size_t i = 0; i < at.lanes; ++i) {
      const std::size_t group = groups[at.offset + i];
      for (std::size_t k = 0; k < 4; k += hn::Lanes(dd)) {
        const auto addend = hn::Load(hn::Rebind<Lane, decltype(dd)>(), &by_id[4 * i + k]);
        if constexpr (sizeof(Float) == 8) {
          double* sum = &sums[2 * group][k];
          double* errors = &sums[2 * group + 1][k];
          auto total = hn::LoadU(dd, sum);
          hn::StoreU(hn::Add(hn::LoadU(dd, errors), two_sum(total, addend)), dd, errors);
          hn::StoreU(total, dd, sum);
        } else {
          double* sum = &sums[group][k];
          hn::StoreU(hn::Add(hn::LoadU(dd, sum), hn::PromoteTo(dd, addend)), dd, sum);
        }
      }
    }
  });
  const auto magnitudes = [&](const Range& range) TALLYMARK_SIMD_LAMBDA {
    const Range::Words du;
    if constexpr (sizeof(Float) == 8) {
      const std::uint64_t top = hn::ReduceMax(du, hn::DupOdd(range.top));
      const std::uint64_t bottom = hn::ReduceMin(du, hn::DupOdd(range.bottom));
      return Magnitudes{std::bit_cast<double>(top << 32 | UINT32_MAX),
                        std::bit_cast<double>(bottom << 32)};
    } else {
      return Magnitudes{std::bit_cast<float>(hn::ReduceMax(du, range.top)),
                        std::bit_cast<float>(hn::ReduceMin(du, range.bottom))};
    }
  };
  return {magnitudes(ranges[0]), magnitudes(ranges[1]), magnitudes(ranges[2]),
          magnitudes(ranges[3])};
}

Four<Magnitudes> add_slabs(const Four<const std::byte*>& slabs, ElementFormat format,
                           const std::uint32_t* groups, std::size_t size, Four<double>* sums) {
  return visit_float(format, [&]<class Float>(Float*) HWY_ATTR {
    return add_slabs_of<Float>(slabs, groups, size, sums);
  });
}

template <class Float>
void write_slabs_of(Four<double>* sums, const double* counts, std::size_t groups, bool divides,
                    const Four<std::byte*> results) {
  const Doubles d;
  const auto by_slab = [&](std::size_t first) TALLYMARK_SIMD_LAMBDA {
    Four<Vector> slabs;
    hn::LoadInterleaved4(d, sums[first].data(), slabs[0], slabs[1], slabs[2], slabs[3]);
    for (std::size_t i = 0; i < 4; ++i)
      hn::StoreU(hn::Zero(d), d, sums[first].data() + i * hn::Lanes(d));
    return slabs;
  };
  // Either way, a step takes two vectors from each slab.
  constexpr std::size_t kParts = sizeof(Float) == 8 ? 2 : 1;
  using Step = std::conditional_t<kParts == 2, Doubles, hn::Twice<HalfFloats>>;
  for_each_vector(Step(), groups, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Four<Vector> lower = by_slab(kParts * at.offset);
    const Four<Vector> upper = by_slab(kParts * at.offset + hn::Lanes(d));
    const auto count = [&](std::size_t first) TALLYMARK_SIMD_LAMBDA {
      return hn::LoadU(d, counts + at.offset + first);
    };
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < 4; ++i) {
      if constexpr (kParts == 2) {
        const Vector result =
            result_of<Float>(hn::ConcatEven(d, upper[i], lower[i]),
                             hn::ConcatOdd(d, upper[i], lower[i]), count(0), divides);
        store_bits(at, with_one_nan(result), results[i]);
      } else {
        store_bits(at,
                   divides ? bits_for<Float>(hn::Div(lower[i], count(0)),
                                             hn::Div(upper[i], count(hn::Lanes(d))))
                           : bits_for<Float>(lower[i], upper[i]),
                   results[i]);
      }
    }
  });
}

void write_slabs(Four<double>* sums, const double* counts, std::size_t groups, Quotient quotient,
                 const Four<std::byte*>& results) {
  visit_float(quotient.result, [&]<class Float>(Float*) HWY_ATTR {
    write_slabs_of<Float>(sums, counts, groups, quotient.divides, results);
  });
}

const reduce_by::SlabKernels* slab_kernels() {
  static constexpr reduce_by::SlabKernels kTable{add_slabs, write_slabs};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(reduce_by::SlabKernels, slab_kernels)
}
#endif
