"""A record for each of torch's custom ops: its schema, shapes, rule for `vmap` and gradient."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _core, _gradients

_Function = Callable[..., Any]


class Gradient(NamedTuple):
    """Of an op's one differentiable argument."""

    backward: _Function
    needs: Callable[..., tuple[str, ...]]
    """From the arguments to the names of the tensors to keep, which may include "results"."""


class Op(NamedTuple):
    """Each function gets all of the schema's arguments, by name."""

    signature: str
    run: _Function
    shapes: _Function
    """Makes empty results. Without data it has to give their shapes and strides."""
    batched: _Function
    """For `vmap`. It also gets the op, and its tensors have the batch as their first axis."""
    differentiable: tuple[str, ...] = ("x",)
    """The arguments from which a result would get a gradient."""
    may_wait: bool = False
    """Whether on a GPU it may wait for its stream, which a CUDA graph cannot hold."""
    gradient: Gradient | None = None
    """Without it, a differentiable argument must not require one."""


def _dense(outputs: Any) -> Any:
    """A graph must know its strides in advance, where a plain call's follow the input's."""
    return outputs.contiguous() if isinstance(outputs, Tensor) else tuple(map(_dense, outputs))


def _listed(function: _Function) -> _Function:
    def run(**arguments: Any) -> list[Tensor]:
        outputs = _dense(function(**arguments))
        return [outputs] if isinstance(outputs, Tensor) else list(outputs)

    return run


def _integers(x: Tensor, shape: Sequence[Any]) -> Tensor:
    return x.new_empty(shape, dtype=torch.int64)


def _resized(x: Tensor, axis: int, size: Any) -> list[Any]:
    shape = list(x.shape)
    shape[axis] = size
    return shape


def _unknown_size() -> Any:
    return torch.library.get_ctx().new_dynamic_size()


def _past_batch(axis: int) -> int:
    return axis + 1 if axis >= 0 else axis


def _require_axis(x: Tensor, axis: int) -> None:
    """A negative axis must not reach the batch."""
    if axis < 1 - x.dim():
        raise IndexError(f"axis {axis} is out of bounds for x of dimension {x.dim() - 1}")


def _sizes_differ(op: Any, **_: Any) -> None:
    raise ValueError(
        f"{op.__name__}: under vmap, each sample's result would have its own size; "
        "unique_padded, and bincount and reduce_by with length=, have fixed ones"
    )


