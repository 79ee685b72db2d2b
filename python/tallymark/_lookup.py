"""Looking values up among keys, and the set operations."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Operand
from ._dispatch import target, untraced
from ._inputs import names_of
from ._libraries import Array
from ._lists import keeps_values


def isin(
    x: Any,
    keys: Any,
    *,
    invert: bool = False,
    axis: SupportsIndex | None = None,
    equal_nan: bool = False,
) -> Array:
    """Return whether each element of `x` is among the keys, as `numpy.isin` does.

    Numbers of any two types compare by their true values, and dates by the instant. A missing entry
    equals other missing entries.

    Args:
        x: An array, a tensor, a list or a column of numbers, dates, strings or records.
        keys: The same, of any shape.
        invert: Return whether it is not.
        axis: Look up each slice along this axis among those of the keys, which have the same shape.
        equal_nan: Whether a NaN or NaT finds another.

    Returns:
        Bools in the shape of `x`, or one for each slice. They are a tensor if either input is one,
        and otherwise a NumPy array.

    Raises:
        TypeError: An input has an unsupported type or is on a GPU, or the two cannot be compared,
            as strings cannot with numbers or with bytes.
        ValueError: Their slices differ in shape.
        numpy.exceptions.AxisError: An input has no such axis.
        MemoryError: There is no room for the result or the scratch memory.
    """
    return target(x, keys).isin(x, keys, invert, axis, equal_nan)


def index_in(
    x: Any, keys: Any, *, axis: SupportsIndex | None = None, equal_nan: bool = True
) -> Array:
    """Return for each element of `x` the flat position of the first key that equals it, or -1.

    The positions are int64, and with `axis` they count slices. All else is as for `isin`.
    """
    return target(x, keys).index_in(x, keys, axis, equal_nan)


class KeySet:
    """Keys that are prepared once for many lookups. The arguments are as for `index_in`.

    It holds a copy of the keys, serves many threads at once, and can be pickled. Results are of the
    kind of `x`.
    """

    # What a pickle names.
    __module__ = "tallymark"

    _set: _core.KeySet

    def __init__(
        self, keys: Any, *, axis: SupportsIndex | None = None, equal_nan: bool = True
    ) -> None:
        self._set = untraced(
            "KeySet", _key_set, (keys,), axis, equal_nan, advice="use index_in there"
        )

    def __len__(self) -> int:
        """Return the number of distinct keys."""
        return len(self._set)

    def __repr__(self) -> str:
        return f"<KeySet of {len(self)} distinct keys>"

    def contains(self, x: Any) -> Array:
        """Return what `isin` would, with this set's `axis` and `equal_nan`."""
        return untraced("KeySet.contains", _contains, (x,), self, advice="use isin there")

    def index(self, x: Any) -> Array:
        """Return what `index_in` would."""
        return untraced("KeySet.index", _index, (x,), self, advice="use index_in there")

    def __getstate__(self) -> dict[str, Any]:
        """A stored format: later versions must load it.

        Each field is an ndarray and a mask of its missing entries, or None. Only records have
        names, as `names_of` gives them, or more than one field.
        """
        names, axis, equal_nan = self._set.options()
        fields = [_stored(*field) for field in self._set.fields()]
        return {"fields": fields, "names": names, "axis": axis, "equal_nan": equal_nan}

    def __setstate__(self, state: dict[str, Any]) -> None:
        subject = "KeySet: keys"
        fields = [
            _core.numpy_operand(subject, values)
            if missing is None
            else _core.masked_operand(subject, values, missing)
            for values, missing in state["fields"]
        ]
        keys = fields[0]
        if state["names"] is not None:
            keys = _core.records_operand(np.empty(0, _dtype_with(state["names"])), fields)
        self._set = _core.key_set(keys, state["axis"], state["equal_nan"])


def _dtype_with(names: tuple[Any, ...] | None) -> np.dtype[Any]:
    if names is None:
        return np.dtype(bool)
    fields = ((each, (), None) if isinstance(each, str) else each for each in names)
    return np.dtype([(name, _dtype_with(within), shape) for name, shape, within in fields])


def _key_set(arrays: tuple[Any], axis: Any, equal_nan: Any) -> _core.KeySet:
    return _core.key_set(*arrays, axis, equal_nan)


def _contains(arrays: tuple[Any], keys: KeySet) -> Array:
    return keys._set.contains(*arrays)


def _index(arrays: tuple[Any], keys: KeySet) -> Array:
    return keys._set.index(*arrays)


def _stored(field: Operand, dtype: str, has_nan_strings: bool) -> tuple[NDArray[Any], Any]:
    if field.has_strings:
        strings = _core.values_at(field, np.arange(np.prod(field.shape, dtype=np.int64)))
        for marker in (None, np.nan) if has_nan_strings else ():
            strings = strings.astype(np.dtypes.StringDType(na_object=marker))
        return strings.reshape(field.shape), None
    values, missing = field.arrays()
    if dtype == "bfloat16":
        values = np.left_shift(values, 16, out=np.empty(values.shape, np.uint32), dtype=np.uint32)
        values = values.view(np.float32)
    return values, np.asarray(np.isnan(values)) if field.nan_is_missing else missing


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
