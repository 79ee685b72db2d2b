// The unique kernel against the CPU. A finding of the model throws, and so fails the test.
#include "runs.h"

namespace tallymark::test {
namespace {

using enum DType;

constexpr std::array kTypes{kFloat16, kBFloat16, kFloat32, kInt16, kInt32, kInt64};

class AscendUnique : public testing::Test {
 protected:
  static ascend_model::CostReport check(const Input& input, ascend::Run run, bool counts = true) {
    const Packed x(input);
    const auto found = ascend::unique(x.view(), counts, run);
    const auto wanted = unique(x.view(), {.counts = counts});
    EXPECT_TRUE(std::ranges::equal(found.values, wanted.values) &&
                std::ranges::equal(found.counts, wanted.counts))
        << describe(input, {.counts = counts}) << ", cores " << run.limits.cores;
    return run.cost;
  }

  // Each call takes the next pattern.
  Input next_input(DType dtype, std::size_t size) {
    return make_input(dtype, static_cast<Pattern>(calls_++ % kPatterns), size, random_);
  }

  static std::size_t key_bytes(DType dtype) { return dtype == kInt64 ? 8 : 4; }

  Random random_{seed()};
  std::size_t calls_ = 0;
};

TEST_F(AscendUnique, AroundBlocksRepeatsAndTiles) {
  for (const DType dtype : kTypes) {
    check({dtype, {}}, run_on(48, kFullTiles));
    for (const std::size_t size : sizes_around(key_bytes(dtype), {32, 64, 256, 512, 1024, 2048})) {
      check(next_input(dtype, size), run_on(2, kSmallTiles), size % 4 != 2);
    }
  }
}

TEST_F(AscendUnique, AroundFullTiles) {
  for (const DType dtype : {kFloat16, kFloat32, kInt64}) {
    for (const std::size_t size : sizes_around(key_bytes(dtype), {32768})) {
      check(make_input(dtype, Pattern::kRandom, size, random_), run_on(1, kFullTiles));
    }
  }
}

TEST_F(AscendUnique, EveryPattern) {
  for (const DType dtype : kTypes) {
    for (std::size_t pattern = 0; pattern < kPatterns; ++pattern) {
      check(next_input(dtype, 500 + random_() % 800), run_on(3, kSmallTiles));
    }
  }
}

TEST_F(AscendUnique, EveryCoreCount) {
  for (const std::int64_t cores : kCoreCounts) {
    for (const DType dtype : {kFloat32, kInt64}) {
      const auto tiles = static_cast<std::size_t>(cores) + 3;
      const Input input = next_input(dtype, tiles * kSmallTiles / key_bytes(dtype) - 5);
      EXPECT_EQ(std::ssize(check(input, run_on(cores, kSmallTiles)).cores), cores);
    }
  }
}

TEST_F(AscendUnique, EveryAlternative) {
  for (const ascend::Run& run : alternative_runs(2)) {
    for (const DType dtype : {kBFloat16, kInt64}) {
      const Pattern pattern = dtype == kInt64 ? Pattern::kClusters : Pattern::kExtremes;
      check(make_input(dtype, pattern, kSmallTiles / key_bytes(dtype) * 2 + 9, random_), run);
    }
  }
}

TEST_F(AscendUnique, HundredsOfTilesOnACore) {
  check(make_input(kInt32, Pattern::kRepeated, 257 * 256 + 1, random_), run_on(1, kSmallTiles));
}

TEST_F(AscendUnique, KeepsTheFirstZeroAndNanFromAnyCore) {
  for (const std::size_t first : {0U, 255U, 256U, 1023U, 1500U}) {
    Input input{kFloat32, std::vector<std::uint64_t>(2000, 0x3F80'0000)};
    for (std::size_t at = first + 2; at + 1 < input.bits.size(); at += 50) {
      input.bits[at] = 0;
      input.bits[at + 1] = 0x7FC0'0000;
    }
    input.bits[first] = 0x8000'0000;
    input.bits[first + 1] = 0xFF80'0123;
    check(input, run_on(4, kSmallTiles));
  }
}

TEST_F(AscendUnique, SkewedInputKeepsEveryCoreBusy) {
  for (const Pattern pattern : {Pattern::kConstant, Pattern::kDominant}) {
    const auto cores =
        check(make_input(kInt32, pattern, 4096, random_), run_on(8, kSmallTiles)).cores;
    const auto vector_work = [](const ascend_model::CoreCost& core) {
      return core.pipes[static_cast<std::size_t>(ascend_model::Pipe::kVector)].estimated_cycles;
    };
    const auto [least, most] = std::ranges::minmax(cores, {}, vector_work);
    EXPECT_LT(vector_work(most), 1.25 * vector_work(least));
  }
}

// These are slow. Run them with --gtest_also_run_disabled_tests.
TEST_F(AscendUnique, DISABLED_EstimatedPathIsAtMostHalfThatOfDrivingSdk) {
  constexpr double kDrivingSdkCycles = 8'212'536;  // From `reference_unique float32 8000000 48`.
  const Input input = make_input(kFloat32, Pattern::kRandom, 8'000'000, random_);
  EXPECT_LT(check(input, {}).estimated_critical_path_cycles, kDrivingSdkCycles / 2);
}

TEST_F(AscendUnique, DISABLED_HundredsOfTilesOnEveryCoreCount) {
  for (const std::int64_t cores : kCoreCounts) {
    for (const DType dtype : {kTypes[calls_ % 5], kInt64}) {
      const auto tiles = static_cast<std::size_t>(cores) * 256 + 1;
      check(next_input(dtype, tiles * kSmallTiles / key_bytes(dtype) + 1),
            run_on(cores, kSmallTiles));
    }
  }
}

TEST_F(AscendUnique, DISABLED_HundredsOfFullTilesOnACore) {
  for (const DType dtype : {kFloat32, kInt64}) {
    const std::size_t size = std::size_t{257} * 32768 / key_bytes(dtype) + 1;
    check(make_input(dtype, Pattern::kRandom, size, random_), run_on(1, kFullTiles));
  }
}

}  // namespace
}  // namespace tallymark::test
