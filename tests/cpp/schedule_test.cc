// Every schedule, imposed on every instruction set, against the reference.
#include <algorithm>
#include <functional>

#include <gtest/gtest.h>

#include "cpu/factorize/prefix_sorter.h"
#include "cpu/keys/key_reader.h"
#include "cpu/runtime/isa.h"
#include "laid_out.h"
#include "on_each_isa.h"
#include "reference.h"
#include "run_unique.h"

namespace tallymark::test {
namespace {

using cpu::Cells;
using cpu::Plan;
using cpu::Schedule;

template <class Key>
std::vector<std::uint64_t> keys_as(const Input& input) {
  const std::vector<std::byte> bytes = input.packed();
  const cpu::KeyReader<Key> reader(
      plain_layout(bytes.data(), format_of(input.dtype), input.bits.size()));
  std::vector<Key> keys(input.bits.size());
  reader.read(0, keys.size(), keys.data());
  return {keys.begin(), keys.end()};
}

std::vector<std::uint64_t> keys_of(const Input& input) {
  return input.width() == 8 ? keys_as<std::uint64_t>(input) : keys_as<std::uint32_t>(input);
}

void sort_input(Input& input, cpu::Direction direction) {
  std::vector<std::uint64_t> sorted;
  for (const std::size_t position : ascending_order(input)) sorted.push_back(input.bits[position]);
  if (direction == cpu::Direction::kDescending) std::ranges::reverse(sorted);
  input.bits = std::move(sorted);
}

class Schedules : public OnEachIsa {
 protected:
  // Completes the plan for an input and options, either of which it may adapt. False skips a case.
  using Planner = std::function<bool(Input&, UniqueOptions&, Plan&)>;

  void check(Input input, Schedule expected, const Planner& planner,
             const std::optional<ArrayView>& view = {}) {
    UniqueOptions options = options_numbered(random_());
    options.sorted = random_() % 3 != 0;
    // Mostly a few, and now and then 16, 64 or 256.
    const std::size_t threads =
        random_() % 32 == 0 ? 16U << 2 * (random_() % 3) : 1 + random_() % 5;
    Plan plan{.scan_threads = threads, .sort_threads = threads};
    if (!planner(input, options, plan)) return;
    cpu::PlanProbe probe{plan};
    const auto result = view ? cpu::factorize(c_order("test", "x", *view), options, threads, &probe)
                             : run_unique(input, options, threads, probe);
    ASSERT_TRUE(Reference(input).matches(result, options)) << "on " << threads << " threads";
    ASSERT_EQ(probe.finished, expected) << describe(input, options);
  }

