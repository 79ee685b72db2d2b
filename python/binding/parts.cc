// The steps of tallymark.dask that no operator offers. All arrays are NumPy's.
#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "bindings.h"
#include "call.h"
#include "core/errors.h"
#include "cpu/ops/parts/bins.h"
#include "cpu/ops/parts/chunk.h"
#include "cpu/ops/parts/ranges.h"
#include "cpu/ops/parts/spreads.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/settings.h"
#include "groups.h"
#include "numpy_array.h"
#include "options.h"

namespace tallymark::python {
namespace {

namespace parts = cpu::parts;

constexpr const char* kName = "tallymark.dask";

void require(bool condition) {
  if (!condition) refuse(kName, "the parts of a result do not fit together");
}

// Calls run() without the GIL. Lack of memory is put down to `size` elements.
template <class Run>
auto released(std::size_t size, const Run& run) {
  const HomeRef numpy;
  const std::array shape{static_cast<std::int64_t>(size)};
  return Call(kName, numpy, shape).released(run);
}

template <class T>
nb::object array_of(Buffer<T> elements, DType dtype = tallymark::dtype_of<T>(),
                    nb::handle like = {}) {
  return to_numpy(as_flat_array(std::move(elements), dtype), numpy_dtype_of(dtype, like));
}

DType type_of(nb::handle like) {
  require(is_plain_array(like));
  return view_of({kName, "like"}, like).dtype;
}

// None has no elements.
template <class T>
std::span<const T> span_of(nb::handle array) {
  if (array.is_none()) return {};
  require(is_plain_array(array));
  const ArrayView view = view_of({kName, "part"}, array);
  const Layout layout = c_order(kName, "part", view);
  require(view.dtype == tallymark::dtype_of<T>() && (layout.size == 0 || layout.is_plain()));
  return {reinterpret_cast<const T*>(layout.data), layout.size};
}

// From a tuple that begins with high, low and the long terms.
parts::SumsView sums_in(const nb::tuple& arrays) {
  const parts::SumsView sums{span_of<double>(arrays[0]), span_of<double>(arrays[1]),
                             span_of<double>(arrays[2])};
  require(sums.low.empty() || sums.low.size() == sums.high.size());
  return sums;
}

// `like` has the shape and strides of each half.
nb::tuple tuple_of(parts::Sums sums, const Array& like) {
  const nb::object type = numpy_dtype_of(DType::kFloat64);
  const auto half = [&](Buffer<double> cells) {
    return to_numpy(
        {Buffer<std::byte>(std::move(cells)), DType::kFloat64, like.shape, like.strides}, type);
  };
  const nb::object low = sums.low.empty() ? nb::none() : half(std::move(sums.low));
  return nb::make_tuple(half(std::move(sums.high)), low, array_of(std::move(sums.long_terms)));
}

// A chunk of ids and values, as a call whose result has doubles.
struct HeldChunk {
  HeldChunk(nb::handle ids_array, nb::handle values_array, const ReduceByOptions& options)
      : ids(read({"reduce_by", "ids"}, ids_array)),
        values(read({"reduce_by", "values"}, values_array)),
        call(check_reduce_by(ids.view(), values.view(), Aggregate::kSum, options)) {
    refuse_gpu({kName, "ids"}, ids);
    refuse_gpu({kName, "values"}, values);
    call.dtype = DType::kFloat64;
  }

  // An array in the shape of the result, in the order of its cells. None has no elements.
  template <class T>
  Buffer<T> by_cell(nb::handle array, const Array& result) const {
    if (array.is_none()) return {};
    require(type_of(array) == tallymark::dtype_of<T>());
    const ArrayView view = view_of({kName, "part"}, array);
    require(view.shape == result.shape);
    const Layout layout = c_order(kName, "part", view);
    if (layout.size == 0) return {};
    const std::vector<Dim> own = dims_of(view);
    std::vector<Dim> dims = call.dims;
    for (Dim& dim : dims) dim = own[dim.result_axis];
    return Buffer<T>(cpu::packed(layout_along(layout, dims), 1));
  }

