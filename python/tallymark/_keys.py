"""An argument of `group_by`: the columns that it stands for, and its rows in its own kind."""

import sys
from typing import Any

import numpy as np

from . import _columns, _core, _inputs
from ._core import Operand
from ._libraries import class_of


class Key:
    def __init__(self, subject: str, x: Any) -> None:
        self.subject = subject
        self._x = x
        found = None if type(x) is np.ndarray else _columns.read_fields(subject, x)
        if found is None:
            found = _inputs.read(subject, x, differentiable=False)
        if isinstance(found, list) and not found:
            raise ValueError(f"{subject} has no columns")
        self._is_frame = isinstance(found, list)
        self.operands = found if isinstance(found, list) else [found]
        for operand in self.operands:
            if operand.is_on_gpu:
                raise TypeError(f"{subject} is {operand.place}, and group_by runs on the CPU only")
            if len(operand.shape) not in (1, 2) or 0 in operand.shape[1:]:
                raise ValueError(
                    f"{subject} has the shape {tuple(operand.shape)}; it must be a column, or rows "
                    "of at least one"
                )
        first = self.operands[0]
        self.size = first.shape[0]
        self.is_matrix = not self._is_frame and len(first.shape) == 2 and first.is_plain

    def columns(self) -> list[Operand]:
        return [column for operand in self.operands for column in self._split(operand)]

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

    def rows_at(self, index: Any) -> Any:
        x = self._x
        if type(x) is np.ndarray and x.dtype.kind in "SU" and x.dtype.isnative and x.ndim == 1:
            return _core.values_at(self.operands[0], np.asarray(index))
        if isinstance(x, class_of("torch", "Tensor")):
            return x[index]
        index = np.asarray(index)
        library = type(x).__module__.partition(".")[0]
        if isinstance(x, np.ndarray) or library == "polars":
            return x[index]
        if _columns.is_pandas(x):
            return x.take(index)
        if library == "pyarrow" and hasattr(x, "take"):
            return _take_from_pyarrow(x, index, self.operands)
        columns = [_as_numpy(operand, index) for operand in self.operands]
        return tuple(columns) if self._is_frame else columns[0]


def _as_numpy(operand: Operand, index: Any) -> Any:
    if operand.has_strings and len(operand.shape) == 1:
        return _core.values_at(operand, index)
    values, missing = operand.arrays()
    if missing is None:
        return operand.finish(values[index])
    return np.ma.masked_array(values[index], missing[index])


def _take_from_pyarrow(x: Any, index: Any, operands: list[Operand]) -> Any:
    """Its own `take` lacks views and runs, and joins chunks of text into one of at most 2 GiB."""
    pyarrow = sys.modules["pyarrow"]
    if isinstance(x, pyarrow.Table | pyarrow.RecordBatch):
        pairs = zip(x.columns, operands, strict=True)
        columns = [_take_from_pyarrow(column, index, [operand]) for column, operand in pairs]
        return type(x).from_arrays(columns, schema=x.schema)
    try:
        return x.take(index)
    except (pyarrow.ArrowNotImplementedError, pyarrow.ArrowInvalid):
        if pyarrow.types.is_struct(x.type) or pyarrow.types.is_dictionary(x.type):
            raise
    values = pyarrow.array(_as_numpy(operands[0], index).tolist(), x.type)
    return pyarrow.chunked_array([values]) if isinstance(x, pyarrow.ChunkedArray) else values
