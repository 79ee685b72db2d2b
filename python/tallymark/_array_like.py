"""Lists, scalars, columns and array subclasses as NumPy arrays, with no value changed."""

import re
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_INTEGER_TYPE = re.compile(r"(?:Sparse\[)?u?int(\d+)", re.IGNORECASE)


def to_numpy(function: str, x: Any) -> NDArray[Any]:
    """Convert `x` as NumPy does, but refuse a conversion that could merge values or drop a mask."""
    source = np.asanyarray(x) if hasattr(x, "__array__") else x
    if _is_masked(source):
        raise TypeError(
            f"{function}: x is a masked array ({type(source).__name__}); "
            "pass x.compressed() or x.filled(value)"
        )
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise ValueError(f"{function}: x is not a rectangular array: {error}") from None

    if array.dtype.kind == "O" and not isinstance(x, np.ndarray):
        raise TypeError(
            f"{function}: x has the unsupported type {type(x).__name__}, "
            "which NumPy reads as dtype object"
        )
    if array.dtype.kind == "f" and not isinstance(x, np.ndarray | np.generic):
        merges = _list_merges(x, array) if source is x else _columns_merge(x)
        if merges:
            raise TypeError(
                f"{function}: x is a {type(x).__name__} of integers that NumPy would turn into "
                f"{array.dtype}, which can merge them; drop any nulls and give it one integer type"
            )
    return array


def _is_masked(x: Any) -> bool:
    # Importing numpy.ma is slow, and no masked array exists until someone has.
    masked = sys.modules.get("numpy.ma")
    if masked is None:
        return False
    if isinstance(x, list | tuple):
        kinds = set(map(type, x))
        if any(issubclass(kind, masked.MaskedArray) for kind in kinds):
            return True
        return not kinds.isdisjoint((list, tuple)) and any(map(_is_masked, x))
    return isinstance(x, masked.MaskedArray)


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


def _columns_merge(x: Any) -> bool:
    """Whether a pandas, Arrow or Polars object holds only integers, or any of 64 bits."""
    matches = [_INTEGER_TYPE.match(str(_element_type(column))) for column in _column_types(x)]
    bits = [int(match[1]) for match in matches if match]
    return bool(bits) and (len(bits) == len(matches) or max(bits) >= 64)


def _column_types(x: Any) -> list[Any]:
    # Looked up on the class, where a frame's columns cannot pose as attributes.
    if hasattr(type(x), "dtype"):
        return [x.dtype]
    if hasattr(type(x), "dtypes"):
        return list(x.dtypes)
    if hasattr(type(x), "schema"):
        return list(getattr(x.schema, "types", ()))
    return [getattr(x, "type", None)]


def _element_type(column: Any) -> Any:
    """Unwrap categorical, dictionary and fixed-size list types."""
    for name in ("pyarrow_dtype", "value_type", "inner"):
        if hasattr(column, name):
            return _element_type(getattr(column, name))
    return getattr(getattr(column, "categories", None), "dtype", column)