  // Every type and pattern at a short, a middling and now and then a long size, and in a random
  // layout; then every size up to a few vectors.
  void sweep(Schedule expected, const Planner& planner) {
    for (std::size_t kind = 0; kind < kDTypes * kPatterns && !HasFailure(); ++kind) {
      const auto dtype = static_cast<DType>(kind % kDTypes);
      const auto pattern = static_cast<Pattern>(kind / kDTypes);
      SCOPED_TRACE("pattern " + std::to_string(kind / kDTypes));
      for (const std::size_t limit : {600U, kind % 3 == 0 ? 40000U : 5000U}) {
        check(make_input(dtype, pattern, 1 + random_() % limit, random_), expected, planner);
      }
      // The layout decides in which order some calls read, and so whether the input is sorted.
      if (expected == Schedule::kSorted) continue;
      const std::size_t rows = 1 + random_() % 40;
      const std::size_t columns = 1 + random_() % 40;
      const LaidOut x(make_input(dtype, pattern, rows * columns, random_),
                      {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns)}, false,
                      random_);
      check(x.elements(), expected, planner, x.read_only());
    }
    for (std::size_t size = 1; size <= 130 && !HasFailure(); ++size) {
      for (const DType dtype : {DType::kInt8, DType::kFloat16, DType::kInt32, DType::kFloat64}) {
        const auto pattern = static_cast<Pattern>(random_() % kPatterns);
        check(make_input(dtype, pattern, size, random_), expected, planner);
      }
    }
  }
};

TEST_P(Schedules, Sorted) {
  sweep(Schedule::kSorted, [&](Input& input, UniqueOptions&, Plan& plan) {
    plan.sorted = static_cast<cpu::Direction>(random_() % 2);
    sort_input(input, *plan.sorted);
    return true;
  });
}

TEST_P(Schedules, SortedHandsOverAtAnyMisplacedKey) {
  for (std::size_t position = 1; position < 700; ++position) {
    check({DType::kUInt64, std::vector<std::uint64_t>(700, 5)}, Schedule::kSmall,
          [&](Input& input, UniqueOptions&, Plan& plan) {
            plan.sorted = static_cast<cpu::Direction>(position % 2);
            std::fill_n(input.bits.begin(), position, position % 2 == 0 ? 6 : 4);
            plan.last = Schedule::kSmall;
            return true;
          });
  }
}

TEST_P(Schedules, Table) {
  sweep(Schedule::kTable, [&](Input& input, UniqueOptions& options, Plan& plan) {
    const auto [min, max] = std::ranges::minmax(keys_of(input));
    if (max - min > 1 << 18) return false;
    const auto cells = static_cast<Cells>(random_() % 2 + (options.counts ? 2 : 0));
    plan.table = {{min, max}, cells, 1 + random_() % plan.scan_threads};
    return true;
  });
}

TEST_P(Schedules, TableKeepsCountsThatWrapToZero) {
  for (const std::size_t run : {1U, 256U}) {
    Input input{DType::kInt16, {}};
    for (std::size_t i = 0; i < std::size_t{256} * 200; ++i) input.bits.push_back(i / run % 200);
    check(input, Schedule::kTable, [](Input&, UniqueOptions& options, Plan& plan) {
      options.counts = true;
      plan.table = {{0, 65535}, Cells::kByteCounts};
      return true;
    });
  }
}

TEST_P(Schedules, TableWithOutliers) {
  sweep(Schedule::kTable, [&](Input& input, UniqueOptions& options, Plan& plan) {
    const std::uint64_t min = keys_of(input)[random_() % input.bits.size()];
    const std::uint64_t room = format_of(input.dtype).max_key() - min;
    const auto cells = static_cast<Cells>(random_() % 2 + (options.counts ? 2 : 0));
    plan.table = {
        {min, min + std::min(room, random_() % 300)}, cells, plan.scan_threads, input.bits.size()};
    return true;
  });
}

TEST_P(Schedules, TableInStepsHandsOverAtAKeyBetweenThem) {
  for (std::size_t round = 0; round < 200 && !HasFailure(); ++round) {
    Input input{round % 2 == 0 ? DType::kUInt32 : DType::kUInt64, {}};
    const std::uint64_t top = format_of(input.dtype).max_key();
    const std::uint64_t cells = 2 + random_() % 300;
    const std::uint64_t step = (2 + (random_() % (top / cells / 64) >> random_() % 40))
                               << random_() % 5;
    const std::uint64_t span = (cells - 1) * step;
    const std::uint64_t min = std::array{0UL, top - span, random_() % (top - span)}[round % 3];
    for (std::size_t n = 1 + random_() % 2000; n > 0; --n)
      input.bits.push_back(min + random_() % cells * step);
    for (const std::uint64_t outlier : {min - 1, min - step, min + span + 1, min + span + step})
      input.bits.push_back(outlier & top);
    const bool has_key_between = round % 5 == 0;
    if (has_key_between)
      input.bits.push_back(min + random_() % (cells - 1) * step + 1 + random_() % (step - 1));
    std::ranges::shuffle(input.bits, random_);
    check(input, has_key_between ? Schedule::kPartition : Schedule::kTable,
          [&](Input&, UniqueOptions& options, Plan& plan) {
            const auto kind = static_cast<Cells>(random_() % 2 + (options.counts ? 2 : 0));
            plan.table = {{min, min + span}, kind, plan.scan_threads, 4, step};
            return true;
          });
  }
}

TEST_P(Schedules, TableHandsOverPastItsOutliers) {
  check(make_input(DType::kInt64, Pattern::kRandom, 9000, random_), Schedule::kPartition,
        [](Input&, UniqueOptions&, Plan& plan) {
          plan.table = {
              {100, 199}, Cells::kWordCounts, plan.scan_threads, 1000 / plan.scan_threads};
          return true;
        });
}

TEST_P(Schedules, Hash) {
  sweep(Schedule::kHash, [&](Input& input, UniqueOptions&, Plan& plan) {
    const std::size_t size = input.bits.size();
    plan.hash = {.limit = SIZE_MAX,
                 .expected = random_() % size >> random_() % 8,
                 .threads = plan.scan_threads,
                 .shared = random_() % 2 == 0,
                 .head = random_() % 2 * (1 + random_() % size)};
    return true;
  });
}

TEST_P(Schedules, HashCountsPastAByteAmongManyKeys) {
  Input input{DType::kUInt64, std::vector<std::uint64_t>(60000)};
  for (std::uint64_t& bits : input.bits) bits = random_() % 16384 >> random_() % 3 * 6;
  check(input, Schedule::kHash, [](Input&, UniqueOptions& options, Plan& plan) {
    options.counts = true;
    plan.hash = {.limit = SIZE_MAX, .threads = 2, .shared = options.index};
    return true;
  });
}

TEST_P(Schedules, HashHandsOverPastItsLimit) {
  check(make_input(DType::kInt64, Pattern::kRandom, 9000, random_), Schedule::kPartition,
        [](Input&, UniqueOptions&, Plan& plan) {
          plan.hash = {.limit = 1000, .threads = plan.scan_threads, .shared = true};
          return true;
        });
}

// Distinct keys whose hashes of so many bits are all zero.
Input colliding_keys(std::size_t count, int bits) {
  Input input{DType::kUInt32, {}};
  for (std::uint32_t key = 0; input.bits.size() < count; ++key) {
    std::uint32_t hash = 0;
    cpu::KeyKernels<std::uint32_t>::get().hash(&key, 1, bits, &hash);
    if (hash == 0) input.bits.push_back(key);
  }
  return input;
}

TEST_P(Schedules, HashHandsOverWhenKeysCollide) {
  const Input input = colliding_keys(2000, 8);
  check(input, Schedule::kPartition, [](Input&, UniqueOptions&, Plan& plan) {
    plan.hash = {.limit = 4000};
    return true;
  });
}

// Each share has too few of the keys to notice.
TEST_P(Schedules, HashHandsOverWhenSharesCollideAsTheyJoin) {
  check(colliding_keys(2000, 8), Schedule::kPartition,
        [](Input&, UniqueOptions& options, Plan& plan) {
          options.sorted = false;
          plan.hash = {.limit = 4000, .threads = 32};
          return true;
        });
}

TEST_P(Schedules, Hot) {
  sweep(Schedule::kHot, [](Input& input, UniqueOptions& options, Plan& plan) {
    options = {.counts = options.counts, .equal_nan = options.equal_nan};
    plan.max_cold = input.bits.size();
    return true;
  });
}

TEST_P(Schedules, HotHandsOverPastItsColdKeys) {
  check(make_input(DType::kInt64, Pattern::kRandom, 30000, random_), Schedule::kPartition,
        [](Input&, UniqueOptions& options, Plan& plan) {
          options = {.counts = true};
          plan.max_cold = 15000;
          return true;
        });
}

TEST_P(Schedules, Small) {
  sweep(Schedule::kSmall, [](Input&, UniqueOptions&, Plan& plan) {
    plan.last = Schedule::kSmall;
    return true;
  });
}

TEST_P(Schedules, SmallAtItsLargestSize) {
  for (const Pattern pattern : {Pattern::kClusters, Pattern::kSkewed}) {
    for (const DType dtype : {DType::kInt32, DType::kInt64}) {
      check(make_input(dtype, pattern, cpu::kMaxRangeSize, random_), Schedule::kSmall,
            [](Input&, UniqueOptions& options, Plan& plan) {
              options.inverse = true;
              plan.last = Schedule::kSmall;
              return true;
            });
    }
  }
}

TEST_P(Schedules, Sort) {
  sweep(Schedule::kSort, [&](Input& input, UniqueOptions& options, Plan& plan) {
    options = {.counts = options.counts, .equal_nan = options.equal_nan};
    plan.last = Schedule::kSort;
    plan.median = keys_of(input)[random_() % input.bits.size()];
    return true;
  });
}

TEST_P(Schedules, Partition) {
  sweep(Schedule::kPartition, [&](Input&, UniqueOptions&, Plan& plan) {
    plan.partition = {cpu::kMinRanges << random_() % (random_() % 4 == 0 ? 9 : 5),
                      random_() % 4 == 0};
    return true;
  });
}

TEST_P(Schedules, FirstAppearanceHoldsUpWhenKeysCollide) {
  Input input = colliding_keys(700, 12);
  for (std::size_t i = 0; i < 300; ++i) input.bits.push_back(input.bits[i]);
  std::ranges::shuffle(input.bits, random_);
  check(input, Schedule::kSmall, [](Input&, UniqueOptions& options, Plan& plan) {
    options = {.inverse = true, .sorted = false};
    plan.last = Schedule::kSmall;
    return true;
  });
}

TEST_P(Schedules, PartitionWithRangesTooLargeForTheCache) {
  check(make_input(DType::kFloat64, Pattern::kRandom, 8 * cpu::kMaxRangeSize, random_),
        Schedule::kPartition, [](Input&, UniqueOptions& options, Plan& plan) {
          options = {true, true, true};
          plan.partition.ranges = 8;
          return true;
        });
}

INSTANTIATE_TEST_SUITE_P(, Schedules, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace tallymark::test
