// group_by and the blocks under it, against ordered maps.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include <gtest/gtest.h>

#include "core/chunks.h"
#include "cpu/factorize/columns.h"
#include "cpu/factorize/factorize.h"
#include "cpu/factorize/strings/kernels/entries.h"
#include "cpu/factorize/strings/schedules.h"
#include "cpu/ops/groups/members.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/isa.h"
#include "interop/strings.h"
#include "on_each_isa.h"
#include "reference.h"

namespace tallymark::test {
namespace {

using cpu::ClassOrder;
using Integers = std::vector<std::int64_t>;

template <class Row>
void expect_classes(const std::vector<Row>& rows, bool sorted, const cpu::Classes& found) {
  std::map<Row, std::int64_t> firsts;
  for (std::size_t i = 0; i < rows.size(); ++i) firsts.try_emplace(rows[i], i);
  Integers index;
  for (const auto& [row, first] : firsts) index.push_back(first);
  if (!sorted) std::ranges::sort(index);
  ASSERT_EQ(Integers(found.index.begin(), found.index.end()), index);
  const Layout codes = found.codes.layout();
  ASSERT_EQ(codes.size, rows.size());
  ASSERT_EQ(codes.format.width, index.size() <= 256 ? 1 : index.size() <= 65536 ? 2 : 4);
  for (std::size_t i = 0; i < rows.size(); ++i)
    ASSERT_EQ(index.at(cpu::bits_at(codes, i)), firsts[rows[i]]) << "row " << i;
}

cpu::Classes finished_rounds(const StringSource& source, const cpu::StringPlan& plan,
                             std::uint64_t hash_mask = UINT64_MAX) {
  std::optional<cpu::Classes> classes = cpu::classes_in_rounds(source, plan, hash_mask);
  if (!classes) throw std::logic_error("The table of strings handed over");
  return *std::move(classes);
}

class Grouping : public OnEachIsa {
 protected:
  std::size_t below(std::size_t end) {
    return std::uniform_int_distribution<std::size_t>(0, end - 1)(random_);
  }

  std::size_t some_threads() {
    return random_() % 8 == 0 ? 16U << 2 * (random_() % 3) : 1 + random_() % 3;
  }

  // Few letters and every short length, after a prefix that all share, so that many nearly tie.
  template <class String>
  std::vector<String> draw_strings(std::size_t size, std::size_t distinct, const String& letters) {
    const String prefix(random_() % 2 * (random_() % 40), letters.back());
    const std::size_t longest = 1 + random_() % (random_() % 2 == 0 ? 8 : 130);
    std::vector<String> pool(distinct, prefix);
    for (std::size_t i = 0; i < distinct; ++i) {
      if (i > 0 && random_() % 2 == 0)
        pool[i] = pool[random_() % i].substr(0, prefix.size() + longest - 1);
      for (std::size_t n = random_() % (prefix.size() + longest + 1 - pool[i].size()); n > 0; --n)
        pool[i] += letters[random_() % letters.size()];
    }
    std::vector<String> strings(size);
    for (String& string : strings) string = pool[below(distinct)];
    return strings;
  }

  template <class String>
  void check_strings(const std::vector<String>& strings, const StringSource& source,
                     std::uint64_t hash_mask = UINT64_MAX) {
    const bool sorted = random_() % 2 == 0;
    const ClassOrder order = sorted ? ClassOrder::kAscending : ClassOrder::kFirstAppearance;
    expect_classes(strings, sorted, cpu::classes_by_keys(source, order, some_threads(), hash_mask));
    if (hash_mask == UINT64_MAX)
      expect_classes(strings, sorted, cpu::classes_of(source, order, some_threads()));
    const cpu::StringPlan plan{.pieces = 1 + below(cpu::Entries::kMaxPieces),
                               .threads = some_threads(),
                               .chunk = 1 + below(random_() % 2 == 0 ? 40 : 700),
                               .min_shared_merge = 1 + below(2) * below(1000)};
    expect_classes(strings, false, finished_rounds(source, plan, hash_mask));
  }

