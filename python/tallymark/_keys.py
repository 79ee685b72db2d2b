"""An argument of `group_by`: the columns that it stands for, and its rows in its own kind."""

import sys
from typing import Any, NamedTuple

import numpy as np

from . import _columns, _core, _inputs
from ._core import Operand
from ._libraries import class_of


def read(subject: str, x: Any) -> Operand | list[Operand]:
    if type(x) is np.ndarray:
        return _core.numpy_operand(subject, x)
    found = _columns.read_fields(subject, x)
    return _inputs.read(subject, x, differentiable=False) if found is None else found


def first_rows(x: Any, found: Any, groups: _core.Groups) -> Any:
    """`found` is what `read` gave for `x`."""
    if type(x) is np.ndarray:
        index = np.asarray(groups.index())
        if x.dtype.kind in "SUT" and x.dtype.isnative and x.ndim == 1:
            return _core.values_at(found, index)
        return x[index]
    library = type(x).__module__.partition(".")[0]
    if library == "pyarrow" and hasattr(x, "take"):
        return _take_from_pyarrow(x, found, groups)
    if isinstance(x, class_of("torch", "Tensor")):
        return x[groups.index()]
    index = np.asarray(groups.index())
    if library == "polars":
        # It converts any other positions slowly, and searches signed ones for their extremes.
        unsigned = index.astype(np.uint32) if groups.rows() < 2**32 else index
        return x[sys.modules["polars"].Series(unsigned)]
    if isinstance(x, np.ndarray):
        return x[index]
    if type(x) is class_of("pandas", "Series"):
        return _take_from_series(x, groups, index)
    if _columns.is_pandas(x):
        return x.take(index)
    if isinstance(found, list):
        return tuple([_as_numpy(operand, index) for operand in found])
    return _as_numpy(found, index)


def _as_numpy(operand: Operand, index: Any) -> Any:
    if operand.has_strings and len(operand.shape) == 1:
        return _core.values_at(operand, index)
    values, missing = operand.arrays()
    if missing is None:
        return operand.finish(values[index])
    return np.ma.masked_array(values[index], missing[index])


def _take_from_series(x: Any, groups: _core.Groups, index: Any) -> Any:
    """On a small input, its own `take` is slower than making a Series from its parts."""
    # That one hands on attributes and flags, and may copy nothing if all rows stay.
    if x.attrs or not x.flags.allows_duplicate_labels or not len(index) < len(x) == groups.rows():
        return x.take(index)
    pandas = sys.modules["pandas"]
    array, dtype = x.array, x.dtype
    if isinstance(array, pandas.arrays.ArrowStringArray):
        # Read again, since an assignment replaces the chunks.
        chunks = array.__arrow_array__()
        taken = _take_from_pyarrow(chunks, read("group_by: a key", chunks), groups)
        values = dtype.__from_arrow__(taken)
    else:
        values = array.take(index)
    return pandas.Series(values, x.index.take(index), dtype, x.name, copy=False)


def _take_from_pyarrow(x: Any, found: Any, groups: _core.Groups) -> Any:
    """Its own `take` has one thread, lacks views and runs, and joins at most 2 GiB of text."""
    pyarrow = sys.modules["pyarrow"]
    if type(found) is list and isinstance(x, (pyarrow.Table, pyarrow.RecordBatch)):
        columns = [_take_from_pyarrow(*pair, groups) for pair in zip(x.columns, found, strict=True)]
        return type(x).from_arrays(columns, schema=x.schema)
    kind = x.type
    if kind.id not in _STORAGE:
        _STORAGE[kind.id] = _storage_of(pyarrow, kind)
    storage = _STORAGE[kind.id]
    # The operand has lost the difference between a null code and the code of a null.
    has_codes = type(x) is pyarrow.DictionaryArray and x.dictionary.null_count == 0
    offset_bytes, made_as = storage or (0, None)
    if (storage or has_codes) and (parts := groups.arrow_buffers(found, offset_bytes)):
        buffers = [None if part is None else pyarrow.py_buffer(part) for part in parts]
        if has_codes:
            return x.from_buffers(kind, len(groups), buffers, x.dictionary)
        if made_as is None:
            values = pyarrow.Array.from_buffers(kind, len(groups), buffers)
        else:
            values = pyarrow.Array.from_buffers(made_as, len(groups), buffers).cast(kind)
    else:
        index = np.asarray(groups.index())
        try:
            return x.take(index)
        except (pyarrow.ArrowNotImplementedError, pyarrow.ArrowInvalid):
            if pyarrow.types.is_struct(kind) or pyarrow.types.is_dictionary(kind):
                raise
        values = pyarrow.array(_as_numpy(found, index).tolist(), kind)
    return pyarrow.chunked_array([values]) if isinstance(x, pyarrow.ChunkedArray) else values


class _Storage(NamedTuple):
    offset_bytes: int
    made_as: Any = None  # Another type, from which it is cast.


# By the id of a type of pyarrow's. None for one that the binding does not write.
_STORAGE: dict[int, _Storage | None] = {}


def _storage_of(pyarrow: Any, kind: Any) -> _Storage | None:
    types = pyarrow.types
    numbers = (types.is_integer, types.is_floating, types.is_timestamp, types.is_duration)
    if any(is_such(kind) for is_such in numbers):
        return _Storage(0)
    strings = {
        "string": _Storage(4),
        "binary": _Storage(4),
        "large_string": _Storage(8),
        "large_binary": _Storage(8),
        "string_view": _Storage(4, pyarrow.string()),
        "binary_view": _Storage(4, pyarrow.binary()),
    }
    return strings.get(str(kind))
