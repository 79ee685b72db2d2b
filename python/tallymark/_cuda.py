"""Arrays on a GPU, as the binding takes them. This imports neither torch nor CuPy."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _core


class Library(NamedTuple):
    """Whose arrays they are."""

    kind: str
    allocate: Callable[[Any, str, list[int], list[int]], tuple[Any, int]]
    """From an array on the device, a type's name, a shape, and strides in bytes or none for C
    order, to a new array and its address."""
    lends_scratch: bool
    """Whether memory that is dropped during a graph's capture stays that graph's."""


class View(NamedTuple):
    """An array on a GPU, with the stream that work on it must join."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In bytes. Empty for C order.
    device: int
    stream: int
    array: Any
    library: Library

    def __str__(self) -> str:
        return f"a {self.library.kind} on cuda:{self.device}"


def require_target(function: str, name: str, device: int) -> None:
    if _core.cuda is None:
        raise TypeError(
            f"{function}: {name} is on the device cuda:{device}, but tallymark was built without "
            "CUDA. With nvcc on PATH, build it again in its source folder: "
            "pip install . -C cmake.define.TALLYMARK_CUDA=ON"
        )


def is_cupy(x: Any) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(x, cupy.ndarray)


def view_of_cupy(function: str, name: str, x: Any) -> View:
    device = x.device.id
    require_target(function, name, device)
    if not x.dtype.isnative:
        raise TypeError(f"{function}: {name} has the type {x.dtype}, which CuPy cannot compute in")
    stream = sys.modules["cupy"].cuda.get_current_stream(device).ptr
    return View(x.data.ptr, x.dtype, x.shape, x.strides, device, stream, x, _CUPY)


def _allocate_cupy(like: Any, dtype: str, shape: list[int], strides: list[int]) -> tuple[Any, int]:
    cupy = sys.modules["cupy"]
    with like.device:
        array = cupy.empty(tuple(shape), dtype)
        if strides and math.prod(shape) > 0:
            array = cupy.ndarray(array.shape, array.dtype, array.data, tuple(strides))
    return array, array.data.ptr


# CuPy's pool would hand a graph's scratch to the next array, while the graph still uses it.
_CUPY = Library("CuPy array", _allocate_cupy, lends_scratch=False)
