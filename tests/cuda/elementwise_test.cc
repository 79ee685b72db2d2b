#include "device.h"

namespace tallymark::test {
namespace {

class CudaElementwise : public OnDevice {
 protected:
  Shape any_shape() {
    const std::vector<Shape> shapes{{},
                                    {0, 3},
                                    {below(40)},
                                    {below(40'000)},
                                    {1 + below(9), 1 + below(70)},
                                    {3, 1 + below(5), 32},
                                    {2, 1, 3, 4, 5}};
    return shapes[random() % shapes.size()];
  }
};

TEST_F(CudaElementwise, SignMatchesTheCpu) {
  for (std::size_t trial = 0; trial < trials(400); ++trial) {
    const auto dtype = static_cast<DType>(1 + below(kDTypes - 1));
    const Mirrored x = mirror(dtype, trial % 2 == 0 ? Pattern::kExtremes : Pattern::kRandom,
                              any_shape(), any_placing());
    SCOPED_TRACE(describe(x.on_host()));
    expect_same(cuda::sign(context, x.on_device()), sign(x.on_host()));

    const Mirrored out = make_out(dtype, x.view.shape);
    cuda::sign(context, x.on_device(), &out.view);
    sign(x.on_host(), &out.host.view);
    expect_same_memory(out);
    expect_same_memory(x);
  }
}

TEST_F(CudaElementwise, SignMayOverwriteItsInput) {
  for (const Placing placing : {Placing::kPlain, Placing::kShifted}) {
    for (const std::int64_t shift : {0, 1, 5000}) {
      const Mirrored x = mirror(DType::kInt8, Pattern::kRandom, {45'000}, placing);
      const auto run = [&](const MutableArrayView& whole, const auto& sign_into) {
        const MutableArrayView out{
            static_cast<std::byte*>(whole.data) + shift, whole.dtype, {40'000}};
        sign_into({whole.data, whole.dtype, {40'000}}, &out);
      };
      run(x.view, [&](const ArrayView& from, const auto* out) { cuda::sign(context, from, out); });
      run(x.host.view, [](const ArrayView& from, const auto* out) { sign(from, out); });
      expect_same_memory(x);
    }
  }
}

TEST_F(CudaElementwise, FillWritesItsElementsAndNothingElse) {
  for (std::size_t trial = 0; trial < trials(600); ++trial) {
    const Mirrored x = mirror(any_dtype(), Pattern::kRandom, any_shape(), any_placing());
    SCOPED_TRACE(describe(x.on_host()));
    const std::uint64_t bits = random();
    const ArrayView value{.data = &bits, .dtype = x.view.dtype, .byte_swapped = trial % 5 == 0};
    cuda::fill(context, x.view, value);
    fill(x.host.view, value);
    expect_same_memory(x);
    expect_same(cuda::full(context, x.view.shape, value), full(x.view.shape, value));
  }
}

}  // namespace
}  // namespace tallymark::test
