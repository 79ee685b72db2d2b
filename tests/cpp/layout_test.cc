// Every layout gives the result of a clean copy, and nothing outside it is read.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include <gtest/gtest.h>

#include "cpu/isa.h"
#include "reference.h"

namespace tallymark::test {
namespace {

// Permutes, reverses, spaces out and broadcasts axes at random. Returns the bytes that it spans.
std::int64_t choose_strides(ArrayView& view, std::int64_t width, Random& random) {
  std::vector<std::size_t> axes(view.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::shuffle(axes, random);
  view.strides.resize(axes.size());
  std::int64_t extent = width;
  for (const std::size_t axis : axes) {
    if (random() % 8 == 0) continue;
    if (random() % 3 == 0) extent += static_cast<std::int64_t>(random() % 9);
    view.strides[axis] = random() % 3 == 0 ? -extent : extent;
    extent *= view.shape[axis];
  }
  return extent;
}

// Each element's distance in bytes from the first, in C order.
std::vector<std::int64_t> offsets_of(const ArrayView& view) {
  std::vector<std::int64_t> offsets{0};
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < view.shape[axis]; ++i) {
        longer.push_back(offset + i * view.strides[axis]);
      }
    }
    offsets = longer;
  }
  return offsets;
}

TEST(Layout, AnyGivesTheResultOfACleanCopy) {
  Random random(1);
  for (std::size_t trial = 0; trial < 1500; ++trial) {
    ArrayView view{.dtype = static_cast<DType>(trial % kDTypes), .byte_swapped = random() % 3 == 0};
    view.shape.resize(random() % 5);
    const std::uint64_t longest = std::array{1U, 3000U, 300U, 40U, 14U}[view.shape.size()];
    for (std::int64_t& size : view.shape) size = 1 + static_cast<std::int64_t>(random() % longest);
    const std::size_t width = Input{view.dtype, {}}.width();
    const auto extent = choose_strides(view, static_cast<std::int64_t>(width), random);
    const std::vector<std::int64_t> offsets = offsets_of(view);
    std::vector<std::byte> memory(static_cast<std::size_t>(extent) + trial % 2);
    std::byte* first = memory.data() + trial % 2 - std::ranges::min(offsets);
    view.data = first;

    // Reading back after all writes settles the elements that share memory.
    Input input =
        make_input(view.dtype, static_cast<Pattern>(random() % kPatterns), offsets.size(), random);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      std::memcpy(first + offsets[i], &input.bits[i], width);
      if (view.byte_swapped) std::reverse(first + offsets[i], first + offsets[i] + width);
    }
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      auto* bytes = reinterpret_cast<std::byte*>(&input.bits[i]);
      std::memcpy(bytes, first + offsets[i], width);
      if (view.byte_swapped) std::reverse(bytes, bytes + width);
    }
    const UniqueOptions options = options_numbered(random());
    ASSERT_TRUE(Reference(input).matches(unique(view, options), options)) << "trial " << trial;
  }
}

TEST(Layout, ReadsNothingBeyondEitherEnd) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* mapping = mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  std::byte* usable = static_cast<std::byte*>(mapping) + page;
  ASSERT_EQ(mprotect(usable, page, PROT_READ | PROT_WRITE), 0);

  Random random(2);
  for (const std::string& isa : cpu::usable_isas()) {
    cpu::cap_isa(isa);
    for (std::size_t trial = 0; trial < 70 * kDTypes; ++trial) {
      const Input input = make_input(static_cast<DType>(trial % kDTypes), Pattern::kRandom,
                                     trial / kDTypes, random);
      const std::vector<std::byte> bytes = input.packed();
      for (std::byte* first : {usable, usable + page - bytes.size()}) {
        std::ranges::copy(bytes, first);
        const ArrayView view{first, input.dtype, {std::ssize(input.bits)}};
        EXPECT_TRUE(Reference(input).matches(unique(view), {})) << isa;
      }
    }
  }
  cpu::cap_isa("");
  munmap(mapping, 3 * page);
}

}  // namespace
}  // namespace tallymark::test
