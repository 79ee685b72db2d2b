// Times the C++ interface and its peers. bench/cpp_timers.py loads this, so that they run in the
// same process and on the same arrays as the Python contenders.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include <hwy/base.h>
#include <hwy/contrib/sort/vqsort.h>

#include "cpu/runtime/parallel.h"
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

template <class Value, class Weight>
double time_loop(const void* x, const void* weights, std::int64_t size, std::int64_t bins,
                 int calls) {
  const auto* values = static_cast<const Value*>(x);
  return seconds_for(calls, [&] {
    std::vector<std::conditional_t<std::is_void_v<Weight>, std::int64_t, double>> totals(
        static_cast<std::size_t>(bins));
    for (std::int64_t i = 0; i < size; ++i) {
      auto& total = totals[static_cast<std::size_t>(values[i])];
      if constexpr (std::is_void_v<Weight>) {
        ++total;
      } else {
        total += static_cast<const Weight*>(weights)[i];
      }
    }
    return totals.back();
  });
}

template <class Value>
double time_loop(const void* x, const void* weights, int weight_dtype, std::int64_t size,
                 std::int64_t bins, int calls) {
  if (weights == nullptr) return time_loop<Value, void>(x, weights, size, bins, calls);
  return static_cast<tallymark::DType>(weight_dtype) == tallymark::DType::kFloat32
             ? time_loop<Value, float>(x, weights, size, bins, calls)
             : time_loop<Value, double>(x, weights, size, bins, calls);
}

tallymark::ArrayView view_from(const void* data, int dtype, int rank, const std::int64_t* shape,
                               const std::int64_t* strides) {
  return {
      data, static_cast<tallymark::DType>(dtype), {shape, shape + rank}, {strides, strides + rank}};
}

}  // namespace

extern "C" TALLYMARK_EXPORT double time_unique(const void* data, int dtype, int rank,
                                               const std::int64_t* shape,
                                               const std::int64_t* strides, bool index,
                                               bool inverse, bool counts, int calls) {
  const tallymark::ArrayView x = view_from(data, dtype, rank, shape, strides);
  return seconds_for(calls,
                     [&] { return tallymark::unique(x, {index, inverse, counts}).values.size(); });
}

extern "C" TALLYMARK_EXPORT double time_unique_rows(const void* data, int dtype, int rank,
                                                    const std::int64_t* shape,
                                                    const std::int64_t* strides, bool index,
                                                    bool inverse, bool counts, int calls) {
  const tallymark::ArrayView x = view_from(data, dtype, rank, shape, strides);
  return seconds_for(calls, [&] {
    return tallymark::unique_along(x, 0, {index, inverse, counts}).values.shape[0];
  });
}

// `form` is unsorted, consecutive or padded.
extern "C" TALLYMARK_EXPORT double time_unique_form(const void* data, int dtype, int rank,
                                                    const std::int64_t* shape,
                                                    const std::int64_t* strides, int form,
                                                    int calls) {
  const tallymark::ArrayView x = view_from(data, dtype, rank, shape, strides);
  const std::uint64_t zero = 0;
  return seconds_for(calls, [&] {
    if (form == 0) return tallymark::unique(x, {.inverse = true, .sorted = false}).values.size();
    if (form == 1) return tallymark::unique_consecutive(x, {.inverse = true}).values.size();
    return tallymark::unique_padded(x, {&zero, x.dtype}).values.size();
  });
}

