// The whole public interface.
#pragma once

#include "tallymark/array_view.h"
#include "tallymark/buffer.h"
#include "tallymark/dtype.h"
#include "tallymark/runtime.h"
#include "tallymark/unique.h"
