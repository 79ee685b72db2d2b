// Orders and merges a reduction's axes until it is a pass over one of them.
#include "cpu/ops/reduce/reduce.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "cpu/destination.h"
#include "cpu/ops/reduce/columns.h"
#include "cpu/ops/reduce/pass.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/isa.h"

namespace tallymark::cpu::reduce {
namespace {

// What a pass leaves for the next should stay in the L2 caches. A larger problem is cut in halves.
bool stays_in_cache(std::size_t bytes, const Machine& machine) {
  return bytes <= machine.threads * machine.l2_bytes;
}

std::size_t size_of(const std::vector<Dim>& dims) {
  std::size_t size = 1;
  for (const Dim& dim : dims) size *= dim.size;
  return size;
}

// Calls solve(x, dims, first index) for each half of an axis.
template <class Solve>
void for_each_half(Layout x, std::vector<Dim> dims, std::size_t axis, const Solve& solve) {
  const Dim whole = dims[axis];
  const std::size_t middle = whole.size / 2;
  dims[axis].size = middle;
  solve(x, dims, std::size_t{0});
  dims[axis].size = whole.size - middle;
  x.data = step(x.data, whole, middle);
  solve(x, dims, middle);
}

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

using Values = std::array<std::byte*, 2>;

void reduce_values(Goal goal, Layout x, std::vector<Dim> dims, Values values,
                   const Machine& machine);

// Reduces the dense results of a first step, for min and max apart.
void reduce_further(Goal goal, Values partial, const std::vector<Dim>& dims, Values values,
                    const Machine& machine) {
  for (std::size_t k = 0; k < goal.keys(); ++k) {
    reduce_values(goal.for_value(k), plain_layout(partial[k], goal.format, size_of(dims)), dims,
                  {values[k]}, machine);
  }
}

// Halves of the slowest kept axis give halves of the results. Without one, each half gives a value.
void reduce_by_halves(Goal goal, const Layout& x, const std::vector<Dim>& dims, Values values,
                      const Machine& machine) {
  std::size_t axis = dims.size() - 1;
  std::size_t results = 1;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (dims[i].reduced) continue;
    axis = i;
    results *= dims[i].size;
  }
  const std::size_t width = x.format.width;
  std::array<std::uint64_t, 4> storage{};
  auto* pairs = reinterpret_cast<std::byte*>(storage.data());
  const Values targets = results == 1 ? Values{pairs, pairs + 2 * width} : values;
  for_each_half(
      x, dims, axis, [&](const Layout& half, const std::vector<Dim>& own, std::size_t first) {
        const std::size_t skipped =
            results == 1 ? std::min<std::size_t>(first, 1) : first * (results / dims[axis].size);
        Values part = targets;
        for (std::size_t k = 0; k < goal.keys(); ++k) part[k] += skipped * width;
        reduce_values(goal, half, own, part, machine);
      });
  if (results == 1)
    reduce_further(goal, targets, {{{2, static_cast<std::ptrdiff_t>(width)}, 0, true}}, values,
                   machine);
}

// Several reduced axes go one at a time, the longest first, so that what is left is small.
void reduce_values(Goal goal, Layout x, std::vector<Dim> dims, Values values,
                   const Machine& machine) {
  simplify_reduced(x.data, dims);
  const auto longest =
      std::ranges::max_element(dims, {}, [](const Dim& dim) { return dim.reduced ? dim.size : 0; });
  if (std::ranges::count(dims, true, &Dim::reduced) <= 1) {
    const Axis reduced = longest != dims.end() && longest->reduced ? Axis(*longest) : Axis{1, 0};
    run_pass({goal, layout_along(x, dims), reduced, values}, machine);
    return;
  }

  const std::size_t bytes = size_of(dims) / longest->size * x.format.width;
  if (!stays_in_cache(goal.keys() * bytes, machine))
    return reduce_by_halves(goal, x, dims, values, machine);

  Pass pass{goal, layout_along(x, {}), *longest};
  dims.erase(longest);
  for (Dim& dim : dims) {
    const auto dense_stride = static_cast<std::ptrdiff_t>(pass.kept.size * x.format.width);
    pass.kept.add_slower_axis(dim);
    dim.stride = dense_stride;
  }
  Buffer<std::byte> partial(goal.keys() * bytes);
  pass.values = {partial.data(), partial.end() - bytes};
  run_pass(pass, machine);
  reduce_further(goal, pass.values, dims, values, machine);
}

struct Found {
  std::uint64_t key = 0;
  std::size_t place = SIZE_MAX;

