"""The distinct values of an array."""

from functools import partial
from typing import Any, NamedTuple, SupportsIndex

from numpy import ndarray

from . import _core, _kinds
from ._array_like import Array, is_tensor
from ._elementwise import to_scalar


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


class UniquePaddedResult(NamedTuple):
    """What `unique_padded` returns."""

    values: Array
    counts: Array
    inverse: Array
    count: Array


def _run(function: str, x: Any, *options: Any) -> Any:
    """The options are index, inverse, counts, axis, equal_nan, sorted and consecutive."""
    if type(x) is ndarray:
        return _core.unique(function, x, False, *options)
    array, as_bfloat16 = _kinds.to_operand(function, "x", x)
    result = _kinds.target_of(array).unique(function, array, as_bfloat16, *options)
    return _like(x, result, as_bfloat16)


def _like(x: Any, result: Any, as_bfloat16: bool) -> Any:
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
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct values of `x`, ascending with NaNs last, as `numpy.unique` does.

    -0.0 equals +0.0, and each value has the bits of its first occurrence in C order.

    Args:
        x: A NumPy, torch or CuPy array, or anything that NumPy can read as an array.
        return_index: Also return each value's first position in the flattened `x`.
        return_inverse: Also return, in the shape of `x`, each element's place in the values.
        return_counts: Also return how often each value occurs.
        axis: Take each slice along this axis as one value, and order them by their elements.
            The index then counts slices, and the inverse is 1-D.
        equal_nan: If false, each NaN, or slice with one, is a value of its own, in input order.
        sorted: If false, the values come in the order of their first appearance.

    Returns:
        The values, or a tuple of them and the other outputs in the order above. Those are int64.
        All are of the kind of `x` and on its device, or else NumPy arrays.

    Raises:
        TypeError: `x` is not a dense array of bool, integers or floats of up to 64 bits.
        ValueError: `x` is a tensor that requires a gradient.
        numpy.exceptions.AxisError: `x` has no such axis.
        MemoryError: There is no room for the result or the scratch memory.
    """
    return _run(
        "unique",
        x,
        bool(return_index),
        bool(return_inverse),
        bool(return_counts),
        axis,
        bool(equal_nan),
        bool(sorted),
        False,
    )


def unique_consecutive(
    x: Any,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """Return the first value of each run of equal neighbours. The arguments are as for `unique`."""
    wanted = False, bool(return_inverse), bool(return_counts)
    return _run("unique_consecutive", x, *wanted, axis, bool(equal_nan), True, True)


def unique_padded(
    x: Any, size: SupportsIndex | None = None, fill_value: Any = 0, *, equal_nan: bool = True
) -> UniquePaddedResult:
    """Return what `unique` does, in shapes that are known in advance.

    Args:
        x: As for `unique`, taken as flat.
        size: The length of the values and counts; by default the size of `x`.
        fill_value: What follows the values, converted as by `fill`. The counts are padded with 0.
        equal_nan: If false, each NaN is a value of its own, in input order.

    Returns:
        The values, counts and inverse, and the true number of distinct values as a 0-d array. If
        that is above `size`, the smallest values are kept, and the others' inverse is `size`.
    """
    name = "unique_padded"
    array, as_bfloat16 = _kinds.to_operand(name, "x", x)
    padding = to_scalar(name, "fill_value", fill_value, as_bfloat16)
    result = _kinds.target_of(array).unique_padded(
        array, as_bfloat16, size, padding, bool(equal_nan)
    )
    return UniquePaddedResult(*_like(x, result, as_bfloat16))


def _array_api(function: str, x: Any, index: bool, inverse: bool, counts: bool) -> Any:
    return _run(function, x, index, inverse, counts, None, False, True, False)


def unique_values(x: Any) -> Array:
    """Return the distinct values of `x`, ascending. Each NaN is distinct."""
    return _array_api("unique_values", x, False, False, False)


def unique_counts(x: Any) -> UniqueCountsResult:
    """Return what `unique_values` does, and how often each value occurs."""
    return UniqueCountsResult(*_array_api("unique_counts", x, False, False, True))


def unique_inverse(x: Any) -> UniqueInverseResult:
    """Return what `unique_values` does, and each element's place among those values."""
    return UniqueInverseResult(*_array_api("unique_inverse", x, False, True, False))


def unique_all(x: Any) -> UniqueAllResult:
    """Return what `unique_values` does, with the first positions, the inverse and the counts."""
    return UniqueAllResult(*_array_api("unique_all", x, True, True, True))
