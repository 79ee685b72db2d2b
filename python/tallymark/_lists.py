"""Lists, and the columns of a frame, as one array in which no value has changed."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Operand
from ._dispatch import must_see
from ._libraries import kind_of

_STRINGS = (str, bytes)
_INTEGERS = (int, np.integer, np.bool)
# NumPy converts these on its own, or makes an array of a type that the binding refuses.
_SCALARS = (int, float, complex, str, bytes, np.generic, type(None))


def read(subject: str, x: Sequence[Any], read_part: Callable[[str, Any], Operand]) -> Operand:
    """`read_part` is for an item that is an array or a column of some library."""
    items = x if isinstance(x, (list, tuple)) else list(x)
    try:
        types, wide, by_dtype = _core.survey(items)
        if any(issubclass(each, _STRINGS) for each in types):
            # NumPy would turn numbers into text, and drop NULs at the end.
            return _read_objects(subject, items)
        is_plain = all(issubclass(each, _SCALARS) for each in types)
        if (not is_plain or type(None) in types) and _are_all_missing(items, types):
            return _read_objects(subject, items)
        array = _joined(subject, x, np.asarray, items) if is_plain else None
    except ValueError as error:
        raise ValueError(f"{subject} is not a rectangular array: {error}") from None

    if array is None:
        for item in items:
            require_bare_numbers(f"{subject} holds what", item)
            if "torch" in sys.modules and must_see(sys.modules["torch"], item):
                raise TypeError(f"{subject} holds tensors that torch is tracing; stack them first")
        parts = [read_part(f"{subject}[{i}]", item) for i, item in enumerate(items)]
        return stack(subject, x, parts, axis=0)
    if array.dtype.kind == "O":
        raise TypeError(f"{subject} is {kind_of(x)} of the unsupported type object")
    _require_one_kind_of_time(subject, x, types)
    if array.dtype.kind == "f" and types:
        _require_exact(subject, x, array.dtype, types, wide)
    for dtype, alike in by_dtype.items():
        if dtype != array.dtype:
            _require_kept(subject, x, np.concatenate(alike, axis=None), array)
    return _core.numpy_operand(subject, array, untyped=not types)


def _read_objects(subject: str, items: Sequence[Any]) -> Operand:
    operand = _core.numpy_operand(subject, np.array(items, object))
    operand.finish_with(as_fixed_width)
    return operand


def _are_all_missing(items: Sequence[Any], types: set[type]) -> bool:
    pandas = sys.modules.get("pandas")
    markers = {type(getattr(pandas, name, None)) for name in ("NA", "NaT")} | {type(None)}
    return types <= {float, np.float64, *markers} and all(
        type(item) in markers or (isinstance(item, float) and math.isnan(item))
        for item in np.array(items, object).flat
    )


def stack(subject: str, x: Any, parts: list[Operand], axis: int) -> Operand:
    """Copy the parts of `x` into one array of a common type, along a new axis 0 or 1."""
    if not parts:
        return _core.numpy_operand(subject, np.empty((0, 0)), untyped=True)
    for part in parts:
        if part.has_strings:
            raise TypeError(
                f"{subject} is {kind_of(x)} that holds strings or objects, an unsupported type "
                "here; group_by takes columns of any types"
            )
        if part.is_on_gpu or part.is_ordered:
            what = part.place if part.is_on_gpu else "an ordered categorical"
            raise TypeError(f"{subject} is {kind_of(x)} that holds {what}; pass that on its own")
    arrays, masks = zip(*map(_values_and_mask, parts), strict=True)
    _require_one_kind_of_time(subject, x, {array.dtype.type for array in arrays})
    try:
        values = _joined(subject, x, np.stack, arrays)
    except ValueError as error:
        raise ValueError(f"{subject} is not a rectangular array: {error}") from None
    if values.dtype.kind in "mM":
        for i, array in enumerate(arrays):
            if array.dtype != values.dtype:
                _require_kept(subject, x, array, values[i])
    values = values.swapaxes(0, axis)
    if values.dtype.kind == "f":
        wide = [array for array in arrays if array.dtype.kind in "iu"]
        _require_exact(subject, x, values.dtype, {array.dtype.type for array in arrays}, wide)
    if all(mask is None for mask in masks):
        return _core.numpy_operand(subject, values)
    none = np.zeros(arrays[0].shape, bool)
    missing = np.stack([none if mask is None else mask for mask in masks]).swapaxes(0, axis)
    return _core.masked_operand(subject, values, missing)


def as_fixed_width(objects: NDArray[Any]) -> NDArray[Any]:
    """Return strings as `numpy.asarray` does a list of them, unless that would lose anything.

    Missing ones become None.
    """
    items = objects.tolist()
    if not all(issubclass(each, _STRINGS) for each in set(map(type, objects.flat))):
        missing = [not isinstance(item, _STRINGS) for item in objects.flat]
        objects[np.reshape(missing, objects.shape)] = None
        return objects
    fixed = np.array(items) if objects.size else objects.astype(str)
    return fixed if fixed.tolist() == items else objects


def _joined(subject: str, x: Any, join: Callable[[Any], NDArray[Any]], items: Any) -> NDArray[Any]:
    try:
        return join(items)
    except (TypeError, OverflowError) as error:
        raise TypeError(f"{subject} is {kind_of(x)} with no common type: {error}") from None


def keeps_values(converted: NDArray[Any], values: NDArray[Any]) -> bool:
    """NumPy's common type may wrap or round times, and round or respell the fields of records."""
    try:
        return not _core.isin(values, converted, invert=True, axis=None, equal_nan=True).any()
    except TypeError:
        return False


