// The whole public interface.
#pragma once

#include "tallymark/array.h"
#include "tallymark/array_view.h"
#include "tallymark/bincount.h"
#include "tallymark/buffer.h"
#include "tallymark/column.h"
#include "tallymark/dtype.h"
#include "tallymark/elementwise.h"
#include "tallymark/errors.h"
#include "tallymark/groups.h"
#include "tallymark/histogram.h"
#include "tallymark/nan_reduce.h"
#include "tallymark/reduce.h"
#include "tallymark/reduce_by.h"
#include "tallymark/runtime.h"
#include "tallymark/sets.h"
#include "tallymark/unique.h"
