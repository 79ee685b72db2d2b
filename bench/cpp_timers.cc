// Times the C++ interface and its peers. bench/cpp_timers.py loads this, so that they run in the
// same process and on the same arrays as the Python contenders.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

#include <hwy/base.h>
#include <hwy/contrib/sort/vqsort.h>

#include "tallymark/tallymark.h"

namespace {

template <class Call>
double seconds_for(int calls, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    auto result = call();
    hwy::PreventElision(result);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class T>
double time_sort(const void* data, std::int64_t size, bool vectorised, int calls) {
  return seconds_for(calls, [&] {
    // A Buffer gives the peers the same huge pages as we have.
    tallymark::Buffer<T> values(static_cast<std::size_t>(size));
    std::copy_n(static_cast<const T*>(data), size, values.data());
    if (vectorised) {
      hwy::VQSort(values.data(), values.size(), hwy::SortAscending());
    } else {
      std::ranges::sort(values);
    }
    return std::unique(values.begin(), values.end()) - values.begin();
  });
}

}  // namespace

extern "C" TALLYMARK_EXPORT double time_unique(const void* data, int dtype, int rank,
                                               const std::int64_t* shape,
                                               const std::int64_t* strides, bool index,
                                               bool inverse, bool counts, int calls) {
  const tallymark::ArrayView x{
      data, static_cast<tallymark::DType>(dtype), {shape, shape + rank}, {strides, strides + rank}};
  return seconds_for(calls,
                     [&] { return tallymark::unique(x, {index, inverse, counts}).values.size(); });
}

// Sort and std::unique, for a contiguous array of a 32- or 64-bit type.
extern "C" TALLYMARK_EXPORT double time_sort_unique(const void* data, int dtype, std::int64_t size,
                                                    bool vectorised, int calls) {
  using enum tallymark::DType;
  switch (static_cast<tallymark::DType>(dtype)) {
    case kInt32:
      return time_sort<std::int32_t>(data, size, vectorised, calls);
    case kUInt32:
      return time_sort<std::uint32_t>(data, size, vectorised, calls);
    case kFloat32:
      return time_sort<float>(data, size, vectorised, calls);
    case kInt64:
      return time_sort<std::int64_t>(data, size, vectorised, calls);
    case kFloat64:
      return time_sort<double>(data, size, vectorised, calls);
    default:
      return time_sort<std::uint64_t>(data, size, vectorised, calls);
  }
}
