#include "tallymark/ascend/tiling.h"

#include <algorithm>
#include <bit>

#include "core/errors.h"
#include "tiling_checks.h"

namespace tallymark::ascend {
namespace {

using enum DType;

// Unique holds five and a half tiles in the 184 KiB that Select leaves. The others hold fewer, and
// copies are documented as best from 16 KiB.
constexpr std::uint32_t kTileBytes = 32 * 1024;

// Copies are fastest from addresses in global memory that are multiples of this.
constexpr std::uint32_t kBurstBytes = 512;

constexpr std::uint32_t kMaxRowsOfCopy = 4095;

std::uint32_t width_of(DType dtype) { return static_cast<std::uint32_t>(format_of(dtype).width); }

std::uint64_t key_of(DType dtype) {
  switch (dtype) {
    case kInt16:
      return kKeyInt16;
    case kInt32:
      return kKeyInt32;
    case kInt64:
      return kKeyInt64;
    case kFloat16:
      return kKeyFloat16;
    case kBFloat16:
      return kKeyBFloat16;
    default:
      return kKeyFloat32;
  }
}

std::uint32_t tile_bytes_of(const Limits& limits) {
  return std::bit_floor(std::min(limits.tile_bytes, kTileBytes));
}

// A tile of whole bursts that spreads `size` elements over the cores, if it can.
std::uint32_t spreading_tile(std::uint64_t size, std::uint32_t width, std::uint32_t most_bytes,
                             std::uint32_t cores) {
  const std::uint32_t each = clamped(divide_up<std::uint64_t>(size, cores), most_bytes / width);
  return round_up(each, kBurstBytes / width);
}

template <class Data>
Tiling<Data> elementwise_tiling(std::string_view name, DType dtype, std::uint64_t size,
                                const Limits& limits) {
  const std::uint32_t cores = checked_cores(name, limits);
  Tiling<Data> tiling;
  tiling.data.size = size;
  tiling.data.tile = spreading_tile(size, width_of(dtype), tile_bytes_of(limits), cores);
  tiling.cores = clamped(divide_up<std::uint64_t>(size, tiling.data.tile), cores);
  return tiling;
}

MaxPass plan_pass(MatrixShape shape, MaxAxis axis, std::uint32_t width, std::uint32_t tile_bytes,
                  std::uint32_t cores, bool may_slice) {
  const bool last_axis = axis == MaxAxis::kLast;
  // A row of results is held three times, so it gets a quarter of a tile.
  const std::uint32_t widest =
      last_axis ? tile_bytes / width : spreading_tile(shape.columns, width, tile_bytes / 4, cores);
  const std::uint32_t columns = clamped(shape.columns, widest);
  std::uint32_t rows =
      std::min(tile_bytes / std::max(round_up(columns * width, kBlockBytes), 1U), kMaxRowsOfCopy);
  rows = clamped(last_axis ? divide_up<std::uint64_t>(shape.rows, cores) : shape.rows, rows);
  // The gap between the rows of one copy is a 32-bit count of bytes.
  if (shape.pitch > UINT32_MAX / width) rows = 1;

  const auto down = divide_up<std::uint64_t>(shape.rows, rows);
  const auto across = divide_up<std::uint64_t>(shape.columns, columns);
  const std::uint64_t bands = last_axis ? down : across;
  const std::uint32_t groups = clamped(bands, cores);
  const std::uint32_t slices =
      may_slice && bands > 0 ? clamped(last_axis ? across : down, cores / groups) : 1;
  return {shape.rows, shape.columns, shape.pitch, rows, columns, groups, slices, last_axis};
}

void make_room(MaxData& data, const MaxPass& pass, std::uint32_t width) {
  const TileShape tile{pass.tile_rows, pass.tile_columns,
                       round_up(pass.tile_columns, kBlockBytes / width)};
  const MaxAxis axis = pass.last_axis ? MaxAxis::kLast : MaxAxis::kFirst;
  const std::uint32_t results = axis == MaxAxis::kLast ? tile.rows : tile.columns;
  data.tile_bytes = std::max(data.tile_bytes, tile.rows * tile.pitch * width);
  data.result_bytes = std::max(data.result_bytes, results * width);
  // A buffer cannot be empty.
  data.scratch_bytes = std::max(
      {data.scratch_bytes, max_scratch_bytes(axis, tile, width, Source::kReuse), kBlockBytes});
}

}  // namespace

Tiling<UniqueData> unique_tiling(DType dtype, std::uint64_t size, bool wants_counts,
                                 const Limits& limits) {
  constexpr std::string_view kName = "unique";
  check_type(kName, "x has the type", dtype,
             {kFloat16, kBFloat16, kFloat32, kInt16, kInt32, kInt64});
  check_positions(kName, "the size of x", size);
  const std::uint32_t cores = checked_cores(kName, limits);

  // Each halving of the tile costs a round of merging and a barrier, which tiles of fewer keys than
  // this are too quick to repay.
  constexpr std::uint64_t kFewKeys = 1024;
  const std::uint32_t key_bytes = std::max(width_of(dtype), 4U);
  const std::uint32_t tile =
      clamped(std::bit_ceil(std::max(divide_up<std::uint64_t>(size, cores), kFewKeys)),
              tile_bytes_of(limits) / key_bytes);
  const auto tiles = static_cast<std::uint32_t>(divide_up<std::uint64_t>(size, tile));
  const std::uint32_t used = clamped(tiles, cores);
  return {.data = {static_cast<std::uint32_t>(size), tile, tiles, wants_counts},
          .key = key_of(dtype),
          .cores = used,
          .workspace_bytes = 2ULL * tiles * tile * key_bytes + std::uint64_t{used} * kBlockBytes};
}

Tiling<MaxData> max_tiling(DType dtype, MatrixShape shape, MaxAxis axis, const Limits& limits) {
  constexpr std::string_view kName = "max";
  check_type(kName, "x has the type", dtype, {kFloat16, kFloat32, kInt32});
  const std::uint32_t cores = checked_cores(kName, limits);
  const bool last_axis = axis == MaxAxis::kLast;
  if ((last_axis ? shape.columns : shape.rows) == 0) {
    refuse(kName, "the reduced axis of x is empty, and so has no extreme");
  }
  if (shape.pitch < shape.columns) {
    refuse(kName, "the pitch is ", shape.pitch, ", but a row has ", shape.columns, " elements");
  }

  const std::uint32_t width = width_of(dtype);
  Tiling<MaxData> tiling{.key = key_of(dtype)};
  MaxData& data = tiling.data;
  data.input = plan_pass(shape, axis, width, tile_bytes_of(limits), cores, true);
  make_room(data, data.input, width);
  tiling.cores = data.input.groups * data.input.slices;
  if (data.input.slices > 1) {
    const std::uint64_t results = last_axis ? shape.rows : shape.columns;
    data.partials = plan_pass({data.input.slices, results, results}, MaxAxis::kFirst, width,
                              tile_bytes_of(limits), tiling.cores, false);
    make_room(data, data.partials, width);
    tiling.workspace_bytes = data.input.slices * results * width;
  }
  return tiling;
}

Tiling<SignData> sign_tiling(DType dtype, std::uint64_t size, const Limits& limits) {
  check_type("sign", "x has the type", dtype, {kFloat16, kFloat32});
  Tiling<SignData> tiling = elementwise_tiling<SignData>("sign", dtype, size, limits);
  tiling.key = key_of(dtype);
  return tiling;
}

Tiling<FillData> fill_tiling(DType dtype, std::uint64_t size, std::uint64_t bits,
                             const Limits& limits) {
  Tiling<FillData> tiling = elementwise_tiling<FillData>("fill", dtype, size, limits);
  tiling.data.bits = bits;
  tiling.key = width_of(dtype);
  return tiling;
}

}  // namespace tallymark::ascend
