// CUB's histogram, as a peer that bench/gpu.py calls through ctypes.
#include <cub/device/device_histogram.cuh>

#include <cstddef>
#include <cstdint>

namespace {

template <class T>
cudaError_t count(void* storage, std::size_t* bytes, const void* x, int size, unsigned* counts,
                  int bins, cudaStream_t stream) {
  return cub::DeviceHistogram::HistogramEven(storage, *bytes, static_cast<const T*>(x), counts,
                                             bins + 1, 0, bins, size, stream);
}

}  // namespace

// For uint8 and int32. With no storage, it only sets `bytes`.
extern "C" __attribute__((visibility("default"))) int cub_histogram(void* storage,
                                                                    std::size_t* bytes,
                                                                    const void* x, int width,
                                                                    int size, unsigned* counts,
                                                                    int bins, cudaStream_t stream) {
  const auto run = width == 1 ? count<std::uint8_t> : count<std::int32_t>;
  return run(storage, bytes, x, size, counts, bins, stream);
}
