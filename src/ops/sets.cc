#include "tallymark/sets.h"

#include <algorithm>
#include <utility>

#include "core/sets.h"
#include "cpu/ops/sets/combine.h"
#include "cpu/ops/sets/lookup.h"
#include "ops/threads.h"
#include "tallymark/groups.h"

namespace tallymark {
namespace {

using cpu::sets::Combination;
using cpu::sets::Question;

DType dtype_of(Question question) {
  return question == Question::kWhere ? DType::kInt64 : DType::kBool;
}

Array look_up(std::string_view function, const Keys& x, const Keys& keys, Question question,
              IndexOptions options) {
  const Entries among = entries_of(function, "keys", keys, options.axis);
  Lookup lookup = check_lookup(function, x, keys, among, options.axis, dtype_of(question));
  lookup.result.data = cpu::sets::look_up(lookup.x, among, question, options.equal_nan, threads());
  return std::move(lookup.result);
}

Array look_up(std::string_view function, const Keys& x, const cpu::sets::KeptKeys& kept,
              Question question) {
  Lookup lookup = check_lookup(function, x, kept.keys(), kept.entries(), kept.options().axis,
                               dtype_of(question));
  lookup.result.data = kept.look_up(lookup.x, question, threads());
  return std::move(lookup.result);
}

SetValues combine(std::string_view function, Combination combination, const Keys& a,
                  const Keys& b) {
  const auto [first, second] = check_sets(function, a, b);
  return cpu::sets::combine(function, combination, first, second, threads());
}

Buffer<std::string_view> strings_where(std::string_view function, const ArrayView& a,
                                       Question question, const ArrayView& b) {
  const Array answers = look_up(function, a, b, question, {});
  UniqueResult<std::string_view> distinct = unique_strings(a, {.index = true});
  std::size_t count = 0;
  for (std::size_t i = 0; i < distinct.values.size(); ++i) {
    distinct.values[count] = distinct.values[i];
    count += static_cast<std::size_t>(answers.data[static_cast<std::size_t>(distinct.index[i])]);
  }
  distinct.values.resize(count);
  return std::move(distinct.values);
}

}  // namespace

Array isin(const Keys& x, const Keys& keys, IsinOptions options) {
  return look_up("isin", x, keys, options.invert ? Question::kIsNotIn : Question::kIsIn,
                 {options.axis, options.equal_nan});
}

Array index_in(const Keys& x, const Keys& keys, IndexOptions options) {
  return look_up("index_in", x, keys, Question::kWhere, options);
}

struct KeySet::State : cpu::sets::KeptKeys {
  using KeptKeys::KeptKeys;
};

KeySet::KeySet(const Keys& keys, IndexOptions options)
    : state_(std::make_shared<State>(keys, options, threads())) {}

std::size_t KeySet::size() const { return state_->distinct(); }
const Keys& KeySet::keys() const { return state_->keys(); }
IndexOptions KeySet::options() const { return state_->options(); }

Array KeySet::contains(const Keys& x) const {
  return look_up("KeySet.contains", x, *state_, Question::kIsIn);
}

Array KeySet::index(const Keys& x) const {
  return look_up("KeySet.index", x, *state_, Question::kWhere);
}

SetValues intersect1d(const Keys& a, const Keys& b) {
  return combine("intersect1d", Combination::kIntersection, a, b);
}

SetValues union1d(const Keys& a, const Keys& b) {
  return combine("union1d", Combination::kUnion, a, b);
}

SetValues setdiff1d(const Keys& a, const Keys& b) {
  return combine("setdiff1d", Combination::kDifference, a, b);
}

Buffer<std::string_view> intersect_strings(const ArrayView& a, const ArrayView& b) {
  return strings_where("intersect_strings", a, Question::kIsIn, b);
}

Buffer<std::string_view> setdiff_strings(const ArrayView& a, const ArrayView& b) {
  return strings_where("setdiff_strings", a, Question::kIsNotIn, b);
}

Buffer<std::string_view> union_strings(const ArrayView& a, const ArrayView& b) {
  std::vector<std::string_view> both;
  for (const auto& part :
       {strings_where("union_strings", a, Question::kIsNotIn, b), unique_strings(b).values})
    both.insert(both.end(), part.begin(), part.end());
  const bool has_missing =
      std::erase_if(both, [](std::string_view each) { return each.data() == nullptr; }) > 0;
  Buffer<std::string_view> values = unique_strings(Column::strings(both)).values;
  if (has_missing) {
    values.resize(values.size() + 1);
    values[values.size() - 1] = {};
  }
  return values;
}

}  // namespace tallymark
