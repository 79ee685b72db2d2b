#include "device.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <typeinfo>

#include "core/dims.h"
#include "core/errors.h"

namespace tallymark::test {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::logic_error(cudaGetErrorName(status));
}

ArrayView Mirrored::on_device() const { return read_only(view); }

OnDevice::OnDevice() { check(cudaStreamCreateWithFlags(&context.stream, cudaStreamNonBlocking)); }

OnDevice::~OnDevice() {
  EXPECT_EQ(cudaStreamSynchronize(context.stream), cudaSuccess);
  cudaStreamDestroy(context.stream);
}

Mirrored OnDevice::mirror(const Input& input, const Shape& shape, Placing placing) {
  const bool in_c_order =
      placing == Placing::kPlain || placing == Placing::kShifted || input.bits.empty();
  const Shape flat{std::max<std::int64_t>(std::ssize(input.bits), 1)};
  LaidOut host(input.bits.empty() ? Input{input.dtype, {0}} : input, in_c_order ? flat : shape,
               in_c_order || placing == Placing::kPermuted, random);
  if (in_c_order) {
    host.view.shape = shape;
    host.view.strides.clear();
    for (const Dim& dim : dims_of(host.read_only())) host.view.strides.push_back(dim.stride);
  }

  const std::size_t lead = placing == Placing::kShifted ? input.width() : 0;
  void* memory = nullptr;
  check(cudaMalloc(&memory, lead + host.memory.size()));
  MutableArrayView view = host.view;
  view.data = static_cast<std::byte*>(memory) + lead +
              (static_cast<std::byte*>(view.data) - host.memory.data());
  Mirrored array{std::move(host), view, {memory, [stream = context.stream](void* data) {
                                           cudaStreamSynchronize(stream);
                                           cudaFree(data);
                                         }}};
  upload(array);
  return array;
}

Mirrored OnDevice::mirror(DType dtype, Pattern pattern, const Shape& shape, Placing placing) {
  return mirror(make_input(dtype, pattern, size_of(shape), random), shape, placing);
}

Mirrored OnDevice::make_out(DType dtype, const Shape& shape) {
  for (;;) {
    Mirrored out = mirror(dtype, Pattern::kRandom, shape, any_placing());
    if (size_of(shape) == 0 || std::ranges::count(out.view.strides, 0) == 0) return out;
  }
}

namespace {

std::byte* first_byte(const Mirrored& array) {
  return static_cast<std::byte*>(array.view.data) -
         (static_cast<const std::byte*>(array.host.view.data) - array.host.memory.data());
}

}  // namespace

void OnDevice::upload(const Mirrored& array) const {
  check(cudaMemcpyAsync(first_byte(array), array.host.memory.data(), array.host.memory.size(),
                        cudaMemcpyHostToDevice, context.stream));
}

std::vector<std::byte> OnDevice::download(const void* data, std::size_t bytes) const {
  std::vector<std::byte> copy(bytes);
  if (bytes > 0)
    check(cudaMemcpyAsync(copy.data(), data, bytes, cudaMemcpyDeviceToHost, context.stream));
  check(cudaStreamSynchronize(context.stream));
  return copy;
}

void OnDevice::expect_same(const cuda::DeviceArray& actual, Array expected) const {
  ASSERT_EQ(actual.dtype, expected.dtype);
  ASSERT_EQ(actual.shape, expected.shape);
  if (expected.data.empty()) return;
  const auto strides = [](const ArrayView& x) {
    Shape all;
    for (const Dim& dim : dims_of(x)) all.push_back(dim.stride);
    return all;
  };
  ASSERT_EQ(strides(actual.view()),
            strides({nullptr, expected.dtype, expected.shape, expected.strides}));
  const std::vector<std::byte> bytes = download(actual.data, expected.data.size());
  if (std::memcmp(bytes.data(), expected.data.data(), bytes.size()) == 0) return;
  const auto differing = std::ranges::mismatch(bytes, expected.data).in1 - bytes.begin();
  FAIL() << "the results differ at byte " << differing << " of " << bytes.size();
}

void OnDevice::expect_same_memory(const Mirrored& array) const {
  EXPECT_TRUE(download(first_byte(array), array.host.memory.size()) == array.host.memory);
}

void OnDevice::shrink_at_random(cuda::Limits& limits) {
  if (below(2) == 0) return;
  limits.multiprocessors = static_cast<std::size_t>(1 + below(5));
  limits.shared_bytes = std::size_t{4096} << below(3);
  limits.free_scratch_bytes = 0;
  if (below(3) == 0) limits.launch_elements = 3001;
}

std::size_t OnDevice::trials(std::size_t usual) {
  return std::getenv("TALLYMARK_FEW_TRIALS") != nullptr ? usual / 8 : usual;
}

std::int64_t OnDevice::below(std::int64_t limit) {
  return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
}

DType OnDevice::any_dtype() { return static_cast<DType>(random() % kDTypes); }
Pattern OnDevice::any_pattern() { return static_cast<Pattern>(random() % kPatterns); }
Placing OnDevice::any_placing() {
  return static_cast<Placing>(std::max<std::int64_t>(below(5) - 1, 0));
}

std::size_t size_of(const Shape& shape) {
  return static_cast<std::size_t>(
      std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
}

std::string describe(const ArrayView& x) {
  return std::string(name_of(x.dtype)) + ", shape " + tuple_text(x.shape) + ", strides " +
         tuple_text(x.strides);
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::exception& error) {
    return std::string(typeid(error).name()) + ": " + error.what();
  }
  return "";
}

}  // namespace tallymark::test
