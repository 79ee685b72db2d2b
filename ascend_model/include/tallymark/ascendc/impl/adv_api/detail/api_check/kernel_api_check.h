// Kernels include this name.
#pragma once

#include "../../../../model/language.h"
