#pragma once

#include <span>

#include "core/bincount.h"
#include "cpu/accumulate/plan.h"
#include "cpu/ops/bincount/binner.h"
#include "cpu/runtime/machine.h"
#include "tallymark/array.h"

namespace tallymark::cpu::bincount {

// A test may impose the plan of the whole problem or, with an axis, of each group of slices.
Array compute(const BincountCall& call, const Machine& machine,
              const accumulate::Plan* imposed = nullptr);

// There is a binner for each array, or none if their values are the bins.
Array compute_joint(const JointCall& call, std::span<const Binner* const> binners,
                    const Machine& machine, const accumulate::Plan* imposed = nullptr);

}  // namespace tallymark::cpu::bincount
