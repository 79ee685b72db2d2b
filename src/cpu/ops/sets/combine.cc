#include "cpu/ops/sets/combine.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/chunks.h"
#include "core/errors.h"
#include "core/order.h"
#include "cpu/factorize/factorize.h"
#include "cpu/ops/sets/convert.h"
#include "cpu/ops/sets/lookup.h"
#include "cpu/read/block_reader.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"
#include "tallymark/errors.h"

namespace tallymark::cpu::sets {
namespace {

// Returns whether the type has all of the values. It writes them to `out`, unless that is null.
bool convert(const KeyColumn& column, KeyType type, std::byte* out, std::size_t threads) {
  const Converter converter(column.type, type);
  const std::size_t width = type.format().width;
  std::atomic<bool> exact = true;
  for_each_streamed_chunk(column.elements.size, 2 * width, threads, [&](auto begin, auto end) {
    BlockReader reader(column.elements, begin, end);
    Block<std::uint64_t> unused;
    Marks marks;
    for (Elements block = reader.next(); block.size > 0; block = reader.next()) {
      converter.convert(block.data, block.size,
                        out == nullptr ? reinterpret_cast<std::byte*>(unused.data())
                                       : out + block.position * width,
                        marks);
    }
    if (marks.any()) exact = false;
  });
  return exact;
}

// The types to try, in order.
std::vector<KeyType> common_types(KeyType a, KeyType b) {
  if (a == b) return {a};
  if (a.dtype == DType::kTime) return {{DType::kTime, common_unit(a.unit, b.unit)}};
  if (const std::optional<DType> holder = holder_of(a.dtype, b.dtype)) return {{*holder}};
  if (is_float(a.format()) || is_float(b.format())) return {{DType::kFloat64}};
  return {{DType::kUInt64}, {DType::kInt64}};
}

KeyType common_type(std::string_view function, const KeyColumn& a, const KeyColumn& b,
                    std::size_t threads) {
  const auto fits = [&](const KeyColumn& column, KeyType type) {
    return column.is_blank || column.type == type ||
           (type.dtype != DType::kTime && holds(type.dtype, column.type.dtype)) ||
           convert(column, type, nullptr, threads);
  };
  if (are_comparable(a.type, b.type)) {
    for (const KeyType type : common_types(a.type, b.type)) {
      if (fits(a, type) && fits(b, type)) return type;
    }
  }
  if (b.is_blank) return a.type;
  if (a.is_blank) return b.type;
  refuse<TypeError>(function, "a has the type ", name_of(a.type), ", and b has ", name_of(b.type),
                    "; no one type holds the values of both");
}

KeyColumn column_of(const Buffer<std::byte>& elements, KeyType type) {
  return {plain_layout(elements.data(), type.format(), elements.size() / type.format().width),
          type};
}

Buffer<std::byte> joined(std::initializer_list<KeyColumn> columns, KeyType type,
                         std::size_t threads) {
  const std::size_t width = type.format().width;
  std::size_t size = 0;
  for (const KeyColumn& column : columns) size += column.elements.size;
  Buffer<std::byte> elements(size * width);
  for (std::byte* out = elements.data(); const KeyColumn& column : columns) {
    if (column.elements.size > 0)
      convert(column, type, std::exchange(out, out + column.elements.size * width), threads);
  }
  return elements;
}

// Distinct values in order, and apart from them whether a missing entry is in the set.
struct Set {
  Buffer<std::byte> values;
  KeyType type;
  bool has_missing = false;

  KeyColumn column() const { return column_of(values, type); }
  std::size_t size() const { return values.size() / type.format().width; }

  bool ends_with_nan() const {
    return size() > 0 && type.format().is_nan(bits_at(column().elements, size() - 1));
  }

  void drop_last() { values.resize(values.size() - type.format().width); }

  void append_nan() {
    const ElementFormat format = type.format();
    const std::uint64_t nan = format.quiet_nan();
    values.resize(values.size() + format.width);
    std::memcpy(values.end() - format.width, &nan, format.width);
  }

