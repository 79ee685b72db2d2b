// Lookups in every form of set and from either side, and the C++ interface.
#include "tallymark/sets.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/order.h"
#include "cpu/keyset/positions.h"
#include "cpu/ops/sets/lookup.h"
#include "cpu/read/block.h"
#include "laid_out.h"
#include "on_each_isa.h"

namespace tallymark::test {
namespace {

using cpu::SetForm;
using cpu::sets::LookupProbe;
using cpu::sets::Question;
using Positions = std::vector<std::int64_t>;

template <class T>
std::vector<T> listed(Buffer<std::byte> bytes) {
  const Buffer<T> typed(std::move(bytes));
  return {typed.begin(), typed.end()};
}

template <class T>
Positions first_positions(const std::vector<T>& x, const std::vector<T>& keys) {
  std::map<T, std::int64_t> firsts;
  for (std::int64_t position = 0; const T& key : keys) firsts.try_emplace(key, position++);
  Positions positions;
  for (const T& value : x) positions.push_back(firsts.contains(value) ? firsts[value] : -1);
  return positions;
}

class Lookups : public OnEachIsa {
 protected:
  void check(const Keys& x, const Keys& keys, std::optional<std::int64_t> axis,
             const Positions& expected, const LookupProbe& probe) {
    const auto ask = [&, threads = std::array{1U, 3U, 64U}[random_() % 3]](Question question) {
      return cpu::sets::look_up(entries_of("", "", x, axis), entries_of("", "", keys, axis),
                                question, true, threads, probe);
    };
    ASSERT_EQ(listed<std::int64_t>(ask(Question::kWhere)), expected);
    std::vector<std::uint8_t> found;
    for (const std::int64_t position : expected) found.push_back(position >= 0 ? 1 : 0);
    ASSERT_EQ(listed<std::uint8_t>(ask(Question::kIsIn)), found);
  }

