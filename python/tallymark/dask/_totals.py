"""Counts and unrounded sums by group: of a chunk, of several, and at last as results."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._groups import Listed, is_mostly_used, unite


class Sums(NamedTuple):
    """Exact sums, which only C++ reads. Most are `high + low`, and the others have `long_terms`."""

    high: NDArray[np.float64]
    low: NDArray[np.float64] | None  # None if all are zero.
    long_terms: NDArray[np.float64]

    def at(self, rows: NDArray[np.int64]) -> "Sums":
        return Sums(self.high[rows], None if self.low is None else self.low[rows], self.long_terms)

    def flattened(self) -> tuple[Any, ...]:
        return tuple(map(flat, self))


class Totals(NamedTuple):
    length: int  # That of the result, if there were no other chunk.
    groups: Listed
    row_shape: tuple[int, ...]
    counts: Any  # For each row, or for each cell; None if they are not needed.
    sums: Any

    @property
    def rows(self) -> int:
        return len(self.counts if self.sums is None else self.sums.high)

    def compact(self, used: NDArray[Any]) -> "Totals":
        """Without the rows that are not `used`, where that pays."""
        if self.groups is not None or is_mostly_used(used):
            return self
        rows = np.flatnonzero(used)
        counts = None if self.counts is None else self.counts[rows]
        sums = None if self.sums is None else self.sums.at(rows)
        return self._replace(groups=rows, counts=counts, sums=sums)


def flat(x: NDArray[Any] | None) -> Any:
    """What has come from another worker may be unaligned."""
    return None if x is None else np.require(x, requirements=["C", "A"]).ravel()


def merge_totals(parts: list[Totals]) -> Totals:
    groups, rows, places = unite([part.groups for part in parts], [part.rows for part in parts])
    row_shape, counts, sums = parts[0].row_shape, None, None
    if parts[0].counts is not None:
        counts = np.zeros((rows, *parts[0].counts.shape[1:]), np.int64)
        for part, own in zip(parts, places, strict=True):
            counts[slice(part.rows) if own is None else own] += part.counts
    if parts[0].sums is not None:
        addends = [
            (*part.sums.flattened(), flat(own)) for part, own in zip(parts, places, strict=True)
        ]
        sums = Sums(*_core.merge_sums(addends, (rows, *row_shape)))
    return Totals(max(part.length for part in parts), groups, row_shape, counts, sums)


def round_sums(totals: Totals, dtype: Any, overflow: str) -> Any:
    """`overflow` is the message for an integer that does not fit, with a place for its group."""
    results, cell = _core.round_sums(totals.sums.flattened(), None, np.empty(0, dtype))
    if cell is not None:
        row = cell // totals.sums.high[0].size
        raise OverflowError(overflow.format(row if totals.groups is None else totals.groups[row]))
    return results.reshape(totals.sums.high.shape)


def round_means(totals: Totals, dtype: Any) -> Any:
    results, _ = _core.round_sums(totals.sums.flattened(), flat(totals.counts), np.empty(0, dtype))
    return results.reshape(totals.sums.high.shape)
