"""Looking up the elements of a Dask array among keys that each worker receives once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, SupportsIndex

import dask.array as da
import numpy as np

import tallymark as tm

from ._arguments import axis_of, require_array
from ._graphs import joined, labelled, map_to_array, map_to_parts, shared, whole


@contextmanager
def _in_name_of(function: str) -> Iterator[None]:
    """The caller has not heard of the `KeySet` that an error would name."""
    try:
        yield
    except (TypeError, ValueError) as error:
        name, _, cause = str(error).partition(":")
        if not name.startswith("KeySet"):
            raise
        raise type(error)(f"{function}:{cause}") from None


def _key_set(function: str, keys: Any, **options: Any) -> tm.KeySet:
    with _in_name_of(function):
        return tm.KeySet(keys, **options)


def _isin(invert: bool, x: Any, key_set: tm.KeySet) -> Any:
    with _in_name_of("isin"):
        found = np.asarray(key_set.contains(x))
    return np.logical_not(found, out=found) if invert else found


def _index_in(x: Any, key_set: tm.KeySet) -> Any:
    with _in_name_of("index_in"):
        return np.asarray(key_set.index(x))


def _look_up(
    plain: Callable[..., Any],
    probe: Callable[..., Any],
    dtype: Any,
    x: Any,
    keys: Any,
    **options: Any,
) -> Any:
    name = plain.__name__
    require_array(name, "x", x)
    axes = list(range(x.ndim))
    if options["axis"] is not None:
        axis = axis_of(name, options["axis"], x)
        x, axes = joined(x, [other for other in axes if other != axis]), [axis]
    # A call on no elements refuses unsupported types now. Only chunks show whether the two compare.
    plain(*(each._meta if isinstance(each, da.Array) else each for each in (x, keys)))

    key_set = shared(map_to_parts(partial(_key_set, name, **options), [0], whole(keys))), [x.ndim]
    chunks = [x.chunks[axis] for axis in axes]
    return map_to_array(probe, axes, labelled(x), key_set, dtype=dtype, chunks=chunks)


def isin(
    x: Any,
    keys: Any,
    *,
    invert: bool = False,
    axis: SupportsIndex | None = None,
    equal_nan: bool = False,
) -> Any:
    """Return, as a lazy array that is chunked as `x` is, what `tallymark.isin` does.

    `keys` is a Dask array or anything that `tallymark.isin` takes and that can be pickled. It must
    fit one worker.
    """
    probe = partial(_isin, bool(invert))
    return _look_up(tm.isin, probe, bool, x, keys, axis=axis, equal_nan=equal_nan)


def index_in(
    x: Any, keys: Any, *, axis: SupportsIndex | None = None, equal_nan: bool = True
) -> Any:
    """Return, as a lazy array, what `tallymark.index_in` does. The keys are as for `isin`."""
    return _look_up(tm.index_in, _index_in, np.int64, x, keys, axis=axis, equal_nan=equal_nan)
