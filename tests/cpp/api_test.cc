// The public interface, as the headers promise it.
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <stdexcept>

#include <gtest/gtest.h>

#include "tallymark/tallymark.h"

namespace tallymark {
namespace {

using Integers = std::vector<std::int64_t>;

template <class T>
std::vector<T> listed(const Buffer<T>& buffer) {
  return std::vector<T>(buffer.begin(), buffer.end());  // NOLINT(modernize-return-braced-init-list)
}

template <class Call>
std::string refusal_of(const Call& call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "no refusal";
}

TEST(Unique, TakesAnyContiguousRange) {
  const std::array<std::int32_t, 3> x{16777217, 16777216, 16777217};
  const auto result = unique(std::span(x), {.index = true, .inverse = true, .counts = true});
  EXPECT_EQ(listed(result.values), (std::vector{16777216, 16777217}));
  EXPECT_EQ(listed(result.index), (Integers{1, 0}));
  EXPECT_EQ(listed(result.inverse), (Integers{1, 0, 1}));
  EXPECT_EQ(listed(result.counts), (Integers{1, 2}));

  EXPECT_EQ(listed(unique(std::vector{~0ULL, 0ULL, ~0ULL}).values), (std::vector{0ULL, ~0ULL}));
  EXPECT_EQ(listed(unique(std::array{true, true}).values), std::vector{true});
  EXPECT_EQ(unique(std::array{Float16{0x3C00}, Float16{0xBC00}}).values[0].bits, 0xBC00);
  EXPECT_TRUE(unique(std::vector<float>()).values.empty());
}

TEST(Unique, OrdersSpecialFloats) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  const std::vector<double> x{kInf, -0.0, NAN, 0.0, -kInf, NAN};
  const auto result = tallymark::unique(x, {.counts = true});
  EXPECT_EQ(listed(result.counts), (Integers{1, 2, 1, 2}));
  EXPECT_TRUE(result.values[1] == 0 && std::signbit(result.values[1]));
  EXPECT_TRUE(std::isnan(result.values[3]));
  EXPECT_EQ(listed(tallymark::unique(x, {.index = true, .equal_nan = false}).index),
            (Integers{4, 1, 0, 2, 5}));
}

TEST(Unique, RefusesMalformedViews) {
  const auto refusal = [](const ArrayView& x) { return refusal_of([&] { unique(x); }); };
  const int data = 0;
  EXPECT_EQ(refusal({&data, DType::kInt32, {1, 1}, {4}}), "unique: x has 2 axes but 1 strides");
  EXPECT_EQ(refusal({&data, DType::kInt32, {-3}}), "unique: x has an axis of negative size -3");
  EXPECT_EQ(refusal({nullptr, DType::kInt32, {1}}), "unique: x has elements but its data is null");
  EXPECT_EQ(refusal({&data, std::bit_cast<DType>('c'), {1}}), "unique: x has the unknown dtype 99");
  EXPECT_EQ(refusal({&data, DType::kInt32, {1L << 40, 1L << 40}, {0, 0}}),
            "unique: x has more than 2^56 elements");
}

TEST(BincountApi, TakesAnyContiguousRanges) {
  const std::vector<int> x{0, 0, 0, 2};
  EXPECT_EQ(listed(bincount(x)), (Integers{3, 0, 1}));
  EXPECT_EQ(listed(bincount<int>(x, {.length = 2, .out_of_range = OutOfRange::kDrop})),
            (std::vector{3, 0}));
  EXPECT_EQ(listed(bincount(x, std::array{1e16, 1.0, -1e16, 0.5})), (std::vector{1.0, 0.0, 0.5}));
  EXPECT_EQ(listed(bincount(x, x, {.minlength = 4})), (Integers{0, 0, 2, 0}));
  EXPECT_EQ(listed(bincount<float>(x, x)), (std::vector{0.0F, 0.0F, 2.0F}));
}

TEST(BincountApi, WritesIntoAStridedViewOfItsInput) {
  Integers x{1, 1, 0, 1};
  bincount_into({x.data(), DType::kInt64, {2}, {16}}, view_of(x), nullptr);
  EXPECT_EQ(x, (Integers{1, 1, 3, 1}));
}

TEST(BincountApi, ThrowsEachKindOfError) {
  EXPECT_EQ(refusal_of([] { bincount(Integers{1, -4}); }),
            "bincount: x has the negative value -4 at position 1");
  EXPECT_THROW(bincount(std::array{1.0}), TypeError);
  EXPECT_THROW(bincount(Integers{1}, {.axis = 1}), AxisError);
  EXPECT_THROW(bincount(Integers{0, 0}, Integers{INT64_MAX, 1}), std::overflow_error);
}

TEST(StreamingApi, TakesAnyContiguousRange) {
  std::vector<float> x{2, -7, 9, 9};
  EXPECT_EQ(tallymark::max(x), 9);
  EXPECT_EQ(tallymark::min(x), -7);
  EXPECT_EQ(tallymark::minmax(x), std::pair(-7.0F, 9.0F));
  EXPECT_EQ(argmax(x), 2);
  EXPECT_EQ(argmin(x), 1);
  EXPECT_EQ(listed(sign(x)), (std::vector<float>{1, -1, 1, 1}));
  tallymark::fill(std::span(x).subspan(1, 2), 0);
  EXPECT_EQ(x, (std::vector<float>{2, 0, 0, 9}));
  EXPECT_EQ(listed(full(2, 0.5)), (std::vector{0.5, 0.5}));
  EXPECT_THROW(tallymark::max(Integers()), std::invalid_argument);
}

// The fields of DLPack's DLTensor.
struct Tensor {
  void* data;
  struct {
    int device_type;
    int device_id;
  } device;
  std::int32_t ndim;
  struct {
    std::uint8_t code;
    std::uint8_t bits;
    std::uint16_t lanes;
  } dtype;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

TEST(FromDLPack, ViewsAStridedTensor) {
  std::array<std::int16_t, 7> data{99, 5, 99, -3, 99, 5, 99};
  std::int64_t size = 3;
  std::int64_t stride = 2;
  Tensor tensor{data.data(), {1, 0}, 1, {0, 16, 1}, &size, &stride, 2};
  const auto values = [&] {
    return listed(Buffer<std::int16_t>(unique(from_dlpack(tensor)).values));
  };
  EXPECT_EQ(values(), (std::vector<std::int16_t>{-3, 5}));
  tensor.strides = nullptr;
  EXPECT_EQ(values(), (std::vector<std::int16_t>{-3, 5, 99}));

  tensor.dtype = {5, 64, 1};
  EXPECT_EQ(refusal_of(values),
            "from_dlpack: tensor has an unsupported type: code 5, 64 bits, 1 lanes");
  tensor.device.device_type = 2;
  EXPECT_EQ(refusal_of(values), "from_dlpack: tensor is on device type 2, not in host memory");
}

TEST(Buffer, KeepsItsContentsWhenGrowthFails) {
  Buffer<std::int64_t> buffer(1);
  buffer[0] = 7;
  EXPECT_THROW(buffer.resize(std::size_t{1} << 62), std::bad_alloc);
  EXPECT_EQ(listed(buffer), Integers{7});
}

TEST(Runtime, SetsAndReportsThreads) {
  const int before = get_num_threads();
  set_num_threads(3);
  EXPECT_EQ(refusal_of([] { set_num_threads(0); }),
            "set_num_threads: n is 0; it must be from 1 to 1024");
  EXPECT_EQ(info().threads, 3);
  set_num_threads(before);
}

}  // namespace
}  // namespace tallymark
