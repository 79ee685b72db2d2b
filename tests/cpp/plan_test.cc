// The planner, left to itself.
#include "cpu/factorize/plan.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "reference.h"
#include "run_unique.h"

namespace tallymark::test {
namespace {

using cpu::Schedule;

constexpr cpu::Machine kLaptop{2, 512 << 10, 8 << 20};
constexpr cpu::Machine kDesktop{8, 1 << 20, 32 << 20};
constexpr cpu::Machine kServer{64, 2 << 20, 32 << 20};

// For `size` elements drawn evenly from `distinct` keys that lie `step` apart.
template <class Key>
cpu::Plan plan_on(const cpu::Machine& machine, std::size_t size, std::size_t distinct, Key step,
                  UniqueOptions wanted) {
  Random random(1);
  Buffer<Key> sample(cpu::sample_size(size));
  for (Key& key : sample) key = static_cast<Key>(random() % distinct) * step;
  return cpu::make_plan({size, format_of(dtype_of<Key>()), wanted, machine}, std::move(sample));
}

Schedule schedule_for(const Input& input, UniqueOptions options = {}) {
  cpu::PlanProbe probe;
  run_unique(input, options, 2, probe);
  return probe.finished;
}

TEST(Plan, SuitsTheData) {
  Random random(1);
  const auto input = [&](DType dtype, Pattern pattern, std::size_t size = 300000) {
    return make_input(dtype, pattern, size, random);
  };
  EXPECT_EQ(schedule_for(input(DType::kInt64, Pattern::kRandom, 500)), Schedule::kSmall);
  EXPECT_EQ(schedule_for(input(DType::kInt64, Pattern::kConstant)), Schedule::kSorted);
  EXPECT_EQ(schedule_for(input(DType::kFloat16, Pattern::kRandom)), Schedule::kTable);
  EXPECT_EQ(schedule_for(input(DType::kInt64, Pattern::kFew)), Schedule::kHash);
  EXPECT_EQ(schedule_for(input(DType::kInt32, Pattern::kRandom)), Schedule::kSort);
  EXPECT_EQ(schedule_for(input(DType::kInt32, Pattern::kRandom), {.inverse = true}),
            Schedule::kPartition);

  Input descending = input(DType::kUInt64, Pattern::kRandom);
  EXPECT_EQ(schedule_for(descending), Schedule::kPartition);
  std::ranges::sort(descending.bits, std::greater());
  EXPECT_EQ(schedule_for(descending), Schedule::kSorted);
}

TEST(Plan, TakesTheZerosOutOfASparseArray) {
  Input input{DType::kFloat64, std::vector<std::uint64_t>(100'000)};
  for (Random random(1); std::uint64_t& bits : input.bits) bits = random() % 4 == 0 ? random() : 0;
  EXPECT_EQ(schedule_for(input, {.counts = true}), Schedule::kHot);
}

TEST(Plan, AFewThreadsLeaveFirstAppearanceToOneRange) {
  const UniqueOptions wanted{.index = true, .inverse = true, .sorted = false};
  EXPECT_EQ(plan_on<std::uint64_t>(kLaptop, 100'000, 8000, 1 << 30, wanted).last, Schedule::kSmall);
  EXPECT_EQ(plan_on<std::uint64_t>(kServer, 100'000, 8000, 1 << 30, wanted).last,
            Schedule::kPartition);
  EXPECT_FALSE(plan_on<std::uint64_t>(kLaptop, 4000, 4000, 1, wanted).table);
}

TEST(Plan, SeesRunsThatTheSampleStepsOver) {
  Input input{DType::kUInt64, {}};
  for (Random random(1); input.bits.size() < 300000;)
    input.bits.insert(input.bits.end(), 100, random());
  EXPECT_EQ(schedule_for(input, {.inverse = true}), Schedule::kHash);
}

TEST(Plan, TalliesOnlyOnTheThreadsThatRepayTheirTables) {
  const auto table_on = [](const cpu::Machine& machine, std::size_t span) {
    return plan_on<std::uint64_t>(machine, 6'000'000, span, 1, {.counts = true}).table;
  };
  EXPECT_EQ(table_on(kServer, 1000).value_or(cpu::TablePlan{{}, {}, 0}).shares, 64);
  EXPECT_EQ(table_on(kLaptop, 2'000'000).value_or(cpu::TablePlan{{}, {}, 0}).shares, 2);
  EXPECT_EQ(table_on(kDesktop, 2'000'000).value_or(cpu::TablePlan{{}, {}, 0}).shares, 8);
  EXPECT_LT(table_on(kServer, 500'000).value_or(cpu::TablePlan{{}, {}, SIZE_MAX}).shares, 48);
  EXPECT_FALSE(table_on(kServer, 8'000'000));
}

TEST(Plan, ManyCoresKeepATableThatBeatsPartitioning) {
  EXPECT_TRUE(plan_on<std::uint64_t>(kServer, 10'000'000, 2'500'000, 1, {.counts = true}).table);
}

TEST(Plan, FollowsTheCaches) {
  const auto cells_on = [](const cpu::Machine& machine) {
    return plan_on<std::uint64_t>(machine, 50'000'000, 200'000, 1, {.counts = true})
        .table.value()
        .cells;
  };
  EXPECT_EQ(cells_on(kLaptop), cpu::Cells::kByteCounts);
  EXPECT_EQ(cells_on(kDesktop), cpu::Cells::kWordCounts);
  const auto hash_on = [](const cpu::Machine& machine) {
    return plan_on<std::uint64_t>(machine, 50'000'000, 200'000, 1ULL << 40, {}).hash;
  };
  EXPECT_FALSE(hash_on(kLaptop));
  EXPECT_EQ(hash_on(kServer).value_or(cpu::HashPlan{0, 0, 0, true}).threads, 64);
  EXPECT_TRUE(hash_on(kServer).value_or(cpu::HashPlan{0, 0, 0, true}).shared);
  EXPECT_FALSE(hash_on(kServer.on(2)).value_or(cpu::HashPlan{0, 0, 0, true}).shared);
}

TEST(Plan, SortsInTwoSidesOnlyWhereThatUsesTheMachine) {
  const auto last_on = [](const cpu::Machine& machine) {
    return plan_on<std::uint32_t>(machine, 10'000'000, UINT32_MAX, 1, {}).last;
  };
  EXPECT_EQ(last_on(kLaptop), Schedule::kSort);
  EXPECT_EQ(last_on(kDesktop), Schedule::kPartition);
}

TEST(Plan, HashHoldsUpOnKeysThatDifferOnlyInHighBits) {
  Random random(2);
  for (int shift = 16; shift <= 54; ++shift) {
    Input input{DType::kUInt64, std::vector<std::uint64_t>(100000)};
    for (std::uint64_t& bits : input.bits) bits = random() % 1000 << shift;
    EXPECT_EQ(schedule_for(input), Schedule::kHash) << "shift " << shift;
  }
}

TEST(Plan, GivesUpAHashSetThatFillsTooFast) {
  const auto gives_up = [](double keys, double elements, std::size_t all = 10'000'000) {
    return cpu::outgrows({.limit = 100'000}, {}, {keys, elements}, all);
  };
  // 32,768 keys are met in 53,000 draws from 50,000, and in 38,000 from 125,000.
  EXPECT_FALSE(gives_up(32768, 53'000));
  EXPECT_TRUE(gives_up(32768, 38'000));
  EXPECT_FALSE(gives_up(32768, 38'000, 100'000)) << "much of the work is done";
  EXPECT_FALSE(gives_up(32768, 32768)) << "the keys may come in a cycle";
  EXPECT_TRUE(gives_up(131072, 9'000'000));
}

TEST(Plan, TablesOfAllThreadsFitTheScratchLimit) {
  constexpr std::size_t kSize = 10'000'000;
  for (const std::size_t threads : {1U, 2U, 64U}) {
    for (std::uint64_t span = 1; span < kSize * 100; span *= 3) {
      const cpu::Problem problem{
          kSize, format_of(DType::kInt32), {.counts = true}, kDesktop.on(threads)};
      if (const auto plan = cpu::plan_table(problem, {0, span})) {
        const std::size_t cell = plan->cells == cpu::Cells::kWordCounts ? 4 : 1;
        EXPECT_LE(plan->shares * span * cell, 4 * kSize + threads * (4 << 20));
      }
    }
  }
}

TEST(Plan, BytesGetATableAtAnySize) {
  for (std::size_t size = 1000; size < std::size_t{1} << 40; size *= 10) {
    const cpu::Problem problem{size, format_of(DType::kUInt8), {.counts = true}, kDesktop};
    EXPECT_TRUE(cpu::plan_table(problem, {0, 255})) << size;
  }
}

TEST(Plan, PositionsWidenPast32Bits) {
  for (const std::size_t size : {std::size_t{UINT32_MAX}, std::size_t{UINT32_MAX} + 1}) {
    Buffer<std::uint64_t> sample(cpu::sample_size(size));
    std::ranges::generate(sample, Random(3));
    const cpu::Problem problem{size, format_of(DType::kInt64), {.index = true}, kDesktop};
    EXPECT_EQ(cpu::make_plan(problem, std::move(sample)).partition.wide_positions,
              size > UINT32_MAX);
  }
}

TEST(Plan, WhateverItChoosesIsRight) {
  Random random(seed());
  for (std::size_t kind = 0; kind < kDTypes * kPatterns; ++kind) {
    const std::size_t size = 2000 + random() % (kind % 5 == 0 ? 300000 : 30000);
    const Input input = make_input(static_cast<DType>(kind % kDTypes),
                                   static_cast<Pattern>(kind / kDTypes), size, random);
    const Reference reference(input);
    for (const std::size_t threads : {1U, 2U, 7U, 16U << 2 * (kind % 3)}) {
      UniqueOptions options = options_numbered(random());
      options.sorted = random() % 3 != 0;
      cpu::PlanProbe probe;
      ASSERT_TRUE(reference.matches(run_unique(input, options, threads, probe), options))
          << "pattern " << kind / kDTypes << ", schedule " << static_cast<int>(probe.finished);
    }
  }
}

}  // namespace
}  // namespace tallymark::test
