#include "cpu/factorize/strings/hasher.h"

#include <bit>
#include <chrono>

namespace tallymark::cpu {
namespace {

constexpr std::uint64_t kGolden = 0x9E37'79B9'7F4A'7C15;

}  // namespace

StringHasher::StringHasher(std::uint64_t mask) : mask_(mask) {
  std::uint64_t seed =
      std::bit_cast<std::uintptr_t>(this) +
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  const auto draw = [&] {
    return folded_product(folded_product(seed += kGolden, kGolden), kGolden) | 1;
  };
  for (Piece& secret : secrets_) secret = {draw(), draw()};
}

}  // namespace tallymark::cpu
