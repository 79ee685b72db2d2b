// Looking values up among keys, and the set operations.
//
// Equality  Numbers of any two types compare by their true values, and times by the instant or the
//           length. -0.0 equals +0.0. Strings are equal if every byte, or every character, is.
//           A missing entry equals other missing entries, and nothing else.
// Types     Numbers, dates, durations, text and bytes each compare only with their own sort, and
//           throw TypeError otherwise. What is empty, or wholly missing, compares with anything.
// Axis      With one, whole slices along it are looked up among the keys' slices, which have the
//           same shape. The result then has an element for each slice of x.
// Memory    Inputs are read in place, and only during the call. Scratch is 80 bytes a key and two
//           copies of any strings or rows, plus 4 MiB a thread. If x has under a third as many
//           entries, it is the same for x instead.
// Errors    std::invalid_argument for a malformed view, std::bad_alloc when memory runs out.
// Threads   Calls, and the members of one KeySet, may run at the same time. If an input changes
//           during a call, its answer may be anything.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "tallymark/array.h"
#include "tallymark/array_view.h"
#include "tallymark/buffer.h"
#include "tallymark/column.h"
#include "tallymark/export.h"

namespace tallymark {

enum class TimeBase : std::uint8_t {
  kUnknown,  // Whatever the other side has.
  kYear,
  kMonth,
  kWeek,
  kDay,
  kHour,
  kMinute,
  kSecond,
  kMillisecond,
  kMicrosecond,
  kNanosecond,
  kPicosecond,
  kFemtosecond,
  kAttosecond,
};

// What a tick of DType::kTime is: `count` times the base. Dates count from 1970.
struct TimeUnit {
  TimeBase base = TimeBase::kUnknown;
  std::int32_t count = 1;
  bool is_duration = false;

  bool operator==(const TimeUnit&) const = default;
};

struct KeyField {
  ArrayView view;
  TimeUnit unit{};
};

// One side of a lookup: a range, a view or a column, or several of one shape as records.
struct Keys {
  // NOLINTBEGIN(misc-explicit-constructor)
  template <ElementRange Range>
  Keys(const Range& range) : Keys(view_of(range)) {}
  Keys(const Column& column) : Keys(column.view()) {}
  Keys(ArrayView view, TimeUnit unit = {}) { fields.push_back({std::move(view), unit}); }
  // NOLINTEND(misc-explicit-constructor)
  explicit Keys(std::vector<KeyField> record) : fields(std::move(record)) {}

  std::vector<KeyField> fields;
};

struct IsinOptions {
  bool invert = false;
  std::optional<std::int64_t> axis{};
  bool equal_nan = false;  // Whether a NaN or NaT finds another.
};

struct IndexOptions {
  std::optional<std::int64_t> axis{};
  bool equal_nan = true;
};

// A bool for each element of x, in its shape and order of axes: whether it is among the keys.
TALLYMARK_EXPORT Array isin(const Keys& x, const Keys& keys, IsinOptions options = {});

// Likewise an int64: the position in C order of the first key that it equals, or -1.
TALLYMARK_EXPORT Array index_in(const Keys& x, const Keys& keys, IndexOptions options = {});

// Keys that are prepared once for many lookups. It holds a copy of them, and at most 48 bytes for
// each beside that; rows with strings or missing entries, or with NaNs that equal nothing, take a
// second copy. A lookup's scratch does not grow with x. Copies of a set share all of it.
class TALLYMARK_EXPORT KeySet {
 public:
  explicit KeySet(const Keys& keys, IndexOptions options = {});

  // How many keys are distinct. Without `equal_nan`, each with a NaN is.
  std::size_t size() const;

  // As isin and index_in.
  Array contains(const Keys& x) const;
  Array index(const Keys& x) const;

  // What it was made from, with text as UTF-8 and without dictionaries.
  const Keys& keys() const;
  IndexOptions options() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

// Distinct and ascending, of the narrowest type that holds those of both inputs. Where there is
// none, that is float64, uint64 or int64 if it holds their values, and otherwise they throw
// TypeError. All NaNs are one, which the other input lacks. A missing entry equals another, and
// comes back as NaN or NaT; among integers that is a TypeError.
struct SetValues {
  Array values;
  TimeUnit unit{};
};

TALLYMARK_EXPORT SetValues intersect1d(const Keys& a, const Keys& b);
TALLYMARK_EXPORT SetValues union1d(const Keys& a, const Keys& b);
TALLYMARK_EXPORT SetValues setdiff1d(const Keys& a, const Keys& b);  // In the type of a.

// The same for columns of strings, with values as strings_at gives them.
TALLYMARK_EXPORT Buffer<std::string_view> intersect_strings(const ArrayView& a, const ArrayView& b);
TALLYMARK_EXPORT Buffer<std::string_view> union_strings(const ArrayView& a, const ArrayView& b);
TALLYMARK_EXPORT Buffer<std::string_view> setdiff_strings(const ArrayView& a, const ArrayView& b);

}  // namespace tallymark
