#include "cpu/ops/sets/combine.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "core/chunks.h"
#include "core/errors.h"
#include "core/order.h"
#include "cpu/factorize/factorize.h"
#include "cpu/ops/sets/convert.h"
#include "cpu/ops/sets/lookup.h"
#include "cpu/read/block_reader.h"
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
  using enum DType;
  for (const DType dtype : {kUInt8, kInt8, kUInt16, kInt16, kUInt32, kInt32, kUInt64, kInt64,
                            kFloat16, kBFloat16, kFloat32, kFloat64}) {
    if (holds(dtype, a.dtype) && holds(dtype, b.dtype)) return {{dtype}};
  }
  if (is_float(a.format()) || is_float(b.format())) return {{kFloat64}};
  return {{kUInt64}, {kInt64}};
}

KeyType common_type(std::string_view function, const KeyColumn& a, const KeyColumn& b,
                    std::size_t threads) {
  const auto fits = [&](const KeyColumn& column, KeyType type) {
    return column.type == type ||
           (type.dtype != DType::kTime && holds(type.dtype, column.type.dtype)) ||
           convert(column, type, nullptr, threads);
  };
  for (const KeyType type : common_types(a.type, b.type)) {
    if (fits(a, type) && fits(b, type)) return type;
  }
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
  for (std::byte* out = elements.data(); const KeyColumn& column : columns)
    convert(column, type, std::exchange(out, out + column.elements.size * width), threads);
  return elements;
}

// The distinct values of `a` for which the answer about `b` is true.
Buffer<std::byte> distinct_where(const KeyColumn& a, Question question, const KeyColumn& b,
                                 std::size_t threads) {
  Buffer<std::byte> values = factorize(a.elements, {}, threads).values;
  const KeyColumn distinct = column_of(values, a.type);
  const Buffer<std::byte> kept = look_up({{distinct}, distinct.elements.size},
                                         {{b}, b.elements.size}, question, false, threads);
  visit_width(a.type.format().width, [&]<class Bits>(Bits) {
    auto* elements = reinterpret_cast<Bits*>(values.data());
    std::size_t count = 0;
    for (std::size_t i = 0; const std::byte keep : kept) {
      elements[count] = elements[i++];
      count += static_cast<std::size_t>(keep);
    }
    values.resize(count * sizeof(Bits));
  });
  return values;
}

}  // namespace

SetValues combine(std::string_view function, Combination combination, KeyColumn a, KeyColumn b,
                  std::size_t threads) {
  apply_isa_setting();
  KeyType type = common_type(function, a, b, threads);
  Buffer<std::byte> values;
  if (combination == Combination::kUnion) {
    const Buffer<std::byte> both = joined({a, b}, type, threads);
    values = factorize(column_of(both, type).elements, {}, threads).values;
  } else if (combination == Combination::kDifference) {
    values = distinct_where(a, Question::kIsNotIn, b, threads);
    type = a.type;
  } else {
    // Only the smaller is sorted, unless a dictionary may have its own order.
    if (b.elements.size < a.elements.size && !has_codes(a.elements) && !has_codes(b.elements))
      std::swap(a, b);
    values = distinct_where(a, Question::kIsIn, b, threads);
    if (a.type != type) values = joined({column_of(values, a.type)}, type, threads);
  }
  const auto size = static_cast<std::int64_t>(values.size() / type.format().width);
  return {{std::move(values), type.dtype, {size}}, type.unit};
}

}  // namespace tallymark::cpu::sets
