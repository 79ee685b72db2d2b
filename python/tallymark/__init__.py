"""Fast and exact operators for arrays, tensors and columns."""

import importlib
from types import ModuleType

# The first library to need libstdc++ chooses it for the process. In a conda environment, NumPy
# chooses the environment's own, without which torch could no longer be imported.
import numpy as _numpy  # noqa: F401

from . import _core, _inputs, _threadpoolctl
from ._bincount import bincount
from ._core import VERSION as __version__  # noqa: N811
from ._elementwise import fill, full, sign
from ._groups import Groups, Members, group_by
from ._histogram import histogram, histogram2d
from ._lookup import KeySet, index_in, isin
from ._reduce import (
    argmax,
    argmin,
    max,
    min,
    minmax,
    nanargmax,
    nanargmin,
    nanmax,
    nanmin,
    nanminmax,
)
from ._reduce_by import reduce_by
from ._runtime import Info, get_num_threads, info, release_memory, set_num_threads
from ._sets import intersect1d, setdiff1d, union1d
from ._unique import (
    UniqueAllResult,
    UniqueCountsResult,
    UniqueInverseResult,
    UniquePaddedResult,
    unique,
    unique_all,
    unique_consecutive,
    unique_counts,
    unique_inverse,
    unique_padded,
    unique_values,
)

# The binding reads plain NumPy arrays itself, and asks this module about anything else.
_core.inputs = _inputs
_threadpoolctl.connect()

__all__ = [
    "Groups",
    "Info",
    "KeySet",
    "Members",
    "UniqueAllResult",
    "UniqueCountsResult",
    "UniqueInverseResult",
    "UniquePaddedResult",
    "__version__",
    "argmax",
    "argmin",
    "bincount",
    "fill",
    "full",
    "get_num_threads",
    "group_by",
    "histogram",
    "histogram2d",
    "index_in",
    "info",
    "intersect1d",
    "isin",
    "max",
    "min",
    "minmax",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmin",
    "nanminmax",
    "reduce_by",
    "release_memory",
    "set_num_threads",
    "setdiff1d",
    "sign",
    "union1d",
    "unique",
    "unique_all",
    "unique_consecutive",
    "unique_counts",
    "unique_inverse",
    "unique_padded",
    "unique_values",
]


def __getattr__(name: str) -> ModuleType:
    """Load an optional part when it is first used."""
    if name in ("ascend", "dask"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
