// The bincount kernel against the CPU, under every schedule.
#include "runs.h"

namespace tallymark::test {
namespace {

using enum DType;
using ascend::Schedule;

constexpr std::array kSchedules{Schedule::kTable, Schedule::kWindows, Schedule::kGlobal,
                                Schedule::kDeterministic};

// The result's bytes, or the message of an overflow.
template <class Call>
std::pair<Buffer<std::byte>, std::string> outcome_of(const Call& call) {
  try {
    return {call().data, ""};
  } catch (const std::overflow_error& error) {
    return {Buffer<std::byte>(), error.what()};
  }
}

class AscendBincount : public testing::Test {
 protected:
  // Some values are just out of range on either side, and some far out.
  std::vector<std::int32_t> values(std::size_t size, std::int64_t length) {
    std::vector<std::int32_t> x(size);
    for (std::int32_t& value : x) {
      const std::uint64_t near = random_() % static_cast<std::uint64_t>(length + 2) - 1;
      value = static_cast<std::int32_t>(random_() % 16 == 0 ? random_() : near);
    }
    return x;
  }

  void check(std::size_t size, const ascend::BincountRequest& request, const Input* weights,
             ascend::Run run) {
    const std::vector<std::int32_t> x = values(size, request.length);
    const Packed packed(weights != nullptr ? *weights : Input{});
    const ArrayView view = packed.view();
    const ArrayView* given = weights != nullptr ? &view : nullptr;
    const BincountOptions options{
        .length = request.length, .out_of_range = OutOfRange::kDrop, .dtype = request.dtype};
    const auto found =
        outcome_of([&] { return ascend::bincount(view_of(x), given, request, run); });
    const auto wanted = outcome_of([&] { return bincount(view_of(x), given, options); });
    const DType result = request.dtype.value_or(kInt64);
    EXPECT_TRUE(same_elements(result, found.first, wanted.first) && found.second == wanted.second)
        << size << " values, " << request.length << " bins of " << name_of(result) << ", weights "
        << (weights != nullptr ? name_of(weights->dtype) : "none") << ", schedule "
        << (request.schedule ? static_cast<int>(*request.schedule) : 0) << ", cores "
        << run.limits.cores << ": " << found.second;
  }

  // Small whole numbers, whose float32 sums are exact in any order.
  Input whole_floats(std::size_t size) {
    Input input{kFloat32, std::vector<std::uint64_t>(size)};
    for (std::uint64_t& bits : input.bits) {
      bits = std::bit_cast<std::uint32_t>(static_cast<float>(random_() % 200) - 100);
    }
    return input;
  }

  // Each kind of cell under each schedule that has room for it.
  void check_cells(std::size_t size, std::int64_t length, const ascend::Run& run) {
    const Input wild = make_input(kFloat32, Pattern::kRandom, size, random_);
    const Input whole = whole_floats(size);
    const std::int64_t room = std::min(run.limits.tile_bytes, 212U * 1024);
    for (const Schedule schedule : kSchedules) {
      if (schedule != Schedule::kTable || 4 * length <= room) {
        const DType counts = std::array{kInt64, kInt32, kFloat32}[calls_++ % 3];
        check(size, {length, counts, true, schedule}, nullptr, run);
        if (schedule != Schedule::kDeterministic) {
          check(size, {length, kFloat32, false, schedule}, &whole, run);
        }
      }
      if (schedule != Schedule::kTable || 80 * length <= room) {
        check(size, {length, kFloat32, schedule != Schedule::kDeterministic, schedule}, &wild, run);
      }
    }
  }

  Random random_{seed()};
  std::size_t calls_ = 0;
};

TEST_F(AscendBincount, AroundBlocksThreadsAndWindows) {
  for (const std::size_t size : {0U, 1U, 1023U, 1024U, 1025U}) {
    check_cells(size, 9, run_on(2, kSmallTiles));
  }
  for (const std::int64_t length : {0, 1, 7, 8, 12, 13, 255, 256, 257}) {
    check_cells(300, length, run_on(2, kSmallTiles));
  }
}

TEST_F(AscendBincount, AroundFullTables) {
  const Input weights = make_input(kFloat32, Pattern::kDominant, 60'000, random_);
  for (const std::int64_t more : {0, 1}) {
    check(60'000, {54'272 + more, kInt32}, nullptr, run_on(2, kFullTiles));
    check(60'000, {2713 + more, kFloat32}, &weights, run_on(2, kFullTiles));
  }
}

TEST_F(AscendBincount, EveryCoreCount) {
  for (const std::int64_t cores : kCoreCounts) {
    check_cells(static_cast<std::size_t>(cores) * 1024 + 1, cores < 10 ? 300 : 11,
                run_on(cores, kSmallTiles));
  }
}

TEST_F(AscendBincount, EveryAlternative) {
  for (const ascend::Run& run : alternative_runs(2)) check_cells(1100, 12, run);
}

TEST_F(AscendBincount, HundredsOfWindows) {
  check(2000, {70'000, kInt32, true, Schedule::kWindows}, nullptr, run_on(1, kSmallTiles));
}

TEST_F(AscendBincount, EveryTypeOfWeightIsSummedExactly) {
  for (std::size_t number = 0; number < kDTypes; ++number) {
    const auto dtype = static_cast<DType>(number);
    for (const Pattern pattern :
         {Pattern::kRandom, Pattern::kExtremes, Pattern::kNarrow, Pattern::kHighBits}) {
      const Input weights = make_input(dtype, pattern, 1100, random_);
      for (const DType result : {kFloat32, kInt32, kInt64}) {
        if (result != kFloat32 && format_of(dtype).kind == Kind::kFloat) continue;
        const Schedule schedule = ++calls_ % 2 == 0 ? Schedule::kGlobal : Schedule::kDeterministic;
        check(1100, {pattern == Pattern::kNarrow ? 3 : 200, result, true, schedule}, &weights,
              run_on(2, kFullTiles));
      }
    }
  }
}

TEST_F(AscendBincount, TheTilingChoosesBySizeAndExactness) {
  const auto key = [](const ascend::BincountJob& job) { return bincount_tiling(job).key; };
  EXPECT_EQ(key({1'000'000, 256}), ascend::kKeyTable);
  EXPECT_EQ(key({1'000'000, 200'000}), ascend::kKeyWindows);
  EXPECT_EQ(key({1000, 200'000}), ascend::kKeyGlobal);
  EXPECT_EQ(key({1'000'000, 1'000'000}), ascend::kKeyGlobal);
  EXPECT_EQ(key({1'000'000, 256, kFloat32, kFloat32}), ascend::kKeyDeterministic);
  EXPECT_EQ(key({1'000'000, 256, kFloat32, kFloat32, false}), ascend::kKeyTable);
}

}  // namespace
}  // namespace tallymark::test
