// sign and fill on every instruction set: the right elements, and not one byte more.
#include <algorithm>
#include <cmath>
#include <cstring>

#include <gtest/gtest.h>

#include "core/dims.h"
#include "laid_out.h"
#include "on_each_isa.h"
#include "reference.h"

namespace tallymark::test {
namespace {

constexpr std::byte kSentinel{0xA5};

bool are_signs_of(const Input& input, const Input& found) {
  return std::ranges::equal(input.bits, found.bits, [&](std::uint64_t given, std::uint64_t bits) {
    const long double value = value_of(input.dtype, given);
    if (std::isnan(value)) return std::isnan(value_of(input.dtype, bits));
    return value == 0 ? bits == 0 : value_of(input.dtype, bits) == std::copysign(1.0L, value);
  });
}

class Elementwise : public OnEachIsa {
 protected:
  // Calls check(view) for every length up to three vectors, at every distance from either guard.
  template <class Check>
  void at_every_place(DType dtype, const Check& check) {
    const GuardedPage page;
    const std::span<std::byte> all = page.bytes();
    const std::size_t width = format_of(dtype).width;
    for (std::size_t bytes = 0; bytes <= 200; bytes += width) {
      for (std::size_t place = 0; place < 128 && !HasFailure(); ++place) {
        const std::span<std::byte> near = place < 64 ? all.first(400) : all.last(400);
        const std::size_t begin = place < 64 ? place : near.size() - bytes - (place - 64);
        std::ranges::fill(near, kSentinel);
        check(MutableArrayView{near.data() + begin,
                               dtype,
                               {static_cast<std::int64_t>(bytes / width)},
                               {static_cast<std::int64_t>(width)}});
        std::ranges::fill(near.subspan(begin, bytes), kSentinel);
        ASSERT_EQ(std::ranges::count(near, kSentinel), 400) << bytes << " bytes at " << place;
      }
    }
  }
};

TEST_P(Elementwise, FillTouchesOnlyItsElements) {
  for (const DType dtype : {DType::kUInt8, DType::kBFloat16, DType::kInt32, DType::kFloat64}) {
    at_every_place(dtype, [&](const MutableArrayView& x) {
      const std::uint64_t bits = random_() & format_of(dtype).all_bits();
      fill(x, {&bits, dtype});
      ASSERT_EQ(std::ranges::count(elements_of(x).bits, bits), x.shape[0]);
    });
  }
}

TEST_P(Elementwise, SignTouchesOnlyItsElements) {
  for (const DType dtype : {DType::kInt8, DType::kFloat16, DType::kUInt32, DType::kFloat64}) {
    at_every_place(dtype, [&](const MutableArrayView& x) {
      const Input input =
          make_input(dtype, Pattern::kExtremes, static_cast<std::size_t>(x.shape[0]), random_);
      std::ranges::copy(input.packed(), static_cast<std::byte*>(x.data));
      sign(read_only(x), &x);
      ASSERT_TRUE(are_signs_of(input, elements_of(x)));
    });
  }
}

TEST_P(Elementwise, AnyTypeAndLayout) {
  for (std::size_t trial = 0; trial < 400; ++trial) {
    const auto dtype = static_cast<DType>(trial % kDTypes);
    const std::size_t rows = 1 + random_() % (trial % 40 == 0 ? 5000 : 20);
    const std::size_t columns = 1 + random_() % 70;
    const std::vector<std::int64_t> shape{static_cast<std::int64_t>(rows), 2,
                                          static_cast<std::int64_t>(columns)};
    const Input input = make_input(dtype, trial % 2 == 0 ? Pattern::kExtremes : Pattern::kRandom,
                                   2 * rows * columns, random_);
    LaidOut x(input, shape, trial % 3 == 0, random_);
    if (dtype != DType::kBool) {
      const LaidOut out(input, shape, true, random_);
      sign(x.read_only(), &out.view);
      ASSERT_TRUE(are_signs_of(x.elements(), out.elements()));
      ASSERT_TRUE(are_signs_of(x.elements(), elements_of(sign(x.read_only()))));
    }

    const std::vector<std::byte> before = x.memory;
    fill(x.view, {input.bits.data(), dtype});
    const std::vector<std::byte> filled = x.memory;
    std::ranges::copy(before, x.memory.begin());
    for (std::size_t i = 0; i < input.bits.size(); ++i) x.set(i, input.bits[0]);
    ASSERT_TRUE(filled == x.memory) << "trial " << trial;
  }
}

TEST_P(Elementwise, FillLeavesTheGapsOfEveryStride) {
  const std::uint64_t value = 0x0807'0605'0403'0201;
  for (const DType dtype : {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64}) {
    const std::size_t width = format_of(dtype).width;
    for (std::size_t stride = width; stride <= 40; ++stride) {
      const std::size_t size = 60 + random_() % 80;
      std::vector<std::uint8_t> found(size * stride + 64, 0xEE);
      std::vector<std::uint8_t> expected = found;
      for (std::size_t i = 0; i < size; ++i) std::memcpy(&expected[i * stride], &value, width);
      fill({found.data(),
            dtype,
            {static_cast<std::int64_t>(size)},
            {static_cast<std::int64_t>(stride)}},
           {&value, dtype});
      ASSERT_EQ(found, expected) << "stride " << stride;
    }
  }
}

TEST_P(Elementwise, FillPastTheCaches) {
  std::vector<std::byte> memory((std::size_t{64} << 20) + 10, kSentinel);
  const std::uint64_t bits = 0x0102'0304'0506'0708;
  fill(MutableArrayView{&memory[1], DType::kUInt64, {(8 << 20) + 1}}, {&bits, DType::kUInt64});
  EXPECT_EQ(std::memcmp(&memory[1], &bits, 8), 0);
  EXPECT_EQ(std::memcmp(&memory[1], &memory[9], memory.size() - 10), 0);
  EXPECT_TRUE(memory.front() == kSentinel && memory.back() == kSentinel);
}

INSTANTIATE_TEST_SUITE_P(, Elementwise, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace tallymark::test
