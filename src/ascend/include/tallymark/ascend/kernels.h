// The kernels' entries. Every pointer is to global memory, and `tiling` holds the `data` of the
// matching function in tiling.h, which also gives the key, the cores and the size of `workspace`.
// Outputs do not overlap inputs.
#pragma once

#include "kernel_operator.h"

extern "C" {

// Atlas A2. `values`, and the int64 `counts` if wanted, have room for as many elements as `x`.
// `distinct` is one int64: how many of them were written.
__global__ __aicore__ void tallymark_unique(GM_ADDR x, GM_ADDR values, GM_ADDR counts,
                                            GM_ADDR distinct, GM_ADDR workspace, GM_ADDR tiling);

// Atlas A2.
__global__ __aicore__ void tallymark_max(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling);
__global__ __aicore__ void tallymark_sign(GM_ADDR x, GM_ADDR y, GM_ADDR tiling);
__global__ __aicore__ void tallymark_fill(GM_ADDR y, GM_ADDR tiling);

// Ascend 950. `overflows` gets an int32 from each core: the first of its bins whose total does not
// fit an integer result, or else the number of bins.
__global__ __aicore__ void tallymark_bincount(GM_ADDR x, GM_ADDR weights, GM_ADDR bins,
                                              GM_ADDR overflows, GM_ADDR workspace, GM_ADDR tiling);
}
