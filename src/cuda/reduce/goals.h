// What a reduction looks for. Each element becomes a key that is larger the more extreme it is,
// with NaNs on top, so that every reduction is a maximum of keys.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/reduce.h"
#include "cuda/source.h"

namespace tallymark::cuda {

// Elements sit in the top bits of a register, so the sign is in one place for all types.
template <class T>
using Key = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
inline constexpr int kSpareBits = 8 * static_cast<int>(sizeof(Key<T>) - sizeof(T));

template <class T>
constexpr Key<T> on_top(std::uint64_t bits) {
  return static_cast<Key<T>>(static_cast<Key<T>>(bits) << kSpareBits<T>);
}

// All ones if the top bit is set.
template <class Word>
constexpr Word spread_top_bit(Word word) {
  return static_cast<Word>(static_cast<std::make_signed_t<Word>>(word) >> (8 * sizeof(Word) - 1));
}

// What turns a two's complement or unsigned number into its key.
template <class T>
Key<T> flip_for(ElementFormat format, bool of_max) {
  const bool is_signed = format.kind == Kind::kSigned || format.kind == Kind::kFloat;
  return on_top<T>((is_signed ? format.sign_bit() : 0) ^ (of_max ? 0 : format.all_bits()));
}

// A key for each bit pattern, so -0.0 is below +0.0 and keys can be decoded. Flipping a negative
// float's magnitude leaves NaNs at both ends; the subtraction wraps the low ones round to the top.
template <class T>
struct ValueOrder {
  Key<T> magnitude = 0;
  Key<T> flip = 0;
  Key<T> low_nans = 0;
  T ceiling = 0;

  ValueOrder() = default;
  ValueOrder(ElementFormat format, bool of_max)
      : flip(flip_for<T>(format, of_max)), ceiling(static_cast<T>(format.max_key())) {
    if (format.kind != Kind::kFloat) return;
    magnitude = on_top<T>(format.sign_bit() - 1);
    low_nans = on_top<T>(format.sign_bit() - 1 - format.infinity);
  }

  __device__ Key<T> key(T bits) const {
    const Key<T> word = on_top<T>(bits);
    if constexpr (sizeof(T) == 1) return word ^ flip;
    return (word ^ (spread_top_bit(word) & magnitude) ^ flip) - low_nans;
  }

  __device__ T element(Key<T> key) const {
    const Key<T> word = (key + low_nans) ^ flip;
    return least(static_cast<T>((word ^ (spread_top_bit(word) & magnitude)) >> kSpareBits<T>),
                 ceiling);
  }
};

// max or min, with one key, and minmax with two.
template <class T, unsigned kKeys>
struct Values {
  using Element = T;

  template <class Place>
  struct State {
    std::array<Key<T>, kKeys> keys;

    __device__ static State before(Place) { return {}; }
    __device__ void meet(const State& other) {
      for (unsigned k = 0; k < kKeys; ++k) keys[k] = most(keys[k], other.keys[k]);
    }
    __device__ void meet_later(const State& other) { meet(other); }
    __device__ static bool is_empty() { return false; }
    __device__ State<std::uint64_t> placed(std::uint64_t, std::uint64_t) const { return {keys}; }
  };

  std::array<ValueOrder<T>, kKeys> orders;
  std::array<std::byte*, 2> results;

  Values(const ReduceCall& call, std::array<std::byte*, 2> destinations) : results(destinations) {
    for (unsigned k = 0; k < kKeys; ++k) {
      orders[k] = {call.x.format, k == 1 || call.reduction == Reduction::kMax};
    }
  }

  template <class Place>
  __device__ State<Place> state_of(T bits, Place) const {
    State<Place> state;
    for (unsigned k = 0; k < kKeys; ++k) state.keys[k] = orders[k].key(bits);
    return state;
  }

  __device__ void write(std::size_t result, const State<std::uint64_t>& state) const {
    for (unsigned k = 0; k < kKeys; ++k) {
      store(results[k] + result * sizeof(T), orders[k].element(state.keys[k]));
    }
  }

  // For `count` neighbouring results.
  __device__ void write_pack(std::size_t first,
                             const std::array<State<std::uint32_t>, kPerPack<T>>& states,
                             std::size_t count) const {
#pragma unroll
    for (unsigned k = 0; k < kKeys; ++k) {
      Pack pack{};
#pragma unroll
      for (unsigned j = 0; j < kPerPack<T>; ++j) pack.put(j, orders[k].element(states[j].keys[k]));
      store_pack(reinterpret_cast<T*>(results[k]) + first, pack, count);
    }
  }
};

// The arg forms. Both zeros have one key, as do all NaNs, and all true bools.
template <class T>
struct Places {
  using Element = T;

  // Inner loops count places in 32 bits.
  template <class Place>
  struct State {
    Key<T> key;
    Place place;

    // Stands for an element at `first` with the lowest key.
    __device__ static State before(Place first) { return {0, first}; }
    __device__ void meet(const State& other) {
      if (other.key > key || (other.key == key && other.place < place)) *this = other;
    }
    __device__ void meet_later(const State& other) {
      if (other.key > key) *this = other;
    }
    __device__ bool is_empty() const { return place == kNone; }
    __device__ State<std::uint64_t> placed(std::uint64_t first, std::uint64_t step) const {
      return {key, first + place * step};
    }
  };

  Key<T> float_sign;
  Key<T> flip;
  Key<T> ceiling;
  std::byte* places;

  Places(const ReduceCall& call, std::array<std::byte*, 2> destinations)
      : flip(flip_for<T>(call.x.format, call.reduction == Reduction::kArgMax)),
        places(destinations[0]) {
    const ElementFormat format = call.x.format;
    float_sign = on_top<T>(format.kind == Kind::kFloat ? format.sign_bit() : 0);
    ceiling = on_top<T>(format.kind == Kind::kFloat ? format.infinity : format.max_key());
  }

  template <class Place>
  __device__ State<Place> state_of(T bits, Place place) const {
    const Key<T> word = on_top<T>(bits);
    if constexpr (sizeof(T) == 1) return {least(word, ceiling) ^ flip, place};
    const Key<T> magnitude = word & ~float_sign;
    const Key<T> number = (word & float_sign) == 0 ? magnitude : 0 - magnitude;
    return {magnitude > ceiling ? ~Key<T>{0} : number ^ flip, place};
  }

  __device__ void write(std::size_t result, const State<std::uint64_t>& state) const {
    store(places + result * sizeof(state.place), state.place);
  }

  __device__ void write_pack(std::size_t first,
                             const std::array<State<std::uint32_t>, kPerPack<T>>& states,
                             std::size_t count) const {
#pragma unroll
    for (unsigned j = 0; j < kPerPack<T>; j += 2) {
      if (j >= count) break;
      store_pack(reinterpret_cast<std::uint64_t*>(places) + first + j,
                 Pack{{states[j].place, 0, states[j + 1].place, 0}}, count - j);
    }
  }
};

template <class Goal>
using Found = Goal::template State<std::uint64_t>;

template <class Goal>
using FoundNearby = Goal::template State<std::uint32_t>;

}  // namespace tallymark::cuda
