#include <bit>

#include "cuda/operators.h"
#include "device.h"

namespace tallymark::test {
namespace {

// Where several totals overflow, the CPU may name any.
std::string any_bin(const std::string& error) {
  return error.substr(0, error.find("the total of bin"));
}

class CudaBincount : public OnDevice {
 protected:
  // Uniform, with a hot bin, or in runs; `strays` of them may be anything.
  Mirrored make_values(const Shape& shape, std::int64_t bins, std::size_t strays) {
    Input input{static_cast<DType>(below(9)), std::vector<std::uint64_t>(size_of(shape))};
    const ElementFormat format = format_of(input.dtype);
    const auto limit =
        static_cast<std::int64_t>(std::min(static_cast<std::uint64_t>(bins), format.sign_bit()));
    const std::int64_t style = below(3);
    std::int64_t common = below(limit);
    for (std::uint64_t& bits : input.bits) {
      if (style == 2 && below(200) == 0) common = below(limit);
      bits = static_cast<std::uint64_t>(style == 0 || (style == 1 && below(10) == 0) ? below(limit)
                                                                                     : common);
    }
    for (std::size_t i = 0; i < strays && !input.bits.empty(); ++i) {
      input.bits[random() % input.bits.size()] =
          (i % 2 == 0 ? random() | format.sign_bit() : static_cast<std::uint64_t>(bins)) &
          format.all_bits();
    }
    return mirror(input, shape, any_placing());
  }

  // Random bits span all exponents. Half of the time, floats are near 1, as most are in use.
  Mirrored make_weights(const Shape& shape) {
    const DType dtype = below(2) == 0 ? any_dtype() : static_cast<DType>(9 + below(4));
    Input input = make_input(dtype, any_pattern(), size_of(shape), random);
    const ElementFormat format = format_of(dtype);
    if (format.kind == Kind::kFloat && below(2) == 0) {
      const std::uint64_t varying =
          format.sign_bit() | ((std::uint64_t{8} << std::countr_zero(format.infinity)) - 1);
      for (std::uint64_t& bits : input.bits)
        bits = (random() & varying) | (format.infinity >> 1 & ~varying);
    }
    return mirror(input, shape, any_placing());
  }

  // The results or the errors are the same.
  void compare(const Mirrored& x, const Mirrored* weights, const BincountOptions& options) {
    SCOPED_TRACE(describe(x.on_host()) +
                 (weights != nullptr ? "; weights " + describe(weights->on_host()) : ""));
    const Mirrored& addends = weights != nullptr ? *weights : x;
    const ArrayView on_host = addends.on_host();
    const ArrayView on_device = addends.on_device();
    cuda::Queue queue("bincount", context);
    shrink_at_random(queue.limits);
    Array expected;
    cuda::DeviceArray actual;
    const std::string error = error_of([&] {
      expected = bincount(x.on_host(), weights != nullptr ? &on_host : nullptr, options);
    });
    const ArrayView values = x.on_device();
    ASSERT_EQ(
        any_bin(error), any_bin(error_of([&] {
          actual = run_bincount(
              queue,
              check_bincount(values, weights != nullptr ? &on_device : nullptr, options, nullptr),
              nullptr);
        })));
    if (error.empty()) expect_same(actual, std::move(expected));
  }

