"""The operators as torch custom ops: each a plain call, and a rule for its results' shapes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.library import custom_op
from torch.types import Number

import tallymark as tm

# On a GPU such an op may wait for its stream, which a CUDA graph cannot hold.
_MAY_WAIT = (torch.Tag.cudagraph_unsafe,)


def _dense(outputs: Any) -> list[Tensor]:
    """A graph must know its strides in advance, where a plain call's follow the input's."""
    return [each.contiguous() for each in (outputs if isinstance(outputs, tuple) else [outputs])]


def _integers(x: Tensor, shape: Sequence[Any]) -> Tensor:
    return x.new_empty(shape, dtype=torch.int64)


def _resized(x: Tensor, axis: int, size: Any) -> list[Any]:
    shape = list(x.shape)
    shape[axis] = size
    return shape


def _unknown_size() -> Any:
    return torch.library.get_ctx().new_dynamic_size()


@custom_op("tallymark::unique", mutates_args=(), tags=_MAY_WAIT)
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> list[Tensor]:
    wanted = return_index, return_inverse, return_counts
    return _dense(tm.unique(x, *wanted, axis, equal_nan=equal_nan, sorted=sorted))


@unique.register_fake
def _unique_shapes(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    **_: bool,
) -> list[Tensor]:
    count = _unknown_size()
    outputs = [x.new_empty([count] if axis is None else _resized(x, axis, count))]
    if return_index:
        outputs.append(_integers(x, [count]))
    if return_inverse:
        outputs.append(_integers(x, x.shape if axis is None else [x.shape[axis]]))
    if return_counts:
        outputs.append(_integers(x, [count]))
    return outputs


@custom_op("tallymark::unique_consecutive", mutates_args=(), tags=_MAY_WAIT)
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> list[Tensor]:
    return _dense(
        tm.unique_consecutive(x, return_inverse, return_counts, axis, equal_nan=equal_nan)
    )


@unique_consecutive.register_fake
def _consecutive_shapes(x: Tensor, *options: Any, **_: bool) -> Any:
    return _unique_shapes(x, False, *options)


@custom_op("tallymark::unique_padded", mutates_args=())
def unique_padded(
    x: Tensor, size: int | None = None, fill_value: Number = 0, *, equal_nan: bool = True
) -> list[Tensor]:
    return list(tm.unique_padded(x, size, fill_value, equal_nan=equal_nan))


@unique_padded.register_fake
def _padded_shapes(x: Tensor, size: int | None = None, *_: Any, **__: bool) -> list[Tensor]:
    shape = [x.numel() if size is None else size]
    return [x.new_empty(shape), _integers(x, shape), _integers(x, x.shape), _integers(x, [])]


@custom_op("tallymark::bincount", mutates_args=(), tags=_MAY_WAIT)
def bincount(
    x: Tensor,
    weights: Tensor | None = None,
    minlength: int = 0,
    *,
    length: int | None = None,
    out_of_range: str = "raise",
    axis: int | None = None,
    dtype: torch.dtype | None = None,
    exact: bool = True,
) -> Tensor:
    options: Any = {"length": length, "out_of_range": out_of_range, "axis": axis, "exact": exact}
    return _dense(tm.bincount(x, weights, minlength, dtype=dtype, **options))[0]


@bincount.register_fake
def _bincount_shape(x: Tensor, weights: Tensor | None = None, *_: int, **options: Any) -> Tensor:
    dtype = torch.int64
    if weights is not None and weights.is_floating_point():
        dtype = torch.promote_types(weights.dtype, torch.float32)
    bins = _unknown_size() if options.get("length") is None else options["length"]
    axis = 0 if options.get("axis") is None else options["axis"]
    return x.new_empty(_resized(x, axis, bins), dtype=options.get("dtype") or dtype)


def _reduced(x: Tensor, axis: Sequence[int] | None = None, *, keepdims: bool = False) -> Tensor:
    gone = range(x.dim()) if axis is None else [each % max(x.dim(), 1) for each in axis]
    return x.new_empty(
        [1 if i in gone else size for i, size in enumerate(x.shape) if keepdims or i not in gone]
    )


def _places(x: Tensor, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    return _integers(x, _reduced(x, None if axis is None else [axis], keepdims=keepdims).shape)


def _register_extremes(name: str) -> None:
    values_of, places_of = getattr(tm, name), getattr(tm, f"arg{name}")

    @custom_op(f"tallymark::{name}", mutates_args=())
    def values(x: Tensor, axis: Sequence[int] | None = None, *, keepdims: bool = False) -> Tensor:
        return _dense(values_of(x, None if axis is None else tuple(axis), keepdims=keepdims))[0]

    @custom_op(f"tallymark::arg{name}", mutates_args=())
    def places(x: Tensor, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        return _dense(places_of(x, axis, keepdims=keepdims))[0]

    values.register_fake(_reduced)
    places.register_fake(_places)


_register_extremes("max")
_register_extremes("min")


@custom_op("tallymark::minmax", mutates_args=())
def minmax(
    x: Tensor, axis: Sequence[int] | None = None, *, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    low, high = _dense(tm.minmax(x, None if axis is None else tuple(axis), keepdims=keepdims))
    return low, high


@minmax.register_fake
def _minmax_shapes(*arguments: Any, **options: Any) -> tuple[Tensor, Tensor]:
    return _reduced(*arguments, **options), _reduced(*arguments, **options)


@custom_op("tallymark::sign", mutates_args=())
def sign(x: Tensor) -> Tensor:
    result = torch.empty_like(x)
    tm.sign(x, out=result)
    return result


sign.register_fake(lambda x: torch.empty_like(x))


@custom_op("tallymark::fill", mutates_args=["x"])
def fill(x: Tensor, value: Number) -> None:
    tm.fill(x, value)


@custom_op("tallymark::fill_from", mutates_args=["x"])
def fill_from(x: Tensor, value: Tensor) -> None:
    tm.fill(x, value)
