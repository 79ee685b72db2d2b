"""Where each chunk lies in its array, even if the sizes are known only once it is computed."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._graphs import (
    Labelled,
    block_ids,
    constant,
    labelled,
    map_to_parts,
    merge_in_tree,
    shared,
)

# For each axis, where each chunk begins, and then the axis's size.
Starts: TypeAlias = tuple[NDArray[np.int64], ...]


def _starts_of(chunks: Sequence[Any]) -> Starts:
    return tuple(np.cumsum((0, *sizes)) for sizes in chunks)


def _note_shape(part: Any, block: tuple[int, ...]) -> NDArray[np.int64]:
    return np.array([[block, part.shape]])


def _starts_from_notes(numblocks: tuple[int, ...], notes: NDArray[np.int64]) -> Starts:
    chunks = [np.zeros(count, np.int64) for count in numblocks]
    for axis, sizes in enumerate(chunks):
        sizes[notes[:, 0, axis]] = notes[:, 1, axis]
    return _starts_of(chunks)


def find_starts(x: Any, parts: Any) -> Labelled:
    """The `Starts` of `x`, as an argument for each of its parts, which know their chunk's shape."""
    if not np.isnan(x.size):
        return shared(constant(_starts_of(x.chunks))), [0]
    axes = range(x.ndim)
    notes = map_to_parts(_note_shape, axes, labelled(parts), block_ids(x.numblocks))
    notes = merge_in_tree(np.concatenate, notes, axes)
    return shared(map_to_parts(partial(_starts_from_notes, x.numblocks), [0], labelled(notes))), [0]


def flat_positions(
    within: NDArray[np.int64], shape: tuple[int, ...], starts: Starts, block: tuple[int, ...]
) -> Any:
    """From flat positions in a chunk to those in the whole array."""
    whole = tuple(int(own[-1]) for own in starts)
    corner = [own[number] for own, number in zip(starts, block, strict=True)]
    if within.size == 0:
        return within
    if shape[1:] != whole[1:]:
        within = np.ravel_multi_index(np.unravel_index(within, shape), whole)
    return within + np.ravel_multi_index(corner, whole)
