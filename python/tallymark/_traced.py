"""The functions of `_core` in terms of torch's custom ops, for when torch must see a call.

Under `torch.compile`, a call with arguments that no op takes leaves the graph and runs as ever.
Other tracers cannot leave theirs, so there such arguments are converted, or refused.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false, has_static_value

from . import _core
from . import torch as _registered  # noqa: F401 (it defines the ops)
from ._dispatch import is_eager
from ._gradients import reduce_by_eagerly
from ._libraries import kind_of
from ._tensors import require_no_gradient
from ._traced_arguments import (
    TRACED,
    are_differentiable,
    are_integers,
    are_tensors,
    as_dtype,
    as_integer,
    as_tensor,
    into,
    is_number,
    keeping_its_sign,
    keys_in_graph,
)

ops = torch.ops.tallymark


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_the_graph(name: str, *arguments: Any, **options: Any) -> Any:
    return getattr(_core, name)(*arguments, **options)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def call_outside(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class _Outside:
    """The functions of `_core`, which torch.compile leaves alone."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(_outside_the_graph, name)


OUTSIDE = _Outside()


def _alone_or_tuple(outputs: Any, *wanted: bool) -> Any:
    return tuple(outputs[i] for i in range(1 + sum(wanted))) if any(wanted) else outputs[0]


def unique(
    x: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    equal_nan: Any = True,
    sorted: Any = True,
    function: str = "unique",
) -> Any:
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    if torch.compiler.is_dynamo_compiling() and not (are_tensors(x) and are_integers(axis)):
        return _outside_the_graph("unique", x, *wanted, axis, equal_nan, sorted, function)
    axis = as_integer(f"{function}: axis", axis)
    outputs = ops.unique(x, *wanted, axis, equal_nan=bool(equal_nan), sorted=bool(sorted))
    return _alone_or_tuple(outputs, *wanted)


def unique_consecutive(
    x: Any, return_inverse: Any, return_counts: Any, axis: Any, equal_nan: Any
) -> Any:
    wanted = bool(return_inverse), bool(return_counts)
    if torch.compiler.is_dynamo_compiling() and not (are_tensors(x) and are_integers(axis)):
        return _outside_the_graph("unique_consecutive", x, *wanted, axis, equal_nan)
    axis = as_integer("unique_consecutive: axis", axis)
    outputs = ops.unique_consecutive(x, *wanted, axis, equal_nan=bool(equal_nan))
    return _alone_or_tuple(outputs, *wanted)


def unique_padded(x: Any, size: Any, fill_value: Any, equal_nan: Any) -> Any:
    suits = are_tensors(x) and are_integers(size, least=0) and is_number(fill_value)
    if torch.compiler.is_dynamo_compiling() and not suits:
        return _outside_the_graph("unique_padded", x, size, fill_value, equal_nan)
    fill_value = keeping_its_sign(fill_value)
    x = as_tensor("unique_padded: x", x)
    number = fill_value if is_number(fill_value) else 0
    size = as_integer("unique_padded: size", size)
    outputs = ops.unique_padded(x, size, number, equal_nan=bool(equal_nan))
    values, counts = outputs[0], outputs[1]
    if not is_number(fill_value):
        padding = torch.empty_like(values)
        fill(padding, fill_value)
        values = torch.where(counts > 0, values, padding)
    return values, counts, outputs[2], outputs[3]


def _bincount_op(x: Any, weights: Any, length: Any, out_of_range: Any, dtype: Any) -> Any:
    """On a GPU, a call waits to learn the bins, or whether a value or a total is out of range."""
    if length is None or out_of_range != "drop" or not isinstance(x, Tensor):
        return ops.bincount
    if dtype is not None and dtype.is_floating_point:
        always_fits = True
    elif weights is not None:
        always_fits = dtype is None and isinstance(weights, Tensor) and weights.is_floating_point()
    else:
        always_fits = dtype != torch.int32 or guard_or_false(x.numel() < 2**31)
    return ops.bincount_capturable if always_fits else ops.bincount


def _look_up(name: str, x: Any, keys: Any, axis: Any, **flags: bool) -> Any:
    if torch.compiler.is_dynamo_compiling():
        keys = keys_in_graph(keys) if isinstance(x, Tensor) else keys
        if not (isinstance(x, Tensor) and isinstance(keys, Tensor) and are_integers(axis)):
            return _outside_the_graph(name, x, keys, axis=axis, **flags)
    x, keys = as_tensor(f"{name}: x", x), as_tensor(f"{name}: keys", keys)
    return getattr(ops, name)(x, keys, axis=as_integer(f"{name}: axis", axis), **flags)


def isin(x: Any, keys: Any, invert: Any, axis: Any, equal_nan: Any) -> Any:
    return _look_up("isin", x, keys, axis, invert=bool(invert), equal_nan=bool(equal_nan))


