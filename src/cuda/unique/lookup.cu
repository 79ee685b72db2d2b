// The schedules that sort at most the distinct keys: a table with a bit for each code, and a hash
// table. Both collect the keys in one pass, and look up each element's group in a second.
#include "core/mix.h"
#include "cuda/bincount/bincount.h"
#include "cuda/bincount/count_by.h"
#include "cuda/unique/cccl.h"
#include "cuda/unique/marks.h"
#include "cuda/unique/schedules.h"

namespace tallymark::cuda {
namespace {

// A thread reads before it writes, and so skips nearly all atomics on a common key. But at the
// start of a launch, all threads would find the key missing at once. So one block goes ahead of the
// rest.
template <class Step>
void launch_with_head_start(const Queue& queue, void (*kernel)(Source, Step), const Source& x,
                            const Step& step) {
  Source head = x;
  head.size = std::size_t{kThreads} * kQuad;
  if (head.size < x.size) launch(queue, kernel, {1}, head, step);
  launch_one_wave(queue, kernel, thread_each_quad(x.size), x, step);
}

// Within a run, only the first lane needs an atomic. The whole warp calls this.
__device__ bool repeats_neighbour(std::uint64_t word) {
  return __shfl_up_sync(kAllLanes, word, 1) == word && lane() > 0;
}

// ---- The second pass

template <class Groups>
struct Labelling {
  Groups groups;
  std::uint64_t* inverse;  // Either may be null.
  std::uint64_t* index;    // It starts as all ones.
};

template <class Groups>
__global__ void label(const __grid_constant__ Source x,
                      const __grid_constant__ Labelling<Groups> step) {
  for_each_quad(x, [&](std::size_t i, const Quad& words) {
    Quad groups{};
    for (unsigned j = 0; j < kQuad; ++j) {
      if (i + j < x.size) groups[j] = step.groups.group_of(words[j]);
    }
    if (step.inverse != nullptr) store_quad(step.inverse, i, x.size, groups);
    if (step.index == nullptr) return;
    Quad firsts;
    for (unsigned j = 0; j < kQuad; ++j) firsts[j] = peek(step.index + groups[j]);
    for (unsigned j = 0; j < kQuad; ++j) {
      if (!repeats_neighbour(groups[j]) && i + j < least(firsts[j], x.size)) {
        atomicMin(as_atomic(step.index + groups[j]), i + j);
      }
    }
  });
}

// Writes all outputs but the values. `groups` knows the group of each element of `x`.
template <class Groups>
void label_and_count(const Queue& queue, const Source& x, const Groups& groups, std::size_t count,
                     const UniqueArrays& outputs) {
  std::int64_t* inverse = integers_of(outputs.inverse);
  const Labelling<Groups> step{groups, reinterpret_cast<std::uint64_t*>(inverse),
                               static_cast<std::uint64_t*>(outputs.index.data)};
  if (step.index != nullptr) {
    queue.set_bytes(step.index, 0xFF, count * sizeof *step.index);
    launch_with_head_start(queue, label<Groups>, x, step);
  } else if (inverse != nullptr) {
    launch_one_wave(queue, label<Groups>, thread_each_quad(x.size), x, step);
  }
  std::int64_t* counts = integers_of(outputs.counts);
  if (counts == nullptr) return;
  if (inverse != nullptr) return count_labels(queue, inverse, x.size, count, counts);
  count_by(queue, x, groups, count, counts);
}

// ---- The table

struct Table {
  Coded coded;
  Marks marks;

  __device__ std::size_t group_of(std::uint64_t bits) const {
    return marks.rank(coded.code_of(bits));
  }
};

__global__ void mark_codes(const __grid_constant__ Source x, const __grid_constant__ Table table) {
  for_each_quad(x, [&](std::size_t i, const Quad& words) {
    Quad codes;
    Quad marked;
    for (unsigned j = 0; j < kQuad; ++j) {
      codes[j] = i + j < x.size ? table.coded.code_of(words[j]) : 0;  // The smallest key's.
      marked[j] = peek(table.marks.bits_of(codes[j]));
    }
    for (unsigned j = 0; j < kQuad; ++j) {
      if (!repeats_neighbour(codes[j]) && (marked[j] & Marks::bit(codes[j])) == 0) {
        table.marks.set(codes[j]);
      }
    }
  });
}

// A thread takes a byte of the marks.
__global__ void write_marked(const __grid_constant__ Table table, std::byte* values) {
  for_each_index(table.coded.last_code / 8 + 1, [&](std::size_t byte) {
    const std::uint64_t first = byte * 8;
    std::size_t group = table.marks.rank(first);
    for (auto rest =
             static_cast<unsigned>(*table.marks.bits_of(first) >> first % kMarksPerWord & 0xFF);
         rest != 0; rest &= rest - 1) {
      table.coded.write_value(values, group++,
                              first + static_cast<unsigned>(__ffs(static_cast<int>(rest)) - 1));
    }
  });
}

// ---- The hash table

// At the planned load of a half, a longer search means that the estimate or the hash has failed.
constexpr unsigned kMaxProbes = 256;

// An empty slot holds kNone. That can be a code too, which then has the slot `capacity`, holding 0.
struct HashTable {
  Coded coded;
  std::uint64_t* codes;  // After the slots comes a flag, which is cleared if a code found none.
  std::uint32_t capacity;
  std::uint32_t* slots;  // For each element, unless null.

  __host__ __device__ std::uint64_t* all_fit() const { return codes + capacity + 1; }
  __device__ bool is_marked(std::size_t slot) const { return codes[slot] != kNone; }

