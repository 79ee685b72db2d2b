// Arithmetic on single elements, as the vector unit does it.
#pragma once

#include <bit>
#include <concepts>
#include <limits>

#include "bytes.h"
#include "tallymark/ascendc/model/engine.h"

namespace tallymark::ascend_model::detail {

// Calls visit(T{}) with the one of Ts that `type` describes.
template <typename... Ts, typename Visit>
void dispatch(Type type, const Visit& visit) {
  ((type.kind == type_of<Ts>().kind && type.size == sizeof(Ts) ? visit(Ts{}) : void()), ...);
}

// Integers wrap.
template <Op kOp, std::integral T>
T combine(T a, T b) {
  const auto x = static_cast<uint64_t>(int64_t{0} + a);
  const auto y = static_cast<uint64_t>(int64_t{0} + b);
  if (kOp == Op::kAdd) return static_cast<T>(x + y);
  if (kOp == Op::kSub) return static_cast<T>(x - y);
  if (kOp == Op::kMul) return static_cast<T>(x * y);
  return kOp == Op::kMax ? std::max(a, b) : std::min(a, b);
}

// A float has more than twice the digits of the 16-bit types, so rounding twice does no harm.
template <Op kOp, typename T>
T combine(T a, T b) {
  const float x = a;
  const float y = b;
  if (kOp == Op::kAdd) return x + y;
  if (kOp == Op::kSub) return x - y;
  if (kOp == Op::kMul) return x * y;
  // NaN wins, and +0 is above -0.
  if (x == y) return (std::bit_cast<int32_t>(x) < 0) == (kOp == Op::kMax) ? b : a;
  return __builtin_isnan(x) || (kOp == Op::kMax ? x > y : x < y) ? a : b;
}

}  // namespace tallymark::ascend_model::detail
