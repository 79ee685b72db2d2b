"""Timers whose loops run in C++."""

import ctypes
from pathlib import Path

from distributions import Array
from timing import Timer

# In the order of tallymark::DType.
DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
]


class CppTimers:
    def __init__(self, library: Path) -> None:
        self._library = ctypes.CDLL(str(library))

    def timer(self, function: str, *arguments: object) -> Timer:
        """The function takes the arguments and the number of calls, and returns the seconds."""
        call = getattr(self._library, function)
        call.restype = ctypes.c_double
        return lambda calls: float(call(*arguments, calls))


def view_of(x: Array) -> tuple[object, ...]:
    """The arguments from which cpp_timers.cc makes an ArrayView."""
    return data_of(x), dtype_of(x), x.ndim, x.ctypes.shape, x.ctypes.strides


def dtype_of(x: Array) -> int:
    return DTYPES.index(x.dtype.name)


def data_of(x: Array) -> ctypes.c_void_p:
    return x.ctypes.data_as(ctypes.c_void_p)