  __device__ std::uint32_t home_of(std::uint64_t code) const {
    return code == kNone ? capacity
                         : static_cast<std::uint32_t>((mix(code) >> 32) * capacity >> 32);
  }

  // A slot changes only once, so a code that `peek` sees there is right.
  __device__ std::uint32_t insert(std::uint64_t code, std::uint32_t slot) const {
    const std::uint64_t stored = code == kNone ? 0 : code;
    for (unsigned probe = 0; probe < kMaxProbes; ++probe) {
      std::uint64_t found = peek(codes + slot);
      if (found == kNone) found = atomicCAS(as_atomic(codes + slot), kNone, stored);
      if (found == kNone || found == stored) return slot;
      if (probe == kWarp && peek(all_fit()) == 0) return 0;
      if (++slot == capacity) slot = 0;
    }
    atomicMin(as_atomic(all_fit()), 0);
    return 0;
  }
};

__global__ void insert_codes(const __grid_constant__ Source x,
                             const __grid_constant__ HashTable table) {
  for_each_quad(x, [&](std::size_t i, const Quad& words) {
    Quad codes;
    Quad slots;
    Quad at_home;
    for (unsigned j = 0; j < kQuad; ++j) {
      codes[j] = i + j < x.size ? table.coded.code_of(words[j]) : 0;  // The smallest key's.
      slots[j] = table.home_of(codes[j]);
      at_home[j] = peek(table.codes + slots[j]);
    }
#pragma unroll
    for (unsigned j = 0; j < kQuad; ++j) {
      const bool is_missing = at_home[j] != codes[j] || codes[j] == kNone;
      if (__any_sync(kAllLanes, is_missing) == 0) continue;
      const bool leads = !repeats_neighbour(codes[j]);
      auto slot = static_cast<std::uint32_t>(slots[j]);
      if (leads && is_missing) slot = table.insert(codes[j], slot);
      const unsigned leaders = __ballot_sync(kAllLanes, leads) & kAllLanes >> (kWarp - 1 - lane());
      slots[j] = __shfl_sync(kAllLanes, slot,
                             static_cast<int>(kWarp) - 1 - __clz(static_cast<int>(leaders)));
    }
    if (table.slots != nullptr) store_quad(table.slots, i, x.size, slots);
  });
}

__global__ void collect_codes(const __grid_constant__ HashTable table, Marks used, std::byte* codes,
                              std::size_t width, std::uint32_t* slots) {
  for_each_index(std::size_t{table.capacity} + 1, [&](std::size_t slot) {
    if (!table.is_marked(slot)) return;
    const std::size_t i = used.rank(slot);
    store_word(codes + i * width, width, slot == table.capacity ? kNone : table.codes[slot]);
    slots[i] = static_cast<std::uint32_t>(slot);
  });
}

struct SlotGroups {
  std::uint32_t* groups;

  __device__ std::size_t group_of(std::uint64_t slot) const { return groups[slot]; }
};

__global__ void number_slots(const __grid_constant__ Coded coded, const std::byte* codes,
                             std::size_t width, const std::uint32_t* slots, std::size_t count,
                             SlotGroups numbers, std::byte* values) {
  for_each_index(count, [&](std::size_t group) {
    numbers.groups[slots[group]] = static_cast<std::uint32_t>(group);
    if (values != nullptr)
      coded.write_value(values, group, load_word(codes + group * width, width));
  });
}

}  // namespace

UniqueArrays by_table(const Queue& queue, const Coded& coded, const Wanted& wanted) {
  const RankedMarks present(queue, coded.last_code + 1);
  const Table table{coded, present.marks()};
  launch_with_head_start(queue, mark_codes, coded.x, table);
  present.rank(queue);

  const std::size_t count = present.count(queue);
  UniqueArrays outputs = allocate_outputs(queue, wanted, count);
  label_and_count(queue, coded.x, table, count, outputs);
  if (wanted.values) {
    launch(queue, write_marked, thread_each(coded.last_code / 8 + 1), table,
           static_cast<std::byte*>(outputs.values.data));
  }
  return outputs;
}

std::optional<UniqueArrays> by_hash(const Queue& queue, const Coded& coded, std::size_t capacity,
                                    const Wanted& wanted) {
  const bool labels = wanted.options.index || wanted.options.inverse || wanted.options.counts;
  const auto codes = queue.scratch<std::uint64_t>(capacity + 2, 0xFF);
  const auto slots = queue.scratch<std::uint32_t>(labels ? coded.x.size : 0);
  const HashTable table{coded, codes.get(), static_cast<std::uint32_t>(capacity), slots.get()};
  launch_with_head_start(queue, insert_codes, coded.x, table);
  const RankedMarks used(queue, capacity + 1, table);
  if (queue.read(table.all_fit()) == 0) return std::nullopt;

  const std::size_t count = used.count(queue);
  CodeList distinct(queue, count, coded.last_code, true);
  launch(queue, collect_codes, thread_each(capacity + 1), table, used.marks(), distinct.codes.get(),
         distinct.width, distinct.positions.get());
  sort_codes(queue, distinct, coded.last_code);

  UniqueArrays outputs = allocate_outputs(queue, wanted, count);
  // The table's codes have been collected, which frees its memory for the groups.
  const SlotGroups groups{reinterpret_cast<std::uint32_t*>(codes.get())};
  launch(queue, number_slots, thread_each(count), coded, distinct.codes.get(), distinct.width,
         distinct.positions.get(), count, groups, static_cast<std::byte*>(outputs.values.data));
  label_and_count(queue, Source(plain_layout(slots.get(), format_of(DType::kUInt32), coded.x.size)),
                  groups, count, outputs);
  return outputs;
}

}  // namespace tallymark::cuda
