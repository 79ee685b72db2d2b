// Kernels include this name.
#pragma once

#include "asc_simt.h"
