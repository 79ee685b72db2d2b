"""Anything but a plain NumPy array, as an operand. The binding calls these functions.

`subject` is how an error begins, as in "max: x".
"""

import functools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _columns, _core, _cupy, _lists
from ._core import Operand
from ._libraries import class_of, kind_of


@functools.cache
def _tensors() -> Any:
    """An import statement in each call would cost as much as a small operator."""
    from . import _tensors as module

    return module


def read(subject: str, x: Any, differentiable: bool = True) -> Operand:
    """`differentiable` says whether a result that is made from `x` would have a gradient."""
    if isinstance(x, class_of("torch", "Tensor")):
        return cast(Operand, _tensors().read(subject, x, differentiable))
    if isinstance(x, (np.ndarray, np.generic)):
        return _read_numpy(subject, x)
    if isinstance(x, (list, tuple, deque, range)):
        return _lists.read(subject, x, read)
    if isinstance(x, class_of("cupy", "ndarray")):
        return _cupy.read(subject, x)
    if isinstance(x, Operand):
        return x
    if (column := _columns.read(subject, x)) is not None:
        return column
    # The `__array__` of these two would drop the mask of what they wrap.
    if isinstance(x, class_of("xarray", "DataArray")):
        return read(subject, x.data)
    if hasattr(type(x), "__dask_graph__") and hasattr(x, "_meta"):
        read(subject, x._meta)
        return read(subject, x.compute())
    return _read_by_protocol(subject, x)


def _read_numpy(subject: str, x: Any) -> Operand:
    if type(x) is not np.ndarray and hasattr(type(x), "mask"):
        raise TypeError(
            f"{subject} is a masked array ({type(x).__name__}); pass its compressed() or filled()"
        )
    return _core.numpy_operand(subject, np.asarray(x))


def _read_by_protocol(subject: str, x: Any) -> Operand:
    if not hasattr(x, "__array__"):
        if hasattr(x, "__dlpack__"):
            return _core.dlpack_operand(subject, x.__dlpack__(), None)
        if isinstance(x, Sequence) and not _is_one_object_to_numpy(x):
            return _lists.read(subject, x, read)
    try:
        array = np.asanyarray(x)
    except MemoryError:
        raise
    except Exception as error:
        raise TypeError(f"{subject} is {kind_of(x)} that NumPy cannot read: {error}") from error
    if array.dtype.kind == "O" and not hasattr(x, "__array__"):
        raise TypeError(f"{subject} is {kind_of(x)} of the unsupported type object")
    return _read_numpy(subject, array)


def _is_one_object_to_numpy(x: Any) -> bool:
    try:
        memoryview(x)
    except TypeError:
        return isinstance(x, str)
    return True


def read_records(subject: str, x: NDArray[Any]) -> Operand:
    """Without fields, all records are equal."""
    fields = list(_fields_of(subject, x, x.ndim))
    fields = fields or [_core.numpy_operand(subject, np.broadcast_to(False, x.shape))]
    return _core.records_operand(x, fields)


def _fields_of(subject: str, x: NDArray[Any], rank: int) -> Iterator[Operand]:
    if x.ndim > rank:
        for place in np.ndindex(x.shape[rank:]):
            yield from _fields_of(subject, x[(..., *place)], rank)
    elif x.dtype.names is None:
        yield _core.numpy_operand(subject, x)
    else:
        for name in x.dtype.names:
            yield from _fields_of(f"{subject}[{name!r}]", x[name], rank)


def columns_of(subject: str, rows: Operand) -> list[Operand]:
    values, missing = rows.arrays()
    if missing is None:
        return [_core.numpy_operand(subject, column) for column in values.T]
    return [_core.masked_operand(subject, *pair) for pair in zip(values.T, missing.T, strict=True)]


def names_of(x: NDArray[Any]) -> tuple[Any, ...] | None:
    """Return all that records must share to be compared, or None if `x` has none.

    A field is its name or, if it is an array or a record, (name, shape, the names within).
    """
    if x.dtype.names is None:
        return None
    fields = ((name, x[name].shape[x.ndim :], names_of(x[name])) for name in x.dtype.names)
    return tuple(field[0] if field[1:] == ((), None) else field for field in fields)


def take(x: NDArray[Any], positions: NDArray[np.int64], axis: int | None) -> Any:
    """As `numpy.take`, which would first copy all of a strided array."""
    if axis is None:
        return x[np.unravel_index(positions, x.shape)]
    return x[(slice(None),) * (axis % x.ndim) + (positions,)]


def read_output(subject: str, x: Any) -> Operand:
    """For an array that is to be written."""
    if isinstance(x, class_of("torch", "Tensor")):
        return cast(Operand, _tensors().read_output(subject, x))
    if not isinstance(x, (np.ndarray, class_of("cupy", "ndarray"))):
        raise TypeError(f"{subject} is {kind_of(x)}; it must be an array or a tensor")
    operand = read(subject, x)
    _lists.require_bare_numbers(subject, x)
    return operand


def read_dtype(function: str, dtype: Any) -> np.dtype[Any] | _core.DType:
    """For whatever `numpy.dtype` takes, or a type of torch."""
    try:
        if isinstance(dtype, class_of("torch", "dtype")):
            return cast(_core.DType, _tensors().DTYPES[dtype])
        return cast(np.dtype[Any], np.dtype(dtype))
    except (KeyError, TypeError, ValueError, SyntaxError):
        raise TypeError(f"{function}: dtype is {dtype!r}, which is not supported") from None


def home_like(like: Any, device: Any) -> _core.Home | None:
    """Return where the result of `full` goes, or None for NumPy."""
    subject = "full: like"
    if isinstance(like, class_of("torch", "Tensor")):
        return cast(_core.Home, _tensors().home_of(subject, like, device))
    if isinstance(like, class_of("cupy", "ndarray")):
        return _cupy.home_of(subject, like.device if device is None else _cupy.device_of(device))
    if like is not None and not isinstance(like, np.ndarray):
        raise TypeError(f"{subject} is {kind_of(like)}; it must be an array or a tensor")
    if device not in (None, "cpu"):
        raise ValueError(
            f"full: device is {device!r}; for a NumPy array it must be 'cpu', and `like` chooses "
            "another kind"
        )
    return None
