"""An argument of `group_by`: the columns that it stands for, and its rows in its own kind."""

import sys
from typing import Any, NamedTuple

import numpy as np

from . import _columns, _core, _inputs
from ._core import Operand
from ._libraries import class_of


class Key:
    def __init__(self, subject: str, x: Any) -> None:
        self.subject = subject
        self._x = x
        found = (
            _core.numpy_operand(subject, x)
            if type(x) is np.ndarray
            else _columns.read_fields(subject, x)
        )
        if found is None:
            found = _inputs.read(subject, x, differentiable=False)
        self._is_frame = type(found) is list
        self._operands = found if isinstance(found, list) else [found]
        if not self._operands:
            raise ValueError(f"{subject} has no columns")
        self._has_rows = False
        for operand in self._operands:
            if operand.is_on_gpu:
                raise TypeError(f"{subject} is {operand.place}, and group_by runs on the CPU only")
            shape = operand.shape
            if len(shape) != 1:
                if len(shape) != 2 or shape[1] == 0:
                    raise ValueError(
                        f"{subject} has the shape {tuple(shape)}; it must be a column, or rows of "
                        "at least one"
                    )
                self._has_rows = True
            self.size = shape[0]

    def columns(self, alone: bool) -> list[Operand]:
        """Rows of numbers stay whole if there is no other key."""
        if not self._has_rows or (alone and not self._is_frame and self._operands[0].is_plain):
            return self._operands
        return [column for operand in self._operands for column in self._split(operand)]

    def _split(self, operand: Operand) -> list[Operand]:
        if len(operand.shape) == 1:
            return [operand]
        if isinstance(self._x, class_of("torch", "Tensor")):
            return [_inputs.read(self.subject, column, False) for column in self._x.unbind(1)]
        values, missing = operand.arrays()
        if missing is None:
            return [_core.numpy_operand(self.subject, column) for column in values.T]
        pairs = zip(values.T, missing.T, strict=True)
        return [_core.masked_operand(self.subject, *pair) for pair in pairs]

    def first_rows(self, groups: _core.Groups) -> Any:
        x = self._x
        if type(x) is np.ndarray:
            index = np.asarray(groups.index())
            if x.dtype.kind in "SUT" and x.dtype.isnative and x.ndim == 1:
                return _core.values_at(self._operands[0], index)
            return x[index]
        library = type(x).__module__.partition(".")[0]
        if library == "pyarrow" and hasattr(x, "take"):
            return _take_from_pyarrow(x, groups, self._operands)
        if isinstance(x, class_of("torch", "Tensor")):
            return x[groups.index()]
        index = np.asarray(groups.index())
        if library == "polars":
            # It would search signed positions for their extremes, three times.
            return x[index.astype(np.uint32) if self.size < 2**32 else index]
        if isinstance(x, np.ndarray):
            return x[index]
        if _columns.is_pandas(x):
            return x.take(index)
        columns = [_as_numpy(operand, index) for operand in self._operands]
        return tuple(columns) if self._is_frame else columns[0]


def _as_numpy(operand: Operand, index: Any) -> Any:
    if operand.has_strings and len(operand.shape) == 1:
        return _core.values_at(operand, index)
    values, missing = operand.arrays()
    if missing is None:
        return operand.finish(values[index])
    return np.ma.masked_array(values[index], missing[index])


def _take_from_pyarrow(x: Any, groups: _core.Groups, operands: list[Operand]) -> Any:
    """Its own `take` has one thread, lacks views and runs, and joins at most 2 GiB of text."""
    pyarrow = sys.modules["pyarrow"]
    if isinstance(x, (pyarrow.Table, pyarrow.RecordBatch)):
        pairs = zip(x.columns, operands, strict=True)
        columns = [_take_from_pyarrow(column, groups, [operand]) for column, operand in pairs]
        return type(x).from_arrays(columns, schema=x.schema)
    kind = x.type
    if isinstance(x, pyarrow.DictionaryArray):
        codes = x.indices
        codes = _take_from_pyarrow(codes, groups, [_inputs.read("group_by: a key", codes)])
        return type(x).from_buffers(kind, len(codes), codes.buffers(), x.dictionary)
    if kind.id not in _STORAGE:
        _STORAGE[kind.id] = _storage_of(pyarrow, kind)
    storage = _STORAGE[kind.id]
    if storage and (parts := groups.arrow_buffers(operands[0], storage.offset_bytes)):
        buffers = [None if part is None else pyarrow.py_buffer(part) for part in parts]
        values = pyarrow.Array.from_buffers(storage.made_as or kind, len(groups), buffers)
        if storage.made_as:
            values = values.cast(kind)
    else:
        index = np.asarray(groups.index())
        try:
            return x.take(index)
        except (pyarrow.ArrowNotImplementedError, pyarrow.ArrowInvalid):
            if pyarrow.types.is_struct(kind) or pyarrow.types.is_dictionary(kind):
                raise
        values = pyarrow.array(_as_numpy(operands[0], index).tolist(), kind)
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
