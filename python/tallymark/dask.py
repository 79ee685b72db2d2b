"""`unique_counts` and `bincount` for Dask arrays: each chunk apart, then merged in a tree."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, SupportsIndex

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from numpy.typing import NDArray

import tallymark as tm

# Parts that one task merges. More make fewer passes over each value, and larger tasks.
_FAN_IN = 16


def _merge_in_tree(parts: Any, merge: Callable[[list[Any]], Any]) -> Any:
    """Merge the chunks, which are objects, in their order. The result is delayed."""

    def merge_nested(nested: Any, **_: Any) -> Any:
        return merge(list(flatten(nested))) if isinstance(nested, list) else nested

    merged = da.reduction(
        parts,
        merge_nested,
        merge_nested,
        dtype=object,
        keepdims=True,
        concatenate=False,
        split_every=_FAN_IN,
        meta=parts._meta,
    )
    return merged.to_delayed().ravel()[0]


def _map_to_objects(function: Callable[..., Any], *arrays: Any) -> Any:
    ones = (1,) * arrays[0].ndim
    return da.map_blocks(function, *arrays, chunks=ones, meta=np.empty(ones, object))


def _as_array(delayed: Any, dtype: Any, size: float = np.nan) -> Any:
    return da.from_delayed(delayed, (size,), dtype, meta=np.empty(0, dtype))


def _checked(function: str, name: str, x: Any) -> Any:
    if not isinstance(x, da.Array):
        raise TypeError(f"{function}: {name} is a {type(x).__name__}; it must be a Dask array")
    return x


def _merge_counts(parts: list[tm.UniqueCountsResult]) -> tm.UniqueCountsResult:
    values, inverse = tm.unique_inverse(np.concatenate([part.values for part in parts]))
    return tm.UniqueCountsResult(
        values, tm.bincount(inverse, np.concatenate([part.counts for part in parts]))
    )


def unique_counts(x: Any) -> tm.UniqueCountsResult:
    """Return, as lazy arrays, what `tallymark.unique_counts` does for all of `x`."""
    dtype = tm.unique_values(_checked("unique_counts", "x", x)._meta.ravel()[:0]).dtype
    # Zeros and NaNs keep the bits of their first occurrence, so float chunks must be in C order.
    if x.ndim == 0:
        x = x[None]
    elif dtype.kind not in "biu" and max(x.numblocks[1:], default=1) > 1:
        rows = {} if np.isnan(x.shape[0]) or x.size == 0 else {0: "auto"}
        x = x.rechunk(rows | dict.fromkeys(range(1, x.ndim), -1))
    merged = _merge_in_tree(_map_to_objects(tm.unique_counts, x), _merge_counts)
    return tm.UniqueCountsResult(_as_array(merged[0], dtype), _as_array(merged[1], np.int64))


class _Terms(NamedTuple):
    """Numbers that are still to be added to their bins."""

    bins: NDArray[Any]
    addends: NDArray[Any]
    length: int


def _terms_of(x: Any, weights: Any, options: dict[str, Any]) -> _Terms:
    try:
        totals = tm.bincount(x, weights, **options)
    except OverflowError:
        # Other chunks may cancel the excess, or the result may be a float.
        length = len(tm.bincount(x, **options))
        inside = (x >= 0) & (x < length)
        return _Terms(x[inside].astype(np.int64), weights[inside], length)
    bins = np.flatnonzero(totals != 0)
    # NumPy would join int64 and uint64 as floats.
    unsigned = weights is not None and weights.dtype.kind == "u"
    return _Terms(bins, totals[bins].astype(np.uint64) if unsigned else totals[bins], len(totals))


def _chunk_terms(
    options: dict[str, Any], x: Any, weights: Any = None, block_id: Any = None
) -> _Terms:
    try:
        return _terms_of(x, weights, options)
    except ValueError as error:
        raise ValueError(f"{error}, within chunk {block_id[0]}") from None


def _merge_terms(parts: list[_Terms]) -> _Terms:
    bins, addends, lengths = zip(*parts, strict=True)
    options = {"length": max(lengths), "exact": False}
    return _terms_of(np.concatenate(bins), np.concatenate(addends), options)


def _totals_of(terms: _Terms, dtype: Any) -> Any:
    return tm.bincount(terms.bins, terms.addends, length=terms.length, dtype=dtype, exact=False)


def _chunked_like(x: Any, weights: Any) -> Any:
    if not np.isnan(x.size + weights.size):
        return weights.rechunk(x.chunks)
    if weights.numblocks != x.numblocks:
        raise ValueError(
            "bincount: weights and x are chunked differently, and some chunks' sizes are unknown; "
            "call compute_chunk_sizes() first"
        )
    # Each pair of chunks is checked when it is computed.
    return da.Array(weights.dask, weights.name, x.chunks, meta=weights._meta)


def bincount(
    x: Any,
    weights: Any = None,
    minlength: SupportsIndex = 0,
    *,
    length: SupportsIndex | None = None,
    out_of_range: Literal["raise", "drop"] = "raise",
    dtype: Any = None,
    exact: bool = True,
) -> Any:
    """Return, as a lazy array, what `tallymark.bincount` does for all of the 1-D `x`.

    Float weights need `exact=False`, because each chunk's sums are rounded. Integer sums are always
    exact. The result's length is known in advance only with `length`.
    """
    arrays = [_checked("bincount", "x", x)]
    if x.ndim != 1:
        raise ValueError(f"bincount: x has the shape {x.shape}; it must be 1-D")
    if weights is not None:
        if _checked("bincount", "weights", weights).ndim != 1 or abs(weights.size - x.size) > 0:
            raise ValueError(
                f"bincount: weights has the shape {weights.shape}, but x has {x.shape}"
            )
        if exact and weights.dtype.kind not in "biu":
            raise TypeError(
                f"bincount: weights has the type {weights.dtype}, whose sums over several chunks "
                "are not exact; pass exact=False"
            )
        arrays.append(_chunked_like(x, weights))

    options: dict[str, Any] = {
        "minlength": minlength,
        "length": length,
        "out_of_range": out_of_range,
        "exact": False,
    }
    # A call on no elements checks the arguments now, and tells the result's type.
    empty = tm.bincount(*(array._meta for array in arrays), dtype=dtype, **options)
    terms = _merge_in_tree(_map_to_objects(partial(_chunk_terms, options), *arrays), _merge_terms)
    totals = dask.delayed(_totals_of, pure=True)(terms, empty.dtype)
    return _as_array(totals, empty.dtype, np.nan if length is None else len(empty))
