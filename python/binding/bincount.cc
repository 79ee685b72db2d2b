#include "bincount.h"

#include <optional>
#include <string>
#include <vector>

#include "bindings.h"
#include "call.h"
#include "core/bincount.h"
#include "core/errors.h"
#include "options.h"

namespace tallymark::python {
namespace {

constexpr const char* kName = "bincount";

Operand read_values(const char* name, nb::handle array) {
  Operand x = read({kName, name}, array, Differentiable::kNo);
  if (x.untyped) x.column.view().dtype = DType::kInt64;
  return x;
}

// All arguments but x and length.
struct Arguments {
  nb::handle weights, minlength, out_of_range, axis, dtype, exact, out;
};

// Calls count(out or null, weights or null, options).
template <class Count>
nb::object run(Call& call, bool is_numpy, const Arguments& given, const Count& count) {
  std::optional<Operand> weights;
  if (!given.weights.is_none()) {
    weights = read({kName, "weights"}, given.weights);
    call.require_beside_x("weights", weights->home);
    if (is_numpy) call.set_result_home(weights->home.get());
  }
  const Output out = call.output(given.out);
  BincountOptions options{.minlength = integer_of({kName, "minlength"}, given.minlength),
                          .out_of_range = out_of_range_of(kName, given.out_of_range),
                          .axis = optional_integer_of({kName, "axis"}, given.axis),
                          .exact = truth_of(given.exact)};
  if (!given.dtype.is_none()) {
    options.dtype = chosen_dtype(kName, given.dtype).dtype;
  } else if (!out) {
    options.dtype = default_dtype_for(weights);
  }
  const ArrayView* addends = weights ? &weights->view() : nullptr;
  if (!out) return count(nullptr, addends, options);
  try {
    count(out.view(), addends, options);
  } catch (const TypeError&) {
    throw;
  } catch (const std::exception&) {
    // An error in the data may come after some of `out` has been written.
    out.written();
    throw;
  }
  return out.written();
}

nb::object count_jointly(nb::handle arrays, nb::handle length, const Arguments& given) {
  std::vector<std::int64_t> lengths;
  for (const nb::handle each : length)
    lengths.push_back(integer_of({kName, "an entry of length"}, each));
  if (!PyTuple_Check(arrays.ptr())) {
    refuse<TypeError>(kName, "length is a tuple, so x must be a tuple or list of as many arrays");
  }
  std::vector<Operand> operands;
  std::vector<ArrayView> views;
  const Home* home = nullptr;
  for (const nb::handle array : arrays) {
    const std::string name = joint_array_name(operands.size());
    const Operand& x = operands.emplace_back(read_values(name.c_str(), array));
    if (x.home.is_gpu())
      refuse<TypeError>(kName, name, " is ", x.home.text(),
                        ", but joint counts run only on the CPU");
    views.push_back(x.view());
    if (home == nullptr) home = x.home.get();
  }
  const HomeRef cpu;
  Call call(kName, cpu, views.empty() ? lengths : views[0].shape);
  call.set_result_home(home);
  return run(
      call, home == nullptr, given,
      [&](const MutableArrayView* out, const ArrayView* weights, const BincountOptions& options) {
        if (out == nullptr) {
          return call.to_python(
              call.released([&] { return joint_bincount(views, lengths, weights, options); }),
              RankZero::kArray);
        }
        call.released([&] { joint_bincount_into(*out, views, lengths, weights, options); });
        return nb::object();
      });
}

nb::object bincount_of(nb::handle x_array, nb::handle weights_array, nb::handle minlength,
                       nb::handle length, nb::handle out_of_range, nb::handle axis,
                       nb::handle dtype, nb::handle exact, nb::handle out_array) {
  const Arguments given{weights_array, minlength, out_of_range, axis, dtype, exact, out_array};
  if (PyTuple_Check(length.ptr())) return count_jointly(x_array, length, given);
  const Operand x = read_values("x", x_array);
  const std::optional<std::int64_t> bins = optional_integer_of({kName, "length"}, length);
  Call call(kName, x);
  return run(call, x.home.get() == nullptr, given,
             [&](const MutableArrayView* out, const ArrayView* weights, BincountOptions options) {
               options.length = bins;
               if (out == nullptr) {
                 return call([&](const auto& target, const auto&... context) {
                   return target.bincount(context..., x.view(), weights, options);
                 });
               }
               return call([&](const auto& target, const auto&... context) {
                 target.bincount_into(context..., *out, x.view(), weights, options);
                 return nullptr;
               });
             });
}

}  // namespace

std::optional<DType> default_dtype_for(const std::optional<Operand>& weights) {
  if (!weights || weights->home.get() == nullptr || !weights->home.get()->default_float)
    return std::nullopt;
  const ElementFormat format = format_of(weights->view().dtype);
  if (format.kind == Kind::kFloat && format.width <= 4) return DType::kFloat32;
  return std::nullopt;
}

void bind_bincount(nb::module_& module) {
  module.def(kName, bincount_of, any("x"), any("weights"), any("minlength"), any("length"),
             any("out_of_range"), any("axis"), any("dtype"), any("exact"), any("out"));
}

}  // namespace tallymark::python
