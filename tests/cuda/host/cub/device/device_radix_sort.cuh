#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "call.h"

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* alternate) : d_buffers{current, alternate} {}
  T* Current() const { return d_buffers.at(static_cast<std::size_t>(selector)); }

  std::array<T*, 2> d_buffers;
  int selector = 0;
};

// As in CUB, each pass takes eight bits and changes buffers, and no other bit is looked at.
struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* storage, std::size_t& bytes, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Value>& values, std::uint32_t size, int begin_bit,
                               int end_bit, cudaStream_t stream) {
    if (storage == nullptr) return two_phase(storage, bytes, stream, [] {});
    for (int bit = begin_bit; bit < end_bit; bit += 8) {
      const Key* from_keys = keys.Current();
      const Value* from_values = values.Current();
      keys.selector ^= 1;
      values.selector ^= 1;
      const cudaError_t status = two_phase(storage, bytes, stream, [=] {
        const auto digit = [&](std::size_t i) {
          return from_keys[i] >> bit & ((1U << std::min(end_bit - bit, 8)) - 1);
        };
        std::array<std::size_t, 257> places{};
        for (std::size_t i = 0; i < size; ++i) ++places[digit(i) + 1];
        std::partial_sum(places.begin(), places.end(), places.begin());
        for (std::size_t i = 0; i < size; ++i) {
          const std::size_t place = places[digit(i)]++;
          keys.Current()[place] = from_keys[i];
          if (from_values != nullptr) values.Current()[place] = from_values[i];
        }
      });
      if (status != cudaSuccess) return status;
    }
    return cudaSuccess;
  }

  template <class Key>
  static cudaError_t SortKeys(void* storage, std::size_t& bytes, DoubleBuffer<Key>& keys,
                              std::uint32_t size, int begin_bit, int end_bit, cudaStream_t stream) {
    DoubleBuffer<Key> none(nullptr, nullptr);
    return SortPairs(storage, bytes, keys, none, size, begin_bit, end_bit, stream);
  }
};

}  // namespace cub
