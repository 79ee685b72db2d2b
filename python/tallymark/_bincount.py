"""Counts and exact sums by bin."""

from typing import Any, Literal, SupportsIndex

from numpy import ndarray

from . import _core
from ._dispatch import target
from ._libraries import Array, kind_of


def bincount(
    x: Any,
    weights: Any = None,
    minlength: SupportsIndex = 0,
    *,
    length: SupportsIndex | tuple[SupportsIndex, ...] | None = None,
    out_of_range: Literal["raise", "drop"] = "raise",
    axis: SupportsIndex | None = None,
    dtype: Any = None,
    exact: bool = True,
    out: Array | None = None,
) -> Array:
    """Count how often each non-negative integer occurs in `x`, or sum the weights that go with it.

    Each sum is the true one, rounded once, so it does not depend on the order of the elements.

    Args:
        x: Bool or integers; 1-D unless `axis` is given. For joint counts, an array for each entry
            of `length`, all of one shape and of any rank.
        weights: Numbers in the shape of `x`. Missing ones are skipped.
        minlength: The least number of bins. There are `x.max() + 1` if that is more.
        length: The exact number of bins, instead of `minlength`. A tuple asks for joint counts,
            such as a confusion matrix, and is their shape.
        out_of_range: What to do with a value that is missing, negative, or `length` or more.
        axis: Count each 1-D slice along this axis apart. The bins replace the axis.
        dtype: int32, int64, float32 or float64; no integer type for float weights. The default is
            int64, or float64 for float weights, or float32 for a float tensor of at most 32 bits.
        exact: If false, add float weights in float64 and in any order, which is faster.
        out: An array of the result's shape to overwrite and return. It sets or matches `dtype`.

    Returns:
        A tensor if `x` or `weights` is one, and otherwise an array of the kind of `x`.

    Raises:
        TypeError: An array or `dtype` has an unsupported type.
        ValueError: A value is out of range, a shape is wrong, or there are more than 2**32 bins.
        OverflowError: A total does not fit an integer result.
        MemoryError: There is no room for the result or the scratch memory.
    """
    if length is not None and isinstance(length, tuple):
        arrays = _arrays_in(x, length)
        return _joint_target(arrays, weights, out).bincount(
            arrays, weights, minlength, length, out_of_range, axis, dtype, exact, out
        )
    # For a small array, asking `target` would take a tenth of the call.
    if type(x) is ndarray and (weights is None or type(weights) is ndarray) and out is None:
        return _core.bincount(x, weights, minlength, length, out_of_range, axis, dtype, exact, out)
    return target(x, weights, out, differentiable=weights).bincount(
        x, weights, minlength, length, out_of_range, axis, dtype, exact, out
    )


def _arrays_in(x: Any, length: tuple[SupportsIndex, ...]) -> tuple[Any, ...]:
    """An array stands for the slices along its first axis."""
    is_stacked = hasattr(x, "__dlpack__") and getattr(x, "ndim", 0) > 0
    if not (isinstance(x, (tuple, list)) or is_stacked):
        raise TypeError(
            f"bincount: x is {kind_of(x)}; with a tuple for length, it must hold arrays"
        )
    if len(x) != len(length):
        raise ValueError(f"bincount: x has {len(x)} entries, but length is {length}")
    return tuple(x)


def _joint_target(arrays: tuple[Any, ...], weights: Any, out: Any) -> Any:
    for x in arrays:
        found = target(x, weights, out, differentiable=weights)
        if found is not _core:
            return found
    return _core
