"""Extremes, their places, and the first and last values: each is the same of the chunks' own."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import tallymark as tm

from ._groups import Range, group_chunk, listed, spread_out


class Contest(NamedTuple):
    op: Any
    skip_nan: bool


class Winners(NamedTuple):
    """A row for each group that is not empty. A cell is NaN if all its values were skipped."""

    length: int  # That of the result, if there were no other chunk.
    groups: NDArray[np.int64]
    values: NDArray[Any]
    places: Any  # For the arg forms: among the `size` slices that took part, or -1.
    size: int


def _choose(contest: Contest, ids: Any, values: Any, rows: int) -> tuple[Any, Any]:
    """The winners of each row and, for the arg forms, their places."""
    options: dict[str, Any] = {"length": rows, "skip_nan": contest.skip_nan, "out_of_range": "drop"}
    if not contest.op.startswith("arg"):
        unused = 0 if values.dtype.kind in "biu" else None
        return tm.reduce_by(ids, values, contest.op, fill_value=unused, **options), None
    places = tm.reduce_by(ids, values, contest.op, **options)
    winners = np.take_along_axis(values, places, 0)
    if contest.skip_nan:
        winners[places < 0] = "NaT" if values.dtype.kind in "mM" else np.nan
    return winners, places


def choose_in_chunk(contest: Contest, ids: Any, values: Any, within: Range) -> Winners:
    grouping = group_chunk(ids, within, math.prod(values.shape[1:]))
    winners, places = _choose(contest, grouping.ids, values, len(grouping.sizes))
    groups = listed(grouping.groups, len(winners))
    if not grouping.sizes.all():
        used = np.flatnonzero(grouping.sizes)
        groups, winners = groups[used], winners[used]
        places = None if places is None else places[used]
    return Winners(grouping.length, groups, winners, places, len(ids))


def merge_winners(contest: Contest, parts: list[Winners]) -> Winners:
    groups, ids = tm.unique(np.concatenate([part.groups for part in parts]), return_inverse=True)
    values = np.concatenate([part.values for part in parts])
    winners, places = _choose(contest, ids, values, len(groups))
    starts = np.cumsum([0, *(part.size for part in parts)]).tolist()
    if places is not None:
        moved = [part.places + start for part, start in zip(parts, starts, strict=False)]
        places = np.where(places < 0, -1, np.take_along_axis(np.concatenate(moved), places, 0))
    return Winners(max(part.length for part in parts), groups, winners, places, starts[-1])


def finish_winners(contest: Contest, fill_value: Any, winners: Winners) -> Any:
    if winners.places is None:
        options: dict[str, Any] = {"skip_nan": contest.skip_nan, "fill_value": fill_value}
        return tm.reduce_by(
            winners.groups, winners.values, contest.op, length=winners.length, **options
        )
    empty = -1 if fill_value is None else fill_value
    places = np.where(winners.places < 0, empty, winners.places)
    return spread_out(places, winners.groups, winners.length, empty)
