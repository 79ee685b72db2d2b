#include "tallymark/unique.h"

#include <utility>

#include "core/layout.h"
#include "core/unique.h"
#include "cpu/unique/rows/rows.h"
#include "cpu/unique/unique.h"
#include "ops/threads.h"

namespace tallymark {
namespace {

UniqueSlices with_shape(UniqueResult<std::byte> result, const ArrayView& x, std::int64_t axis,
                        const Slices& slices) {
  // Empty slices are all equal.
  const std::size_t bytes = slices.first.size * slices.first.format.width;
  auto [shape, strides] = stacked_slices(
      x, axis,
      bytes == 0 ? std::min<std::size_t>(slices.rows.size, 1) : result.values.size() / bytes);
  return {{std::move(result.values), x.dtype, std::move(shape), std::move(strides)},
          std::move(result.index),
          std::move(result.inverse),
          std::move(result.counts)};
}

}  // namespace

UniqueResult<std::byte> unique(const ArrayView& x, UniqueOptions options) {
  return cpu::unique(c_order("unique", "x", x), options, threads());
}

UniqueSlices unique_along(const ArrayView& x, std::int64_t axis, UniqueOptions options) {
  const Slices slices = slices_along("unique", x, axis);
  return with_shape(cpu::unique_rows(slices, options, threads()), x, axis, slices);
}

UniqueResult<std::byte> unique_consecutive(const ArrayView& x, UniqueOptions options) {
  return cpu::unique_consecutive(c_order("unique_consecutive", "x", x), options, threads());
}

UniqueSlices unique_consecutive_along(const ArrayView& x, std::int64_t axis,
                                      UniqueOptions options) {
  const Slices slices = slices_along("unique_consecutive", x, axis);
  return with_shape(cpu::unique_consecutive_rows(slices, options, threads()), x, axis, slices);
}

PaddedResult<std::byte> unique_padded(const ArrayView& x, const ArrayView& fill_value,
                                      PaddedOptions options) {
  return cpu::unique_padded(check_padded(x, fill_value, options.size, options.equal_nan),
                            threads());
}

}  // namespace tallymark
