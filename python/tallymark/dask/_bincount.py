"""Counts and exact sums by bin, of a Dask array."""

from functools import partial
from typing import Any, Literal, SupportsIndex

import numpy as np

import tallymark as tm

from ._arguments import require_array, require_pair
from ._graphs import (
    aligned,
    block_ids,
    labelled,
    map_to_array,
    map_to_parts,
    merge_in_tree,
)
from ._groups import Range, listed, naming_chunk, spread_out
from ._sums import count_chunk, flat_totals, sum_chunk
from ._totals import Sums, Totals, merge_totals, round_sums


def _bincount_chunk(
    within: Range, exact: bool, block: tuple[int], x: Any, weights: Any = None
) -> Totals:
    with naming_chunk(block[0]):
        if weights is None:
            return count_chunk(x, x, within, skip_nan=False)
        require_pair("bincount", "x and weights", len(x), len(weights))
        if exact or weights.dtype.kind in "biu":
            return sum_chunk(x, weights, within, skip_nan=False, counted=False)
        sums = tm.bincount(x, weights, exact=False, **within._asdict())
        return flat_totals(Sums(sums, None, np.empty(0)))


def finish_bins(function: str, minlength: int, dtype: Any, totals: Totals) -> Any:
    length = max(totals.length, minlength)
    if totals.sums is not None:
        overflow = f"{function}: the total of bin {{}} does not fit the dtype {dtype}"
        return spread_out(round_sums(totals, dtype, overflow), totals.groups, length)
    if dtype == np.int64:
        return spread_out(totals.counts.astype(dtype, copy=False), totals.groups, length)
    bins = listed(totals.groups, totals.rows)
    return tm.bincount(bins, totals.counts, length=length, dtype=dtype)


def bincount(
    x: Any,
    weights: Any = None,
    minlength: SupportsIndex = 0,
    *,
    length: SupportsIndex | None = None,
    out_of_range: Literal["raise", "drop"] = "raise",
    dtype: Any = None,
    exact: bool = True,
) -> Any:
    """Return, as a lazy array, what `tallymark.bincount` does for all of the 1-D `x`.

    The result is one chunk, whose size is known in advance only with `length`.
    """
    require_array("bincount", "x", x)
    if x.ndim != 1:
        raise ValueError(f"bincount: x has the shape {x.shape}; it must be 1-D")
    arrays: tuple[Any, ...] = (x,)
    if weights is not None:
        require_array("bincount", "weights", weights)
        if weights.ndim != 1 or abs(weights.size - x.size) > 0:
            raise ValueError(
                f"bincount: weights has the shape {weights.shape}, but x has {x.shape}"
            )
        arrays = aligned(x, 0, weights, 0)

    # A call on no elements checks the arguments now, and tells the result's type.
    empty = tm.bincount(
        x._meta,
        None if weights is None else weights._meta,
        minlength=minlength,
        length=length,
        out_of_range=out_of_range,
        dtype=dtype,
    )
    within = Range(None if length is None else len(empty), out_of_range)
    chunk = partial(_bincount_chunk, within, bool(exact))
    parts = map_to_parts(chunk, [0], block_ids(arrays[0].numblocks), *map(labelled, arrays))
    return map_to_array(
        partial(finish_bins, "bincount", len(empty), empty.dtype),
        [0],
        labelled(merge_in_tree(merge_totals, parts, [0])),
        dtype=empty.dtype,
        chunks=[(np.nan if length is None else len(empty),)],
    )
