"""The `Totals` of one chunk."""

import contextlib
import math
from typing import Any

import numpy as np

import tallymark as tm

from .. import _core
from ._groups import Grouping, Range, group_chunk
from ._totals import Sums, Totals


def counts_in(grouping: Grouping, values: Any, skip_nan: bool) -> Any:
    if not skip_nan:
        return grouping.sizes
    rows = len(grouping.sizes)
    return tm.reduce_by(
        grouping.ids, values, "count", length=rows, skip_nan=True, out_of_range="drop"
    )


def totals_of(grouping: Grouping, values: Any, counts: Any, sums: Sums | None) -> Totals:
    totals = Totals(grouping.length, grouping.groups, values.shape[1:], counts, sums)
    return totals.compact(grouping.sizes)


def flat_totals(sums: Sums) -> Totals:
    """From a sum for every group."""
    return Totals(len(sums.high), None, (), None, sums).compact(sums.high.view(np.int64))


def count_chunk(ids: Any, values: Any, within: Range, skip_nan: bool) -> Totals:
    grouping = group_chunk(ids, within, math.prod(values.shape[1:]) if skip_nan else 1)
    counts = counts_in(grouping, values, skip_nan)
    # Sending many counts to another worker takes as long as finding them.
    narrow = np.int32 if len(ids) < 2**31 else np.int64
    return totals_of(grouping, values, counts.astype(narrow), None)


def sum_chunk(ids: Any, values: Any, within: Range, skip_nan: bool, counted: bool) -> Totals:
    """The rows of `values` are along its first axis."""
    if not counted and values.ndim == 1 and (within.length or 0) <= len(ids):
        # This reads the ids only once. The other way words any error as bincount does.
        with contextlib.suppress(ValueError):
            if found := _core.sum_chunk(ids, values, *within, skip_nan, len(ids)):
                return flat_totals(Sums(*found))
    grouping = group_chunk(ids, within, math.prod(values.shape[1:]))
    found = _core.sum_chunk(grouping.ids, values, len(grouping.sizes), "drop", skip_nan, 0)
    counts = counts_in(grouping, values, skip_nan) if counted else None
    return totals_of(grouping, values, counts, Sums(*found))
