#include "cpu/ops/reduce_by/kernels/slabs.h"

#include <bit>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/slabs.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/floats-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using reduce_by::Four;
using reduce_by::Magnitudes;

template <class Float>
Four<Magnitudes> add_slabs_of(const Four<const std::byte*> slabs, const std::uint32_t* groups,
                              std::size_t size, Four<double>* sums) {
  const hn::ScalableTag<float> d;
  const hn::CappedTag<double, 4> dd;
  const hn::Rebind<float, decltype(dd)> df;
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
    HWY_ALIGN std::array<float, 4 * hn::MaxLanes(d)> by_id;
    hn::StoreInterleaved4(load(0), load(1), load(2), load(3), d, by_id.data());
    for (std::size_t i = 0; i < at.lanes; ++i) {
      double* sum = sums[groups[at.offset + i]].data();
      for (std::size_t k = 0; k < 4; k += hn::Lanes(dd)) {
        const auto addend = hn::PromoteTo(dd, hn::Load(df, &by_id[4 * i + k]));
        hn::StoreU(hn::Add(hn::LoadU(dd, sum + k), addend), dd, sum + k);
      }
    }
  });
  const auto magnitudes = [&](const Range& range) TALLYMARK_SIMD_LAMBDA {
    return Magnitudes{std::bit_cast<float>(hn::ReduceMax(Range::Words(), range.top)),
                      std::bit_cast<float>(hn::ReduceMin(Range::Words(), range.bottom))};
  };
  return {magnitudes(ranges[0]), magnitudes(ranges[1]), magnitudes(ranges[2]),
          magnitudes(ranges[3])};
}

Four<Magnitudes> add_slabs(const Four<const std::byte*>& slabs, ElementFormat format,
                           const std::uint32_t* groups, std::size_t size, Four<double>* sums) {
  return visit_float(format, [&]<class Float>(Float*) HWY_ATTR {
    using Narrow = std::conditional_t<sizeof(Float) == 8, float, Float>;
    return add_slabs_of<Narrow>(slabs, groups, size, sums);
  });
}

const reduce_by::SlabKernels* slab_kernels() {
  static constexpr reduce_by::SlabKernels kTable{add_slabs};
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
