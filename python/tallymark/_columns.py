"""The columns and frames of pandas, and of anything that speaks Arrow, as operands."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _lists
from ._core import Operand
from ._libraries import class_of, kind_of


def read(subject: str, x: Any) -> Operand | None:
    """Return a column, or a frame as one array. None if `x` is neither."""
    if isinstance(x, class_of("pandas", "DataFrame")):
        types = set(x.dtypes)
        if not types:
            return _core.numpy_operand(subject, np.empty(x.shape), untyped=True)
        strings = (sys.modules["pandas"].StringDtype, np.dtypes.ObjectDType)
        if all(isinstance(each, strings) for each in types):
            return _read_pandas_values(subject, x)
        if len(types) == 1 and isinstance(types.pop(), np.dtype):
            return _read_pandas_values(subject, x)
    found = read_fields(subject, x)
    return _lists.stack(subject, x, found, axis=1) if isinstance(found, list) else found


def read_fields(subject: str, x: Any) -> Operand | list[Operand] | None:
    """The same with a list of a frame's columns."""
    # The commonest three are spared the questions below, which take longer than a small operator.
    if type(x).__module__ == "pyarrow.lib" and hasattr(type(x), "__arrow_c_array__"):
        return _read_arrow(subject, x, is_stream=False)
    if type(x) is class_of("polars", "Series"):
        return _read_arrow(subject, x, is_stream=True)
    if type(x) is class_of("pandas", "Series"):
        return _read_pandas(subject, x)
    if isinstance(x, class_of("pandas", "DataFrame")):
        return [_read_pandas(f"{subject}[{name!r}]", column) for name, column in x.items()]
    if is_pandas(x):
        return _read_pandas(subject, x)
    # Looked up on the class, where a frame's columns cannot pose as attributes.
    is_array = hasattr(type(x), "__arrow_c_array__")
    if is_array or hasattr(type(x), "__arrow_c_stream__"):
        return _read_arrow(subject, x, is_stream=not is_array)
    return None


def is_pandas(x: Any) -> bool:
    if "pandas" not in sys.modules:
        return False
    kinds = (
        class_of("pandas", "Series"),
        class_of("pandas", "Index"),
        class_of("pandas", "DataFrame"),
    )
    return isinstance(x, (kinds, class_of("pandas.api.extensions", "ExtensionArray")))


def _read_arrow(subject: str, x: Any, is_stream: bool) -> Operand | list[Operand]:
    try:
        if is_stream:
            found = _core.arrow_stream_operands(subject, x.__arrow_c_stream__())
        else:
            found = _core.arrow_array_operands(subject, *x.__arrow_c_array__())
    except TypeError as error:
        # The library's own names for its types are the ones that its user knows.
        declared = [
            getattr(x, name) for name in ("dtypes", "dtype", "type") if hasattr(type(x), name)
        ]
        detail = f" ({kind_of(x)} of {declared[0]})" if declared else ""
        raise TypeError(f"{error}{detail}") from None
    if isinstance(found, list) or found.has_strings:
        if type(x).__module__ == "pyarrow.lib" and hasattr(x, "validate"):
            _require_offsets_within_buffers(subject, x)
        elif isinstance(found, Operand) and _is_polars_text(x):
            found.finish_with(_lists.as_fixed_width)
    return found


def _is_polars_text(x: Any) -> bool:
    return isinstance(x, class_of("polars", "Series")) and isinstance(
        x.dtype, sys.modules["polars"].String
    )


def _require_offsets_within_buffers(subject: str, x: Any) -> None:
    """Only pyarrow knows where its buffers end. This reads each chunk's first and last offset."""
    try:
        x.validate()
    except ValueError as error:
        raise ValueError(f"{subject} is a malformed Arrow array: {error}") from None


# Its own export to Arrow would need pyarrow, and copy.
def _read_pandas(subject: str, x: Any) -> Operand:
    pandas = sys.modules["pandas"]
    arrays = pandas.arrays
    if isinstance(x, pandas.MultiIndex):
        raise TypeError(f"{subject} is a MultiIndex; pass its to_frame()")
    if isinstance(x.dtype, np.dtype):
        return _read_pandas_values(subject, x)
    array = x if isinstance(x, pandas.api.extensions.ExtensionArray) else x.array
    if isinstance(array, (arrays.IntegerArray, arrays.FloatingArray, arrays.BooleanArray)):
        # Every public way to these two makes a copy.
        return _core.masked_operand(subject, array._data, array._mask)
    if isinstance(array, pandas.Categorical):
        categories = array.categories
        # Without any, pandas makes up one of these types.
        if len(categories) > 0 or categories.dtype not in (object, np.float64):
            values = _read_pandas(subject, categories)
        else:
            values = _core.numpy_operand(subject, np.empty(0), untyped=True)
        return _core.categorical_operand(subject, array.codes, values, bool(array.ordered))
    if isinstance(array, arrays.ArrowExtensionArray):
        found = _read_arrow(subject, array.__arrow_array__(), is_stream=True)
        return _lists.stack(subject, x, found, axis=1) if isinstance(found, list) else found
    if isinstance(x.dtype, pandas.DatetimeTZDtype):
        return _read_pandas_values(subject, array.view("i8").view(f"M8[{x.dtype.unit}]"))
    if type(array) is arrays.NumpyExtensionArray or isinstance(array, arrays.StringArray):
        return _read_pandas_values(subject, array)
    raise TypeError(f"{subject} is {kind_of(x)} of the unsupported type {x.dtype}")


def _read_pandas_values(subject: str, x: Any) -> Operand:
    # `np.asarray` would first ask a Series for other protocols, which it seeks among its labels.
    operand = _core.numpy_operand(subject, x.__array__(), nan_is_missing=True)
    if operand.has_strings:
        operand.finish_with(_with_none_for_missing)
    return operand


def _with_none_for_missing(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == object:
        values[sys.modules["pandas"].isna(values)] = None
    return values