// Counts the strings between `size` + 1 offsets, with group_by or else std::unordered_map.
extern "C" TALLYMARK_EXPORT double time_string_counts(const char* text, const std::int32_t* offsets,
                                                      std::int64_t size, bool ours, int calls) {
  std::vector<std::string_view> strings(static_cast<std::size_t>(size));
  for (std::size_t i = 0; i < strings.size(); ++i)
    strings[i] = {text + offsets[i], text + offsets[i + 1]};
  return seconds_for(calls, [&] {
    if (ours) {
      const tallymark::Column column = tallymark::Column::strings(strings);
      return tallymark::unique_strings(column, {.counts = true, .sorted = false}).counts.size();
    }
    std::unordered_map<std::string_view, std::int64_t> counts;
    for (const std::string_view string : strings) ++counts[string];
    return counts.size();
  });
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

// The weights, if any, are contiguous. A matrix is counted by rows.
extern "C" TALLYMARK_EXPORT double time_bincount(const void* data, int dtype, int rank,
                                                 const std::int64_t* shape,
                                                 const std::int64_t* strides,
                                                 const void* weight_data, int weight_dtype,
                                                 std::int64_t bins, bool exact, int calls) {
  const tallymark::ArrayView x = view_from(data, dtype, rank, shape, strides);
  const tallymark::ArrayView weights{weight_data, static_cast<tallymark::DType>(weight_dtype),
                                     x.shape};
  const auto options = rank == 1
                           ? tallymark::BincountOptions{.minlength = bins, .exact = exact}
                           : tallymark::BincountOptions{.length = bins, .axis = 1, .exact = exact};
  return seconds_for(calls, [&] {
    return tallymark::bincount(x, weight_data == nullptr ? nullptr : &weights, options).data.size();
  });
}

// A plain loop, with no checks, over contiguous uint8, int32 or int64 values.
extern "C" TALLYMARK_EXPORT double time_counting_loop(const void* x, int width, const void* weights,
                                                      int weight_dtype, std::int64_t size,
                                                      std::int64_t bins, int calls) {
  if (width == 1) return time_loop<std::uint8_t>(x, weights, weight_dtype, size, bins, calls);
  if (width == 4) return time_loop<std::int32_t>(x, weights, weight_dtype, size, bins, calls);
  return time_loop<std::int64_t>(x, weights, weight_dtype, size, bins, calls);
}

// `form` is max, minmax, argmax, min, argmin, sign, fill or full.
extern "C" TALLYMARK_EXPORT double time_streamed(void* data, int dtype, int rank,
                                                 const std::int64_t* shape,
                                                 const std::int64_t* strides, int form, int axis,
                                                 int calls) {
  const tallymark::ArrayView x = view_from(data, dtype, rank, shape, strides);
  const tallymark::ReduceOptions options{.axes = {{axis}}};
  const std::uint64_t value = 1;
  return seconds_for(calls, [&]() -> std::size_t {
    if (form == 0) return tallymark::max(x, options).data.size();
    if (form == 1) return tallymark::minmax(x, options).first.data.size();
    if (form == 2) return tallymark::argmax(x, options).data.size();
    if (form == 3) return tallymark::min(x, options).data.size();
    if (form == 4) return tallymark::argmin(x, options).data.size();
    if (form == 5) return tallymark::sign(x).data.size();
    if (form == 7) return tallymark::full(x.shape, {&value, x.dtype}).data.size();
    tallymark::fill({data, x.dtype, x.shape, x.strides}, {&value, x.dtype});
    return 0;
  });
}

// The streaming limit: the same threads touch each cache line of the input, and write a new output
// or, `in_place`, only overwrite the input.
extern "C" TALLYMARK_EXPORT double time_streaming(unsigned char* input, std::size_t read,
                                                  std::size_t written, bool in_place, int calls) {
  using namespace tallymark;
  const auto threads = static_cast<std::size_t>(get_num_threads());
  return seconds_for(calls, [&] {
    Buffer<unsigned char> fresh(in_place ? 0 : written);
    cpu::parallel_for(threads, threads, [&](std::size_t part, std::size_t) {
      unsigned sum = 0;
      for (std::size_t i = read / threads * part; !in_place && i < read / threads * (part + 1);
           i += 64) {
        __builtin_prefetch(input + i + 4096, 0, 2);
        sum += input[i];
      }
      hwy::PreventElision(sum);
      if (written >= threads)
        std::memset((in_place ? input : fresh.data()) + written / threads * part, 3,
                    written / threads);
    });
    return fresh.size();
  });
}
