"""Counts and exact sums between edges, of a Dask array."""

from functools import partial
from operator import index
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

import tallymark as tm

from .. import _core
from .._histogram import pair_of
from ._arguments import require_array, require_pair
from ._bincount import finish_bins
from ._graphs import (
    aligned,
    labelled,
    map_to_array,
    map_to_parts,
    merge_in_tree,
    shared,
    whole,
)
from ._groups import Range
from ._sums import sum_chunk
from ._totals import Totals, merge_totals


class _Edges(NamedTuple):
    returned: Any
    counted_by: Any


def _extremes(x: Any) -> Any:
    return np.array(tm.minmax(x)) if np.size(x) > 0 else np.ravel(x)


def _merge_extremes(parts: list[Any]) -> Any:
    return _extremes(np.concatenate(parts))


def _given_edges(like_x: Any, bins: Any, *ends: Any) -> _Edges:
    edges = tm.histogram(like_x, bins, ends or None)[1]
    return _Edges(edges, edges)


def _edges_between(bins: int, extremes: Any) -> _Edges:
    edges = tm.histogram(extremes, bins)[1]
    return _Edges(edges, _core.edges_to_count_by(edges, extremes))


def _edges_of(x: Any, bins: Any, ends: tuple[Any, ...]) -> Any:
    if ends or isinstance(bins, da.Array) or np.ndim(bins) > 0:
        given = map(whole, (bins, *ends))
        return shared(map_to_parts(partial(_given_edges, np.empty(0, x.dtype)), [0], *given))
    axes = range(x.ndim)
    extremes = merge_in_tree(_merge_extremes, map_to_parts(_extremes, axes, labelled(x)), axes)
    return shared(map_to_parts(partial(_edges_between, index(bins)), [0], labelled(extremes)))


def _histogram_of_chunk(edges: _Edges, x: Any, weights: Any = None) -> Totals:
    bins = max(len(edges.counted_by) - 1, 0)
    if weights is None:
        counts = tm.histogram(x, edges.counted_by)[0]
        return Totals(bins, None, (), counts, None).compact(counts)
    require_pair("histogram", "x and weights", np.shape(x), np.shape(weights))
    ids = _core.find_bins(x, edges.counted_by)
    return sum_chunk(ids, np.ravel(weights), Range(bins, "drop"), skip_nan=False, counted=False)


def _returned_edges(edges: _Edges) -> Any:
    return edges.returned


def _finish_histogram(dtype: Any, density: bool, edges: _Edges, totals: Totals) -> Any:
    sums = finish_bins("histogram", 0, dtype, totals)
    if not density:
        return sums
    # Each bin that holds anything holds its own lower edge.
    return tm.histogram(edges.returned[:-1], edges.returned, density=True, weights=sums)[0]


def _stand_in_for(end: Any, number: int) -> Any:
    """A number that has the same say in the type of the edges. Python's own have none."""
    if isinstance(end, da.Array):
        return end.dtype.type(number)
    return np.asarray(end).dtype.type(number) if hasattr(end, "dtype") else number


def _outline_edges(x: Any, bins: Any, ends: tuple[Any, ...]) -> tuple[Any, Any]:
    """Their type and number, from calls on stand-ins, which also check the arguments."""
    example = np.zeros_like(x._meta, shape=0 if x.size == 0 else 1)
    if isinstance(bins, da.Array):
        if bins.ndim != 1:
            raise ValueError(f"histogram: bins has the shape {bins.shape}; lazy edges must be 1-D")
        return tm.histogram(example, np.zeros(2, bins.dtype))[1].dtype, bins.size
    size = len(tm.histogram([], bins)[1])
    if np.ndim(bins) > 0 or (ends and not any(isinstance(end, da.Array) for end in ends)):
        return tm.histogram(example, bins, ends or None)[1].dtype, size
    # Only the true range tells whether a narrow type has room for all the edges.
    ends = tuple(_stand_in_for(end, number) for number, end in enumerate(ends))
    return tm.histogram(example, 1, ends or None)[1].dtype, size


def histogram(
    x: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, Any]:
    """Return, as lazy arrays of one chunk, what `tallymark.histogram` does for all of `x`.

    The edges and the ends of `range` may be Dask arrays. Without either, `x` is read twice.
    """
    require_array("histogram", "x", x)
    if isinstance(bins, str):
        raise TypeError(
            f"histogram: bins is {bins!r}, an estimator that needs all values in one place; pass a "
            "number or the edges"
        )
    if weights is not None:
        require_array("histogram", "weights", weights)
        sizes = zip(x.shape, weights.shape, strict=False)
        if weights.ndim != x.ndim or any(abs(a - b) > 0 for a, b in sizes):
            raise ValueError(
                f"histogram: weights has the shape {weights.shape}, but x has {x.shape}"
            )
        for axis, _ in enumerate(x.shape):
            x, weights = aligned(x, axis, weights, axis)
    arrays = [x] if weights is None else [x, weights]

    ends = pair_of("histogram: range", range) or ()
    edges_dtype, size = _outline_edges(x, bins, ends)
    nothing = (array._meta.ravel()[:0] for array in arrays[1:])
    dtype = tm.histogram([], 1, None, density, *nothing)[0].dtype

    shared_edges = (_edges_of(x, bins, ends), [x.ndim])
    _, axes = labelled(x)
    parts = map_to_parts(_histogram_of_chunk, axes, shared_edges, *map(labelled, arrays))
    merged = labelled(merge_in_tree(merge_totals, parts, axes))
    finish = partial(_finish_histogram, dtype, bool(density))
    return (
        map_to_array(
            finish,
            [x.ndim],
            shared_edges,
            merged,
            dtype=dtype,
            chunks=[(size and size - 1,)],
        ),
        map_to_array(_returned_edges, [x.ndim], shared_edges, dtype=edges_dtype, chunks=[(size,)]),
    )
