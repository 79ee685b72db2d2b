"""Fast and exact operators for NumPy arrays and torch tensors."""

from ._bincount import bincount
from ._core import VERSION as __version__  # noqa: N811
from ._elementwise import fill, full, sign
from ._reduce import argmax, argmin, max, min, minmax
from ._runtime import Info, get_num_threads, info, set_num_threads
from ._unique import (
    UniqueAllResult,
    UniqueCountsResult,
    UniqueInverseResult,
    unique,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)

__all__ = [
    "Info",
    "UniqueAllResult",
    "UniqueCountsResult",
    "UniqueInverseResult",
    "__version__",
    "argmax",
    "argmin",
    "bincount",
    "fill",
    "full",
    "get_num_threads",
    "info",
    "max",
    "min",
    "minmax",
    "set_num_threads",
    "sign",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
