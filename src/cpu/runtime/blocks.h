// Loops over the blocks of a range, on one thread or several.
#pragma once

#include <algorithm>
#include <cstddef>

#include "cpu/read/block.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {

// Calls visit(begin, size) for each block of [begin, end), in order.
template <class Visitor>
void for_each_block_in(std::size_t begin, std::size_t end, const Visitor& visit) {
  for (; begin < end; begin += kBlockSize) visit(begin, std::min(kBlockSize, end - begin));
}

// The same for [0, size), on as many threads as its bytes repay.
template <class Visitor>
void for_each_streamed_block(std::size_t size, std::size_t bytes_each, std::size_t threads,
                             const Visitor& visit) {
  for_each_streamed_chunk(size, bytes_each, threads, [&](std::size_t begin, std::size_t end) {
    for_each_block_in(begin, end, visit);
  });
}

}  // namespace tallymark::cpu
