// Counts the runs that begin in each chunk, then writes them.
#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "cpu/factorize/rows/schedules.h"
#include "cpu/runtime/prefetch.h"

namespace tallymark::cpu {
namespace {

// A row takes about as long as streaming this many bytes.
constexpr std::size_t kRowBytes = 32;

struct Stretch {
  std::size_t begin;
  std::size_t end;
  std::size_t first_run;   // The number of the first that begins in it.
  std::size_t next_start;  // Where the last of those ends.
};

void write_inverse(RowList rows, const std::uint8_t* starts, Stretch stretch,
                   std::int64_t* inverse) {
  auto run = static_cast<std::int64_t>(stretch.first_run) - 1;
  for (std::size_t slot = stretch.begin; slot < stretch.end; ++slot) {
    fetch_to_write(inverse + rows[std::min(slot + kPrefetchRows, stretch.end - 1)]);
    inverse[rows[slot]] = run += starts[slot];
  }
}

// Backwards, so that each run's end is known. `counts` may be null.
void write_runs(RowList rows, const std::uint8_t* starts, Stretch stretch, std::size_t end_run,
                std::int64_t* index, std::int64_t* counts) {
  Block<std::size_t> slots;
  for (std::size_t end = stretch.end; end > stretch.begin;) {
    std::size_t found = 0;
    for (const std::size_t begin = end - std::min(kBlockSize, end - stretch.begin); end > begin;
         found += starts[end])
      slots[found] = --end;
    for (std::size_t i = 0; i < found; ++i) {
      index[--end_run] = static_cast<std::int64_t>(rows[slots[i]]);
      if (counts != nullptr)
        counts[end_run] =
            static_cast<std::int64_t>(std::exchange(stretch.next_start, slots[i]) - slots[i]);
    }
  }
}

}  // namespace

Result classes_by_runs(RowList rows, const std::uint8_t* starts, UniqueOptions wanted,
                       std::size_t threads) {
  threads = streaming_threads(rows.size * kRowBytes, threads);
  const Chunks chunks = Chunks::streamed(rows.size, rows.size * kRowBytes, threads);
  std::vector<std::size_t> first_runs(chunks.count() + 1);
  std::vector<std::size_t> first_starts(chunks.count() + 1, rows.size);
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    const std::span own(starts + chunks.begin(chunk), starts + chunks.end(chunk));
    first_runs[chunk + 1] = std::accumulate(own.begin(), own.end(), std::size_t{0});
    if (first_runs[chunk + 1] > 0)
      first_starts[chunk] = static_cast<std::size_t>(&*std::ranges::find(own, 1) - starts);
  });
  std::partial_sum(first_runs.begin(), first_runs.end(), first_runs.begin());
  std::partial_sum(first_starts.rbegin(), first_starts.rend(), first_starts.rbegin(),
                   std::ranges::min);

  Result classes;
  classes.index.resize(first_runs.back());
  if (wanted.counts) classes.counts.resize(first_runs.back());
  if (wanted.inverse) classes.inverse.resize(rows.size);
  if (rows.listed != nullptr) prefault(std::as_writable_bytes(std::span(classes.inverse)), threads);
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    const Stretch stretch{chunks.begin(chunk), chunks.end(chunk), first_runs[chunk],
                          first_starts[chunk + 1]};
    write_runs(rows, starts, stretch, first_runs[chunk + 1], classes.index.data(),
               wanted.counts ? classes.counts.data() : nullptr);
    if (wanted.inverse) write_inverse(rows, starts, stretch, classes.inverse.data());
  });
  return classes;
}

}  // namespace tallymark::cpu
