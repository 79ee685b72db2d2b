"""The distinct values of an array."""

from functools import partial
from typing import Any, NamedTuple

from numpy import ndarray

from . import _core, _kinds
from ._array_like import Array, is_tensor


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: Array
    inverse_indices: Array


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


def _run(function: str, x: Any, index: bool, inverse: bool, counts: bool, equal_nan: bool) -> Any:
    if type(x) is ndarray:
        return _core.unique(function, x, False, index, inverse, counts, equal_nan)
    array, as_bfloat16 = _kinds.to_numpy(function, "x", x)
    result = _core.unique(function, array, as_bfloat16, index, inverse, counts, equal_nan)
    if not is_tensor(x):
        return result
    if not isinstance(result, tuple):
        return _kinds.like(x, result, as_bfloat16)
    return (_kinds.like(x, result[0], as_bfloat16), *map(partial(_kinds.like, x), result[1:]))


def unique(
    x: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    """Return the distinct values of `x`, ascending with NaNs last, as `numpy.unique` does.

    -0.0 equals +0.0, and each value has the bits of its first occurrence in C order.

    Args:
        x: A NumPy array, a CPU torch tensor, or anything that NumPy can read as an array.
        return_index: Also return each value's first position in the flattened `x`.
        return_inverse: Also return, in the shape of `x`, each element's place in the values.
        return_counts: Also return how often each value occurs.
        equal_nan: If false, each NaN is a value of its own, in input order.

    Returns:
        The values, or a tuple of them and the other outputs in the order above. Those are int64.
        All are tensors if `x` is one, and NumPy arrays otherwise.

    Raises:
        TypeError: `x` is not a dense array of bool, integers or floats of up to 64 bits.
        ValueError: `x` is a tensor that requires a gradient.
        MemoryError: There is no room for the result or the scratch memory.
    """
    return _run(
        "unique",
        x,
        bool(return_index),
        bool(return_inverse),
        bool(return_counts),
        bool(equal_nan),
    )


def unique_values(x: Any) -> Array:
    """Return the distinct values of `x`, ascending. Each NaN is distinct."""
    return _run("unique_values", x, False, False, False, False)


def unique_counts(x: Any) -> UniqueCountsResult:
    """Return what `unique_values` does, and how often each value occurs."""
    return UniqueCountsResult(*_run("unique_counts", x, False, False, True, False))


def unique_inverse(x: Any) -> UniqueInverseResult:
    """Return what `unique_values` does, and each element's place among those values."""
    return UniqueInverseResult(*_run("unique_inverse", x, False, True, False, False))


def unique_all(x: Any) -> UniqueAllResult:
    """Return what `unique_values` does, with the first positions, the inverse and the counts."""
    return UniqueAllResult(*_run("unique_all", x, True, True, True, False))
