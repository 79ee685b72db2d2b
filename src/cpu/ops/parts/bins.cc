#include "cpu/ops/parts/bins.h"

#include <algorithm>
#include <optional>

#include "cpu/accumulate/batch_reader.h"
#include "cpu/accumulate/float_mode.h"
#include "cpu/ops/histogram/binners.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::parts {
namespace {

histogram::Edges copy_of(const ArrayView& edges) {
  return histogram::Edges(
      {packed(c_order("histogram", "bins", edges), 1), edges.dtype, edges.shape});
}

}  // namespace

Array edges_to_count_by(const ArrayView& edges, DType x_dtype) {
  apply_isa_setting();
  const accumulate::DefaultFloatMode mode;
  histogram::Edges own = copy_of(edges);
  std::optional<histogram::Edges> wider = reaching_extremes(own, format_of(x_dtype));
  return (wider ? *wider : own).release();
}

Buffer<std::uint32_t> find_bins(const ArrayView& x, const ArrayView& edges, std::size_t threads) {
  apply_isa_setting();
  const accumulate::DefaultFloatMode mode;
  const Layout values = c_order("histogram", "x", x);
  const histogram::Edges exact_edges = copy_of(edges);
  const auto binner = histogram::make_binner(exact_edges, values.format, values.size);
  Buffer<std::uint32_t> bins(values.size);
  // A value takes as long as streaming 16 bytes.
  for_each_streamed_chunk(values.size, 16, threads, [&](std::size_t begin, std::size_t end) {
    const accumulate::DefaultFloatMode own_mode;
    accumulate::BatchReader reader(values, begin, end, Missing::kFilled);
    BatchOf<std::uint32_t> padded;
    while (begin < end) {
      const Elements batch = reader.read(reader.ready());
      binner->find(batch.data, batch.size, padded.data());
      std::copy_n(padded.data(), batch.size, &bins[begin]);
      begin += batch.size;
    }
  });
  return bins;
}

}  // namespace tallymark::cpu::parts
