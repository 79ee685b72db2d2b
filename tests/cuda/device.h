// A stream, and arrays on its device, for tests that compare the CUDA target with the CPU's.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cuda/queue.h"
#include "inputs.h"
#include "laid_out.h"
#include "tallymark/cuda.h"

namespace tallymark::test {

using Shape = std::vector<std::int64_t>;

void check(cudaError_t status);

// An array on the host, and a copy of its memory on the device.
struct Mirrored {
  LaidOut host;
  MutableArrayView view;
  std::shared_ptr<void> memory;

  ArrayView on_host() const { return host.read_only(); }
  ArrayView on_device() const;
};

enum class Placing : std::uint8_t {
  kPlain,     // C order.
  kShifted,   // The same, one element past an aligned address.
  kPermuted,  // Dense, with the axes in any order.
  kAwkward,   // Perhaps also reversed, spaced out, broadcast, unaligned or byte-swapped.
};

class OnDevice : public testing::Test {
 protected:
  OnDevice();
  ~OnDevice() override;

  Mirrored mirror(const Input& input, const Shape& shape, Placing placing);
  Mirrored mirror(DType dtype, Pattern pattern, const Shape& shape, Placing placing);
  // Awkward, but with no elements that share memory.
  Mirrored make_out(DType dtype, const Shape& shape);

  void upload(const Mirrored& array) const;
  std::vector<std::byte> download(const void* data, std::size_t bytes) const;

  // The same shape, type and bits.
  void expect_same(const cuda::DeviceArray& actual, Array expected) const;
  // All of its memory, with the gaps.
  void expect_same_memory(const Mirrored& array) const;

  // The limits of the device, or those of a small one, so that small inputs reach every schedule.
  void shrink_at_random(cuda::Limits& limits);

  // Fewer under compute-sanitizer.
  static std::size_t trials(std::size_t usual);

  std::int64_t below(std::int64_t limit);
  DType any_dtype();
  Pattern any_pattern();
  Placing any_placing();

  Random random{seed()};
  cuda::Context context;
};

std::size_t size_of(const Shape& shape);
std::string describe(const ArrayView& x);

// The kind and message of what `call` throws, or nothing.
std::string error_of(const std::function<void()>& call);

template <class T>
Array array_of(Buffer<T> data, DType dtype, Shape shape) {
  return {Buffer<std::byte>(std::move(data)), dtype, std::move(shape)};
}

}  // namespace tallymark::test
