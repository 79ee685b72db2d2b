"""Lists, scalars, columns and array subclasses as NumPy arrays, with no value changed."""

import re
import sys
from collections import deque
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
"""A NumPy, torch or CuPy array, whichever the input was."""

_INTEGER_TYPE = re.compile(r"u?int(\d+)", re.IGNORECASE)
# NumPy may read these as plain numbers.
_DISGUISED_TYPE = re.compile(r"date|time|duration|decimal|sparse", re.IGNORECASE)
_PLAIN_ITEMS = (int, float, np.generic)


def is_tensor(x: Any) -> bool:
    """Whether `x` is a torch tensor, without importing torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def to_numpy(function: str, name: str, x: Any) -> NDArray[Any]:
    """Convert `x` as NumPy does, but refuse a conversion that could merge values or drop a mask."""
    subject = f"{function}: {name}"
    kind = type(x).__name__
    is_list = not hasattr(x, "__array__")
    try:
        array = np.asanyarray(x)
    except ValueError as error:
        raise ValueError(f"{subject} is not a rectangular array: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        raise TypeError(f"{subject} is a {kind} that NumPy cannot read: {error}") from error

    # Importing numpy.ma is slow, and no masked array exists until someone has.
    if "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"{subject} is a masked array ({kind}); pass its compressed() or filled()")
    if isinstance(x, np.ndarray | np.generic):
        return np.asarray(array)

    columns = [] if is_list else _column_types(x)
    if array.dtype.kind == "O" or any(map(_DISGUISED_TYPE.match, columns)):
        content = ", ".join(dict.fromkeys(columns)) or "object"
        raise TypeError(f"{subject} is a {kind} of the unsupported type {content}")
    if is_list and array.ndim > 0:
        _check_parts(function, name, x)
    if array.dtype.kind == "f" and (_list_merges(x, array) if is_list else _columns_merge(columns)):
        raise TypeError(
            f"{subject} is a {kind} of integers that NumPy would turn into {array.dtype}, "
            "which can merge them; drop any nulls and give it one integer type"
        )
    return np.asarray(array)


def _check_parts(function: str, name: str, x: Any) -> None:
    """Hold the arrays and columns within nested lists to the same rules."""
    if not isinstance(x, list | tuple | deque):
        return
    if all(issubclass(kind, _PLAIN_ITEMS) for kind in set(map(type, x))):
        return
    for part in x:
        if hasattr(part, "__array__"):
            to_numpy(function, name, part)
        else:
            _check_parts(function, name, part)


def _list_merges(x: Any, floats: NDArray[Any]) -> bool:
    """Whether `x` holds only integers, or one that `floats` has rounded."""
    items = np.asarray(x, dtype=object).ravel()
    kinds = set(map(type, items))
    if all(issubclass(kind, float | np.floating) for kind in kinds):
        return False
    # Zero-dimensional arrays and tensors stay whole in an array of objects.
    numbers = [item.item() if hasattr(item, "item") else item for item in items]
    if all(isinstance(number, int) for number in numbers):
        return True
    return any(
        isinstance(number, int) and number != converted
        for number, converted in zip(numbers, floats.ravel().tolist(), strict=True)
    )


def _columns_merge(columns: list[str]) -> bool:
    """Whether columns that became floats were only integers, or any of them had 64 bits."""
    bits = [int(match[1]) for match in map(_INTEGER_TYPE.match, columns) if match]
    return bool(bits) and (len(bits) == len(columns) or max(bits) >= 64)


def _column_types(x: Any) -> list[str]:
    """The names of the element types that a pandas, Arrow or Polars object declares."""
    # Looked up on the class, where a frame's columns cannot pose as attributes.
    if hasattr(type(x), "dtype"):
        types = [x.dtype]
    elif hasattr(type(x), "dtypes"):
        types = list(x.dtypes)
    elif hasattr(type(x), "schema"):
        types = list(getattr(x.schema, "types", ()))
    else:
        types = [x.type] if hasattr(type(x), "type") else []
    return [name for column in types for name in _element_types(column)]


def _element_types(column: Any) -> list[str]:
    """Unwrap categorical, dictionary, extension, array and struct types."""
    for wrapped in ("pyarrow_dtype", "storage_type", "value_type", "inner"):
        if hasattr(column, wrapped):
            return _element_types(getattr(column, wrapped))
    if isinstance(fields := getattr(column, "fields", None), list):
        return [name for field in fields for name in _element_types(getattr(field, "dtype", field))]
    return [str(getattr(getattr(column, "categories", None), "dtype", column))]