  template <class Key>
  void check_form(SetForm form, std::size_t size, std::uint64_t span, std::size_t threads) {
    const auto draw = [&](std::size_t count, std::uint64_t reach) {
      std::vector<Key> keys(count);
      for (Key& key : keys) key = static_cast<Key>(~Key{0} - span + 1 + random_() % reach);
      return keys;
    };
    const std::vector<Key> keys = draw(size, span);
    std::vector<Key> x = draw(1 + random_() % cpu::kBlockSize, span + span / 2);
    for (std::size_t i = 0; i < x.size(); i += 2) x[i] = keys[random_() % size];
    Buffer<Key> own(size);
    std::ranges::copy(keys, own.data());
    const cpu::KeyPositions<Key> set(std::move(own), 0, 0, {size, form != SetForm::kBitmap},
                                     threads);
    ASSERT_EQ(set.form(), form);

    const Positions expected = first_positions(x, keys);
    std::vector<std::uint8_t> found(x.size());
    set.contains(x, found.data());
    for (std::size_t i = 0; i < x.size(); ++i) ASSERT_EQ(found[i] == 1, expected[i] >= 0);
    if (form == SetForm::kBitmap) return;
    Positions positions(x.size());
    set.find(x, positions.data());
    EXPECT_EQ(positions, expected);
    EXPECT_EQ(set.distinct(), unique(keys).values.size());
  }
};

TEST_P(Lookups, ThePlanPicksEachFormAndAllThreadsBuildIt) {
  for (const std::size_t threads : {1U, 64U}) {
    for (const auto& [form, size, span] : {std::tuple(SetForm::kFew, 3U, 2U),
                                           {SetForm::kFew, 16U, 1U << 30},
                                           {SetForm::kBitmap, 40'000U, 1U << 20},
                                           {SetForm::kDirect, 40'000U, 50'000U},
                                           {SetForm::kHash, 100U, 1U << 30},
                                           {SetForm::kHash, 40'000U, 1U << 22}}) {
      check_form<std::uint32_t>(form, size, span, threads);
      check_form<std::uint64_t>(form, size, span, threads);
    }
  }
}

TEST_P(Lookups, KeysThatAllCollideAreSortedInstead) {
  std::vector<std::uint32_t> keys;
  cpu::Block<std::uint32_t> tried;
  cpu::Block<std::uint32_t> hashes;
  while (keys.size() < 1000) {
    std::ranges::generate(tried, [&] { return static_cast<std::uint32_t>(random_()); });
    cpu::KeyKernels<std::uint32_t>::get().hash(tried.data(), cpu::kBlockSize, 6, hashes.data());
    for (std::size_t i = 0; i < cpu::kBlockSize; ++i) {
      if (hashes[i] == 0) keys.push_back(tried[i]);
    }
  }
  Buffer<std::uint32_t> own(keys.size());
  std::ranges::copy(keys, own.data());
  const cpu::KeyPositions<std::uint32_t> set(std::move(own), 5, 0, {}, 1);
  EXPECT_EQ(set.form(), SetForm::kSorted);
  Positions positions(2);
  set.find(std::array{keys[0], keys[0] + 1}, positions.data());
  EXPECT_EQ(positions, (Positions{5, -1}));
}

TEST_P(Lookups, EveryTypePatternAndLayoutInEveryForm) {
  const std::array<std::optional<SetForm>, 4> forms{std::nullopt, SetForm::kFew, SetForm::kHash,
                                                    SetForm::kSorted};
  for (std::size_t trial = 0; trial < kDTypes * kPatterns; ++trial) {
    const auto dtype = static_cast<DType>(trial % kDTypes);
    const auto width = static_cast<std::int64_t>(std::array{1, 1, 2, 11}[random_() % 4]);
    const std::size_t size = 1 + random_() % 700;
    const std::size_t count = 1 + random_() % (random_() % 2 == 0 ? 20 : 700);
    const Input all = make_input(dtype, static_cast<Pattern>(trial / kDTypes),
                                 (size + count) * static_cast<std::size_t>(width), random_);
    // They overlap.
    const auto part = [&](std::size_t first, std::size_t rows) {
      const auto begin = all.bits.begin() + static_cast<std::int64_t>(first) * width;
      const auto length = static_cast<std::int64_t>(rows);
      return LaidOut({dtype, {begin, begin + length * width}}, {length, width}, false, random_);
    };
    const auto rows_of = [&](const LaidOut& laid_out) {
      std::vector<std::vector<std::uint64_t>> rows;
      for (std::int64_t i = 0; const std::uint64_t bits : laid_out.elements().bits) {
        if (i++ % width == 0) rows.emplace_back();
        rows.back().push_back(visit_width(all.width(), [&]<class Bits>(Bits) -> std::uint64_t {
          return sort_order<Bits>(format_of(dtype)).key(static_cast<Bits>(bits));
        }));
      }
      return rows;
    };
    const LaidOut x = part(0, size);
    const LaidOut keys = part(size / 2, count);
    SCOPED_TRACE(describe(all, {}));
    check(x.read_only(), keys.read_only(), 0, first_positions(rows_of(x), rows_of(keys)),
          {random_() % 2 == 0, forms[random_() % forms.size()]});
    if (width == 1)
      check(x.read_only(), keys.read_only(), 0, first_positions(rows_of(x), rows_of(keys)), {});
  }
}

TEST_P(Lookups, ManyKeysAreReadUntilAllOfXIsFound) {
  for (std::size_t trial = 0; trial < 20; ++trial) {
    std::vector<std::int32_t> keys(60'000);
    for (std::int32_t& key : keys) key = static_cast<std::int32_t>(random_() % 5);
    // One value first occurs anywhere, and again later.
    keys[random_() % keys.size()] = keys.back() = 9;
    std::vector<std::int32_t> x{9, 0, 1, 2, 3, 4, 9};
    if (trial % 4 == 0) x.push_back(-1);
    check(x, keys, {}, first_positions(x, keys), {true, {}});
  }
}

TEST_P(Lookups, StringsThatShareAHashStayApart) {
  for (const std::uint64_t mask : {std::uint64_t{0}, std::uint64_t{0xFFF}, UINT64_MAX}) {
    const auto draw = [&](std::size_t count) {
      std::vector<std::string> strings(count);
      for (std::string& each : strings) {
        each.assign(random_() % 80, 'a');
        if (!each.empty()) each[random_() % each.size()] = 'b';
      }
      return strings;
    };
    const std::vector<std::string> x = draw(5000);
    const std::vector<std::string> keys = draw(mask == UINT64_MAX ? 5000 : 40);
    for (const bool indexes_x : {false, true}) {
      check(Column::strings(x), Column::strings(keys), {}, first_positions(x, keys),
            {indexes_x, {}, mask});
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Lookups, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

TEST(Sets, RangesOfTwoTypesCompareByValue) {
  const std::vector<std::uint64_t> x{(1ULL << 60) + 1, 7, 2};
  const std::vector<double> keys{2, 0x1p60, 7, 2};
  EXPECT_EQ(listed<std::uint8_t>(isin(x, keys, {.invert = true}).data),
            (std::vector<std::uint8_t>{1, 0, 0}));
  EXPECT_EQ(listed<std::int64_t>(index_in(x, keys).data), (Positions{-1, 2, 0}));
  EXPECT_THROW(union1d(x, keys), TypeError);

  const std::vector<std::int8_t> small{7, -1, 7};
  EXPECT_EQ(listed<double>(intersect1d(small, keys).values.data), std::vector{7.0});
  EXPECT_EQ(listed<double>(union1d(small, keys).values.data),
            (std::vector{-1.0, 2.0, 7.0, 0x1p60}));
  EXPECT_EQ(listed<std::int8_t>(setdiff1d(small, keys).values.data), std::vector<std::int8_t>{-1});
}

TEST(Sets, AKeySetOfRecordsOutlivesItsKeys) {
  const auto records = [](const Column& names, const Positions& ticks, TimeBase base) {
    return Keys(std::vector<KeyField>{{names}, {{ticks.data(), DType::kTime, {2}}, {base}}});
  };
  const std::vector<std::string> names{"Oslo", "Lima"};
  const KeySet set(records(Column::strings(std::vector(names)), {1, 1}, TimeBase::kMonth));
  EXPECT_EQ(set.size(), 2);
  EXPECT_EQ(listed<std::int64_t>(
                set.index(records(Column::strings(names), {30, 31}, TimeBase::kDay)).data),
            (Positions{-1, 1}));
  EXPECT_THROW(set.contains(Column::strings(names)), TypeError);
}

TEST(Sets, OfStrings) {
  using Strings = std::vector<std::string_view>;
  const Strings first{"pear", "fig", "", "fig"};
  const Strings second{"kiwi", "fig"};
  const Column a = Column::strings(first);
  const Column b = Column::strings(second);
  EXPECT_TRUE(std::ranges::equal(intersect_strings(a, b), Strings{"fig"}));
  EXPECT_TRUE(std::ranges::equal(union_strings(a, b), Strings{"", "fig", "kiwi", "pear"}));
  EXPECT_TRUE(std::ranges::equal(setdiff_strings(a, b), Strings{"", "pear"}));
}

}  // namespace
}  // namespace tallymark::test