  void meet(Found other) {
    if (other.key > key || (other.key == key && other.place < place)) *this = other;
  }
};

// The extreme of a whole array whose memory is not in C order. One pass in memory order reduces its
// longest axis, and the slices then compete. `dims` are sorted by stride.
Found find_flat(Goal goal, const Layout& x, std::vector<Dim> dims, const Machine& machine) {
  Found found;
  std::erase_if(dims, [](const Dim& dim) { return dim.size == 1; });
  const auto longest = std::ranges::max_element(dims, {}, &Dim::size);
  const Dim reduced = *longest;
  const std::size_t slices = size_of(dims) / reduced.size;
  if (!stays_in_cache(slices * (x.format.width + sizeof(std::int64_t)), machine)) {
    for_each_half(x, dims, dims.size() - 1,
                  [&](const Layout& half, const std::vector<Dim>& own, std::size_t first) {
                    const Found within = find_flat(goal, half, own, machine);
                    found.meet({within.key, within.place + first * dims.back().place_stride});
                  });
    return found;
  }

  dims.erase(longest);
  Buffer<std::byte> key_bytes(slices * x.format.width);
  Buffer<std::int64_t> places(slices);
  run_pass({goal, layout_along(x, dims), reduced, {key_bytes.data()}, places.data()}, machine);
  visit_width(x.format.width, [&]<class Key>(Key) {
    const Buffer<Key> keys(std::move(key_bytes));
    const Key best = std::ranges::max(keys);
    for (std::size_t slice = 0; slice < slices; ++slice) {
      std::size_t place = static_cast<std::size_t>(places[slice]) * reduced.place_stride;
      if (keys[slice] != best || place >= found.place) continue;
      for (std::size_t rest = slice; const Dim& dim : dims) {
        place += rest % dim.size * dim.place_stride;
        rest /= dim.size;
      }
      found.meet({best, place});
    }
  });
  return found;
}

// Among repeats, the first is as good as any. Returns what run_pass does.
bool find_places(Goal goal, const ReduceCall& call, std::int64_t* places, const Machine& machine) {
  if (std::ranges::count(call.dims, true, &Dim::reduced) == 1) {
    Axis reduced = *std::ranges::find(call.dims, true, &Dim::reduced);
    if (reduced.stride == 0) reduced.size = 1;
    return run_pass({goal, layout_along(call.x, call.dims), reduced, {}, places}, machine);
  }
  const Layout x = without_broadcast(call.x);
  bool only_nans = false;
  if (x.outer.empty()) {
    only_nans = run_pass({goal, layout_along(x, {}), x.inner, {}, places}, machine);
  } else {
    std::vector<Dim> dims{{x.inner, 0, false, 1}};
    for (const Axis axis : x.outer)
      dims.push_back({axis, 0, false, dims.back().place_stride * dims.back().size});
    sort_by_stride(dims);
    const Found found = find_flat(goal, x, dims, machine);
    *places = static_cast<std::int64_t>(found.place);
    only_nans = goal.skips_nan && found.key == 0;
  }
  *places = static_cast<std::int64_t>(first_repeat(call.x, static_cast<std::size_t>(*places)));
  return only_nans;
}

// Where NaNs are skipped, only a slice of nothing else gives one.
bool has_nan(const std::byte* results, std::size_t size, ElementFormat format) {
  return visit_width(format.width, [&]<class Bits>(Bits) {
    return std::any_of(reinterpret_cast<const Bits*>(results),
                       reinterpret_cast<const Bits*>(results) + size,
                       [format](Bits bits) { return format.is_nan(bits); });
  });
}

}  // namespace

void Job::refuse_no_number() const {
  if (!skips_nan) refuse_all_missing();
  refuse(name, std::ranges::all_of(dims, &Dim::reduced) ? "x" : "a slice of x",
         " has only NaNs or missing entries, and so has no extreme");
}

std::array<Array, 2> run(ReduceCall checked, const Machine& machine, bool skips_nan) {
  skips_nan = skips_nan && has_nans(checked.x.format);
  Job call{std::move(checked), skips_nan};
  apply_isa_setting();
  const bool in_chunks = call.x.chunks != nullptr;
  const std::array<Array, 2> of_column =
      in_chunks ? reduce_column(call, machine) : std::array<Array, 2>{};
  sort_by_stride(call.dims);
  std::optional<Destination> second;
  if (call.reduction == Reduction::kMinMax)
    second.emplace(Array{{}, call.dtype, call.shape}, call.dims, nullptr, call.x, false);
  Destination first({{}, call.dtype, std::move(call.shape)}, call.dims, call.out, call.x, false);
  const Values results{first.data(), second ? second->data() : nullptr};

  const Goal goal{call.reduction, call.x.format, call.x.nan_is_missing || call.skips_nan};
  if (in_chunks) {
    for (std::size_t k = 0; k < goal.keys(); ++k) std::ranges::copy(of_column[k].data, results[k]);
  } else if (call.x.size > 0) {
    if (finds_places(call.reduction)) {
      if (find_places(goal, call, reinterpret_cast<std::int64_t*>(results[0]), machine))
        call.refuse_no_number();
    } else {
      reduce_values(goal, call.x, call.dims, results, machine);
      if (call.x.nan_is_missing &&
          has_nan(results[0], layout_along(call.x, call.dims).size, goal.format))
        call.refuse_no_number();
    }
  }
  return {first.finish(), second ? second->finish() : Array{}};
}

}  // namespace tallymark::cpu::reduce
