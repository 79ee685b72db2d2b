"""Timers whose loops run in C++."""

import ctypes
from pathlib import Path

import numpy as np
from timing import Timer
from workloads import Array

# In the order of tallymark::DType.
DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
]


class CppTimers:
    def __init__(self, library: Path) -> None:
        self._library = ctypes.CDLL(str(library))
        self._library.time_unique.restype = ctypes.c_double
        self._library.time_sort_unique.restype = ctypes.c_double

    def ours(self, x: Array, options: tuple[bool, bool, bool]) -> Timer:
        view = (_data(x), DTYPES.index(x.dtype.name), x.ndim, x.ctypes.shape, x.ctypes.strides)
        return lambda calls: float(self._library.time_unique(*view, *options, calls))

    def peers(self, x: Array) -> dict[str, Timer]:
        """Sort and std::unique, which give the values of plain arrays without NaNs."""
        if x.itemsize < 4 or not x.flags.forc or np.isnan(x).any():
            return {}
        array = (_data(x), DTYPES.index(x.dtype.name), ctypes.c_int64(x.size))
        return {
            "VQSort": lambda calls: float(self._library.time_sort_unique(*array, True, calls)),
            "std::sort": lambda calls: float(self._library.time_sort_unique(*array, False, calls)),
        }


def _data(x: Array) -> ctypes.c_void_p:
    return x.ctypes.data_as(ctypes.c_void_p)
