// The three forms of a key set, against the standard containers.
#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <vector>

#include <gtest/gtest.h>

#include "cpu/keyset/hash.h"
#include "cpu/keyset/kernels/bitmap.h"
#include "cpu/keyset/sorted.h"
#include "cpu/read/block.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"
#include "on_each_isa.h"

namespace tallymark::test {
namespace {

using cpu::kBlockSize;

class KeySets : public OnEachIsa {
 protected:
  // Even keys, among them 0.
  template <class Key>
  std::vector<Key> draw(std::size_t size, std::size_t distinct) {
    std::vector<Key> pool(distinct);
    for (std::size_t i = 1; i < distinct; ++i) pool[i] = static_cast<Key>(2 * random_());
    std::vector<Key> keys(size);
    for (Key& key : keys) key = pool[random_() % distinct];
    return keys;
  }

  template <class Key>
  void check_hash_set(std::size_t distinct, std::size_t threads) {
    using Set = cpu::HashSet<Key>;
    const std::size_t blocks = 60;
    const std::vector<Key> keys = draw<Key>(blocks * kBlockSize, distinct);
    Set set(keys[0], 0, 0, threads, true);
    std::vector<typename Set::Builder> builders(threads);
    std::vector<std::uint32_t> ids(keys.size());
    for (std::atomic<bool> full = true; full.exchange(false); full ? set.grow(threads) : void()) {
      // Backwards, so that no key is first met at its first position.
      cpu::parallel_for(blocks, threads, [&](std::size_t task, std::size_t worker) {
        const std::size_t at = (blocks - 1 - task) * kBlockSize;
        if (!set.insert({&keys[at], kBlockSize}, at, nullptr, builders[worker], &ids[at]))
          full = true;
      });
    }

    std::map<Key, std::size_t> firsts;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::size_t first = firsts.try_emplace(keys[i], i).first->second;
      ASSERT_EQ(ids[i], ids[first]);
      ASSERT_EQ(set.keys()[ids[i]], keys[i]);
      ASSERT_EQ(set.first_positions()[ids[i]], first);
    }
    std::size_t used = 0;
    for (std::size_t id = 0; id < set.keys().size(); ++id) used += set.is_used(id) ? 1 : 0;
    EXPECT_EQ(used, firsts.size());

    std::vector<Key> sought(keys.begin(), keys.begin() + kBlockSize);
    for (Key& key : sought) key += static_cast<Key>(random_() % 2);
    cpu::Block<std::uint32_t> found;
    set.find(sought, found.data());
    for (std::size_t i = 0; i < sought.size(); ++i)
      ASSERT_EQ(found[i], sought[i] % 2 == 0 ? ids[i] : cpu::kAbsent);
  }
};

TEST_P(KeySets, HashNumbersEachKeyOnceAndFindsItAgain) {
  for (const std::size_t threads : {1U, 3U, 64U}) {
    for (const std::size_t distinct : {1U, 100U, 9000U}) {
      check_hash_set<std::uint32_t>(distinct, threads);
      check_hash_set<std::uint64_t>(distinct, threads);
    }
  }
}

TEST_P(KeySets, BitmapListsAndRanksItsKeys) {
  constexpr std::size_t kWords = 40;
  const auto& kernels = cpu::BitmapKernels<std::uint64_t>::get();
  for (const std::size_t size : {1U, 300U, 9000U}) {
    std::vector<std::uint32_t> offsets(size);
    for (std::uint32_t& offset : offsets)
      offset = static_cast<std::uint32_t>(random_() % (kWords * cpu::kWordBits));
    const std::set<std::uint64_t> expected(offsets.begin(), offsets.end());
    std::vector<cpu::BitmapWord> bitmap(kWords);
    kernels.insert(offsets.data(), size, bitmap.data());

    std::vector<std::uint64_t> listed(expected.size() + cpu::kPadding);
    listed.resize(kernels.list(bitmap.data(), kWords, 0, listed.data()));
    ASSERT_TRUE(std::ranges::equal(listed, expected));
    std::vector<cpu::RankEntry> entries(2 * kWords);
    std::vector<std::uint32_t> ranks(size);
    kernels.make_ranks(bitmap.data(), kWords, 0, entries.data());
    kernels.look_up(entries.data(), offsets.data(), size, ranks.data());
    for (std::size_t i = 0; i < size; ++i) ASSERT_EQ(listed.at(ranks[i]), offsets[i]);
  }
}

TEST_P(KeySets, SortedFindsTheLastKeyThatIsNotAbove) {
  for (std::size_t size = 1; size < 70; ++size) {
    std::vector<std::uint32_t> set(size);
    std::ranges::generate(set, [next = 0U]() mutable { return next += 3; });
    std::vector<std::uint32_t> keys(3 * size + 5);
    std::ranges::generate(keys, [next = 0U]() mutable { return next++; });
    std::vector<std::size_t> places(keys.size());
    cpu::find_in_sorted<std::uint32_t>(set, keys, places.data());
    for (const std::size_t key : keys)
      ASSERT_EQ(places[key], std::clamp<std::size_t>(key / 3, 1, size) - 1);
  }
}

INSTANTIATE_TEST_SUITE_P(, KeySets, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace tallymark::test
