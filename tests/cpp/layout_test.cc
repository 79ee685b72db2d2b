// Every layout gives unique the result of a clean copy, and nothing outside it is read.
#include <algorithm>

#include <gtest/gtest.h>

#include "core/dims.h"
#include "laid_out.h"
#include "on_each_isa.h"
#include "reference.h"

namespace tallymark::test {
namespace {

class Layouts : public OnEachIsa {};

TEST_P(Layouts, AnyGivesTheResultOfACleanCopy) {
  for (std::size_t trial = 0; trial < 400; ++trial) {
    std::vector<std::int64_t> shape(random_() % 5);
    const std::uint64_t longest = std::array{1U, 3000U, 300U, 40U, 14U}[shape.size()];
    std::size_t size = 1;
    for (std::int64_t& length : shape) {
      length = 1 + static_cast<std::int64_t>(random_() % longest);
      size *= static_cast<std::size_t>(length);
    }
    const auto pattern = static_cast<Pattern>(random_() % kPatterns);
    const LaidOut x(make_input(static_cast<DType>(trial % kDTypes), pattern, size, random_), shape,
                    false, random_);
    const UniqueOptions options = options_numbered(random_());
    ASSERT_TRUE(Reference(x.elements()).matches(unique(x.read_only(), options), options))
        << "trial " << trial;
  }
}

TEST_P(Layouts, NothingBeyondEitherEndIsRead) {
  const GuardedPage page;
  for (std::size_t trial = 0; trial < 70 * kDTypes; ++trial) {
    const Input input =
        make_input(static_cast<DType>(trial % kDTypes), Pattern::kRandom, trial / kDTypes, random_);
    const std::vector<std::byte> bytes = input.packed();
    for (std::byte* first : {page.bytes().data(), page.bytes().last(bytes.size()).data()}) {
      std::ranges::copy(bytes, first);
      EXPECT_TRUE(Reference(input).matches(
          unique(ArrayView{first, input.dtype, {std::ssize(input.bits)}}), {}));
    }
  }
}

TEST_P(Layouts, NorBeyondTheEndsOfAStridedRow) {
  const GuardedPage page;
  std::ranges::generate(page.bytes(), [&] { return static_cast<std::byte>(random_()); });
  for (std::size_t trial = 0; trial < 2000; ++trial) {
    const auto dtype = static_cast<DType>(trial % kDTypes);
    const std::size_t distance = 1 + random_() % 34;
    const std::size_t size = 30 + random_() % 90;
    const std::size_t reach = (size - 1) * distance;
    std::byte* lowest = random_() % 2 == 0
                            ? page.bytes().data()
                            : page.bytes().last(reach + format_of(dtype).width).data();
    MutableArrayView x{lowest,
                       dtype,
                       {static_cast<std::int64_t>(size)},
                       {static_cast<std::int64_t>(distance)},
                       random_() % 2 == 0};
    if (random_() % 2 == 0) {
      x.data = lowest + reach;
      x.strides[0] = -x.strides[0];
    }
    const UniqueOptions options{.inverse = true};
    ASSERT_TRUE(Reference(elements_of(x)).matches(unique(read_only(x), options), options));
  }
}

INSTANTIATE_TEST_SUITE_P(, Layouts, testing::ValuesIn(cpu::usable_isas()),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace tallymark::test
