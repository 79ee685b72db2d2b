// The sorts. Every use of CCCL is in cccl.cu, as each takes seconds to compile.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/queue.h"
#include "cuda/unique/keys.h"

namespace tallymark::cuda {

// Codes of 4 or 8 bytes, each with a position or with none. At most Limits::launch_elements.
struct CodeList {
  std::size_t size;
  std::size_t width;
  Scratch<std::byte> codes;
  Scratch<std::uint32_t> positions;

  CodeList(const Queue& queue, std::size_t count, std::uint64_t last_code, bool with_positions)
      : size(count),
        width(last_code <= UINT32_MAX ? 4 : 8),
        codes(queue.scratch<std::byte>(count * width)),
        positions(queue.scratch<std::uint32_t>(with_positions ? count : 0)) {}
};

// Stable, and over no more bits than `last_code` has.
void sort_codes(const Queue& queue, CodeList& list, std::uint64_t last_code);

// Stable. Orders the numbers of all rows by those rows.
void sort_rows(const Queue& queue, const Rows& rows, std::uint64_t* numbers);

}  // namespace tallymark::cuda