def _require_kept(subject: str, x: Any, part: NDArray[Any], whole: NDArray[Any]) -> None:
    if not keeps_values(whole, part):
        raise TypeError(
            f"{subject} is {kind_of(x)} that holds {part.dtype}, whose values would change in the "
            f"common type {whole.dtype}; give it one type"
        )


def _require_one_kind_of_time(subject: str, x: Any, types: set[type]) -> None:
    if len(types) > 1 and not types.isdisjoint((np.datetime64, np.timedelta64)):
        names = " and ".join(sorted(each.__name__ for each in types))
        raise TypeError(f"{subject} is {kind_of(x)} that mixes times with another type: {names}")


def require_bare_numbers(subject: str, x: Any) -> None:
    """Refuse an array that gives its numbers a meaning of its own, such as a unit."""
    kind = type(x)
    if issubclass(kind, np.ndarray) and kind.__array_ufunc__ is not np.ndarray.__array_ufunc__:
        raise TypeError(
            f"{subject} is {kind_of(x)}, whose numbers have a meaning that would be lost; "
            "pass a plain array"
        )


def _values_and_mask(part: Operand) -> tuple[NDArray[Any], NDArray[np.bool] | None]:
    values, mask = part.arrays()
    if part.nan_is_missing and (nans := np.isnan(values)).any():
        return values, nans
    return values, mask


def _require_exact(
    subject: str, x: Any, floats: np.dtype[Any], types: Iterable[type], wide: Iterable[Any]
) -> None:
    """Refuse floats that were made of integers alone, or that have rounded one of `wide`."""
    if all(issubclass(each, _INTEGERS) for each in types) or not all(map(_is_float64, wide)):
        raise TypeError(
            f"{subject} is {kind_of(x)} of integers that NumPy would turn into {floats}, "
            "which can merge them; give it one integer type"
        )


def _is_float64(integers: Any) -> bool:
    if not isinstance(integers, np.ndarray):
        return int(integers) == float(integers)
    floats = integers.astype(np.float64)
    # The largest integers round up to a float that their type cannot hold.
    return bool((floats < np.iinfo(integers.dtype).max + 1).all()) and np.array_equal(
        floats.astype(integers.dtype), integers
    )