def _unique_shapes(
    x: Tensor,
    return_inverse: bool,
    return_counts: bool,
    axis: int | None,
    return_index: bool = False,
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


def _padded_shapes(x: Tensor, size: int | None, **_: Any) -> list[Tensor]:
    shape = [x.numel() if size is None else size]
    return [x.new_empty(shape), _integers(x, shape), _integers(x, x.shape), _integers(x, [])]


def _padded_batched(op: Any, x: Tensor, **options: Any) -> list[Tensor]:
    # An empty batch still needs the shapes of one sample.
    samples = [op(sample, **options) for sample in x] or [op(x.new_zeros(x.shape[1:]), **options)]
    return [torch.stack(outputs)[: len(x)] for outputs in zip(*samples, strict=True)]


def _lookup_batched(op: Any, x: Tensor, keys: Tensor, axis: int | None, **options: Any) -> Any:
    if len(x) == 0:
        one = op(x.new_zeros(x.shape[1:]), keys.new_zeros(keys.shape[1:]), axis=axis, **options)
        return one.new_empty([0, *one.shape])
    if keys.stride(0) == 0 and axis is None:
        return op(x, keys[0], **options)
    return torch.stack([op(*each, axis=axis, **options) for each in zip(x, keys, strict=True)])


def _lookup(function: _Function, options: str, dtype: torch.dtype) -> Op:
    return Op(
        f"(Tensor x, Tensor keys, *, {options}) -> Tensor",
        lambda **arguments: _dense(function(**arguments)),
        lambda x, axis, **_: x.new_empty(x.shape if axis is None else [x.shape[axis]], dtype=dtype),
        _lookup_batched,
        differentiable=(),
    )


def _bincount_shape(
    x: Tensor, weights: Tensor | None, length: Any, axis: int | None, dtype: Any, **_: Any
) -> Tensor:
    default = torch.int64
    if weights is not None and weights.is_floating_point():
        default = torch.promote_types(weights.dtype, torch.float32)
    bins = _unknown_size() if length is None else length
    return x.new_empty(_resized(x, axis or 0, bins), dtype=dtype or default)


def _bincount_batched(op: Any, x: Tensor, length: Any, axis: int | None, **options: Any) -> Any:
    if length is None:
        _sizes_differ(op)
    if axis is None and x.dim() != 2:
        raise ValueError("bincount: x must be 1-D unless axis is given")
    _require_axis(x, axis or 0)
    return op(x, length=length, axis=_past_batch(axis or 0), **options)


def _joint_shape(x: Sequence[Tensor], length: Any, axis: int | None, **options: Any) -> Tensor:
    flat = _bincount_shape(x[0].new_empty(0), length=0, axis=0, **options)
    if axis is None:
        return flat.new_empty(length)
    shape = list(x[0].shape)
    axis = range(len(shape))[axis]
    return flat.new_empty([*shape[:axis], *length, *shape[axis + 1 :]])


def _joint_batched(
    op: Any, x: Sequence[Tensor], weights: Any, axis: int | None, **options: Any
) -> Any:
    if axis is not None:
        _require_axis(x[0], axis)
        return op(x, weights, axis=_past_batch(axis), **options)
    arrays = [*x] if weights is None else [*x, weights]
    if any(each.shape != x[0].shape for each in arrays):
        raise ValueError("bincount: the arrays of x, and any weights, must have one shape")
    rows = [each.unsqueeze(-1).flatten(1) for each in arrays]
    return op(rows[: len(x)], None if weights is None else rows[-1], axis=1, **options)


def gives_integers(op: str) -> bool:
    return op in ("count", "argmin", "argmax")


def _reduce_by_shape(values: Tensor, op: str, length: Any, axis: int, **_: Any) -> Tensor:
    dtype = torch.int64 if gives_integers(op) else values.dtype
    if op in ("sum", "mean", "var", "std") and not values.is_floating_point():
        dtype = torch.int64 if op == "sum" else torch.float64
    groups = _unknown_size() if length is None else length
    return values.new_empty(_resized(values, axis, groups), dtype=dtype)


def _reduce_by_batched(op: Any, /, ids: Tensor, values: Tensor, axis: int, **options: Any) -> Any:
    _require_axis(values, axis)
    if ids.stride(0) == 0:
        return op(ids[0], values, axis=_past_batch(axis), **options)
    if options["length"] is None:
        _sizes_differ(op)
    return torch.stack([op(*each, axis=axis, **options) for each in zip(ids, values, strict=True)])


def _reduced_shape(x: Tensor, axis: Any, keepdims: bool) -> list[Any]:
    axes = range(x.dim()) if axis is None else [axis] if isinstance(axis, int) else axis
    gone = [each % max(x.dim(), 1) for each in axes]
    return [1 if i in gone else size for i, size in enumerate(x.shape) if keepdims or i not in gone]


def _values_batched(op: Any, x: Tensor, axis: Sequence[int] | None, keepdims: bool) -> Any:
    if axis is None or (x.dim() == 1 and list(axis) in ([0], [-1])):
        axis = range(x.dim() - 1)
    _require_axis(x, min(axis, default=0))
    return op(x, [_past_batch(each) for each in axis], keepdims=keepdims)


def _places_batched(op: Any, x: Tensor, axis: int | None, keepdims: bool) -> Any:
    if axis is None or (x.dim() == 1 and axis in (0, -1)):
        places = op(x.unsqueeze(-1).flatten(1), 1)
        return places.reshape(len(x), *[1] * (x.dim() - 1)) if keepdims else places
    _require_axis(x, axis)
    return op(x, _past_batch(axis), keepdims=keepdims)


def _axes(axis: Sequence[int] | None) -> tuple[int, ...] | None:
    return None if axis is None else tuple(axis)


def _gradient_of_extremes(skip_nan: bool) -> Gradient:
    return Gradient(partial(_gradients.extremes, skip_nan=skip_nan), lambda **_: ("x", "results"))


def _extreme(function: _Function, skip_nan: bool = False) -> Op:
    return Op(
        "(Tensor x, int[]? axis=None, *, bool keepdims=False) -> Tensor",
        lambda x, axis, keepdims: _dense(function(x, _axes(axis), out=None, keepdims=keepdims)),
        lambda x, **options: x.new_empty(_reduced_shape(x, **options)),
        _values_batched,
        gradient=_gradient_of_extremes(skip_nan),
    )


def _both_extremes(function: _Function, skip_nan: bool = False) -> Op:
    return Op(
        "(Tensor x, int[]? axis=None, *, bool keepdims=False) -> (Tensor, Tensor)",
        lambda x, axis, keepdims: _dense(function(x, _axes(axis), keepdims)),
        lambda x, **options: tuple(x.new_empty(_reduced_shape(x, **options)) for _ in range(2)),
        _values_batched,
        gradient=_gradient_of_extremes(skip_nan),
    )


def _place(function: _Function) -> Op:
    return Op(
        "(Tensor x, int? axis=None, *, bool keepdims=False) -> Tensor",
        lambda **arguments: _dense(function(**arguments, out=None)),
        lambda x, **options: _integers(x, _reduced_shape(x, **options)),
        _places_batched,
        differentiable=(),
    )


def _fill_batched(op: Any, x: Tensor, value: Any) -> None:
    if not isinstance(value, Tensor):
        op(x, value)
        return
    if len(x) > 1 and x.stride(0) == 0:
        raise ValueError("fill: under vmap, value has a batch, and so must x")
    for sample, own in zip(x, value, strict=True):
        op(sample, own)


OPS = {
    "unique": Op(
        "(Tensor x, bool return_index=False, bool return_inverse=False, bool return_counts=False, "
        "int? axis=None, *, bool equal_nan=True, bool sorted=True) -> Tensor[]",
        _listed(_core.unique),
        _unique_shapes,
        _sizes_differ,
        may_wait=True,
    ),
    "unique_consecutive": Op(
        "(Tensor x, bool return_inverse=False, bool return_counts=False, int? axis=None, *, "
        "bool equal_nan=True) -> Tensor[]",
        _listed(_core.unique_consecutive),
        _unique_shapes,
        _sizes_differ,
        may_wait=True,
    ),
    "unique_padded": Op(
        "(Tensor x, SymInt? size=None, Scalar fill_value=0, *, bool equal_nan=True) -> Tensor[]",
        _listed(_core.unique_padded),
        _padded_shapes,
        _padded_batched,
    ),
    "isin": _lookup(
        _core.isin, "bool invert=False, int? axis=None, bool equal_nan=False", torch.bool
    ),
    "index_in": _lookup(_core.index_in, "int? axis=None, bool equal_nan=True", torch.int64),
    "bincount": Op(
        "(Tensor x, Tensor? weights=None, SymInt minlength=0, *, SymInt? length=None, "
        'str out_of_range="raise", int? axis=None, ScalarType? dtype=None, bool exact=True)'
        " -> Tensor",
        partial(_core.bincount, out=None),
        _bincount_shape,
        _bincount_batched,
        differentiable=("weights",),
        may_wait=True,
        gradient=Gradient(_gradients.bincount, lambda **_: ("x",)),
    ),
    "joint_bincount": Op(
        "(Tensor[] x, Tensor? weights=None, SymInt minlength=0, *, SymInt[] length, "
        'str out_of_range="raise", int? axis=None, ScalarType? dtype=None, bool exact=True)'
        " -> Tensor",
        lambda x, length, **rest: _core.bincount(tuple(x), length=tuple(length), out=None, **rest),
        _joint_shape,
        _joint_batched,
        differentiable=("weights",),
        gradient=Gradient(_gradients.joint_bincount, lambda **_: ("x",)),
    ),
    "reduce_by": Op(
        "(Tensor ids, Tensor values, str op, *, SymInt? length=None, int axis=0, "
        'bool skip_nan=False, Scalar? fill_value=None, str out_of_range="raise", bool exact=True, '
        "int ddof=0) -> Tensor",
        lambda **arguments: _dense(_core.reduce_by(**arguments)),
        _reduce_by_shape,
        _reduce_by_batched,
        differentiable=("values",),
        gradient=Gradient(_gradients.reduce_by, _gradients.reduce_by_needs),
    ),
    "max": _extreme(_core.max),
    "min": _extreme(_core.min),
    "minmax": _both_extremes(_core.minmax),
    "nanmax": _extreme(_core.nanmax, skip_nan=True),
    "nanmin": _extreme(_core.nanmin, skip_nan=True),
    "nanminmax": _both_extremes(_core.nanminmax, skip_nan=True),
    "nanargmax": _place(_core.nanargmax),
    "nanargmin": _place(_core.nanargmin),
    "argmax": _place(_core.argmax),
    "argmin": _place(_core.argmin),
    "sign": Op(
        "(Tensor x) -> Tensor",
        lambda x: _core.sign(x, out=torch.empty_like(x)),
        lambda x: torch.empty_like(x),
        lambda op, x: op(x),
        gradient=Gradient(_gradients.sign, lambda **_: ()),
    ),
    "fill": Op("(Tensor(a!) x, Scalar value) -> ()", _core.fill, lambda **_: None, _fill_batched),
    "fill_from": Op(
        "(Tensor(a!) x, Tensor value) -> ()",
        _core.fill,
        lambda **_: None,
        _fill_batched,
        differentiable=("x", "value"),
    ),
}
# A tag belongs to a whole op, so the calls that a CUDA graph can hold need one of their own.
OPS["bincount_capturable"] = OPS["bincount"]._replace(may_wait=False)
