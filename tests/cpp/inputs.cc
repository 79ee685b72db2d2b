#include "inputs.h"

#include <cstring>
#include <sstream>

#include <gtest/gtest.h>

#include "core/element_format.h"

namespace tallymark::test {

std::uint64_t seed() {
  if (!GTEST_FLAG_GET(shuffle)) return 0;
  return static_cast<std::uint64_t>(testing::UnitTest::GetInstance()->random_seed());
}

std::size_t Input::width() const { return format_of(dtype).width; }

std::vector<std::byte> Input::packed() const {
  const std::size_t size = width();
  std::vector<std::byte> bytes(bits.size() * size);
  for (std::size_t i = 0; i < bits.size(); ++i) std::memcpy(&bytes[i * size], &bits[i], size);
  return bytes;
}

Input make_input(DType dtype, Pattern pattern, std::size_t size, Random& random) {
  const ElementFormat format = format_of(dtype);
  const std::uint64_t sign = format.sign_bit();
  const std::uint64_t inf = format.infinity;
  // As floats: zeros, subnormals, infinities and NaNs of both signs.
  const std::array<std::uint64_t, 12> extremes{
      0, 1, 2, sign - 1, sign, sign + 1, ~0ULL, ~1ULL, inf, inf | sign, inf + 1, (inf | sign) + 1};
  const auto extreme = [&] { return extremes[random() % extremes.size()]; };
  const std::uint64_t base = random() % 2 == 0 ? random() : extreme();
  const auto id = [&](std::uint64_t number) {
    const std::uint64_t mixed = (number + base) * 0xD6E8'FEB8'6659'FD93;
    return (mixed ^ mixed >> 29) * 0xD6E8'FEB8'6659'FD93 >> (64 - 8 * format.width);
  };
  const std::uint64_t scale = 1 + random() % 64;

  std::uint64_t previous = base;
  const auto next = [&]() -> std::uint64_t {
    switch (pattern) {
      case Pattern::kRandom:
        return random();
      case Pattern::kFew:
        return id(random() % scale);
      case Pattern::kRepeated:
        return id(random() % (size / scale + 1));
      case Pattern::kSkewed:
        return id(random() % (std::uint64_t{1} << random() % 20));
      case Pattern::kNarrow:
        return base + random() % (size * scale / 16 + 2) - scale;
      case Pattern::kOutliers:
        return random() % size < 3 ? random() : base + random() % (size / 4 + 1);
      case Pattern::kClusters:
        return id(random() % (size / scale + 1)) ^ (random() % 64);
      case Pattern::kIslands:
        return id(random() % (1 + scale % 5)) + random() % (size << scale % 12);
      case Pattern::kHighBits:
        return random() % (size + 1) << (4 * format.width) << (2 * format.width);
      case Pattern::kDominant:
        return random() % 65 < scale ? base : random();
      case Pattern::kRuns:
        return random() % (scale * scale) == 0 ? base + random() % 500 : previous;
      case Pattern::kExtremes:
        return extreme();
      case Pattern::kConstant:
        break;
    }
    return base;
  };
  Input input{dtype, std::vector<std::uint64_t>(size)};
  for (std::uint64_t& bits : input.bits) bits = previous = next() & format.all_bits();
  return input;
}

UniqueOptions options_numbered(std::size_t number) {
  return {(number & 1) != 0, (number & 2) != 0, (number & 4) != 0, (number & 8) == 0};
}

std::string describe(const Input& input, UniqueOptions options) {
  std::ostringstream text;
  text << "dtype " << static_cast<int>(input.dtype) << ", size " << input.bits.size() << ", index "
       << options.index << ", inverse " << options.inverse << ", counts " << options.counts
       << ", equal_nan " << options.equal_nan;
  return text.str();
}

}  // namespace tallymark::test
