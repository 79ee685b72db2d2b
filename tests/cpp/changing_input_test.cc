// While another thread writes to the input, a call may give any answer or an error, but it stays
// within its memory. The sanitizers judge that.
#include <atomic>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "core/element_format.h"
#include "inputs.h"

namespace tallymark::test {
namespace {

constexpr std::int64_t kSize = 48'000;

// Switches some elements back and forth between their own bits and others.
class Meddler {
 public:
  Meddler(std::vector<std::byte>& memory, std::size_t width, std::size_t count, std::uint64_t other,
          Random& random) {
    for (std::size_t i = 0; i < count; ++i)
      places_.push_back(&memory[random() % (memory.size() / width) * width]);
    thread_ = std::jthread([this, width, other](const std::stop_token& stop) {
      std::vector<std::uint64_t> spares(places_.size(), other);
      while (!stop.stop_requested()) {
        for (std::size_t i = 0; i < places_.size(); ++i) swap_bits(places_[i], spares[i], width);
      }
    });
  }

 private:
  // The race is on purpose.
  static void swap_bits(std::byte* place, std::uint64_t& spare, std::size_t width) {
    visit_width(width, [&]<class Bits>(Bits) __attribute__((no_sanitize("thread"))) {
      volatile Bits& element = *reinterpret_cast<Bits*>(place);
      const Bits own = element;
      element = static_cast<Bits>(spare);
      spare = own;
    });
  }

  std::vector<std::byte*> places_;
  std::jthread thread_;
};

std::vector<std::function<void()>> calls_on(const ArrayView& x, Random& random) {
  const UniqueOptions options = [&] {
    UniqueOptions drawn = options_numbered(random());
    drawn.sorted = random() % 2 == 0;
    return drawn;
  }();
  const std::int64_t width = std::array{2, 12, 600}[random() % 3];
  const ArrayView rows{x.data, x.dtype, {kSize / width, width}};
  const ReduceOptions along{.axes = std::vector{static_cast<std::int64_t>(random() % 2)}};
  const BincountOptions bins{.length = std::array{100, 3'000'000}[random() % 2],
                             .out_of_range = OutOfRange::kDrop};
  const BincountOptions drop{.out_of_range = OutOfRange::kDrop};
  static constexpr std::array kEdges{-1e9, 0., 1., 2., 50., 1e30};
  static const std::vector<std::int32_t> kIds = [] {
    std::vector<std::int32_t> ids(kSize);
    for (std::int32_t i = 0; std::int32_t& id : ids) id = i++ * 61;
    return ids;
  }();
  return {
      [=] { unique(x, options); },
      [=] { unique(x, {.index = true, .equal_nan = options.equal_nan}); },
      [=] { unique_along(rows, 0, options); },
      [=] { unique_consecutive(x, options); },
      [=] { unique_consecutive_along(rows, 0, options); },
      [=] { unique_padded(x, {x.data, x.dtype}, {100}); },
      [=] { unique(Column::categorical(x, view_of(kIds), options.counts), options); },
      [=] { argmax(Column::categorical(x, view_of(kIds), options.counts)); },
      [=] { argmax(Column::masked(x, {x.data, DType::kBool, x.shape})); },
      [=] { isin(view_of(kIds), x), index_in(rows, rows, {.axis = 0}); },
      [=] { KeySet(x).index(Column::categorical(x, view_of(kIds), false)); },
      [=] { bincount(x, &x, bins); },
      [=] { bincount(view_of(kIds), &x, bins); },
      [=] { bincount(x, nullptr, {.length = bins.length}); },
      [=] { histogram(x, {.bins = 100}), histogram2d(x, x, {view_of(kEdges)}, {7, {{0, 90}}}); },
      [=] { joint_bincount(std::array{x, x}, std::array<std::int64_t, 2>{90, 9}, &x, drop); },
      [=] { argmax(x), argmin(rows, along), minmax(rows, along); },
  };
}

TEST(ChangingInput, NoCallLeavesItsMemory) {
  Random random(seed());
  std::size_t answers = 0;
  for (std::size_t trial = 0; trial < kDTypes * kPatterns; ++trial) {
    const auto dtype = static_cast<DType>(trial % kDTypes);
    const ElementFormat format = format_of(dtype);
    std::vector<std::byte> memory =
        make_input(dtype, static_cast<Pattern>(trial / kDTypes), kSize, random).packed();
    const std::array others{format.all_bits(), format.sign_bit(), random(), random() % 100};
    const Meddler meddler(memory, format.width, random() % 2 == 0 ? 1 : 2000, others[random() % 4],
                          random);
    for (const auto& call : calls_on({memory.data(), dtype, {kSize}}, random)) {
      try {
        call();
        ++answers;
      } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch)
      } catch (const std::overflow_error&) {    // NOLINT(bugprone-empty-catch)
      }
    }
  }
  EXPECT_GT(answers, 6 * kDTypes * kPatterns);
}

}  // namespace
}  // namespace tallymark::test
