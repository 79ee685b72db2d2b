"""One result for each group of the values of a Dask array."""

from collections.abc import Callable
from functools import partial
from operator import index as as_integer
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np

import tallymark as tm

from .._reduce_by import Op
from ._arguments import axis_of, require_array, require_pair
from ._graphs import (
    aligned,
    block_ids,
    labelled,
    map_to_array,
    map_to_parts,
    merge_in_tree,
    shared,
)
from ._groups import Range, naming_chunk, spread_out
from ._spreads import (
    after_centres,
    after_offsets,
    after_squares,
    finish_spreads,
    merge_deviations,
    sum_deviations,
)
from ._sums import count_chunk, sum_chunk
from ._totals import Totals, merge_totals, round_means, round_sums
from ._winners import Contest, choose_in_chunk, finish_winners, merge_winners


def _reduce_chunk(
    solve: Callable[..., Any],
    axis: int,
    within: Range,
    block: tuple[int, ...],
    ids: Any,
    values: Any,
    *more: Any,
) -> Any:
    with naming_chunk(block[axis]):
        require_pair("reduce_by", "ids and values", len(ids), values.shape[axis])
        try:
            return solve(ids, np.moveaxis(values, axis, 0), within, *more)
        except ValueError:
            # If the ids are at fault, this says so in the words of reduce_by.
            tm.reduce_by(ids, np.empty((len(ids), 0)), "count", **within._asdict())
            raise


class _Call(NamedTuple):
    """Arrays whose chunks pair up. In a part, the groups are the first axis."""

    ids: Any
    values: Any
    axis: int
    within: Range

    def gather(
        self, solve: Callable[..., Any], merge: Callable[[list[Any]], Any], *more: Any
    ) -> Any:
        """Merge what solve(ids, values, within, *more) gives for each chunk."""
        parts = map_to_parts(
            partial(_reduce_chunk, solve, self.axis, self.within),
            range(self.values.ndim),
            block_ids(self.values.numblocks),
            (self.ids, [self.axis]),
            *map(labelled, (self.values, *more)),
        )
        return merge_in_tree(merge, parts, [self.axis])


def _pass_over_deviations(call: _Call, skip_nan: bool) -> list[Any]:
    """The arguments of `finish_spreads`."""
    axes = range(call.values.ndim)
    may_scale = call.values.dtype.kind == "f" and call.values.dtype.itemsize == 8
    found = [call.gather(partial(sum_chunk, skip_nan=skip_nan, counted=True), merge_totals)]
    steps: list[Callable[..., Any]] = [
        after_centres,
        partial(after_squares, may_scale),
        after_offsets,
    ]
    for step in steps:
        spreads = shared(map_to_parts(step, axes, *map(labelled, found)), call.axis)
        deviate = partial(sum_deviations, skip_nan=skip_nan)
        found = [spreads, call.gather(deviate, merge_deviations, spreads)]
    return found


def _finish_totals(op: Op, dtype: Any, fill_value: Any, totals: Totals) -> Any:
    if op == "count":
        shape = (totals.rows, *totals.row_shape)
        per_row = totals.counts.reshape(
            totals.counts.shape + (1,) * (len(shape) - totals.counts.ndim)
        )
        results = np.broadcast_to(per_row, shape).astype(dtype, order="C")
    elif op == "sum":
        results = round_sums(totals, dtype, "reduce_by: the sum of group {} does not fit int64")
    else:
        results = round_means(totals, dtype)
    if fill_value is not None:
        results[totals.counts == 0] = fill_value
    empty = (np.nan if op == "mean" else 0) if fill_value is None else fill_value
    return spread_out(results, totals.groups, totals.length, empty)


def _finish(finish: Callable[..., Any], axis: int, *found: Any) -> Any:
    return np.moveaxis(finish(*found), 0, axis)


def reduce_by(
    ids: Any,
    values: Any,
    op: Op,
    *,
    length: SupportsIndex | None = None,
    axis: SupportsIndex = 0,
    skip_nan: bool = False,
    fill_value: Any = None,
    out_of_range: Literal["raise", "drop"] = "raise",
    exact: bool = True,
    ddof: SupportsIndex = 0,
) -> Any:
    """Return, as a lazy array, what `tallymark.reduce_by` does for all of `ids` and `values`.

    The groups are one chunk, whose size is known in advance only with `length`. The other axes are
    chunked as in `values`. Sums are exact whatever `exact` is.
    """
    require_array("reduce_by", "ids", ids)
    require_array("reduce_by", "values", values)
    if ids.ndim != 1:
        raise ValueError(f"reduce_by: ids has the shape {ids.shape}; it must be 1-D")
    axis = axis_of("reduce_by", axis, values)
    if abs(values.shape[axis] - ids.size) > 0:
        raise ValueError(
            f"reduce_by: values has the shape {values.shape}, but there are {ids.size} ids for its "
            f"axis {axis}"
        )
    # A call with no cells checks the arguments now, and tells the result's type.
    nothing = values._meta.reshape(0, 0)
    options: dict[str, Any] = {"fill_value": fill_value, "out_of_range": out_of_range, "ddof": ddof}
    empty = tm.reduce_by(ids._meta, nothing, op, length=length, exact=exact, **options)
    if fill_value is not None:
        fill_value = tm.reduce_by(ids._meta, nothing.ravel(), op, length=1, **options)[0]
    skip_nan = bool(skip_nan) and values.dtype.kind not in "biu"

    within = Range(None if length is None else len(empty), out_of_range)
    call = _Call(*aligned(ids, 0, values, axis), axis, within)
    finish: Callable[..., Any]
    if op == "count":
        found = [call.gather(partial(count_chunk, skip_nan=skip_nan), merge_totals)]
        finish = partial(_finish_totals, op, empty.dtype, fill_value)
    elif op in ("sum", "mean"):
        counted = op == "mean" or fill_value is not None
        found = [call.gather(partial(sum_chunk, skip_nan=skip_nan, counted=counted), merge_totals)]
        finish = partial(_finish_totals, op, empty.dtype, fill_value)
    elif op in ("var", "std"):
        found = _pass_over_deviations(call, skip_nan)
        finish = partial(finish_spreads, op == "std", as_integer(ddof), empty.dtype, fill_value)
    else:
        contest = Contest(op, skip_nan)
        found = [call.gather(partial(choose_in_chunk, contest), partial(merge_winners, contest))]
        finish = partial(finish_winners, contest, fill_value)

    chunks = list(values.chunks)
    chunks[axis] = (np.nan if length is None else len(empty),)
    return map_to_array(
        partial(_finish, finish, axis),
        range(values.ndim),
        *map(labelled, found),
        dtype=empty.dtype,
        chunks=chunks,
    )