  void compare_at_random(const Shape& shape, std::optional<std::int64_t> axis, std::int64_t bins) {
    BincountOptions options{.axis = axis};
    std::size_t strays = below(12) == 0 ? 3 : 0;
    if (below(2) == 0) {
      options.length = bins;
    } else if (below(2) == 0) {
      options.minlength = below(2 * bins);
    }
    if (below(2) == 0) {
      options.out_of_range = OutOfRange::kDrop;
      strays = options.length ? 40 : 0;
    }
    const Mirrored x = make_values(shape, bins, options.length || !axis ? strays : 0);
    if (!options.length && format_of(x.view.dtype).width == 4 && strays > 0)
      options = {.length = bins};
    if (below(2) == 0) {
      const std::array types{DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64};
      options.dtype = types.at(random() % types.size());
    }
    if (below(3) == 0) return compare(x, nullptr, options);
    const Mirrored weights = make_weights(shape);
    compare(x, &weights, options);
  }
};

TEST_F(CudaBincount, MatchesTheCpuOnEverySchedule) {
  for (std::size_t trial = 0; trial < trials(400); ++trial) {
    const std::array<std::int64_t, 6> bins{1, 7, 256, 1500, 5000, 40'000};
    compare_at_random({trial % 4 == 0 ? below(70) : below(20'000)}, std::nullopt,
                      bins.at(random() % bins.size()));
  }
}

TEST_F(CudaBincount, MatchesTheCpuAlongAnAxis) {
  const std::vector<Shape> shapes{{7, 5, 3},   {300, 33}, {3, 4001}, {2, 9000},
                                  {4, 500, 3}, {0, 4},    {3, 1}};
  for (std::size_t trial = 0; trial < trials(240); ++trial) {
    const Shape& shape = shapes[trial % shapes.size()];
    const std::int64_t axis = below(std::ssize(shape));
    const bool is_deep = shape[static_cast<std::size_t>(axis)] >= 500;
    compare_at_random(shape, axis, 1 + below(is_deep ? 3000 : 12));
  }
}

// Long enough for each thread to have several packs in flight.
TEST_F(CudaBincount, CountsLongInputsOfEveryWidth) {
  for (const DType dtype :
       {DType::kBool, DType::kInt8, DType::kUInt16, DType::kInt32, DType::kInt64}) {
    Input input{dtype, std::vector<std::uint64_t>(250'001)};
    for (std::uint64_t& bits : input.bits) bits = random() % 100;
    input.bits[70'000] = format_of(dtype).all_bits();
    const Mirrored x = mirror(input, {std::ssize(input.bits)}, Placing::kPlain);
    compare(x, nullptr, {});
    compare(x, nullptr, {.out_of_range = OutOfRange::kDrop});
    compare(x, nullptr, {.length = 100});
    compare(x, nullptr, {.length = 90, .out_of_range = OutOfRange::kDrop});
    compare(x, nullptr, {.length = 20'000, .out_of_range = OutOfRange::kDrop});
  }
}

TEST_F(CudaBincount, FindsTheBinsAmongDroppedValues) {
  for (const DType dtype : {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64}) {
    Input input{dtype, std::vector<std::uint64_t>(5000, format_of(dtype).all_bits())};
    for (const std::uint64_t value :
         {format_of(dtype).sign_bit(), std::uint64_t{0}, std::uint64_t{9}}) {
      input.bits[random() % 4096] = value;
      compare(mirror(input, {5000}, any_placing()), nullptr, {.out_of_range = OutOfRange::kDrop});
    }
  }
}

TEST_F(CudaBincount, RoundsEachSumOnce) {
  const auto sum_of = [&](const std::vector<double>& numbers) {
    Input weights{DType::kFloat64, {}};
    for (const double number : numbers)
      weights.bits.push_back(std::bit_cast<std::uint64_t>(number));
    const Shape shape{std::ssize(numbers)};
    const Mirrored x =
        mirror({DType::kInt32, std::vector<std::uint64_t>(numbers.size())}, shape, Placing::kPlain);
    const Mirrored addends = mirror(weights, shape, Placing::kPlain);
    const ArrayView view = addends.on_device();
    const auto bytes = download(cuda::bincount(context, x.on_device(), &view).data, sizeof(double));
    return *reinterpret_cast<const double*>(bytes.data());
  };
  EXPECT_EQ(sum_of({1e16, 1, -1e16}), 1.0);
  EXPECT_EQ(sum_of({1e308, 1e308, -1e308}), 1e308);
  EXPECT_EQ(sum_of({1e308, 5e-324, -1e308}), 5e-324);
  EXPECT_EQ(sum_of({0x1p53, 1, 0x1p-1000}), 0x1p53 + 2);
}

TEST_F(CudaBincount, ChecksValuesWithNoBins) {
  const Mirrored x = mirror({DType::kInt8, {0, 0xFF}}, {2}, Placing::kPlain);
  compare(x, nullptr, {.length = 0});
  compare(x, nullptr, {.length = 0, .out_of_range = OutOfRange::kDrop});
  compare(x, nullptr, {.out_of_range = OutOfRange::kDrop});
  compare(mirror({DType::kInt64, {1, ~0ULL, 1ULL << 40}}, {3}, Placing::kPlain), nullptr,
          {.out_of_range = OutOfRange::kDrop});
}

TEST_F(CudaBincount, WritesToAnyOut) {
  for (std::size_t trial = 0; trial < trials(40); ++trial) {
    const Mirrored x = make_values({4, 100}, 9, 0);
    const Mirrored out = make_out(trial % 2 == 0 ? DType::kInt64 : DType::kFloat32, {4, 9});
    cuda::bincount_into(context, out.view, x.on_device(), nullptr, {.length = 9, .axis = 1});
    bincount_into(out.host.view, x.on_host(), nullptr, {.length = 9, .axis = 1});
    expect_same_memory(out);
  }
}

TEST_F(CudaBincount, OutMayBeTheInput) {
  const Mirrored x = mirror({DType::kInt64, {2, 0, 2, 3}}, {4}, Placing::kPlain);
  cuda::bincount_into(context, x.view, x.on_device(), nullptr);
  bincount_into(x.host.view, x.on_host(), nullptr);
  expect_same_memory(x);
}

}  // namespace
}  // namespace tallymark::test
