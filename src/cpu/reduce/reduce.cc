// Orders and merges a reduction's axes until it is a pass over one of them.
#include "cpu/reduce/reduce.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "cpu/destination.h"
#include "cpu/isa.h"
#include "cpu/reduce/pass.h"
#include "cpu/rows.h"

namespace tallymark::cpu {
namespace {

// For max and min, neither the direction of a reduced axis matters, nor repeating it.
void simplify_reduced(const std::byte*& data, std::vector<Dim>& dims) {
  std::size_t size = 0;
  for (Dim dim : dims) {
    if (dim.size == 1 || (dim.reduced && dim.stride == 0)) continue;
    if (dim.reduced && dim.stride < 0) {
      data = step(data, dim, dim.size - 1);
      dim.stride = -dim.stride;
    }
    if (size > 0 && dim.reduced && dims[size - 1].reduced && dim.continues(dims[size - 1])) {
      dims[size - 1].size *= dim.size;
    } else {
      dims[size++] = dim;
    }
  }
  dims.resize(size);
}

// Several reduced axes go one at a time, the longest first, so that what is left is small.
void reduce_values(Reduction reduction, Layout x, std::vector<Dim> dims,
                   std::array<std::byte*, 2> values, std::size_t threads) {
  simplify_reduced(x.data, dims);
  const Goal goal{reduction, x.format};
  const auto longest =
      std::ranges::max_element(dims, {}, [](const Dim& dim) { return dim.reduced ? dim.size : 0; });
  if (std::ranges::count(dims, true, &Dim::reduced) <= 1) {
    const Axis reduced = longest != dims.end() && longest->reduced ? Axis(*longest) : Axis{1, 0};
    return run({goal, layout_along(x, dims), reduced, values}, threads);
  }

  Pass pass{goal, layout_along(x, {}), *longest};
  dims.erase(longest);
  for (Dim& dim : dims) {
    const auto dense_stride = static_cast<std::ptrdiff_t>(pass.kept.size * x.format.width);
    pass.kept.add_slower_axis(dim);
    dim.stride = dense_stride;
  }
  const std::size_t bytes = pass.kept.size * x.format.width;
  Buffer<std::byte> partial(goal.keys() * bytes);
  pass.values = {partial.data(), partial.end() - bytes};
  run(pass, threads);
  for (std::size_t k = 0; k < goal.keys(); ++k) {
    reduce_values(goal.seeks_max(k) ? Reduction::kMax : Reduction::kMin,
                  plain_layout(pass.values[k], x.format, pass.kept.size), dims, {values[k]},
                  threads);
  }
}

// The place in a whole array whose memory is not in C order. One pass in memory order reduces its
// longest axis; of the slices that hold the extreme, the one with the earliest place wins.
std::int64_t find_flat_place(Goal goal, const Layout& x, std::size_t threads) {
  // Here result_axis is how far one step along the axis moves the flat place.
  std::vector<Dim> dims{{x.inner, 1}};
  for (const Axis axis : x.outer)
    dims.push_back({axis, dims.back().result_axis * dims.back().size});
  const auto longest = std::ranges::max_element(dims, {}, &Dim::size);
  const Dim reduced = *longest;
  dims.erase(longest);
  sort_by_stride(dims);

  Pass pass{goal, layout_along(x, dims), reduced};
  Buffer<std::byte> key_bytes(pass.kept.size * x.format.width);
  Buffer<std::int64_t> places(pass.kept.size);
  pass.values[0] = key_bytes.data();
  pass.places = places.data();
  run(pass, threads);

  return visit_width(x.format.width, [&]<class Key>(Key) {
    const Buffer<Key> keys(std::move(key_bytes));
    const Key best = std::ranges::max(keys);
    std::size_t earliest = x.size;
    for (std::size_t slice = 0; slice < keys.size(); ++slice) {
      std::size_t place = static_cast<std::size_t>(places[slice]) * reduced.result_axis;
      if (keys[slice] != best || place >= earliest) continue;
      for (std::size_t rest = slice; const Dim& dim : dims) {
        place += rest % dim.size * dim.result_axis;
        rest /= dim.size;
      }
      earliest = std::min(earliest, place);
    }
    return static_cast<std::int64_t>(earliest);
  });
}

void find_places(const ReduceCall& call, std::int64_t* places, std::size_t threads) {
  const Goal goal{call.reduction, call.x.format};
  const auto reduced = std::ranges::find(call.dims, true, &Dim::reduced);
  if (std::ranges::count(call.dims, true, &Dim::reduced) == 1) {
    run({goal, layout_along(call.x, call.dims), *reduced, {}, places}, threads);
  } else if (call.x.outer.empty()) {
    run({goal, layout_along(call.x, {}), call.x.inner, {}, places}, threads);
  } else {
    *places = find_flat_place(goal, call.x, threads);
  }
}

}  // namespace

std::array<Array, 2> reduce(ReduceCall call, std::size_t threads) {
  apply_isa_setting();
  sort_by_stride(call.dims);
  std::optional<Destination> second;
  if (call.reduction == Reduction::kMinMax)
    second.emplace(Array{{}, call.dtype, call.shape}, call.dims, nullptr, call.x, false);
  Destination first({{}, call.dtype, std::move(call.shape)}, call.dims, call.out, call.x, false);

  if (call.x.size > 0 && finds_places(call.reduction)) {
    find_places(call, reinterpret_cast<std::int64_t*>(first.data()), threads);
  } else if (call.x.size > 0) {
    reduce_values(call.reduction, std::move(call.x), std::move(call.dims),
                  {first.data(), second ? second->data() : nullptr}, threads);
  }
  return {first.finish(), second ? second->finish() : Array{}};
}

}  // namespace tallymark::cpu
