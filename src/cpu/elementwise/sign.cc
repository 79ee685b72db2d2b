#include <utility>

#include "cpu/block_reader.h"
#include "cpu/destination.h"
#include "cpu/elementwise/elementwise.h"
#include "cpu/elementwise/kernels/elementwise.h"
#include "cpu/isa.h"
#include "cpu/parallel.h"
#include "cpu/rows.h"

namespace tallymark::cpu {

Array sign(const Layout& x, std::vector<Dim> dims, Array result, const MutableArrayView* out,
           std::size_t threads) {
  apply_isa_setting();
  sort_by_stride(dims);
  const Layout input = x.size == 0 ? x : layout_along(x, dims);
  Destination destination(std::move(result), dims, out, input, true);

  const auto& kernels = ElementwiseKernels::get();
  const std::size_t width = x.format.width;
  for_each_streamed_chunk(x.size, 2 * width, threads, [&](std::size_t begin, std::size_t end) {
    if (reads_in_place(input)) {
      std::byte* signs = destination.data() + begin * width;
      return for_each_row(input, begin, end, [&](const std::byte* row, std::size_t length) {
        kernels.sign(row, length, x.format, std::exchange(signs, signs + length * width));
      });
    }
    BlockReader reader(input, begin, end);
    for (Elements block = reader.next(); block.size > 0; block = reader.next()) {
      kernels.sign(block.data, block.size, x.format, destination.data() + block.position * width);
    }
  });
  return destination.finish();
}

}  // namespace tallymark::cpu
