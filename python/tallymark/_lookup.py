"""Looking values up among keys."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Operand
from ._dispatch import target, untraced
from ._libraries import Array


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
