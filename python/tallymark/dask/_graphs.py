"""Graphs from `blockwise` and `reduction`, which Dask has with and without query planning.

Between the input and the result, a block is any object but a list. Axes are named by numbers.
"""

import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.layers import ArrayBlockIdDep
from dask.utils import funcname

from ._workers import prepare_worker

# Parts that one task merges. More make fewer passes over each value, and larger tasks.
FAN_IN = 16

Chunks: TypeAlias = Sequence[tuple[float, ...]]
# An array, and the name of each of its axes.
Labelled: TypeAlias = tuple[Any, Sequence[int]]


def labelled(x: Any) -> Labelled:
    return x, range(x.ndim)


def block_ids(numblocks: Sequence[int]) -> Labelled:
    """An argument that gives each task its place among the blocks."""
    return ArrayBlockIdDep(tuple((1,) * count for count in numblocks)), range(len(numblocks))


def _run(function: Callable[..., Any], *blocks: Any) -> Any:
    prepare_worker()
    return function(*(next(flatten(each)) if isinstance(each, list) else each for each in blocks))


def _blockwise(
    function: Callable[..., Any],
    axes: Sequence[int],
    arguments: Iterable[Labelled],
    dtype: Any,
    **options: Any,
) -> Any:
    return da.blockwise(
        partial(_run, function),
        tuple(axes),
        *chain.from_iterable((x, tuple(own)) for x, own in arguments),
        token=funcname(function).strip("_"),
        dtype=dtype,
        meta=np.empty((0,) * len(axes), dtype),
        align_arrays=False,
        **options,
    )


def map_to_parts(function: Callable[..., Any], axes: Sequence[int], *arguments: Labelled) -> Any:
    """Call `function` for each block along `axes`. Any other axis has a single block.

    Dask may fuse the tasks into their users, and so repeat one for each. `shared` prevents that.
    """
    named = {axis for _, own in arguments for axis in own}
    new_axes = {axis: 1 for axis in axes if axis not in named}
    sizes = dict.fromkeys(axes, 1)
    return _blockwise(function, axes, arguments, object, new_axes=new_axes, adjust_chunks=sizes)


def map_to_array(
    function: Callable[..., Any],
    axes: Sequence[int],
    *arguments: Labelled,
    dtype: Any,
    chunks: Chunks,
) -> Any:
    """The same where the blocks are the chunks of a result."""
    sizes = dict(zip(axes, chunks, strict=True))
    x = _blockwise(function, axes, arguments, dtype, adjust_chunks=sizes)
    if hasattr(x, "expr") and np.isnan(x.size) and x.numblocks != (1,):
        from ._planning import computable

        return computable(x)
    return x


def _merge_nested(merge: Callable[[list[Any]], Any] | None, nested: Any, **_: Any) -> Any:
    # Dask also calls this on each block alone, and on an empty array.
    if merge is None or not isinstance(nested, list):
        return nested
    prepare_worker()
    parts = list(flatten(nested))
    return parts[0] if len(parts) == 1 else merge(parts)


def merge_in_tree(
    merge: Callable[[list[Any]], Any], parts: Any, axes: Iterable[int], fan_in: int = FAN_IN
) -> Any:
    """Leave one block along `axes`. If only one of those has several, they are merged in order."""
    axes = tuple(axes)
    long_axes = sum(parts.numblocks[axis] > 1 for axis in axes)
    each = max(2, int(fan_in ** (1 / max(long_axes, 1))))
    return da.reduction(
        parts,
        partial(_merge_nested, None),
        partial(_merge_nested, merge),
        axis=axes,
        keepdims=True,
        dtype=object,
        split_every=dict.fromkeys(axes, each),
        name=funcname(merge).strip("_"),
        concatenate=False,
        meta=parts._meta,
    )


def _share(parts: list[Any]) -> Any:
    return parts[0]


def shared(parts: Any, axis: int = 0) -> Any:
    """The same blocks, each computed once however many tasks use it. `axis` has one."""
    return merge_in_tree(_share, parts, [axis])


def _unpickle(pickled: Any) -> Any:
    return pickle.loads(pickled)


def constant(value: Any) -> Any:
    """One part with a copy of `value`. As a function's argument it would travel with every task."""
    value = tuple(value) if isinstance(value, list) else value
    pickled = np.frombuffer(pickle.dumps(value, protocol=5), np.uint8)
    return map_to_parts(_unpickle, [0], labelled(da.from_array(pickled, -1)))


def _join(block: Any) -> Any:
    return block


def joined(x: Any, axes: Iterable[int]) -> Any:
    """With one chunk along `axes`. `rechunk` refuses that if sizes are unknown."""
    sizes = {x.ndim + axis: x.shape[axis] for axis in axes if x.numblocks[axis] > 1}
    if not sizes:
        return x
    renamed = [x.ndim + axis if x.ndim + axis in sizes else axis for axis in range(x.ndim)]
    return _blockwise(_join, renamed, [labelled(x)], x.dtype, new_axes=sizes, concatenate=True)


def whole(value: Any) -> Labelled:
    """An argument of one block: a Dask array with its chunks joined, or any other value."""
    is_lazy = isinstance(value, da.Array)
    return labelled(joined(value, range(value.ndim)) if is_lazy else constant(value))


def aligned(a: Any, a_axis: int, b: Any, b_axis: int) -> tuple[Any, Any]:
    """With chunks that pair up along an axis of each. A task must check those of unknown size."""
    a_sizes, b_sizes = a.chunks[a_axis], b.chunks[b_axis]
    if a_sizes == b_sizes:
        return a, b
    if a.shape[a_axis] > 0 and b.shape[b_axis] > 0:
        # Cutting at the ends of both moves no data.
        ends = np.union1d(np.cumsum((0, *a_sizes)), np.cumsum((0, *b_sizes)))
        sizes = tuple(np.diff(ends).tolist())
        return (
            a.rechunk({a_axis: sizes}, method="tasks"),
            b.rechunk({b_axis: sizes}, method="tasks"),
        )
    if len(a_sizes) == len(b_sizes):
        return a, b
    return joined(a, [a_axis]), joined(b, [b_axis])
