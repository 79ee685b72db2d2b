"""The groups that a chunk's ids name. A part lists its groups unless it has most of the first."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import tallymark as tm

# The ascending group of each row, or None if those are the first groups.
Listed: TypeAlias = NDArray[np.int64] | None


class Range(NamedTuple):
    """The options that say which ids are groups."""

    length: int | None
    out_of_range: Any


class Grouping(NamedTuple):
    """A chunk's ids as numbers of rows. Any other number is to be dropped."""

    ids: NDArray[Any]
    sizes: NDArray[np.int64]  # Of each row.
    groups: Listed
    length: int  # That of the result, if there were no other chunk.


@contextlib.contextmanager
def naming_chunk(number: int) -> Iterator[None]:
    """An error's position is one within the chunk."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{error}, within chunk {number}") from None


def group_chunk(ids: Any, within: Range, width: int = 1) -> Grouping:
    """`width` is how many cells a row has."""
    sizes = tm.bincount(ids, length=within.length, out_of_range=within.out_of_range)
    length = len(sizes)
    if length <= len(ids) and (length * width <= len(ids) or is_mostly_used(sizes)):
        return Grouping(ids, sizes, None, length)
    groups, rows, sizes = tm.unique(ids, return_inverse=True, return_counts=True)
    first, end = np.count_nonzero(groups < 0), np.count_nonzero(groups < length)
    return Grouping(rows - first, sizes[first:end], groups[first:end].astype(np.int64), length)


def is_mostly_used(used: NDArray[Any]) -> bool:
    """From half on, listing the rows that are used saves less than it costs."""
    return bool(2 * np.count_nonzero(used) >= len(used))


def listed(groups: Listed, rows: int) -> NDArray[np.int64]:
    return np.arange(rows) if groups is None else groups


def unite(groups: Sequence[Listed], rows: Sequence[int]) -> tuple[Listed, int, list[Listed]]:
    """The groups of several parts together, their number, and the rows of each part among them."""
    if all(own is None or own.size == 0 or own[-1] < max(rows) for own in groups):
        return None, max(rows), list(groups)
    every = np.concatenate([listed(*pair) for pair in zip(groups, rows, strict=True)])
    union, places = tm.unique(every, return_inverse=True)
    return union, len(union), list(np.split(places, np.cumsum(rows)[:-1]))


def spread_out(rows: NDArray[Any], groups: Listed, length: int, empty: Any = 0) -> Any:
    """A row for every group."""
    if len(rows) == length:
        return rows
    every = tm.full((length, *rows.shape[1:]), empty, rows.dtype)
    every[slice(len(rows)) if groups is None else groups] = rows
    return every
