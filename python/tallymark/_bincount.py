"""Counts and exact sums by bin."""

from typing import Any, Literal, SupportsIndex, TypeVar

import numpy as np

from . import _core, _kinds
from ._array_like import Array, is_tensor

_NAME = "bincount"
_Function = TypeVar("_Function")


def _with_fast_front(function: _Function) -> _Function:
    """Put the binding in front of `function`, to serve plain arrays at less cost."""
    signature = (
        "bincount(x, weights=None, minlength=0, *, length=None, out_of_range='raise', axis=None, "
        "dtype=None, exact=True, out=None)"
    )
    return _core.bincount_front(function, f"{signature}\n--\n\n{function.__doc__}")


@_with_fast_front
def bincount(
    x: Any,
    weights: Any = None,
    minlength: SupportsIndex = 0,
    *,
    length: SupportsIndex | None = None,
    out_of_range: Literal["raise", "drop"] = "raise",
    axis: SupportsIndex | None = None,
    dtype: Any = None,
    exact: bool = True,
    out: Array | None = None,
) -> Array:
    """Count how often each non-negative integer occurs in `x`, or sum the weights that go with it.

    Each sum is the true one, rounded once, so it does not depend on the order of the elements.

    Args:
        x: Bool or integers; 1-D unless `axis` is given.
        weights: Numbers in the shape of `x`.
        minlength: The least number of bins. There are `x.max() + 1` if that is more.
        length: The exact number of bins, instead of `minlength`.
        out_of_range: What to do with a value that is negative, or `length` or more.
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
    values, _ = _kinds.to_operand(_NAME, "x", x)
    if isinstance(values, np.ndarray) and values.size == 0 and not hasattr(x, "__array__"):
        values = values.astype(np.int64)  # NumPy reads an empty list as floats.
    if is_tensor(x) and x.is_floating_point():
        raise TypeError(f"{_NAME}: x has the type {x.dtype}; it must be bool or an integer type")
    addends, as_bfloat16 = (
        (None, False) if weights is None else _kinds.to_operand(_NAME, "weights", weights)
    )
    if dtype is not None:
        dtype = _kinds.to_numpy_dtype(_NAME, dtype)
    elif out is None and is_tensor(weights) and weights.is_floating_point():
        dtype = np.dtype(np.float32 if weights.itemsize <= 4 else np.float64)

    def run(into: Any, as_bfloat16_out: bool = False) -> Any:
        if as_bfloat16_out:
            raise TypeError(f"{_NAME}: out has the unsupported type bfloat16")
        return _kinds.target_of(values).bincount(
            values, addends, as_bfloat16, minlength, length, out_of_range, axis, dtype, exact, into
        )

    if out is not None:
        return _kinds.write_to(_NAME, "out", out, run)
    return _kinds.like(weights if is_tensor(weights) else x, run(None))
