"""Variances, in the passes of one call. Each pass finds exact means, which no order changes.

The first finds the centres, and the second the mean squares about them. The others do nothing
unless squares overflowed or vanished, or a centre's own rounding matters.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._groups import Listed, Range, group_chunk, spread_out
from ._sums import totals_of
from ._totals import Sums, Totals, flat, merge_totals, round_means


class Spreads(NamedTuple):
    """What the passes so far have found. All but the counts have a row for every group."""

    groups: Listed
    counts: NDArray[np.int64]
    centres: NDArray[np.float64]
    squares: Any = None
    powers: Any = None  # Which cells are scaled and how, if any are.
    offsets: Any = None  # From the centres to better ones.
    # For each mean of deviations that the next pass is to find, whether they are squared.
    wanted: tuple[bool, ...] = (True,)

    def means_of(self, totals: Totals) -> Any:
        means = round_means(totals._replace(counts=self.counts), np.float64)
        return spread_out(means, self.groups, totals.length, np.nan)

    def are_off_centre(self) -> Any:
        found = _core.are_off_centre(flat(self.centres), flat(self.powers), flat(self.squares))
        return found.reshape(self.centres.shape)


def sum_deviations(
    ids: Any, values: Any, within: Range, spreads: Spreads, *, skip_nan: bool
) -> tuple[Totals, ...]:
    if not spreads.wanted:
        return ()
    grouping = group_chunk(ids, within, math.prod(values.shape[1:]))
    rows = slice(len(grouping.sizes)) if grouping.groups is None else grouping.groups
    every = spreads.centres, spreads.powers, spreads.offsets
    centres, powers, offsets = (None if own is None else own[rows] for own in every)
    found = (
        _core.sum_deviations(grouping.ids, values, skip_nan, centres, powers, offsets, squared)
        for squared in spreads.wanted
    )
    return tuple(totals_of(grouping, values, None, Sums(*sums)) for sums in found)


def merge_deviations(parts: list[tuple[Totals, ...]]) -> tuple[Totals, ...]:
    return tuple(merge_totals(list(each)) for each in zip(*parts, strict=True))


def after_centres(totals: Totals) -> Spreads:
    centres = spread_out(round_means(totals, np.float64), totals.groups, totals.length, np.nan)
    return Spreads(totals.groups, totals.counts, centres)


def after_squares(may_scale: bool, spreads: Spreads, found: tuple[Totals, ...]) -> Spreads:
    spreads = spreads._replace(squares=spreads.means_of(found[0]))
    if may_scale:
        powers = _core.scaling_powers(flat(spreads.centres), flat(spreads.squares))
        if powers.any():
            return spreads._replace(
                powers=powers.reshape(spreads.centres.shape), wanted=(False, True)
            )
    return spreads._replace(wanted=(False,) if spreads.are_off_centre().any() else ())


def after_offsets(spreads: Spreads, found: tuple[Totals, ...]) -> Spreads:
    if not found:
        return spreads
    if spreads.powers is not None:
        spreads = spreads._replace(squares=spreads.means_of(found[1]))
    off_centre = spreads.are_off_centre()
    offsets = np.where(off_centre, spreads.means_of(found[0]), 0)
    return spreads._replace(offsets=offsets, wanted=(True,) if off_centre.any() else ())


def finish_spreads(
    is_std: bool,
    ddof: int,
    dtype: Any,
    fill_value: Any,
    spreads: Spreads,
    found: tuple[Totals, ...],
) -> Any:
    squares = spreads.means_of(found[0]) if found else spreads.squares
    counts = spread_out(spreads.counts, spreads.groups, len(squares))
    arrays = flat(squares), flat(spreads.powers), flat(counts)
    results = _core.round_spreads(*arrays, is_std, ddof, np.empty(0, dtype)).reshape(squares.shape)
    if fill_value is not None:
        results[counts == 0] = fill_value
    return results