  Operand ids;
  Operand values;
  ReduceByCall call;
};

nb::object sum_chunk(nb::handle ids, nb::handle values, nb::handle length, nb::handle out_of_range,
                     bool skip_nan, std::size_t most_groups) {
  const HeldChunk chunk(ids, values,
                        {.length = optional_integer_of({kName, "length"}, length),
                         .skip_nan = skip_nan,
                         .out_of_range = out_of_range_of(kName, out_of_range)});
  std::optional<parts::ChunkSums> found = Call(kName, chunk.values).released([&] {
    return parts::sum_chunk(chunk.call, most_groups, cpu::this_machine(cpu::thread_limit()));
  });
  if (!found) return nb::none();
  return tuple_of(std::move(found->sums), chunk.call.result_for(found->groups));
}

parts::Centres checked_centres(const parts::Centres& centres, std::size_t cells) {
  const auto is_power = [](std::uint8_t power) { return power < cpu::reduce_by::kScales.size(); };
  require(centres.means.size() == cells && std::ranges::all_of(centres.powers, is_power) &&
          (centres.powers.empty() || centres.powers.size() == cells));
  return centres;
}

// There is a group for each row of the means. Any other id is dropped.
nb::tuple sum_deviations(nb::handle ids, nb::handle values, bool skip_nan, nb::handle means_array,
                         nb::handle powers_array, nb::handle offsets_array, bool squared) {
  const std::size_t groups = nb::len(means_array);
  const HeldChunk chunk(
      ids, values, {.length = groups, .skip_nan = skip_nan, .out_of_range = OutOfRange::kDrop});
  const Array like = chunk.call.result_for(groups);
  const auto means = chunk.by_cell<double>(means_array, like);
  const auto powers = chunk.by_cell<std::uint8_t>(powers_array, like);
  const auto offsets = chunk.by_cell<double>(offsets_array, like);
  const parts::Centres centres = checked_centres({means, powers, offsets}, means.size());
  parts::Sums sums = Call(kName, chunk.values).released([&] {
    return parts::sum_deviations(chunk.call, centres, squared,
                                 cpu::this_machine(cpu::thread_limit()));
  });
  return tuple_of(std::move(sums), like);
}

nb::object scaling_powers(nb::handle means, nb::handle squares_array) {
  const std::span squares = span_of<double>(squares_array);
  const parts::Centres centres = checked_centres({span_of<double>(means)}, squares.size());
  return array_of(
      released(squares.size(), [&] { return parts::scaling_powers(centres.means, squares); }));
}

nb::object are_off_centre(nb::handle means, nb::handle powers, nb::handle squares_array) {
  const std::span squares = span_of<double>(squares_array);
  const parts::Centres centres =
      checked_centres({span_of<double>(means), span_of<std::uint8_t>(powers)}, squares.size());
  return array_of(released(squares.size(), [&] { return parts::are_off_centre(centres, squares); }),
                  DType::kBool);
}

nb::object round_spreads(nb::handle squares_array, nb::handle powers, nb::handle counts_array,
                         bool is_std, std::int64_t ddof, nb::handle like) {
  const std::span squares = span_of<double>(squares_array);
  const std::span counts = span_of<std::int64_t>(counts_array);
  // The means play no part here.
  const parts::Centres centres =
      checked_centres({squares, span_of<std::uint8_t>(powers)}, squares.size());
  const ReduceByCall call{.op = is_std ? Aggregate::kStd : Aggregate::kVar,
                          .ids = {},
                          .values = {},
                          .ddof = ddof,
                          .dtype = type_of(like)};
  require(squares.empty() || (!counts.empty() && squares.size() % counts.size() == 0));
  require(centres.powers.empty() ? is_float(format_of(call.dtype)) : call.dtype == DType::kFloat64);
  return array_of(released(squares.size(),
                           [&] { return parts::round_spreads(call, centres, squares, counts); }),
                  call.dtype, like);
}

// Each addend has the arrays of its sums, and then its rows or None.
nb::tuple merge_sums(const nb::list& addend_tuples, const nb::tuple& shape) {
  Array like;
  for (const nb::handle size : shape) like.shape.push_back(nb::cast<std::int64_t>(size));
  require(!like.shape.empty() && std::ranges::min(like.shape) >= 0);
  const auto rows = static_cast<std::size_t>(like.shape[0]);
  const auto width = static_cast<std::size_t>(
      std::reduce(like.shape.begin() + 1, like.shape.end(), std::int64_t{1}, std::multiplies()));
  std::vector<parts::Addend> addends;
  for (const nb::handle item : addend_tuples) {
    const auto arrays = nb::cast<nb::tuple>(item);
    const parts::Addend& addend =
        addends.emplace_back(sums_in(arrays), span_of<std::int64_t>(arrays[3]));
    require(arrays[3].is_none() || addend.rows.size() * width == addend.sums.high.size());
  }
  parts::Sums sums = released(
      rows * width, [&] { return parts::merge_sums(addends, rows, width, cpu::thread_limit()); });
  return tuple_of(std::move(sums), like);
}

// Returns the flat results in the type of `like`, and the first cell that overflows or None.
nb::tuple round_sums(const nb::tuple& arrays, nb::handle counts_array, nb::handle like) {
  const parts::SumsView sums = sums_in(arrays);
  const std::span counts = span_of<std::int64_t>(counts_array);
  const std::size_t cells = sums.high.size();
  require(counts.empty() || cells % counts.size() == 0);
  const DType dtype = type_of(like);
  Buffer<std::byte> results;
  const std::optional<std::size_t> cell = released(cells, [&] {
    results.resize(cells * format_of(dtype).width);
    return parts::round_sums(sums, counts, format_of(dtype), results.data(), cpu::thread_limit());
  });
  return nb::make_tuple(array_of(std::move(results), dtype, like),
                        cell ? nb::cast(*cell) : nb::none());
}

nb::object edges_to_count_by(nb::handle edges_array, nb::handle like_x) {
  require(is_plain_array(edges_array));
  const ArrayView edges = view_of({"histogram", "bins"}, edges_array);
  const DType x_dtype = type_of(like_x);
  Array found = released(0, [&] { return parts::edges_to_count_by(edges, x_dtype); });
  const nb::object type = numpy_dtype_of(found.dtype, edges_array);
  return to_numpy(std::move(found), type);
}

nb::object find_bins(nb::handle x_array, nb::handle edges_array) {
  const Operand x = read({"histogram", "x"}, x_array);
  refuse_gpu({kName, "x"}, x);
  require(is_plain_array(edges_array));
  const ArrayView edges = view_of({"histogram", "bins"}, edges_array);
  const Call call("histogram", x);
  Buffer<std::uint32_t> bins =
      call.released([&] { return parts::find_bins(x.view(), edges, cpu::thread_limit()); });
  return call.to_python(as_flat_array(std::move(bins), DType::kUInt32), RankZero::kArray);
}

// Distinct values, and what keeps them alive.
struct HeldKeys {
  HeldKeys(nb::handle values, nb::handle positions)
      : operand(read({"unique", "x"}, values, Differentiable::kNo, Types::kKeys)) {
    refuse_gpu({kName, "x"}, operand);
    for (const ArrayView& column : keys_in(operand))
      keys.columns.push_back(c_order("unique", "x", column, Types::kKeys));
    if (positions.is_none()) return;
    require(is_plain_array(positions));
    keys.positions = c_order(kName, "positions", view_of({kName, "positions"}, positions));
    require(keys.positions->size == keys.size());
  }

