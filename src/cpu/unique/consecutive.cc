// Counts the runs that begin in each chunk, then writes them.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "cpu/block_reader.h"
#include "cpu/gather.h"
#include "cpu/isa.h"
#include "cpu/parallel.h"
#include "cpu/unique/kernels/neighbours.h"
#include "cpu/unique/unique.h"

namespace tallymark::cpu {
namespace {

// Leaves out position 0, which has no neighbour.
template <class Visitor>
void for_each_stretch(const Layout& x, std::size_t begin, std::size_t end,
                      const std::int64_t* inverse, const Visitor& visit) {
  const std::size_t width = x.format.width;
  begin = std::max<std::size_t>(begin, 1);
  if (x.is_plain()) {
    // The rest then has aligned vectors of the inverse, whose stores are the most.
    const std::size_t lead = std::min(
        end - begin, (-reinterpret_cast<std::uintptr_t>(inverse) / sizeof *inverse - begin) %
                         (kCacheLine / sizeof *inverse));
    visit(Stretch{x.data + begin * width, lead, begin});
    return visit(Stretch{x.data + (begin + lead) * width, end - begin - lead, begin + lead});
  }

  Block<std::uint64_t> storage;
  auto* elements = reinterpret_cast<std::byte*>(&storage[kPadding]);
  gather(x, begin - 1, 1, elements - width);
  BlockReader reader(x, begin, end);
  for (Elements block = reader.next(); block.size > 0; block = reader.next()) {
    std::memcpy(elements, block.data, block.size * width);
    visit(Stretch{elements, block.size, block.position});
    std::memcpy(elements - width, elements + (block.size - 1) * width, width);
  }
}

// `counts` may be `starts`.
void count_from_starts(const std::int64_t* starts, std::span<const std::size_t> first_runs,
                       std::size_t size, std::int64_t* counts, std::size_t threads) {
  std::vector<std::int64_t> ends;
  for (const std::size_t next : first_runs.subspan(1))
    ends.push_back(next < first_runs.back() ? starts[next] : static_cast<std::int64_t>(size));
  parallel_for(ends.size(), threads, [&](std::size_t chunk, std::size_t) {
    const std::size_t begin = chunk == 0 ? 0 : first_runs[chunk];
    const std::size_t end = first_runs[chunk + 1];
    for (std::size_t run = begin; run + 1 < end; ++run) counts[run] = starts[run + 1] - starts[run];
    if (begin < end) counts[end - 1] = ends[chunk] - starts[end - 1];
  });
}

}  // namespace

UniqueResult<std::byte> unique_consecutive(const Layout& x, UniqueOptions options,
                                           std::size_t threads) {
  apply_isa_setting();
  UniqueResult<std::byte> result;
  if (x.size == 0) return result;
  const NeighbourKernels& kernels = NeighbourKernels::get();
  const std::size_t bytes =
      x.size * (2 * x.format.width + (options.inverse ? sizeof(std::int64_t) : 0));
  threads = streaming_threads(bytes, threads);
  const Chunks chunks = Chunks::streamed(x.size, bytes, threads);

  std::vector<std::size_t> first_runs(chunks.count() + 1, 1);
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    std::size_t runs = 0;
    for_each_stretch(x, chunks.begin(chunk), chunks.end(chunk), nullptr, [&](Stretch stretch) {
      runs += kernels.count(stretch, x.format, options.equal_nan);
    });
    first_runs[chunk + 1] = runs;
  });
  std::partial_sum(first_runs.begin(), first_runs.end(), first_runs.begin());

  const std::size_t runs = first_runs.back();
  expect_footprint(bytes + (options.index || options.counts ? runs * sizeof(std::int64_t) : 0));
  result.values.resize(runs * x.format.width);
  gather(x, 0, 1, result.values.data());
  if (x.format.kind == Kind::kBool) result.values[0] = std::min(result.values[0], std::byte{1});
  const auto start_with_zero = [](Buffer<std::int64_t>& output, std::size_t size) {
    output.resize(size);
    output[0] = 0;
  };
  if (options.index) start_with_zero(result.index, runs);
  if (options.counts) start_with_zero(result.counts, runs);
  if (options.inverse) start_with_zero(result.inverse, x.size);
  std::int64_t* starts = (options.index ? result.index : result.counts).data();

  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    const RunOutputs outputs{result.values.data(), starts, result.inverse.data(),
                             first_runs[chunk + 1]};
    std::size_t run = first_runs[chunk];
    if (run == outputs.end_run) {
      if (options.inverse)
        std::fill(outputs.inverse + chunks.begin(chunk), outputs.inverse + chunks.end(chunk),
                  run - 1);
      return;
    }
    for_each_stretch(x, chunks.begin(chunk), chunks.end(chunk), outputs.inverse,
                     [&](Stretch stretch) {
                       run = kernels.write(stretch, x.format, options.equal_nan, run, outputs);
                     });
  });
  if (options.counts) count_from_starts(starts, first_runs, x.size, result.counts.data(), threads);
  return result;
}

}  // namespace tallymark::cpu
