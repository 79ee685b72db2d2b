from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._runtime import Info

_Function = TypeVar("_Function")

VERSION: str
MAX_THREADS: int

cuda: Any
"""The same functions for a `_cuda.View`, or None in a build without CUDA."""

def unique(
    function: str,
    array: NDArray[Any],
    as_bfloat16: bool,
    index: bool,
    inverse: bool,
    counts: bool,
    axis: SupportsIndex | None,
    equal_nan: bool,
    sorted: bool,
    consecutive: bool,
    /,
) -> Any: ...
def unique_padded(
    array: NDArray[Any],
    as_bfloat16: bool,
    size: SupportsIndex | None,
    fill_value: Any,
    equal_nan: bool,
    /,
) -> tuple[NDArray[Any], ...]: ...
def bincount(
    x: NDArray[Any],
    weights: NDArray[Any] | None,
    bfloat16_weights: bool,
    minlength: SupportsIndex,
    length: SupportsIndex | None,
    out_of_range: str,
    axis: SupportsIndex | None,
    dtype: np.dtype[Any] | None,
    exact: bool,
    out: NDArray[Any] | None,
    /,
) -> Any: ...
def bincount_front(function: _Function, doc: str, /) -> _Function: ...
def max(
    x: NDArray[Any],
    as_bfloat16: bool,
    axis: Any,
    keepdims: bool,
    out: NDArray[Any] | None,
    bfloat16_out: bool,
    /,
) -> Any: ...

min = argmax = argmin = max

def minmax(
    x: NDArray[Any], as_bfloat16: bool, axis: Any, keepdims: bool, /
) -> tuple[NDArray[Any], NDArray[Any]]: ...
def sign(
    x: NDArray[Any], as_bfloat16: bool, out: NDArray[Any] | None, bfloat16_out: bool, /
) -> Any: ...
def fill(x: NDArray[Any], value: Any, /) -> None: ...
def pack(function: str, argument: str, value: Any, dtype: np.dtype[Any], /) -> int: ...
def full(shape: tuple[Any, ...], value: Any, dtype: np.dtype[Any], /) -> NDArray[Any]: ...
def array_of(capsule: Any, /) -> NDArray[Any]: ...
def set_num_threads(n: int, /) -> None: ...
def get_num_threads() -> int: ...
def info() -> Info: ...
