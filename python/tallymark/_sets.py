"""The set operations. Results of strings or records get their NumPy types here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Operand
from ._dispatch import untraced
from ._inputs import names_of
from ._libraries import Array
from ._lists import keeps_values


def intersect1d(a: Any, b: Any) -> Array:
    """Return the distinct values that are in both inputs, ascending. No NaN is.

    The inputs are taken as flat, and compare as in `isin`. The result has a type that holds the
    values of both, and is a tensor if either is one. A missing entry in it is NaN, NaT or None.

    Raises:
        TypeError: The inputs cannot be compared, as for `isin`, no one type holds their values, or
            a result of integers or bools would have a missing entry.
    """
    return untraced(
        "intersect1d", _combine, (a, b), "intersect1d", advice="use unique and isin there"
    )


def union1d(a: Any, b: Any) -> Array:
    """Return the distinct values that are in either input, as `intersect1d` does. NaNs are one."""
    return untraced("union1d", _combine, (a, b), "union1d")


def setdiff1d(a: Any, b: Any) -> Array:
    """Return the values of `unique(a)` that are not in `b`. Errors are as for `intersect1d`."""
    return untraced("setdiff1d", _combine, (a, b), "setdiff1d", advice="use unique and isin there")


def _combine(inputs: tuple[Any, Any], function: str) -> Array:
    a, b = inputs
    if type(a) is type(b) is np.ndarray and a.dtype.kind == b.dtype.kind in "SU":
        if function == "union1d":
            return _core.unique(np.concatenate(inputs, axis=None), function=function)
        return _combine_keys(function, a, b, b)
    result = getattr(_core, function)(a, b)
    if type(result) is not tuple:
        return result
    first, second = result
    if function != "setdiff1d" and not first.has_strings:
        return _combine_keys(function, second, _as_missing_strings(first), None)
    if function != "setdiff1d" and not second.has_strings:
        return _combine_keys(function, first, _as_missing_strings(second), None)
    return _combine_keys(function, first, second, b)


def _as_missing_strings(numbers: Operand) -> NDArray[Any]:
    """Beside strings, the binding lets numbers pass only if they are empty or wholly missing."""
    return np.full(0 if 0 in numbers.shape else 1, None)


def _combine_keys(function: str, a: Any, b: Any, like_b: Any) -> Any:
    """For strings and records, whose results have NumPy's own types."""
    values = _core.unique(a, function=function)
    if function == "union1d":
        others = _core.unique(b, function=function)
        if _have_no_type_to_share(values, others):
            return others if others.size else values
        others = others[_lacks(function, others, values, equal_nan=True)]
        parts = [_promoted(function, values, others), _promoted(function, others, values)]
        return _core.unique(np.concatenate(parts), function=function)
    lacking = _lacks(function, values, b, equal_nan=False)
    if function == "setdiff1d":
        return values[lacking]
    if not isinstance(like_b, np.ndarray) or _have_no_type_to_share(values, like_b):
        return values[~lacking]
    return _promoted(function, values[~lacking], like_b)


def _have_no_type_to_share(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """An empty input goes with any type, and must not turn bytes into text."""
    return 0 in (a.size, b.size) and (a.dtype.kind != b.dtype.kind or names_of(a) != names_of(b))


def _lacks(function: str, values: NDArray[Any], keys: Any, *, equal_nan: bool) -> Any:
    try:
        return _core.isin(values, keys, invert=True, axis=None, equal_nan=equal_nan)
    except TypeError as error:
        raise TypeError(f"{function}: a and b cannot be compared ({error})") from None


def _promoted(function: str, values: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == other.dtype:
        return values
    cause = ""
    try:
        promoted = values.astype(np.result_type(values, other))
        if values.dtype.names is None or keeps_values(promoted, values):
            return promoted
    except (TypeError, OverflowError, UnicodeError) as error:
        cause = f" ({error})"
    raise TypeError(
        f"{function}: the inputs have the types {values.dtype} and {other.dtype}; no one type "
        f"holds the values of both{cause}"
    )