  // In cells that zeros pad, as NumPy's S and U.
  template <class String>
  void check_cells(std::vector<String> strings, Encoding encoding) {
    std::size_t units = 1;
    for (String& string : strings) {
      string.resize(string.find_last_not_of(typename String::value_type{}) + 1);
      units = std::max(units, string.size());
    }
    String text;
    for (const String& string : strings) text += string + String(units - string.size(), 0);
    const std::size_t width = units * sizeof text[0];
    Layout cells = plain_layout(text.data(), format_of(DType::kUInt8), strings.size());
    cells.inner.stride = static_cast<std::ptrdiff_t>(width);
    check_strings(strings, *fixed_width_strings({cells, width, encoding, true}));
  }
};

TEST_P(Grouping, EveryScheduleGivesNarrowCodes) {
  for (std::size_t round = 0; round < 60; ++round) {
    const std::size_t distinct = 1 + random_() % (round % 2 == 0 ? 300 : 3000);
    std::vector<std::uint32_t> keys(1 + random_() % 6000);
    for (std::uint32_t& key : keys) key = static_cast<std::uint32_t>(random_() % distinct);
    const std::size_t threads = some_threads();
    cpu::Plan plan{.scan_threads = threads, .sort_threads = threads};
    if (round % 5 == 0) plan.table = {{0, distinct / 2}, cpu::Cells::kBits, threads, keys.size()};
    if (round % 5 == 1) plan.hash = {SIZE_MAX, 0, threads, round % 3 == 0, random_() % keys.size()};
    if (round % 5 == 2) plan.last = cpu::Schedule::kSmall;
    if (round % 5 == 3) std::ranges::sort(keys);
    if (round % 5 == 3) plan.sorted = cpu::Direction::kAscending;
    cpu::PlanProbe probe{plan};
    const bool sorted = random_() % 2 == 0;
    expect_classes(keys, sorted,
                   cpu::classes_of(cpu::KeyReader<std::uint32_t>(unsigned_layout(keys)), sorted,
                                   threads, &probe));
  }
}

TEST_P(Grouping, StringsOfEveryLength) {
  using namespace std::string_literals;
  for (std::size_t round = 0; round < 30 && !HasFailure(); ++round) {
    const std::size_t size = 1 + random_() % (round % 6 == 0 ? 9000 : 700);
    const std::size_t distinct = 1 + random_() % size;
    const auto strings = draw_strings(size, distinct,
                                      "\0\1\xFF"
                                      "a"s);
    check_strings(strings, *Column::strings(strings).view().chunks->strings);
    check_cells(strings, Encoding::kBytes);
    const std::u32string letters = round % 2 == 0 ? U"\0\xFF"
                                                    "a"s
                                                  : U"\0\x100\x10FFFF\xF0000000"
                                                    "a"s;
    check_cells(draw_strings(size, distinct, letters), Encoding::kCodePoints);
  }
}

TEST_P(Grouping, StringsThatDifferInOneByteStayApart) {
  std::vector<std::string> strings;
  for (std::size_t size = 0; size <= 130; ++size) {
    // At the end of each piece, and a byte to either side.
    if (size > 2 && (size + 2) % 16 > 3) continue;
    for (std::size_t at = 0; at <= size; ++at) {
      strings.emplace_back(size, '\0');
      if (at < size) strings.back()[at] = '\x80';
    }
  }
  const Column column = Column::strings(strings);
  for (std::size_t pieces = 1; pieces <= cpu::Entries::kMaxPieces; ++pieces) {
    const cpu::Classes classes = finished_rounds(*column.view().chunks->strings, {pieces}, 0x7);
    EXPECT_EQ(classes.size(), strings.size()) << pieces;
  }
}

// Most classes come late, so that the table grows and the codes widen between rounds.
TEST_P(Grouping, ATableOfStringsGrowsUpToItsLimit) {
  std::vector<std::string> strings(100'000);
  for (std::size_t i = 0; i < strings.size(); ++i)
    strings[i] =
        std::string(i % 2 * 9, 'a') + std::to_string(below(i < 20'000 ? 1 + i / 8 : 1'000'000));
  const Column column = Column::strings(strings);
  const StringSource& source = *column.view().chunks->strings;
  for (const std::size_t threads : {1U, 5U}) {
    expect_classes(
        strings, false,
        finished_rounds(source, {.pieces = 1, .threads = threads, .min_shared_merge = 8192}));
    EXPECT_FALSE(
        cpu::classes_in_rounds(source, {.pieces = 1, .limit = 65'536, .threads = threads}));
    EXPECT_FALSE(
        cpu::classes_in_rounds(source, {.pieces = 1, .max_copied = 100, .threads = threads}));
  }
}

TEST_P(Grouping, AHashNeverDecidesEquality) {
  for (const std::uint64_t hash_mask : {0x0U, 0x30U, 0xFF0U}) {
    for (std::size_t round = 0; round < 4; ++round) {
      const auto strings = draw_strings(1500, hash_mask == 0 ? 30 : 400, std::string("ab"));
      check_strings(strings, *Column::strings(strings).view().chunks->strings, hash_mask);
    }
  }
}

// Numbers come before NaNs, and those before missing entries.
using Cell = std::pair<int, std::variant<long double, std::string>>;

// Adds a cell to each row, and returns the same as a column whose values are in `memory`.
Column add_numbers(std::vector<std::vector<Cell>>& rows, std::vector<std::byte>& memory,
                   Random& random) {
  const std::size_t size = rows.size();
  const std::vector<std::int64_t> shape{std::ssize(rows)};
  const Input input = make_input(static_cast<DType>(random() % kDTypes),
                                 static_cast<Pattern>(random() % kPatterns), size, random);
  const std::size_t missing_eighths = random() % 2 * (random() % 9);
  std::vector<std::byte> missing(size);
  for (std::size_t i = 0; i < size; ++i) {
    missing[i] = static_cast<std::byte>(random() % 8 < missing_eighths);
    const long double value = value_of(input.dtype, input.bits[i]);
    const int kind = missing[i] != std::byte{} ? 2 : static_cast<int>(std::isnan(value));
    rows[i].emplace_back(kind, kind == 0 ? value : 0);
  }
  memory = input.packed();
  return Column::masked({memory.data(), input.dtype, shape}, {missing.data(), DType::kBool, shape});
}

TEST_P(Grouping, ColumnsOfMixedTypesWithMissingEntries) {
  for (std::size_t round = 0; round < 80 && !HasFailure(); ++round) {
    const std::size_t size = 1 + random_() % (round % 16 == 0 ? 40000 : 900);
    const auto strings = draw_strings(size, 1 + random_() % 20, std::string("ab"));
    std::vector<std::vector<Cell>> rows(size);
    std::vector<std::vector<std::byte>> memory;
    std::vector<Column> columns;
    std::vector<Layout> layouts;
    for (std::size_t count = 1 + random_() % 5; count > 0; --count) {
      if (random_() % 5 == 0) {
        columns.push_back(Column::strings(strings));
        for (std::size_t i = 0; i < size; ++i) rows[i].emplace_back(0, strings[i]);
      } else {
        columns.push_back(add_numbers(rows, memory.emplace_back(), random_));
      }
      layouts.push_back(c_order("test", "x", columns.back(), Types::kKeys));
    }
    const bool sorted = random_() % 2 == 0;
    expect_classes(rows, sorted, cpu::classes_of(layouts, {.sorted = sorted}, some_threads()));
  }
}

INSTANTIATE_TEST_SUITE_P(, Grouping, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

TEST(Members, AreAStableSortOfTheRows) {
  Random random(seed());
  for (const std::uint32_t groups : {1U, 300U, 5000U, 70000U}) {
    std::uniform_int_distribution<std::uint32_t> any_group(0, groups - 1);
    for (const std::size_t threads : {1U, 3U, 64U}) {
      // Half of the rows share a group, whose part is then too large for one thread.
      std::vector<std::uint32_t> codes(threads == 1 ? 1000 : 270000);
      for (std::uint32_t& code : codes)
        code = static_cast<std::uint32_t>(random() % 2 * any_group(random));
      const Members found = cpu::groups::members(unsigned_layout(codes), groups, threads);
      ASSERT_EQ(found.offsets[0], 0);
      ASSERT_EQ(found.offsets[groups], codes.size());
      for (std::uint32_t group = 0; group < groups; ++group) {
        const std::span rows(found.positions.data() + found.offsets[group],
                             found.positions.data() + found.offsets[group + 1]);
        ASSERT_EQ(std::ranges::adjacent_find(rows, std::greater_equal()), rows.end());
        for (const std::int64_t row : rows)
          ASSERT_EQ(codes.at(static_cast<std::size_t>(row)), group);
      }
    }
  }
}

TEST(Groups, OfAStringAndANumber) {
  const std::vector<std::string_view> cities{"Oslo", "Lima", "Oslo", "Oslo"};
  const std::vector<int> years{2021, 2020, 2020, 2021};
  const Groups groups = group_by({Column::strings(cities), view_of(years)});
  EXPECT_TRUE(std::ranges::equal(groups.index(), Integers{1, 2, 0}));
  EXPECT_TRUE(std::ranges::equal(groups.ids(), Integers{2, 0, 1, 2}));
  EXPECT_TRUE(std::ranges::equal(groups.counts(), Integers{1, 1, 2}));
  EXPECT_TRUE(std::ranges::equal(groups.members().positions, Integers{1, 2, 0, 3}));
  EXPECT_EQ(groups.codes().dtype, DType::kUInt8);

  const auto result = unique_strings(Column::strings(cities), {.counts = true, .sorted = false});
  EXPECT_TRUE(std::ranges::equal(result.values, std::span(cities).first(2)));
  EXPECT_TRUE(std::ranges::equal(result.counts, Integers{3, 1}));

  EXPECT_THROW(group_by({}), std::invalid_argument);
  EXPECT_THROW(group_by({view_of(years), view_of(std::span(years).first(3))}),
               std::invalid_argument);
  EXPECT_THROW(max(Column::strings(cities)), TypeError);
  EXPECT_THROW(sign(ArrayView{years.data(), DType::kTime, {2}}), TypeError);
}

}  // namespace
}  // namespace tallymark::test
