#include "cpu/ops/reduce_by/ids.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <span>
#include <utility>

#include "core/errors.h"
#include "cpu/accumulate/kernels/cells.h"
#include "cpu/keys/kernels/runs.h"
#include "cpu/read/chunks.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/integers.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {
namespace {

// An id takes as long as streaming this many bytes.
constexpr std::size_t kIdBytes = 8;

// Dropping is for ids outside the groups. Where the data sets those, it is for negative ones.
bool may_drop(const ReduceByCall& call, std::uint64_t word) {
  return call.drop && (call.length || (call.ids.format.kind == Kind::kSigned && word >> 63 != 0));
}

void read_doubtful(const ReduceByCall& call, std::size_t groups, const Elements& ids,
                   std::uint32_t* out, IdsRead& read) {
  if (!call.drop) throw IdOutOfRange();
  BatchOf<std::uint64_t> words;
  IntegerKernels::get().widen(ids.data, ids.size, call.ids.format, words.data());
  for (std::size_t i = 0; ids.present && i < ids.size; ++i)
    words[i] = ids.present[i] ? words[i] : 0;
  std::uint32_t end = 0;
  bool refused = false;
  for (std::size_t i = 0; i < ids.size; ++i) {
    const bool kept = words[i] < groups && (!ids.present || ids.present[i]);
    refused |= words[i] >= groups && words[i] != 0 && !may_drop(call, words[i]);
    out[i] = static_cast<std::uint32_t>(words[i]) | (kept ? 0 : kNoGroup);
    end = std::max(end, out[i] + 1);
  }
  if (refused) throw IdOutOfRange();
  read.dropped = true;
  read.end = std::max<std::size_t>(read.end, end);
}

// Ids from `groups` on are out of range.
IdsRead read_below(const ReduceByCall& call, std::size_t groups, std::size_t position,
                   std::size_t size, std::uint32_t* out) {
  IdsRead read;
  BatchOf<std::uint64_t> storage;
  const ElementFormat format = call.ids.format;
  for (std::size_t done = 0; done < size;) {
    const Elements ids = fetch(call.ids, position + done, size - done, storage.data());
    // A bitmap may have nothing missing here.
    const bool is_whole =
        !ids.present || (!call.drop && count_set(ids.present, ids.size, 1) == ids.size);
    const std::uint64_t largest =
        is_whole ? IntegerKernels::get().narrow(ids.data, ids.size, format, out + done)
                 : UINT64_MAX;
    if (largest < groups) {
      read.end = std::max(read.end, largest + 1);
    } else {
      read_doubtful(call, groups, ids, out + done, read);
    }
    if (ids.size == size && ids.data != reinterpret_cast<std::byte*>(storage.data()))
      read.source = ids.data;
    done += ids.size;
  }
  return read;
}

}  // namespace

Elements fetch(const Layout& layout, std::size_t position, std::size_t size, void* storage) {
  auto* block = static_cast<std::byte*>(storage);
  if (layout.is_plain()) return {layout.data + position * layout.format.width, size, position};
  if (layout.chunks == nullptr) {
    gather(layout, position, size, block);
    return {block, size, position};
  }
  const Chunk& chunk = *layout.chunks->chunk_at(position);
  const std::size_t first = position - chunk.position;
  size = std::min(size, chunk.stored.size - first);
  if (!stores_plainly(layout, chunk)) size = std::min(size, kBlockSize);
  return {read_from_chunk(layout, chunk, first, size, false, block), size, position,
          chunk.present.from(first)};
}

IdsRead read_ids(const Job& job, std::size_t position, std::size_t size, std::uint32_t* out) {
  const IdsRead read = read_below(job.call, job.all_groups, position, size, out);
  if (job.groups == job.all_groups) return read;
  const auto first = static_cast<std::uint32_t>(job.first_group);
  const auto groups = static_cast<std::uint32_t>(job.groups);
  for (std::uint32_t& group : std::span(out, size))
    group = group - first < groups ? group - first : kNoGroup;
  return {true, job.groups, read.source};
}

GroupList list_groups(const Job& job) {
  const std::size_t size = job.call.ids.size;
  Buffer<std::uint32_t> groups(size + kPadding);
  std::atomic<bool> dropped = false;
  std::atomic<bool> sorted = true;
  const std::size_t threads = streaming_threads(size * 2 * kIdBytes, job.machine.threads);
  const Chunks chunks = Chunks::streamed(size, size * kIdBytes, threads);
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    for (std::size_t first = chunks.begin(chunk); first < chunks.end(chunk); first += kBatchSize) {
      const std::size_t count = std::min(kBatchSize, chunks.end(chunk) - first);
      if (read_ids(job, first, count, &groups[first]).dropped && !dropped) dropped = true;
      const std::size_t back = first > chunks.begin(chunk) ? 1 : 0;
      if (sorted && RunKernels<std::uint32_t>::get().find_descent(&groups[first - back],
                                                                  count + back) < count + back)
        sorted = false;
    }
  });
  for (std::size_t chunk = 1; chunk < chunks.count(); ++chunk) {
    if (groups[chunks.begin(chunk)] < groups[chunks.begin(chunk) - 1]) sorted = false;
  }
  return {std::move(groups), dropped, sorted};
}

std::size_t scan_ids(const ReduceByCall& call, std::size_t threads) {
  std::atomic<std::size_t> groups = 0;
  for_each_streamed_chunk(
      call.ids.size, kIdBytes, threads, [&](std::size_t begin, std::size_t end) {
        BatchOf<std::uint32_t> unused;
        std::size_t own = 0;
        for (; begin < end; begin += kBatchSize) {
          own = std::max(own, read_below(call, call.length.value_or(kMaxGroups), begin,
                                         std::min(kBatchSize, end - begin), unused.data())
                                  .end);
        }
        raise_to(groups, own);
      });
  return groups;
}

void refuse_first_bad_id(const ReduceByCall& call) {
  BlockReader reader(call.ids, 0, call.ids.size, Missing::kMarked);
  Block<std::uint64_t> words;
  for (Elements block = reader.next(); block.size > 0; block = reader.next()) {
    IntegerKernels::get().widen(block.data, block.size, call.ids.format, words.data());
    for (std::size_t i = 0; i < block.size; ++i) {
      if (block.present && !block.present[i]) {
        if (!call.drop) call.refuse_id(block.position + i, std::nullopt);
      } else if (words[i] >= call.length.value_or(kMaxGroups) && !may_drop(call, words[i])) {
        call.refuse_id(block.position + i, words[i]);
      }
    }
  }
  refuse("reduce_by", "ids changed during the call");
}

}  // namespace tallymark::cpu::reduce_by
