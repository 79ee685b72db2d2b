"""Arrays in, and the same kind out. torch is loaded only once a tensor has been passed."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _array_like, _core, _cuda
from ._array_like import Array, is_tensor

Operand: TypeAlias = NDArray[Any] | _cuda.View
"""What the binding takes."""


@functools.cache
def _torch_module() -> Any:
    """An import statement in each call would cost as much as a small operator."""
    from . import _torch

    return _torch


def to_operand(
    function: str, name: str, x: Any, *, differentiable: bool = True
) -> tuple[Operand, bool]:
    """Return `x` for the binding, and whether that shows a tensor's bfloat16 as int16."""
    if type(x) is np.ndarray:
        return x, False
    if is_tensor(x):
        plain = x if differentiable or not x.requires_grad else x.detach()
        operand: tuple[Operand, bool] = _torch_module().to_operand(function, name, plain)
        return operand
    if _cuda.is_cupy(x):
        return _cuda.view_of_cupy(function, name, x), False
    return _array_like.to_numpy(function, name, x), False


def to_numpy(function: str, name: str, x: Any) -> tuple[NDArray[Any], bool]:
    """Return what `to_operand` does, for a function that has no GPU form."""
    array, as_bfloat16 = to_operand(function, name, x)
    if isinstance(array, _cuda.View):
        raise TypeError(f"{function}: {name} is {array}; it must be on the CPU")
    return array, as_bfloat16


def target_of(x: Operand) -> Any:
    """Return the functions for the device of `x`. They refuse other arrays that are not there."""
    return _core.cuda if type(x) is _cuda.View else _core


def like(x: Any, result: Any, as_bfloat16: bool = False) -> Array:
    """Return a tensor if `x` is one. Otherwise a 0-d result becomes a scalar, as in NumPy."""
    if type(result) is not np.ndarray:
        return result  # On a GPU, it was made by the library that owns `x`.
    if type(x) is not np.ndarray and is_tensor(x):
        return _torch_module().from_numpy(result, as_bfloat16)
    return result if result.ndim else result[()]


def write_to(
    function: str, name: str, array: Any, write: Callable[[Operand, bool], object]
) -> Array:
    """Have `write` overwrite an array or tensor, given as `to_operand` gives it, and return it."""
    if is_tensor(array):
        _torch_module().write_through_operand(function, name, array, write)
    elif isinstance(array, np.ndarray) or _cuda.is_cupy(array):
        write(*to_operand(function, name, array))
    else:
        raise TypeError(
            f"{function}: {name} is a {type(array).__name__}; it must be an array or a tensor"
        )
    return array


def to_numpy_dtype(function: str, dtype: Any) -> np.dtype[Any]:
    """Accept whatever NumPy does, and the torch types that NumPy has too."""
    is_torch = type(dtype).__module__ == "torch"
    try:
        return np.dtype(str(dtype).removeprefix("torch.") if is_torch else dtype)
    except (TypeError, ValueError, SyntaxError):
        raise TypeError(f"{function}: dtype is {dtype!r}, which is not supported") from None
