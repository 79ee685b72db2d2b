// Reading ids as the numbers of groups.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>

#include "core/reduce_by.h"
#include "cpu/ops/reduce_by/job.h"
#include "cpu/read/block_reader.h"

namespace tallymark::cpu::reduce_by {

inline constexpr std::uint32_t kNoGroup = kMaxGroups;

// Thrown on meeting an id that may not be dropped. The caller then looks for the first.
struct IdOutOfRange : std::exception {};

// From one to `size` elements, with the missing ones marked: in place, or in `storage`.
Elements fetch(const Layout& layout, std::size_t position, std::size_t size, void* storage);

struct IdsRead {
  bool dropped = false;       // Whether any became kNoGroup.
  std::size_t end = 0;        // One more than the largest of the others.
  const std::byte* source{};  // Where the ids lie, unless they lie in pieces.
};

// Writes the job's own groups for at most a batch of ids.
IdsRead read_ids(const Job& job, std::size_t position, std::size_t size, std::uint32_t* out);

// The same for all ids, in an array that no other thread can change.
struct GroupList {
  Buffer<std::uint32_t> groups;  // Padded.
  bool dropped = false;
  bool sorted = true;
};
GroupList list_groups(const Job& job);

// One more than the largest id that is in range. It checks them all.
std::size_t scan_ids(const ReduceByCall& call, std::size_t threads);

[[noreturn]] void refuse_first_bad_id(const ReduceByCall& call);

}  // namespace tallymark::cpu::reduce_by