def index_in(x: Any, keys: Any, axis: Any, equal_nan: Any) -> Any:
    return _look_up("index_in", x, keys, axis, equal_nan=bool(equal_nan))


def bincount(
    x: Any,
    weights: Any,
    minlength: Any,
    length: Any,
    out_of_range: Any,
    axis: Any,
    dtype: Any,
    exact: Any,
    out: Any,
) -> Any:
    is_joint = isinstance(length, tuple)
    arrays, lengths = (x, length) if is_joint else ((x,), (length,))
    if torch.compiler.is_dynamo_compiling() and not (
        all(are_differentiable(each, out) for each in arrays)
        and (weights is None or isinstance(weights, Tensor))
        and are_integers(minlength, *lengths, least=0)
        and are_integers(axis)
        and out_of_range in ("raise", "drop")
        and (dtype is None or isinstance(dtype, torch.dtype))
    ):
        given = minlength, length, out_of_range, axis, dtype, exact
        return _outside_the_graph("bincount", x, weights, *given, out)
    addends = as_tensor("bincount: weights", weights)
    if dtype is None and isinstance(out, Tensor):
        dtype = out.dtype
    elif dtype is None and addends is not weights and addends.is_floating_point():
        dtype = torch.float64
    options: dict[str, Any] = {
        "out_of_range": out_of_range,
        "axis": as_integer("bincount: axis", axis),
        "dtype": as_dtype("bincount", dtype),
        "exact": bool(exact),
    }
    tensors = [as_tensor("bincount: x", each) for each in arrays]
    bins = [as_integer("bincount: length", each) for each in lengths]
    least = as_integer("bincount: minlength", minlength)
    if is_joint:
        result = ops.joint_bincount(tensors, addends, least, length=bins, **options)
    else:
        op = _bincount_op(x, addends, length, out_of_range, options["dtype"])
        result = op(tensors[0], addends, least, length=bins[0], **options)
    return into("bincount", out, result)


def _axes(axis: Any) -> tuple[Any, ...]:
    return axis if isinstance(axis, tuple) else (axis,)


def _reduce_values(name: str, x: Any, axis: Any, keepdims: Any) -> Any:
    axes = None if axis is None else [as_integer(f"{name}: axis", each) for each in _axes(axis)]
    return getattr(ops, name)(as_tensor(f"{name}: x", x), axes, keepdims=bool(keepdims))


def _extreme(name: str) -> Callable[..., Any]:
    def reduce(x: Any, axis: Any, out: Any, keepdims: Any) -> Any:
        suits = are_differentiable(x, out) and are_integers(*_axes(axis))
        if torch.compiler.is_dynamo_compiling() and not suits:
            return _outside_the_graph(name, x, axis, out, keepdims)
        return into(name, out, _reduce_values(name, x, axis, keepdims))

    return reduce


def _place(name: str) -> Callable[..., Any]:
    def reduce(x: Any, axis: Any, out: Any, keepdims: Any) -> Any:
        suits = are_differentiable(x, out) and are_integers(axis)
        if torch.compiler.is_dynamo_compiling() and not suits:
            return _outside_the_graph(name, x, axis, out, keepdims)
        x = as_tensor(f"{name}: x", x)
        axis = as_integer(f"{name}: axis", axis)
        return into(name, out, getattr(ops, name)(x, axis, keepdims=bool(keepdims)))

    return reduce


def _both_extremes(name: str) -> Callable[..., Any]:
    def reduce(x: Any, axis: Any, keepdims: Any) -> Any:
        suits = isinstance(x, Tensor) and are_integers(*_axes(axis))
        if torch.compiler.is_dynamo_compiling() and not suits:
            return _outside_the_graph(name, x, axis, keepdims)
        extremes = _reduce_values(name, x, axis, keepdims)
        return extremes[0], extremes[1]

    return reduce


max, min, nanmax, nanmin = map(_extreme, ("max", "min", "nanmax", "nanmin"))
argmax, argmin, nanargmax, nanargmin = map(_place, ("argmax", "argmin", "nanargmax", "nanargmin"))
minmax, nanminmax = map(_both_extremes, ("minmax", "nanminmax"))


