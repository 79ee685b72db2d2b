#include "cpu/ops/parts/spreads.h"

#include <algorithm>

#include "cpu/accumulate/float_mode.h"
#include "cpu/runtime/isa.h"

namespace tallymark::cpu::parts {

Buffer<std::uint8_t> scaling_powers(std::span<const double> centres,
                                    std::span<const double> squares) {
  const accumulate::DefaultFloatMode mode;
  Buffer<std::uint8_t> powers(squares.size());
  std::ranges::transform(centres, squares, powers.data(), reduce_by::scaling_power);
  return powers;
}

Buffer<std::uint8_t> are_off_centre(const Centres& centres, std::span<const double> squares) {
  const accumulate::DefaultFloatMode mode;
  Buffer<std::uint8_t> marks(squares.size());
  for (std::size_t cell = 0; cell < squares.size(); ++cell)
    marks[cell] = centres.is_off(cell, squares[cell]) ? 1 : 0;
  return marks;
}

Buffer<std::byte> round_spreads(const ReduceByCall& call, const Centres& centres,
                                std::span<const double> squares,
                                std::span<const std::int64_t> counts) {
  apply_isa_setting();
  const accumulate::DefaultFloatMode mode;
  const reduce_by::Job job{call, 0, {}, nullptr};
  Buffer<std::byte> results(squares.size() * job.result().width);
  Estimates block;
  for (std::size_t first = 0; first < squares.size(); first += kBlockSize) {
    const std::size_t size = std::min(kBlockSize, squares.size() - first);
    const std::size_t stretch = squares.size() / counts.size();
    for (std::size_t i = 0; i < size; ++i) {
      block.high[i] = squares[first + i];
      block.count[i] = static_cast<double>(counts[(first + i) / stretch]);
    }
    write_spreads(job, block, size, &results[first * job.result().width]);
    centres.unscale(call.op, first, size, results.data());
  }
  return results;
}

}  // namespace tallymark::cpu::parts
