#include "core/bincount.h"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include "core/errors.h"

namespace tallymark {
namespace {

constexpr std::string_view kName = "bincount";

// A position in C order as the user would index it: "5" or "(1, 2)".
std::string index_text(std::size_t position, std::span<const std::int64_t> shape) {
  if (shape.size() == 1) return std::to_string(position);
  std::vector<std::int64_t> index(shape.size());
  auto rest = static_cast<std::int64_t>(position);
  for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
    index[axis] = rest % shape[axis];
  }
  return tuple_text(index);
}

}  // namespace

std::size_t BincountCall::inner_size() const {
  std::size_t size = 1;
  for (const std::int64_t later : shape.subspan(axis + 1)) size *= static_cast<std::size_t>(later);
  return size;
}

std::vector<std::int64_t> BincountCall::result_shape(std::size_t bins) const {
  std::vector<std::int64_t> result(shape.begin(), shape.end());
  result[axis] = static_cast<std::int64_t>(bins);
  if (out && !std::ranges::equal(result, out_shape)) {
    refuse(kName, "out has the shape ", tuple_text(out_shape), ", but the result has ",
           tuple_text(result));
  }
  if (std::ranges::count(result, 0) > 0) return result;
  if (std::size_t cells = 0;
      __builtin_mul_overflow(bins, inner_size(), &cells) || cells > kMaxBins) {
    refuse(kName, "the result would have the shape ", tuple_text(result),
           ", with more than 2^32 elements from the bins' axis on");
  }
  return result;
}

void BincountCall::refuse_value(std::size_t position, std::uint64_t word) const {
  const std::string place = " at position " + index_text(position, shape);
  if (const auto value = static_cast<std::int64_t>(word);
      x.format.kind == Kind::kSigned && value < 0) {
    refuse(kName, "x has the negative value ", value, place);
  }
  if (fixed_bins) refuse(kName, "x has the value ", word, place, ", but length is ", min_bins);
  refuse(kName, "x has the value ", word, place, kTooManyBins);
}

void BincountCall::refuse_total(std::size_t position, std::size_t bins) const {
  refuse<std::overflow_error>(kName, "the total of bin ", index_text(position, result_shape(bins)),
                              " does not fit the dtype ", name_of(dtype));
}

}  // namespace tallymark
