"""Looking up the elements of a Dask array among keys that each worker receives once."""

from collections.abc import Callable
from functools import partial
from operator import index as as_integer
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import tallymark as tm

from ._graphs import joined, labelled, map_to_array, map_to_parts, require_array, shared, whole


def _contains(invert: bool, x: Any, key_set: tm.KeySet) -> Any:
    found = np.asarray(key_set.contains(x))
    return np.logical_not(found, out=found) if invert else found


def _index(x: Any, key_set: tm.KeySet) -> Any:
    return np.asarray(key_set.index(x))


def _look_up(
    plain: Callable[..., Any], probe: Callable[..., Any], x: Any, keys: Any, **options: Any
) -> Any:
    require_array(plain.__name__, "x", x)
    axes = list(range(x.ndim))
    if options["axis"] is not None:
        axis = normalize_axis_index(as_integer(options["axis"]), x.ndim, plain.__name__)
        x, axes = joined(x, [other for other in axes if other != axis]), [axis]
    # A call on no elements refuses unsupported types now. Only chunks show whether the two compare.
    examples = (each._meta if isinstance(each, da.Array) else each for each in (x, keys))
    dtype = plain(*examples).dtype

    key_set = shared(map_to_parts(partial(tm.KeySet, **options), [0], whole(keys)))
    chunks = [x.chunks[axis] for axis in axes]
    return map_to_array(probe, axes, labelled(x), (key_set, [x.ndim]), dtype=dtype, chunks=chunks)


def isin(
    x: Any,
    keys: Any,
    *,
    invert: bool = False,
    axis: SupportsIndex | None = None,
    equal_nan: bool = False,
) -> Any:
    """Return, as a lazy array that is chunked as `x` is, what `tallymark.isin` does.

    `keys` is a Dask array or anything that `tallymark.isin` takes, and must fit one worker.
    """
    probe = partial(_contains, bool(invert))
    return _look_up(tm.isin, probe, x, keys, axis=axis, equal_nan=equal_nan)


def index_in(
    x: Any, keys: Any, *, axis: SupportsIndex | None = None, equal_nan: bool = True
) -> Any:
    """Return, as a lazy array, what `tallymark.index_in` does. The keys are as for `isin`."""
    return _look_up(tm.index_in, _index, x, keys, axis=axis, equal_nan=equal_nan)
