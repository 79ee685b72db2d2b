// Sizes that only a real GPU can run in a test's time.
#include <cstring>

#include "device.h"

namespace tallymark::test {
namespace {

class CudaLarge : public OnDevice {
 protected:
  Shape integers(const cuda::DeviceArray& array) const {
    Shape all(size_of(array.shape));
    std::memcpy(all.data(), download(array.data, all.size() * 8).data(), all.size() * 8);
    return all;
  }
};

TEST_F(CudaLarge, FullGridsMatchTheCpu) {
  constexpr std::int64_t kSize = 3'000'000;
  for (std::size_t pattern = 0; pattern < kPatterns; ++pattern) {
    const DType dtype = pattern % 3 == 0 ? DType::kFloat32 : DType::kInt64;
    const Mirrored x = mirror(dtype, static_cast<Pattern>(pattern), {kSize}, Placing::kPlain);
    SCOPED_TRACE(pattern);
    const auto actual = cuda::unique(context, x.on_device(), {true, true, true});
    auto expected = unique(x.on_host(), {true, true, true});
    const Shape distinct{std::ssize(expected.counts)};
    expect_same(actual.values, array_of(std::move(expected.values), dtype, distinct));
    expect_same(actual.index, array_of(std::move(expected.index), DType::kInt64, distinct));
    expect_same(actual.inverse, array_of(std::move(expected.inverse), DType::kInt64, {kSize}));
    expect_same(actual.counts, array_of(std::move(expected.counts), DType::kInt64, distinct));

    const ArrayView weights = x.on_device();
    const ArrayView host_weights = x.on_host();
    const Mirrored ids = mirror(DType::kUInt16, any_pattern(), {kSize}, Placing::kPlain);
    const BincountOptions options{.dtype = DType::kFloat64};
    expect_same(cuda::bincount(context, ids.on_device(), nullptr),
                bincount(ids.on_host(), nullptr));
    expect_same(cuda::bincount(context, ids.on_device(), &weights, options),
                bincount(ids.on_host(), &host_weights, options));

    for (const std::int64_t columns : {3, 1000, 1'000'000}) {
      const Shape shape{kSize / columns, columns};
      const ReduceOptions along{.axes = Shape{below(2)}};
      expect_same(cuda::argmax(context, {weights.data, dtype, shape}, along),
                  argmax({host_weights.data, dtype, shape}, along));
    }
  }
}

TEST_F(CudaLarge, TakesMoreThanFourBillionElements) {
  constexpr std::int64_t kSize = (std::int64_t{1} << 32) + 1000;
  const std::int8_t one = 1;
  const std::int8_t three = 3;
  const cuda::DeviceArray array = cuda::full(context, {kSize}, {&one, DType::kInt8});
  cuda::fill(context, {static_cast<std::byte*>(array.data) + kSize - 7, DType::kInt8, {7}},
             {&three, DType::kInt8});
  const ArrayView x = array.view();

  EXPECT_EQ(integers(cuda::argmax(context, x)), Shape{kSize - 7});
  EXPECT_EQ(integers(cuda::bincount(context, x, nullptr)), (Shape{0, kSize - 7, 0, 7}));
  EXPECT_EQ(integers(cuda::bincount(context, x, &x)), (Shape{0, kSize - 7, 0, 21}));
  EXPECT_THROW(cuda::bincount(context, x, nullptr, {.dtype = DType::kInt32}), std::overflow_error);
  EXPECT_EQ(integers(cuda::unique(context, x, {.index = true}).index), (Shape{0, kSize - 7}));
  EXPECT_EQ(integers(cuda::unique_consecutive(context, x, {.counts = true}).counts),
            (Shape{kSize - 7, 7}));
  EXPECT_EQ(integers(cuda::bincount(context, cuda::sign(context, x).view(), nullptr)),
            (Shape{0, kSize}));
}

}  // namespace
}  // namespace tallymark::test
