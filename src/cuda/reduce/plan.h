// How the threads share out a reduction.
#pragma once

#include <cstddef>
#include <variant>

#include "core/reduce.h"
#include "cuda/source.h"

namespace tallymark::cuda {

// Each thread has this many packs on their way, and each multiprocessor this many blocks: 64 KiB in
// all, about twice what an H100 must have in flight to keep its memory busy.
inline constexpr unsigned kPacksInFlight = 4;
inline constexpr unsigned kResidentBlocks = 4;
// A state for each column needs more registers than four blocks would leave a thread.
inline constexpr unsigned kResidentAcross = 3;

inline constexpr std::size_t kStageBytes = 32768;

// The fastest axis is reduced. A team of `lanes` threads in each of `parts` blocks finds one
// result, from `rows` rows. It reads `team_rows` at a time, with `wide` threads side by side in
// each.
struct Along {
  const std::byte* data;
  std::size_t results;
  Axis row;
  std::size_t rows;
  std::size_t place_step;  // How far one step along a row moves the place.
  unsigned lanes;
  std::size_t parts;
  std::size_t team_rows;
  std::size_t wide;
  Walk result_walk;
  Walk row_walk;
  Walk place_walk;  // Gives the place of a row's first element.
};

// The fastest axis is kept. A block takes a tile of `wide` packs of columns in one matrix, and one
// of `parts` parts of its rows. Rows that are narrow or end within a pack are `joined` into one.
// They run along the longest reduced axis, and any others make `sheets` of such rows.
struct Across {
  const std::byte* data;
  std::size_t results;
  Axis columns;  // After joining, as are the rows.
  Axis rows;
  std::size_t sheets;
  std::size_t last_row_columns;
  std::size_t joined;
  bool packed;  // Whether every row is whole packs, but for its end.
  unsigned wide;
  std::size_t tiles;  // In one matrix.
  std::size_t matrices;
  std::size_t parts;
  Walk matrix_walk;
  Walk sheet_walk;
};

// Small dense matrices, such as short rows. A block copies `per_stage` of them to shared memory in
// whole packs, and then each thread finds a result.
struct Staged {
  Source x;
  std::size_t results;
  unsigned rows;
  unsigned columns;
  unsigned per_stage;
};

using ReducePlan = std::variant<Along, Across, Staged>;

// The elements are aligned and in native order.
ReducePlan plan_reduction(const ReduceCall& call, const Limits& limits);

// The smallest power of two that is `wanted` or more, up to a block.
unsigned lanes_for(std::size_t wanted);

}  // namespace tallymark::cuda
