// Stands in for the types of the driver's functions.
#pragma once

enum CUresult { CUDA_SUCCESS };  // NOLINT(performance-enum-size): it is CUDA's.

using CUcontext = struct CUctx_st*;
using PFN_cuCtxGetCurrent_v4000 = CUresult (*)(CUcontext*);
using PFN_cuCtxSetCurrent_v4000 = CUresult (*)(CUcontext);
