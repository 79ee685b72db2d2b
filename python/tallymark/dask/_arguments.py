"""The checks that the plain functions cannot make, since they see only chunks."""

import operator
from typing import Any

import dask.array as da
from numpy.lib.array_utils import normalize_axis_index

from .._libraries import kind_of


def require_array(function: str, argument: str, x: Any) -> None:
    if not isinstance(x, da.Array):
        raise TypeError(f"{function}: {argument} is {kind_of(x)}; it must be a Dask array")


def integer_of(function: str, argument: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{function}: {argument} is {value!r}; it must be an integer") from None


def axis_of(function: str, axis: Any, x: Any) -> int:
    return normalize_axis_index(integer_of(function, "axis", axis), x.ndim, function)


def require_pair(function: str, arguments: str, a_size: Any, b_size: Any) -> None:
    if a_size != b_size:
        raise ValueError(
            f"{function}: {arguments} have chunks of the sizes {a_size} and {b_size}; where sizes "
            "are unknown and differ, call compute_chunk_sizes() first"
        )
