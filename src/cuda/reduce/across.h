// The kernel that keeps the fastest axis.
#pragma once

#include "cuda/reduce/plan.h"
#include "cuda/reduce/sink.h"

namespace tallymark::cuda {

template <class Goal>
using ColumnStates = std::array<FoundNearby<Goal>, kPerPack<typename Goal::Element>>;

// One thread's pack of columns, in `rows` rows that lie `stride` apart. Places count those rows.
template <bool kAligned, class Goal, class T = Goal::Element>
__device__ void find_in_packs(const Goal& goal, const std::byte* data, std::ptrdiff_t stride,
                              std::uint32_t rows, ColumnStates<Goal>& found) {
#pragma unroll 1
  for (std::uint32_t row = 0; row < rows; row += kPacksInFlight, data += kPacksInFlight * stride) {
    // Past the end, a thread takes its first row again, which cannot beat itself.
    std::array<Pack, kPacksInFlight> loaded;
    for (unsigned k = 0; k < kPacksInFlight; ++k) {
      const std::byte* address = row + k < rows ? data + k * stride : data;
      loaded[k] = kAligned ? load<Pack>(address) : load_unaligned_pack(address);
    }
#pragma unroll
    for (unsigned k = 0; k < kPacksInFlight; ++k) {
#pragma unroll
      for (unsigned j = 0; j < kPerPack<T>; ++j) {
        found[j].meet_later(goal.state_of(loaded[k].template get<T>(j), row + k));
      }
    }
  }
}

// The same for every `step`th row from `first_row` on, in one sheet, with what is not whole packs.
template <class Goal, class T = Goal::Element>
__device__ void find_in_columns(const Goal& goal, const Across& plan, const std::byte* sheet,
                                std::size_t column, std::size_t first_row, std::size_t step,
                                ColumnStates<Goal>& found) {
  const std::byte* data = sheet + static_cast<std::ptrdiff_t>(column) * plan.columns.stride +
                          static_cast<std::ptrdiff_t>(first_row) * plan.rows.stride;
  const std::ptrdiff_t stride = static_cast<std::ptrdiff_t>(step) * plan.rows.stride;
  std::uint32_t place = 0;
  const std::size_t rows = plan.rows.size - (column + kPerPack<T> > plan.last_row_columns ? 1 : 0);
  const auto own_rows = static_cast<std::uint32_t>(quotient(rows - first_row + step - 1, step));
  if (plan.packed && column + kPerPack<T> <= plan.columns.size) {
    find_in_packs<true>(goal, data, stride, own_rows, found);
    place = own_rows;
  } else if (plan.columns.stride == sizeof(T) && column > 0 &&
             column + 2 * kPerPack<T> <= plan.columns.size) {
    find_in_packs<false>(goal, data, stride, own_rows, found);
    place = own_rows;
  }
#pragma unroll 1
  for (std::size_t row = first_row + place * step; row < plan.rows.size; row += step, ++place) {
    const std::size_t end = row + 1 == plan.rows.size ? plan.last_row_columns : plan.columns.size;
    const auto count =
        static_cast<unsigned>(least<std::size_t>(end - least(column, end), kPerPack<T>));
    const std::byte* element = data + place * stride;
#pragma unroll
    for (unsigned j = 0; j < kPerPack<T>; ++j, element += plan.columns.stride) {
      if (j < count) found[j].meet_later(goal.state_of(load<T>(element), place));
    }
  }
}

template <class Goal, class T = Goal::Element>
__global__ __launch_bounds__(kThreads, kResidentAcross) void reduce_across(
    const __grid_constant__ Across plan, const __grid_constant__ Sink<Goal> sink) {
  // The padding puts a pack's columns in different banks.
  __shared__ std::array<std::array<FoundNearby<Goal>, kThreads + kWarp / kPerPack<T>>, kPerPack<T>>
      states;
  const int wide_bits = __ffs(static_cast<int>(plan.wide)) - 1;
  const unsigned deep = kThreads >> wide_bits;
  const std::size_t step = deep * plan.parts;
  const std::size_t own_columns = quotient(plan.columns.size, plan.joined);
  for (std::size_t task = blockIdx.x; task < plan.matrices * plan.parts * plan.tiles;
       task += gridDim.x) {
    const std::size_t band = quotient(task, plan.tiles);
    const std::size_t first_column = (task - band * plan.tiles) * plan.wide * kPerPack<T>;
    const std::size_t matrix = quotient(band, plan.parts);
    const std::size_t part = band - matrix * plan.parts;
    const std::size_t own_column = first_column + (threadIdx.x & (plan.wide - 1)) * kPerPack<T>;
    const std::size_t own_row = part * deep + (threadIdx.x >> wide_bits);
    ColumnStates<Goal> own{};
    if (own_column < plan.columns.size && own_row < plan.rows.size) {
      const std::byte* data = plan.data + plan.matrix_walk.offset(matrix);
#pragma unroll 1
      for (std::size_t sheet = 0; sheet < plan.sheets; ++sheet) {
        find_in_columns(sink.goal, plan, data + plan.sheet_walk.offset(sheet), own_column, own_row,
                        step, own);
      }
    }
    if (step == 1 && plan.joined == 1) {  // The thread has seen its columns whole.
      if (own_column < own_columns)
        sink.goal.write_pack(matrix * own_columns + own_column, own, own_columns - own_column);
      continue;
    }
#pragma unroll
    for (unsigned j = 0; j < kPerPack<T>; ++j) states[j][threadIdx.x] = own[j];
    __syncthreads();

    const auto columns =
        least<std::size_t>(plan.columns.size - first_column, plan.wide * kPerPack<T>);
    for (unsigned i = threadIdx.x; i < columns; i += kThreads) {
      const std::size_t column = first_column + i;
      const std::size_t within = plan.joined == 1 ? 0 : column / own_columns;
      auto found = Found<Goal>::before(kNone);
      for (unsigned level = 0; level < deep; ++level) {
        found.meet(states[i % kPerPack<T>][level * plan.wide + i / kPerPack<T>].placed(
            (part * deep + level) * plan.joined + within, step * plan.joined));
      }
      sink.put(matrix * own_columns + column - within * own_columns, part * plan.joined + within,
               found);
    }
    __syncthreads();
  }
}

}  // namespace tallymark::cuda
