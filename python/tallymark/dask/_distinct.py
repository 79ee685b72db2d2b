"""The distinct values of a chunk, and of several."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import tallymark as tm

from .. import _core
from ._positions import Starts, flat_positions


class Distinct(NamedTuple):
    """Ascending values, with their first positions and their counts if those are needed."""

    values: NDArray[Any]
    positions: Any
    counts: Any

    def at(self, places: NDArray[np.int64] | slice) -> "Distinct":
        return Distinct(self.values[places], *(f if f is None else f[places] for f in self[1:]))


class Solved(NamedTuple):
    """A chunk as if it were the whole array."""

    distinct: Distinct
    inverse: Any
    shape: tuple[int, ...]


class Needs(NamedTuple):
    positions: bool
    inverse: bool
    counts: bool
    equal_nan: bool
    in_order: bool  # Whether parts come in the C order of their elements.

    def ties(self, part: Distinct) -> Any:
        """What tells NaNs apart, and orders them."""
        return None if self.equal_nan else part.positions


def _unique(x: Any, equal_nan: bool, *, index: bool, inverse: bool, counts: bool) -> Any:
    """The values, index, inverse and counts, with None for what is not wanted."""
    outputs = tm.unique(x, index, inverse, counts, equal_nan=equal_nan)
    found = iter(outputs if index or inverse or counts else [outputs])
    return (next(found) if wanted else None for wanted in (True, index, inverse, counts))


def unique_of_chunk(needs: Needs, x: Any) -> Solved:
    values, index, inverse, counts = _unique(
        x, needs.equal_nan, index=needs.positions, inverse=needs.inverse, counts=needs.counts
    )
    if needs.inverse:
        # It waits in memory for all other chunks.
        inverse = inverse.astype(np.min_scalar_type(len(values)))
    return Solved(Distinct(values, index, counts), inverse, np.shape(x))


def place_chunk(solved: Solved, starts: Starts = (), block: tuple[int, ...] = ()) -> Distinct:
    part = solved.distinct
    if part.positions is None:
        return part
    return part._replace(positions=flat_positions(part.positions, solved.shape, starts, block))


def concatenate(parts: list[Distinct]) -> Distinct:
    values, *others = zip(*parts, strict=True)
    joined = (None if fields[0] is None else np.concatenate(fields) for fields in others)
    # Left to choose, NumPy would repack the fields of records.
    dtype = values[0].dtype
    are_like_records = dtype.names is not None and all(own.dtype == dtype for own in values)
    return Distinct(np.concatenate(values, dtype=dtype if are_like_records else None), *joined)


def merge_distinct(needs: Needs, parts: list[Distinct]) -> Distinct:
    every = concatenate(parts)
    if needs.positions and not needs.in_order:
        every = every.at(tm.unique(every.positions, return_index=True)[1])
    values, first, inverse, _ = _unique(
        every.values, needs.equal_nan, index=needs.positions, inverse=needs.counts, counts=False
    )
    return Distinct(
        values,
        every.positions[first] if needs.positions else None,
        tm.bincount(inverse, every.counts, length=len(values)) if needs.counts else None,
    )


def count_below(needs: Needs, part: Distinct, bounds: Distinct) -> Any:
    # NumPy's lock on an array of strings cannot be taken twice.
    if part.values is bounds.values:
        return np.arange(len(part.values))
    return _core.count_below(part.values, needs.ties(part), bounds.values, needs.ties(bounds))
