#include "tallymark/bincount.h"

#include "core/bincount.h"
#include "cpu/ops/bincount/bincount.h"
#include "ops/threads.h"

namespace tallymark {

Array bincount(const ArrayView& x, const ArrayView* weights, const BincountOptions& options) {
  return cpu::bincount::compute(check_bincount(x, weights, options, nullptr),
                                cpu::this_machine(threads()));
}

void bincount_into(const MutableArrayView& out, const ArrayView& x, const ArrayView* weights,
                   const BincountOptions& options) {
  cpu::bincount::compute(check_bincount(x, weights, options, &out), cpu::this_machine(threads()));
}

Array joint_bincount(std::span<const ArrayView> x, std::span<const std::int64_t> lengths,
                     const ArrayView* weights, const BincountOptions& options) {
  return cpu::bincount::compute_joint(check_joint_bincount(x, lengths, weights, options, nullptr),
                                      {}, cpu::this_machine(threads()));
}

void joint_bincount_into(const MutableArrayView& out, std::span<const ArrayView> x,
                         std::span<const std::int64_t> lengths, const ArrayView* weights,
                         const BincountOptions& options) {
  cpu::bincount::compute_joint(check_joint_bincount(x, lengths, weights, options, &out), {},
                               cpu::this_machine(threads()));
}

}  // namespace tallymark
