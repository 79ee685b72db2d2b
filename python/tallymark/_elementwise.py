"""sign, fill and full."""

from collections.abc import Iterable
from typing import Any, SupportsIndex

import numpy as np
from numpy import ndarray

from . import _core, _cuda, _kinds
from ._array_like import Array, is_tensor


def sign(x: Any, *, out: Array | None = None) -> Array:
    """Return -1, +0 or 1 in the type of `x`, and NaN for NaN.

    Args:
        x: Integers or floats; bool is a `TypeError`.
        out: An array of the shape and type of `x` to overwrite and return. It may be `x`.
    """
    if type(x) is ndarray and out is None and x.ndim:
        return _core.sign(x, False, None, False)
    return _convert_and_sign(x, out)


def _convert_and_sign(x: Any, out: Any) -> Array:
    array, as_bfloat16 = _kinds.to_operand("sign", "x", x)
    run = _kinds.target_of(array).sign
    if out is not None:
        return _kinds.write_to("sign", "out", out, lambda *into: run(array, as_bfloat16, *into))
    return _kinds.like(x, run(array, as_bfloat16, None, False), as_bfloat16)


def fill(x: Array, value: Any) -> None:
    """Set every element of an array or tensor to `value`, in place.

    The value is converted as by `numpy.ndarray.fill`, and keeps all its bits.

    Raises:
        OverflowError: The value does not fit an integer type.
        ValueError: `x` is read-only, or the value is not a scalar.
    """
    if type(x) is ndarray and type(value) in (int, float):
        _core.fill(x, value)
    else:
        _convert_and_fill(x, value)


def _convert_and_fill(x: Any, value: Any) -> None:
    def write(array: Any, as_bfloat16: bool) -> None:
        _kinds.target_of(array).fill(array, to_scalar("fill", "value", value, as_bfloat16))

    _kinds.write_to("fill", "x", x, write)


def full(
    shape: SupportsIndex | Iterable[SupportsIndex],
    fill_value: Any,
    dtype: Any = None,
    *,
    like: Array | None = None,
) -> Array:
    """Return a new array with every element set to `fill_value`, which is converted as by `fill`.

    Args:
        shape: One size, or one for each axis.
        fill_value: A scalar. All-zero bits cost what `numpy.zeros` does.
        dtype: By default, the type that `numpy.full` or `torch.full` would choose.
        like: The result is of the kind of this array, and on its device. By default NumPy's.
    """
    sizes: Any = shape
    if type(sizes) is not tuple:
        sizes = (sizes,) if type(sizes) is int or not np.iterable(sizes) else tuple(sizes)
    if like is not None and is_tensor(like):
        from . import _torch

        stored, as_bfloat16 = _torch.storage_dtype("full", like, fill_value, dtype)
        value = to_scalar("full", "fill_value", fill_value, as_bfloat16)
        if like.is_cpu:
            return _torch.from_numpy(_core.full(sizes, value, stored), as_bfloat16)
        view = _torch.view_on_gpu("full", "like", like, stored)
        return _core.cuda.full(view, as_bfloat16, sizes, value)
    on_gpu = like is not None and not isinstance(like, ndarray)
    if on_gpu and not _cuda.is_cupy(like):
        raise TypeError(f"full: like is a {type(like).__name__}; it must be an array or a tensor")

    value = to_scalar("full", "fill_value", fill_value, False)
    stored = np.asarray(value).dtype if dtype is None else _kinds.to_numpy_dtype("full", dtype)
    if dtype is None and stored.kind in "OSU":
        raise TypeError(f"full: fill_value is {value!r}, which no supported type holds")
    if on_gpu:
        view = _cuda.view_of_cupy("full", "like", like)._replace(dtype=stored.newbyteorder("="))
        return _core.cuda.full(view, False, sizes, value)
    return _core.full(sizes, value, stored)


def to_scalar(function: str, name: str, value: Any, as_bfloat16: bool) -> Any:
    """Return a value that NumPy can convert; for a tensor of bfloat16, its bits as an int16."""
    if type(value) not in (int, float) and (is_tensor(value) or _cuda.is_cupy(value)):
        value, is_bfloat16 = _kinds.to_operand(function, name, value)
        if isinstance(value, _cuda.View):
            raise TypeError(
                f"{function}: {name} is {value}, and reading it would wait for the device; "
                f"pass {name}.item()"
            )
        if is_bfloat16 and as_bfloat16:
            return value
        if is_bfloat16:
            value = (np.asarray(value, np.int32) << 16).view(np.float32)
    if not as_bfloat16:
        return value
    # As in torch and ml_dtypes, a bfloat16 is the top half of a float32, rounded to nearest even.
    bits = _core.pack(function, name, value, np.dtype(np.float32))
    is_nan = bits & 0x7FFF_FFFF > 0x7F80_0000
    half = bits >> 16 | 0x40 if is_nan else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.uint16(half).view(np.int16)
