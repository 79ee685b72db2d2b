"""The largest and smallest elements, and where they are."""

from collections.abc import Callable
from typing import Any, SupportsIndex, TypeAlias

from numpy import ndarray

from . import _core, _kinds
from ._array_like import Array

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None


def _reduce(
    name: str, run: Callable[..., Any], x: Any, axis: Axes, keepdims: bool, out: Any
) -> Array:
    if type(x) is ndarray and out is None:
        result = run(x, False, axis, keepdims, None, False)
        return result if result.ndim else result[()]
    return _convert_and_reduce(name, x, (axis, keepdims), out)


def _convert_and_reduce(name: str, x: Any, options: tuple[Axes, bool], out: Any) -> Array:
    gives_values = not name.startswith("arg")
    array, as_bfloat16 = _kinds.to_operand(name, "x", x, differentiable=gives_values)
    run = getattr(_kinds.target_of(array), name)
    if out is not None:
        return _kinds.write_to(
            name, "out", out, lambda *into: run(array, as_bfloat16, *options, *into)
        )
    return _kinds.like(
        x, run(array, as_bfloat16, *options, None, False), as_bfloat16 and gives_values
    )


def max(x: Any, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
    """Return the largest element along the given axes. NaN propagates, and +0.0 is above -0.0.

    Args:
        x: A NumPy, torch or CuPy array, or anything that NumPy can read as an array.
        axis: One axis or a tuple of them. By default all.
        keepdims: Leave each reduced axis in place, with size 1.
        out: An array of the result's shape and type to overwrite and return.

    Raises:
        ValueError: An axis to reduce is empty, or `out` has another shape.
        numpy.exceptions.AxisError: `x` has no such axis.
        TypeError: `x` has an unsupported type, or `out` another than the result.
    """
    return _reduce("max", _core.max, x, axis, keepdims, out)


def min(x: Any, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
    """Return the smallest element along the given axes, as `max` does the largest."""
    return _reduce("min", _core.min, x, axis, keepdims, out)


def minmax(x: Any, axis: Axes = None, *, keepdims: bool = False) -> tuple[Array, Array]:
    """Return what `min` and `max` do, from one pass over `x`."""
    array, as_bfloat16 = _kinds.to_operand("minmax", "x", x)
    low, high = _kinds.target_of(array).minmax(array, as_bfloat16, axis, keepdims)
    return _kinds.like(x, low, as_bfloat16), _kinds.like(x, high, as_bfloat16)


def argmax(
    x: Any, axis: SupportsIndex | None = None, *, keepdims: bool = False, out: Array | None = None
) -> Array:
    """Return, as int64, the place of the first largest element or the first NaN. Zeros tie.

    The arguments are those of `max`, but there is at most one axis. Without it, the place is that
    in the flattened `x`.
    """
    return _reduce("argmax", _core.argmax, x, axis, keepdims, out)


def argmin(
    x: Any, axis: SupportsIndex | None = None, *, keepdims: bool = False, out: Array | None = None
) -> Array:
    """Return the place of the first smallest element or the first NaN, as `argmax` does."""
    return _reduce("argmin", _core.argmin, x, axis, keepdims, out)