def reduce_by(
    ids: Any,
    values: Any,
    op: Any,
    length: Any,
    axis: Any,
    skip_nan: Any,
    fill_value: Any,
    out_of_range: Any,
    exact: Any,
    ddof: Any,
) -> Any:
    options = length, axis, skip_nan, fill_value, out_of_range, exact, ddof
    if not torch.compiler.is_dynamo_compiling():
        ids, values = as_tensor("reduce_by: ids", ids), as_tensor("reduce_by: values", values)
        if is_eager(torch, ids, values):
            # Within the forward pass, gradients are off and the binding would not see this.
            if isinstance(fill_value, Tensor):
                require_no_gradient("reduce_by: fill_value", fill_value)
            return reduce_by_eagerly(ids, values, op, *options)
    fills_with_number = fill_value is None or is_number(fill_value)
    if torch.compiler.is_dynamo_compiling() and not (
        isinstance(ids, Tensor)
        and isinstance(values, Tensor)
        and isinstance(op, str)
        and are_integers(length, ddof, least=0)
        and are_integers(axis)
        and fills_with_number
        and out_of_range in ("raise", "drop")
    ):
        return _outside_the_graph("reduce_by", ids, values, op, *options)
    if isinstance(fill_value, np.generic):
        fill_value = fill_value.item()
    elif not fills_with_number:
        raise TypeError(
            f"reduce_by: fill_value is {kind_of(fill_value)}; while torch traces or "
            "differentiates, it must be a number that a tensor's scalar holds"
        )
    if type(fill_value) is float and has_static_value(fill_value):
        fill_value = keeping_its_sign(fill_value)
    return ops.reduce_by(
        ids,
        values,
        op,
        length=as_integer("reduce_by: length", length),
        axis=as_integer("reduce_by: axis", axis),
        skip_nan=bool(skip_nan),
        fill_value=fill_value,
        out_of_range=out_of_range,
        exact=bool(exact),
        ddof=as_integer("reduce_by: ddof", ddof),
    )


def sign(x: Any, out: Any) -> Any:
    if torch.compiler.is_dynamo_compiling() and not are_differentiable(x, out):
        return _outside_the_graph("sign", x, out)
    return into("sign", out, ops.sign(as_tensor("sign: x", x)))


def fill(x: Any, value: Any) -> None:
    suits = are_tensors(x) and (is_number(value) or are_tensors(value))
    if torch.compiler.is_dynamo_compiling() and not suits:
        _outside_the_graph("fill", x, value)
        return
    if not isinstance(x, TRACED):
        raise TypeError(f"fill: x is {kind_of(x)}; while torch traces value, it must be a tensor")
    value = keeping_its_sign(value)
    if isinstance(value, Tensor):
        ops.fill_from(x, value)
    elif is_number(value):
        ops.fill(x, value)
    else:
        ops.fill_from(x, _constant((), value, x.dtype))


def _constant(shape: Any, value: Any, dtype: Any) -> Tensor:
    """What `full` makes of a value that is no tensor, in a form that tracers record."""
    with torch.utils._python_dispatch._disable_current_modes():
        made = _core.full(shape, value, dtype, "C", None, torch.empty(0, device="cpu"))
    return torch.ops.aten.lift_fresh_copy(made)  # type: ignore[no-any-return]


def _default_dtype(value: Any) -> torch.dtype:
    """The type that `torch.full` gives a value."""
    if isinstance(value, Tensor):
        is_bool, is_float = value.dtype == torch.bool, value.is_floating_point()
    else:
        is_bool, is_float = isinstance(value, bool), isinstance(value, (float, torch.SymFloat))
    return torch.bool if is_bool else torch.get_default_dtype() if is_float else torch.int64


def full(shape: Any, fill_value: Any, dtype: Any, order: Any, device: Any, like: Any) -> Any:
    is_scalar = is_number(fill_value) or (isinstance(fill_value, Tensor) and fill_value.dim() == 0)
    sizes = shape if isinstance(shape, (tuple, list)) else (shape,)
    if torch.compiler.is_dynamo_compiling() and not (
        isinstance(like, Tensor)
        and is_scalar
        and (is_number(fill_value) or are_tensors(fill_value))
        and are_integers(*sizes, least=0)
        and (dtype is None or isinstance(dtype, torch.dtype))
        and order in ("C", "F")
    ):
        return _outside_the_graph("full", shape, fill_value, dtype, order, device, like)
    if not isinstance(like, TRACED) or (isinstance(fill_value, Tensor) and not is_scalar):
        raise TypeError(
            "full: while torch traces fill_value, it must be a scalar, and like must be a tensor"
        )
    if order not in (None, "C", "c", "F", "f"):
        raise ValueError(f"full: order is {order!r}; it must be 'C' or 'F'")

    value = fill_value if is_scalar else _constant(np.shape(fill_value), fill_value, dtype)
    if isinstance(shape, np.ndarray):
        sizes = shape.ravel().tolist()
    # torch's own operators trace a size that is a tensor.
    sizes = [
        size if isinstance(size, Tensor) else as_integer("full: shape", size) for size in sizes
    ]
    own = (as_dtype("full", dtype) or _default_dtype(value)) if is_scalar else value.dtype
    if order in ("F", "f"):
        result = like.new_empty(sizes[::-1], dtype=own, device=device)
        result = result.permute(list(range(len(sizes)))[::-1])
    else:
        result = like.new_empty(sizes, dtype=own, device=device)
    if not is_scalar:
        return result.copy_(value)
    fill(result, value)
    return result
