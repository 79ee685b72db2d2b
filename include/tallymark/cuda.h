// The operators for arrays on an NVIDIA GPU, in a library built with TALLYMARK_CUDA. Each takes the
// arguments of its namesake in `tallymark` after a Context, and gives the same bits.
//
// Memory    Views refer to memory that the context's device can reach, except for the scalars
//           `value` and `fill_value`, which are on the host and are read before the call returns.
// Order     All work goes to the context's stream, and results are ready in that stream's order.
// Waits     Only these calls wait for the stream, and they throw Error if it is being captured:
//           every form of unique but unique_padded; bincount without both `length` and kDrop; and
//           bincount with an integer result, for weights or for int32 counts of 2^31 elements.
// Errors    As on the CPU, with std::bad_alloc when the device's memory runs out, and Error for any
//           other failure that CUDA reports.
// Threads   Calls may run at the same time. The thread keeps its CUDA context, or its lack of one.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tallymark/array_view.h"
#include "tallymark/bincount.h"
#include "tallymark/export.h"
#include "tallymark/reduce.h"
#include "tallymark/unique.h"

struct CUstream_st;  // What a cudaStream_t points to.

namespace tallymark::cuda {

struct TALLYMARK_EXPORT Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A result, with no gaps. Copies share its memory.
struct DeviceArray {
  void* data = nullptr;  // Null for an output that was not asked for.
  DType dtype{};
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> strides{};  // In bytes. Empty for C order.
  std::shared_ptr<void> owner{};

  ArrayView view() const { return {data, dtype, shape, strides}; }
};

// Sets the `data`, aligned to 16 bytes, and the `owner` of an array whose other fields are given,
// or throws. The memory must be usable in the order of the context's stream, and stay so for work
// that was enqueued there before the owner is dropped.
using Allocator = std::function<void(DeviceArray&)>;

struct Context {
  CUstream_st* stream = nullptr;
  std::optional<int> device{};  // That of the stream. By default the thread's current one.

  // By default, memory comes from a stream-ordered pool of the library's own, and goes back in the
  // order of `stream`, which must therefore outlive the results. Any thread may drop them.
  Allocator results{};
  Allocator scratch{};

  // Whether memory that `scratch` gives and takes back during a capture stays the graph's. If not,
  // a captured call lets the graph allocate its scratch.
  bool scratch_in_captures = true;
};

// Zero if there is no usable driver.
TALLYMARK_EXPORT int device_count();

struct UniqueArrays {
  DeviceArray values;
  DeviceArray index;
  DeviceArray inverse;
  DeviceArray counts;
};

TALLYMARK_EXPORT UniqueArrays unique(const Context& context, const ArrayView& x,
                                     UniqueOptions options = {});
TALLYMARK_EXPORT UniqueArrays unique_along(const Context& context, const ArrayView& x,
                                           std::int64_t axis, UniqueOptions options = {});
TALLYMARK_EXPORT UniqueArrays unique_consecutive(const Context& context, const ArrayView& x,
                                                 UniqueOptions options = {});
TALLYMARK_EXPORT UniqueArrays unique_consecutive_along(const Context& context, const ArrayView& x,
                                                       std::int64_t axis,
                                                       UniqueOptions options = {});

struct PaddedArrays {
  DeviceArray values;
  DeviceArray counts;
  DeviceArray inverse;
  DeviceArray count;  // An int64 of rank 0.
};

TALLYMARK_EXPORT PaddedArrays unique_padded(const Context& context, const ArrayView& x,
                                            const ArrayView& fill_value,
                                            PaddedOptions options = {});

// Sums are exact even if `options.exact` is false.
TALLYMARK_EXPORT DeviceArray bincount(const Context& context, const ArrayView& x,
                                      const ArrayView* weights,
                                      const BincountOptions& options = {});
TALLYMARK_EXPORT void bincount_into(const Context& context, const MutableArrayView& out,
                                    const ArrayView& x, const ArrayView* weights,
                                    const BincountOptions& options = {});

TALLYMARK_EXPORT DeviceArray max(const Context& context, const ArrayView& x,
                                 const ReduceOptions& options = {});
TALLYMARK_EXPORT DeviceArray min(const Context& context, const ArrayView& x,
                                 const ReduceOptions& options = {});
TALLYMARK_EXPORT DeviceArray argmax(const Context& context, const ArrayView& x,
                                    const ReduceOptions& options = {});
TALLYMARK_EXPORT DeviceArray argmin(const Context& context, const ArrayView& x,
                                    const ReduceOptions& options = {});
TALLYMARK_EXPORT std::pair<DeviceArray, DeviceArray> minmax(const Context& context,
                                                            const ArrayView& x,
                                                            const ReduceOptions& options = {});

TALLYMARK_EXPORT DeviceArray sign(const Context& context, const ArrayView& x,
                                  const MutableArrayView* out = nullptr);
TALLYMARK_EXPORT void fill(const Context& context, const MutableArrayView& x,
                           const ArrayView& value);
TALLYMARK_EXPORT DeviceArray full(const Context& context, const std::vector<std::int64_t>& shape,
                                  const ArrayView& value);

}  // namespace tallymark::cuda
