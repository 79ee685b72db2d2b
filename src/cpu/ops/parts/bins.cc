#include "cpu/ops/parts/bins.h"

#include <algorithm>

#include "cpu/accumulate/batch_reader.h"
#include "cpu/accumulate/float_mode.h"
#include "cpu/ops/histogram/binners.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::parts {

Buffer<std::uint32_t> find_bins(const ArrayView& x, const ArrayView& edges, std::size_t threads) {
  const accumulate::DefaultFloatMode mode;
  const Layout values = c_order("histogram", "x", x);
  const histogram::Edges exact_edges(
      {packed(c_order("histogram", "bins", edges), 1), edges.dtype, edges.shape});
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
