// Counts the runs that begin in each chunk, then writes them.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "core/dims.h"
#include "cpu/factorize/factorize.h"
#include "cpu/ops/unique/kernels/neighbours.h"
#include "cpu/ops/unique/unique.h"
#include "cpu/read/block_reader.h"
#include "cpu/read/chunks.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/masks.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Finding the distinct values among the stored elements costs up to this many passes over them.
constexpr std::size_t kMinRepeats = 64;

// Skipping through a run of this length saves more than mispredicting its end costs.
constexpr std::size_t kLongRun = 64;

template <class Visitor>
void for_each_stretch_of_chunks(const Layout& x, std::size_t begin, std::size_t end,
                                const Visitor& visit) {
  const std::size_t width = x.format.width;
  for_each_part(x, begin, end - begin, kPartSize,
                [&](const Chunk& chunk, auto first, auto size, auto done) {
                  std::size_t position = begin + done;
                  // A chunk's first entry has its neighbour elsewhere.
                  if (first == 0) {
                    std::array<std::uint64_t, 2> storage{};
                    auto* pair = reinterpret_cast<std::byte*>(storage.data());
                    gather(x, position - 1, 2, pair);
                    visit(Stretch{pair + width, 1, position++});
                    ++first;
                    --size;
                  }
                  Stretch stretch{chunk.stored.data + first * width, size, position};
                  if (missing_in(x) == 0) return visit(stretch);
                  std::array<std::uint64_t, kPartSize / 64 + 1> present;
                  std::array<std::uint64_t, kPartSize / 64 + 1> present_before;
                  align_bits(chunk.present.from(first), size, present.data());
                  align_bits(chunk.present.from(first - 1), size, present_before.data());
                  bool has_nan = false;
                  visit(Stretch{stretch.elements, size, position, present.data(),
                                present_before.data(), &has_nan});
                  if (has_nan) refuse_nan_beside_missing(*x.chunks);
                });
}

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

  if (all_store_plainly(x)) return for_each_stretch_of_chunks(x, begin, end, visit);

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
  // A start may be anything if another thread has changed the input, so this wraps around.
  const auto distance = [](std::int64_t from, std::int64_t to) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(to) -
                                     static_cast<std::uint64_t>(from));
  };
  parallel_for(ends.size(), threads, [&](std::size_t chunk, std::size_t) {
    const std::size_t begin = chunk == 0 ? 0 : first_runs[chunk];
    const std::size_t end = first_runs[chunk + 1];
    for (std::size_t run = begin; run + 1 < end; ++run)
      counts[run] = distance(starts[run], starts[run + 1]);
    if (begin < end) counts[end - 1] = distance(starts[end - 1], ends[chunk]);
  });
}

// Where the fastest axis repeats each element, or all are equal, the stored ones tell the runs.
std::optional<UniqueResult<std::byte>> runs_of_broadcast(const Layout& x, UniqueOptions options,
                                                         std::size_t threads) {
  Layout stored = without_broadcast(x);
  const UniqueResult<std::byte> distinct = factorize(stored, {}, threads);
  const std::size_t count = distinct.values.size() / x.format.width;
  const Layout values = plain_layout(distinct.values.data(), x.format, count);
  const bool parts_nans = !options.equal_nan && x.format.is_nan(bits_at(values, count - 1));
  if (count > 1 || parts_nans) {
    if (x.inner.stride != 0 || parts_nans) {
      // Each repeat begins a run. If there is no room for those, say so before reading them all.
      const Buffer<std::byte> least(x.size / stored.size * x.format.width);
      return std::nullopt;
    }
    stored = layout_along(x, {});
    for (const Axis axis : x.outer) stored.add_slower_axis(axis);
  }

  UniqueResult<std::byte> runs = unique_consecutive(stored, options, threads);
  const std::size_t repeats = x.size / stored.size;
  for (auto* output : {&runs.index, &runs.counts}) {
    for (std::int64_t& each : *output) each *= static_cast<std::int64_t>(repeats);
  }
  if (options.inverse) {
    Layout inverse = plain_layout(runs.inverse.data(), format_of(DType::kInt64), 1);
    inverse.add_slower_axis({repeats, 0});
    inverse.add_slower_axis({stored.size, sizeof(std::int64_t)});
    runs.inverse = Buffer<std::int64_t>(packed(inverse, threads));
  }
  return runs;
}

}  // namespace

UniqueResult<std::byte> unique_consecutive(const Layout& x, UniqueOptions options,
                                           std::size_t threads) {
  apply_isa_setting();
  UniqueResult<std::byte> result;
  if (x.size == 0) return result;
  if (x.is_broadcast() && x.size / without_broadcast(x).size >= kMinRepeats) {
    if (auto runs = runs_of_broadcast(x, options, threads)) return *std::move(runs);
  }
  // Gathering takes longer than both passes, and a copy is no larger than the inverse.
  const bool gathers = !x.has_plain_rows() || (!x.outer.empty() && x.inner.size < kBlockSize / 8);
  if (options.inverse && gathers && x.chunks == nullptr) {
    const Buffer<std::byte> copy = packed(x, threads);
    return unique_consecutive(plain_layout(copy.data(), x.format, x.size), options, threads);
  }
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
    std::size_t run = first_runs[chunk];
    const bool long_runs =
        (first_runs[chunk + 1] - run) * kLongRun < chunks.end(chunk) - chunks.begin(chunk);
    const RunOutputs outputs{result.values.data(), starts, result.inverse.data(),
                             first_runs[chunk + 1], long_runs};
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
