"""Arrays in, and the same kind out. torch is loaded only once a tensor has been passed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _array_like
from ._array_like import Array, is_tensor


def to_numpy(
    function: str, name: str, x: Any, *, differentiable: bool = True
) -> tuple[NDArray[Any], bool]:
    """Return `x` as a NumPy array, and whether that holds a tensor's bfloat16 as int16."""
    if type(x) is np.ndarray:
        return x, False
    if is_tensor(x):
        from . import _torch

        return _torch.to_numpy(function, name, x if differentiable else x.detach())
    return _array_like.to_numpy(function, name, x), False


def like(x: Any, result: NDArray[Any], as_bfloat16: bool = False) -> Array:
    """Return a tensor if `x` is one. Otherwise a 0-d result becomes a scalar, as in NumPy."""
    if type(x) is not np.ndarray and is_tensor(x):
        from . import _torch

        return _torch.from_numpy(result, as_bfloat16)
    return result if result.ndim else result[()]


def write_to(
    function: str, name: str, array: Any, write: Callable[[NDArray[Any], bool], object]
) -> Array:
    """Have `write` overwrite an array or tensor, given as `to_numpy` gives it, and return it."""
    if is_tensor(array):
        from . import _torch

        _torch.write_through_numpy(function, name, array, write)
    elif isinstance(array, np.ndarray):
        write(*to_numpy(function, name, array))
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