  // Calls keep(position, bits), which may change the bits.
  template <class Keep>
  void filter(const Keep& keep) {
    visit_width(type.format().width, [&]<class Bits>(Bits) {
      const std::span elements(reinterpret_cast<Bits*>(values.data()), size());
      std::size_t count = 0;
      for (std::size_t i = 0; i < elements.size(); ++i) {
        elements[count] = elements[i];
        count += static_cast<std::size_t>(keep(i, elements[count]));
      }
      values.resize(count * sizeof(Bits));
    });
  }
};

enum class Sought : std::uint8_t { kZero, kNan, kMissing };

// The position of the first such entry.
std::optional<std::size_t> find(Sought sought, const KeyColumn& column, std::size_t threads) {
  const ElementFormat format = column.type.format();
  const std::uint64_t bits = sought == Sought::kNan ? format.quiet_nan() : 0;
  const KeyColumn one{plain_layout(&bits, format, 1), column.type, sought == Sought::kMissing};
  const Buffer<std::int64_t> found(
      look_up({{one}, 1}, {{column}, column.elements.size}, Question::kWhere, true, threads));
  return found[0] < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(found[0]));
}

bool has_missing(const KeyColumn& column, std::size_t threads) {
  if (column.is_blank) return column.elements.size > 0;
  return missing_in(column.elements) > 0 ||
         (column.elements.nan_is_missing && find(Sought::kMissing, column, threads));
}

// Gives the set's zero the sign of the column's first, or removes it if the column has none.
void take_zero_from(const KeyColumn& column, Set& set, std::size_t threads) {
  const auto sign_of = [](ElementFormat format) {
    return is_float(format) ? format.sign_bit() : 0;
  };
  const std::uint64_t sign = sign_of(set.type.format());
  set.filter([&]<class Bits>(std::size_t, Bits& bits) {
    if ((bits & ~sign) != 0) return true;
    const std::optional<std::size_t> zero = find(Sought::kZero, column, threads);
    const bool is_negative =
        zero && (bits_at(column.elements, *zero) & sign_of(column.type.format())) != 0;
    bits = static_cast<Bits>(is_negative ? sign : 0);
    return zero.has_value();
  });
}

Set set_of(const KeyColumn& column, std::size_t threads) {
  const Layout& x = column.elements;
  if (column.is_blank) return {{}, column.type, x.size > 0};
  Set set{factorize(x, {}, threads).values, column.type, missing_in(x) > 0};
  if (set.has_missing && x.chunks->ranks.empty()) {
    // Nulls have been read as zeros.
    take_zero_from(column, set, threads);
  } else if (set.has_missing) {
    // An ordered dictionary ranks them last, together with any NaN.
    set.drop_last();
    if (has_nans(x.format) && find(Sought::kNan, column, threads)) set.append_nan();
  } else if (x.nan_is_missing && set.ends_with_nan()) {
    set.drop_last();
    set.has_missing = true;
  }
  return set;
}

// What `a` has for which the answer about `b` is true.
Set set_where(const KeyColumn& a, Question question, const KeyColumn& b, std::size_t threads) {
  Set set = set_of(a, threads);
  const Buffer<std::byte> kept =
      look_up({{set.column()}, set.size()}, {{b}, b.elements.size}, question, false, threads);
  set.filter([answers = kept.data()](std::size_t i, auto) { return answers[i]; });
  set.has_missing = set.has_missing && has_missing(b, threads) == (question == Question::kIsIn);
  return set;
}

// For the set of a column whose missing entries are to come back as NaN.
void require_no_nan_beside_missing(const Set& set, const KeyColumn& column) {
  if (set.has_missing && set.ends_with_nan() && missing_in(column.elements) > 0)
    refuse_nan_beside_missing(*column.elements.chunks);
}

Set union_of(const KeyColumn& a, const KeyColumn& b, KeyType type, std::size_t threads) {
  std::array columns{a, b};
  std::array<Set, 2> sets{};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].is_blank && missing_in(columns[i].elements) == 0) continue;
    sets[i] = set_of(columns[i], threads);
    require_no_nan_beside_missing(sets[i], columns[i]);
    columns[i] = sets[i].column();
  }
  const Buffer<std::byte> both = joined({columns[0], columns[1]}, type, threads);
  return {factorize(column_of(both, type).elements, {}, threads).values, type,
          sets[0].has_missing || sets[1].has_missing};
}

Set intersection_of(const KeyColumn& a, const KeyColumn& b, KeyType type, std::size_t threads) {
  // Only the smaller is sorted, unless a dictionary may have its own order.
  const bool sorts_b =
      b.elements.size < a.elements.size && !has_codes(a.elements) && !has_codes(b.elements);
  Set set = set_where(sorts_b ? b : a, Question::kIsIn, sorts_b ? a : b, threads);
  if (set.type != type) set = {joined({set.column()}, type, threads), type, set.has_missing};
  if (sorts_b && is_float(type.format())) take_zero_from(a, set, threads);
  return set;
}

}  // namespace

SetValues combine(std::string_view function, Combination combination, const KeyColumn& a,
                  const KeyColumn& b, std::size_t threads) {
  apply_isa_setting();
  const KeyType type = common_type(function, a, b, threads);
  Set set{};
  if (combination == Combination::kUnion) {
    set = union_of(a, b, type, threads);
  } else if (combination == Combination::kIntersection) {
    set = intersection_of(a, b, type, threads);
  } else {
    set = set_where(a, Question::kIsNotIn, b, threads);
    require_no_nan_beside_missing(set, a);
  }
  if (set.has_missing && !has_nans(set.type.format())) {
    refuse<TypeError>(function, has_missing(a, threads) ? "a" : "b",
                      " has nulls that belong in the result, and an array of ", name_of(set.type),
                      " has no place for them; group_by keeps them as a group");
  }
  if (set.has_missing && !set.ends_with_nan()) set.append_nan();
  const auto size = static_cast<std::int64_t>(set.size());
  return {{std::move(set.values), set.type.dtype, {size}}, set.type.unit};
}

}  // namespace tallymark::cpu::sets
