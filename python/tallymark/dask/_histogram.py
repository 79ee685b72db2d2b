"""Counts and exact sums between edges, of a Dask array."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import tallymark as tm

from .. import _core
from ._bincount import finish_bins
from ._graphs import (
    aligned,
    labelled,
    map_to_array,
    map_to_parts,
    merge_in_tree,
    require_array,
    require_pair,
    shared,
    whole,
)
from ._groups import Range
from ._sums import sum_chunk
from ._totals import Totals, merge_totals


def _extremes(x: Any) -> Any:
    return np.array(tm.minmax(x)) if np.size(x) > 0 else np.ravel(x)


def _merge_extremes(parts: list[Any]) -> Any:
    return _extremes(np.concatenate(parts))


def _find_edges(x: Any, bins: Any, *ends: Any) -> Any:
    return tm.histogram(x, bins, ends or None)[1]


def _edges_of(x: Any, bins: Any, ends: tuple[Any, ...]) -> Any:
    if ends or isinstance(bins, da.Array) or np.ndim(bins) > 0:
        function, arguments = partial(_find_edges, np.empty(0, x.dtype)), []
    else:
        axes = range(x.ndim)
        extremes = merge_in_tree(_merge_extremes, map_to_parts(_extremes, axes, labelled(x)), axes)
        function, arguments = partial(_find_edges), [labelled(extremes)]
    arguments += map(whole, (bins, *ends))
    return shared(map_to_parts(function, [0], *arguments))


def _histogram_of_chunk(from_extremes: bool, edges: Any, x: Any, weights: Any = None) -> Totals:
    if from_extremes:
        # Those of large integers may have been rounded inwards.
        edges = edges.copy()
        edges[[0, -1]] = np.nextafter(edges[[0, -1]], [-np.inf, np.inf])
    bins = max(len(edges) - 1, 0)
    if weights is None:
        counts = tm.histogram(x, edges)[0]
        return Totals(bins, None, (), counts, None).compact(counts)
    require_pair("histogram", "x and weights", np.shape(x), np.shape(weights))
    ids = _core.find_bins(x, edges)
    return sum_chunk(ids, np.ravel(weights), Range(bins, "drop"), skip_nan=False, counted=False)


def _finish_histogram(dtype: Any, density: bool, edges: Any, totals: Totals) -> Any:
    sums = finish_bins("histogram", 0, dtype, totals)
    # Each bin that holds anything holds its own lower edge.
    return tm.histogram(edges[:-1], edges, density=True, weights=sums)[0] if density else sums


def _outline_edges(x: Any, bins: Any, ends: tuple[Any, ...]) -> tuple[Any, Any]:
    """Their type and number, from calls on stand-ins, which also check the arguments."""
    example = np.zeros_like(x._meta, shape=0 if x.size == 0 else 1)
    if isinstance(bins, da.Array):
        if bins.ndim != 1:
            raise ValueError(f"histogram: bins has the shape {bins.shape}; lazy edges must be 1-D")
        return tm.histogram(example, np.zeros(2, bins.dtype))[1].dtype, bins.size
    if np.ndim(bins) > 0 or (ends and not any(isinstance(end, da.Array) for end in ends)):
        edges = tm.histogram(example, bins, ends or None)[1]
        return edges.dtype, len(edges)
    # Only the true range tells whether a narrow type has room for all the edges.
    ends = tuple(end.dtype.type(i) if hasattr(end, "dtype") else i for i, end in enumerate(ends))
    return tm.histogram(example, 1, ends or None)[1].dtype, len(tm.histogram([], bins)[1])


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

    ends = () if range is None else tuple(range)
    edges_dtype, size = _outline_edges(x, bins, ends)
    nothing = (array._meta.ravel()[:0] for array in arrays[1:])
    dtype = tm.histogram([], 1, None, density, *nothing)[0].dtype

    shared_edges = (_edges_of(x, bins, ends), [x.ndim])
    _, axes = labelled(x)
    is_counted = not ends and not isinstance(bins, da.Array) and np.ndim(bins) == 0
    of_chunk = partial(_histogram_of_chunk, is_counted and x.dtype.kind in "iu")
    parts = map_to_parts(of_chunk, axes, shared_edges, *map(labelled, arrays))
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
        map_to_array(np.asarray, [x.ndim], shared_edges, dtype=edges_dtype, chunks=[(size,)]),
    )
