#include <bit>
#include <cstddef>

#include "core/errors.h"
#include "tallymark/array_view.h"

namespace tallymark::detail {
namespace {

// Values of DLDeviceType and DLDataTypeCode in the DLPack specification.
constexpr int kCpu = 1;
constexpr int kPinnedCudaHost = 3;
constexpr int kInt = 0;
constexpr int kUInt = 1;
constexpr int kFloat = 2;
constexpr int kBFloat = 4;
constexpr int kBool = 6;

}  // namespace

DType dlpack_dtype(int device_type, int code, int bits, int lanes) {
  if (device_type != kCpu && device_type != kPinnedCudaHost) {
    refuse("from_dlpack", "tensor is on device type ", device_type, ", not in host memory");
  }
  if (lanes == 1 && bits >= 8 && bits <= 64 && std::has_single_bit(static_cast<unsigned>(bits))) {
    if (code == kInt || code == kUInt) {
      return integer_dtype(static_cast<std::size_t>(bits) / 8, code == kInt);
    }
    if (code == kFloat && bits == 16) return DType::kFloat16;
    if (code == kFloat && bits == 32) return DType::kFloat32;
    if (code == kFloat && bits == 64) return DType::kFloat64;
    if (code == kBFloat && bits == 16) return DType::kBFloat16;
    if (code == kBool && bits == 8) return DType::kBool;
  }
  refuse("from_dlpack", "tensor has an unsupported type: code ", code, ", ", bits, " bits, ", lanes,
         " lanes");
}

}  // namespace tallymark::detail
