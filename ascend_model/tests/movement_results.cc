// What copies, gathers, reductions and sorts produce.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "harness.h"

namespace tallymark::ascend_model {
namespace {

using namespace AscendC;
using Ints = std::vector<int32_t>;
using Floats = std::vector<float>;

TEST(Movement, Copies) {
  expect_clean([](Kernel& k) {
    const auto memory = global(k.zeros);
    DataCopy(memory, k.ramp<int32_t>(64, 100), 64);
    const auto x = k.filled<int32_t>(32, -1);
    const auto expect = [&](uint32_t first, const Ints& expected) {
      EXPECT_TRUE(values(x[first], static_cast<uint32_t>(expected.size())) == expected)
          << expected[0];
      PipeBarrier<PIPE_ALL>();
    };
    DataCopy(x, memory[1], 15);  // Rounded down.
    expect(7, {108, -1});
    DataCopy(x, memory, {2, 1, 2, 1});
    expect(15, {-1, 124});
    DataCopyPad(x, memory, {2, 12, 4, 0}, {true, 0, 0, 9});
    expect(0, {100, 101, 102, 100, 100, 100, 100, 100, 104});
    DataCopyPad(x, memory, {1, 8, 0, 0, 0}, {true, 1, 1, 9});
    expect(0, {9, 100, 101, 9, 9, 9, 9, 9, 104});
    SetPadValue(5);
    DataCopyPad(x, memory, {1, 8, 0, 0, 0}, {false, 0, 1, 9});
    expect(1, {101, 5, 5});
    DataCopyPad(memory[1], x, {2, 4, 0, 8});
    PipeBarrier<PIPE_ALL>();
    DataCopy(x[16], memory, 8);
    expect(16, {100, 100, 102, 103, 104, 105});
    DataCopy(x, x[16], 8);
    expect(0, {100, 100, 102});
    SetMaskCount();
    Copy(x, k.ramp<int32_t>(8, 50), 10, 2, {1, 0, 2, 0});  // Ten for each repeat.
    expect(23, {57, 50, 51, -1});
  });
}

TEST(Movement, FillsAndAtomics) {
  constexpr uint32_t kCount = 20'001;
  Device device;
  uint8_t* sums = device.allocate((kCount + 1) * sizeof(float));
  const Report report = device.launch(3, [&] {
    Kernel k{};
    if (GetBlockIdx() == 0) Fill(global<float>(sums), kCount, 0.5F);
    SyncAll();
    const auto x = k.filled(8, static_cast<float>(GetBlockIdx()));
    SetAtomicAdd<float>();
    DataCopyPad(global<float>(sums), x, {1, 4, 0, 0});
    SetAtomicMax<float>();
    DataCopyPad(global<float>(sums)[1], x, {1, 4, 0, 0});
    SetAtomicMin<float>();
    DataCopyPad(global<float>(sums)[2], x, {1, 4, 0, 0});
    DisableDmaAtomic();
  });
  EXPECT_EQ(report.text(), "");
  Floats expected = {3.5, 2, 0};
  expected.resize(kCount, 0.5);
  EXPECT_TRUE(device.download<float>(sums, kCount) == expected);
  EXPECT_TRUE(device.is_defined(sums, kCount * sizeof(float)));
  EXPECT_FALSE(device.is_defined(sums, kCount * sizeof(float) + 1));
}

TEST(Movement, GatherMask) {
  expect_clean([](Kernel& k) {
    const auto x = k.ramp<int32_t>(256);
    const auto dst = k.filled<int32_t>(256, -1);
    uint64_t kept = 0;
    const auto result = [&] { return values(dst, static_cast<uint32_t>(kept) + 1); };
    GatherMask(dst, x, k.holding<uint32_t>({5, 0, 3}), true, 65, {1, 2, 16, 0}, kept);
    EXPECT_TRUE(result() == (Ints{0, 2, 64, 128, 130, 192, -1}));
    GatherMask(dst, x, 6, true, 12, {2, 2, 1, 0}, kept);
    EXPECT_TRUE(result() == (Ints{3, 7, 19, 11, 15, 27, -1}));
    GatherMask(x, x, 2, false, 0, {1, 4, 8, 0}, kept);
    EXPECT_TRUE(kept == 128 && x.GetValue(127) == 255);
  });
  const auto reads_tail = [](Kernel& k) {
    const auto x = k.filled(64);
    uint64_t kept = 0;
    GatherMask(x, x, 1, false, 0, {1, 1, 8, 0}, kept);
    x.GetValue(32);
  };
  expect_clean(reads_tail);
  EXPECT_TRUE(launch(reads_tail, {.options = {.gather_mask_tail = GatherMaskTail::kPoisoned}})
                  .has(Check::kUndefined));
}

TEST(Movement, Rearrangements) {
  expect_clean([](Kernel& k) {
    const auto x = k.ramp<int32_t>(256);
    const auto dst = k.filled<int32_t>(256, -1);
    Gather(dst, x, k.holding<uint32_t>({8, 0, 400}), 4, 3);
    EXPECT_TRUE(values(dst, 4) == (Ints{3, 1, 101, -1}));
    Gather(dst, x, k.filled<uint32_t>(128, 20), 0, 1, 2, 1);
    EXPECT_TRUE(values(dst[7], 3) == (Ints{-1, 5, -1}));
    Brcb(dst, x, 2, {2, 16});
    EXPECT_TRUE(dst.GetValue(23) == 1 && dst.GetValue(24) == -1 && dst.GetValue(240) == 15);
    CreateVecIndex(dst, -3, 200);
    EXPECT_TRUE(values(dst, 200) == values(k.ramp<int32_t>(200, -3), 200));
    const auto matrix = k.ramp<int16_t>(256);
    Transpose(matrix, matrix);
    EXPECT_TRUE(matrix.GetValue(1) == 16 && matrix.GetValue(35) == 50);
  });
}

TEST(Movement, Reductions) {
  expect_clean([](Kernel& k) {
    const auto x = k.ramp(200);
    x.SetValue(70, 500);
    x.SetValue(75, 500);
    const auto dst = k.filled(16, -1);
    const auto index = dst.ReinterpretCast<int32_t>();
    BlockReduceMax(dst, x, 2, 10, 1, 1, 8);
    EXPECT_TRUE(values(dst, 10) == (Floats{7, 9, -1, -1, -1, -1, -1, -1, 500, 73}));
    WholeReduceMax(dst, x, 64, 2, 1, 1, 8);
    EXPECT_TRUE(dst.GetValue(0) == 63 && dst.GetValue(2) == 500 && index.GetValue(3) == 6);
    WholeReduceMin(dst, x, 64, 2, 2, 1, 8, ReduceOrder::ORDER_INDEX_VALUE);
    EXPECT_TRUE(index.GetValue(4) == 0 && dst.GetValue(5) == 64);
    WholeReduceSum(dst, x, 4, 2, 1, 1, 1);
    EXPECT_TRUE(values(dst, 2) == (Floats{6, 38}));
    ReduceMax(dst, x, k.undefined<float>(8), 200, true);
    EXPECT_TRUE(dst.GetValue(0) == 500 && index.GetValue(1) == 70);
    x.SetValue(199, std::numeric_limits<float>::quiet_NaN());
    ReduceMin(dst, x, k.undefined<float>(8), 200);
    EXPECT_TRUE(std::isnan(dst.GetValue(0)));

    const auto h = k.holding<half>({2048, 0, 1, 1});
    WholeReduceMin(h, h, 4, 1, 1, 1, 8, ReduceOrder::ORDER_ONLY_INDEX);
    EXPECT_EQ(h.ReinterpretCast<uint32_t>().GetValue(0), 1);
    ReduceSum(h, k.holding<half>({2048, 0, 1, 1}), h, 4);  // In order, the ones would be lost.
    EXPECT_EQ(h.GetValue(0), 2050.0F);
  });
}

template <typename T>
Ints payloads(const LocalTensor<T>& records, uint32_t count) {
  Ints found(count);
  for (uint32_t i = 0; i < count; ++i)
    found[i] = records.template ReinterpretCast<int32_t>().GetValue(2 * i + 1);
  return found;
}

template <typename T>
void check_stable_sort(Kernel& k) {
  constexpr uint32_t kCount = 512;
  constexpr uint32_t kRecord = 8 / sizeof(T);
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Floats choices = {-kInfinity, -2, -0.0F, 0, 1, 1.5, kInfinity};
  std::mt19937 random(1);
  std::vector<T> scores(kCount);
  for (T& score : scores) score = choices[random() % choices.size()];
  auto from = k.undefined<T>(kCount * kRecord);
  auto to = k.undefined<T>(kCount * kRecord);
  const auto numbers = k.ramp<int32_t>(kCount);
  Sort32(from, k.holding(scores), numbers.ReinterpretCast<uint32_t>(), kCount / 32);
  for (const uint16_t length : {uint16_t{32}, uint16_t{128}}) {
    const std::array lengths = {length, length, length, length};
    const uint32_t step = length * kRecord;
    MrgSort(to, {from, from[step], from[2 * step], from[3 * step]},
            MrgSort4Info(lengths.data(), false, 15, length == 32 ? 4 : 1));
    std::swap(from, to);
  }
  Ints expected = values(numbers, kCount);
  std::ranges::sort(expected, [&](size_t a, size_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  EXPECT_TRUE(payloads(from, kCount) == expected);
}

TEST(Movement, SortIsStableAndDescending) {
  expect_clean(check_stable_sort<float>);
  expect_clean(check_stable_sort<half>);
}

// The payloads that a suspended merge emits, which are 10 * list + position, and then its counts.
Ints suspended_merge(const std::vector<Floats>& lists, const LaunchOptions& options = {}) {
  Ints found;
  const auto body = [&](Kernel& k) {
    std::array<LocalTensor<float>, 4> tensors;
    std::array<uint16_t, 4> lengths = {99, 99, 99, 99};
    for (uint32_t list = 0; list < lists.size(); ++list) {
      tensors[list] = k.undefined<float>(16)[2];
      lengths[list] = static_cast<uint16_t>(lists[list].size());
      for (uint32_t i = 0; i < lengths[list]; ++i) {
        tensors[list].SetValue(2 * i, lists[list][i]);
        tensors[list].ReinterpretCast<int32_t>().SetValue(2 * i + 1, 10 * list + i);
      }
    }
    const auto dst = k.undefined<float>(32);
    MrgSort(dst, {tensors[0], tensors[1], tensors[2], tensors[3]},
            MrgSort4Info(lengths.data(), true, lists.size() == 2 ? 3 : 7, 1));
    GetMrgSortResult(lengths[0], lengths[1], lengths[2], lengths[3]);
    found = payloads(dst, lengths[0] + lengths[1] + lengths[2] + lengths[3]);
    found.push_back(lengths[0] * 100 + lengths[1] * 10 + lengths[2]);
  };
  EXPECT_TRUE(launch(body, {.options = options}).ok());
  return found;
}

TEST(Movement, SuspendedMergeAndItsOpenPoints) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(suspended_merge({{9, 5, 1}, {7, 5}, {8, 5, 5}}), (Ints{0, 20, 10, 1, 11, 221}));
  EXPECT_EQ(suspended_merge({{5, 5}, {5, 5}}, {.merge_ties = MergeTies::kHigherList}),
            (Ints{10, 11, 20}));
  EXPECT_EQ(suspended_merge({{-0.0F}, {0}}), (Ints{0, 100}));
  EXPECT_EQ(suspended_merge({{-0.0F}, {0}}, {.zero_scores = ZeroScores::kPositiveFirst}),
            (Ints{10, 10}));
  EXPECT_EQ(suspended_merge({{0}, {-0.0F}}, {.zero_scores = ZeroScores::kNegativeFirst}),
            (Ints{10, 10}));
  EXPECT_EQ(suspended_merge({{1}, {kNan}}, {.nan_scores = NanScores::kFirst}), (Ints{10, 10}));
  EXPECT_EQ(suspended_merge({{kNan}, {1}}, {.nan_scores = NanScores::kLast}), (Ints{10, 10}));
  EXPECT_EQ(suspended_merge({{1}, {}}), (Ints{0}));
  EXPECT_EQ(suspended_merge({{1}, {}}, {.empty_merge_list = EmptyMergeList::kSkip}),
            (Ints{0, 100}));
}

}  // namespace
}  // namespace tallymark::ascend_model