  Operand operand;
  parts::Ascending keys{};
};

nb::object sample_distinct(nb::handle values, nb::handle positions, std::size_t count) {
  const HeldKeys held(values, positions);
  return array_of(released(count, [&] { return parts::sample_distinct(held.keys, count); }));
}

nb::object count_below(nb::handle values, nb::handle positions, nb::handle bound_values,
                       nb::handle bound_positions) {
  const HeldKeys held(values, positions);
  const HeldKeys bounds(bound_values, bound_positions);
  const auto dtypes = [](const HeldKeys& own) {
    std::vector<DType> all;
    for (const ArrayView& column : keys_in(own.operand)) all.push_back(column.dtype);
    return all;
  };
  require(dtypes(held) == dtypes(bounds));
  return array_of(
      released(bounds.keys.size(), [&] { return parts::count_below(held.keys, bounds.keys); }));
}

}  // namespace

void bind_parts(nb::module_& module) {
  module.def("sum_chunk", sum_chunk, any("ids"), any("values"), any("length"), any("out_of_range"),
             nb::arg("skip_nan"), nb::arg("most_groups"));
  module.def("sum_deviations", sum_deviations, any("ids"), any("values"), nb::arg("skip_nan"),
             nb::arg("means"), any("powers"), any("offsets"), nb::arg("squared"));
  module.def("scaling_powers", scaling_powers);
  module.def("are_off_centre", are_off_centre, any("means"), any("powers"), any("squares"));
  module.def("round_spreads", round_spreads, any("squares"), any("powers"), any("counts"),
             nb::arg("is_std"), nb::arg("ddof"), any("like"));
  module.def("merge_sums", merge_sums);
  module.def("round_sums", round_sums, nb::arg("sums"), any("counts"), any("like"));
  module.def("edges_to_count_by", edges_to_count_by, any("edges"), any("like_x"));
  module.def("find_bins", find_bins, any("x"), any("edges"));
  module.def("sample_distinct", sample_distinct, any("values"), any("positions"), nb::arg("count"));
  module.def("count_below", count_below, any("values"), any("positions"), any("bounds"),
             any("bound_positions"));
  module.def("keep_at_most", cpu::lower_max_kept_bytes);
}

}  // namespace tallymark::python
