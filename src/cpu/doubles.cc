#include "cpu/doubles.h"

#include <algorithm>
#include <cstdint>

#include "cpu/accumulate/sums/kernels/floats.h"
#include "cpu/read/kernels/integers.h"
#include "cpu/runtime/blocks.h"

namespace tallymark::cpu {

void to_doubles(const std::byte* elements, std::size_t size, ElementFormat format,
                double* doubles) {
  if (format.kind == Kind::kFloat) {
    const double* found = FloatSumKernels::get().to_doubles(elements, size, format, doubles);
    if (found != doubles) std::copy_n(found, size, doubles);
    return;
  }
  const bool fit_int64 = format.kind == Kind::kSigned || format.width < 8;
  for_each_block_in(0, size, [&](std::size_t begin, std::size_t count) {
    Block<std::uint64_t> words;
    IntegerKernels::get().widen(elements + begin * format.width, count, format, words.data());
    std::transform(words.data(), words.data() + count, doubles + begin, [=](std::uint64_t word) {
      return fit_int64 ? static_cast<double>(static_cast<std::int64_t>(word))
                       : static_cast<double>(word);
    });
  });
}

}  // namespace tallymark::cpu
