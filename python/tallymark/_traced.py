"""The functions of `_core` in terms of torch's custom ops, for when torch must see a call.

Under `torch.compile`, a call with arguments that no op takes leaves the graph and runs as ever.
Other tracers cannot leave theirs, so there such arguments are converted, or refused.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._dynamo.comptime import comptime
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import AttrSource, CallFunctionNoArgsSource
from torch.fx.experimental.symbolic_shapes import guard_or_false, has_static_value

from . import _core, _inputs, _tensors
from . import torch as _registered
from ._dispatch import is_eager
from ._libraries import kind_of

ops = torch.ops.tallymark

_TRACED = (Tensor, torch.fx.Proxy)
_SYMBOLS = (torch.SymInt, torch.SymFloat, torch.fx.Proxy)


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


def _is_constant_tensor(x: Any) -> bool:
    return isinstance(x, Tensor) and not (x.requires_grad and torch.is_grad_enabled())


def _is_number(x: Any, least: int = -(2**63)) -> bool:
    """Whether an op takes it. An integer that depends on data is given the benefit of the doubt."""
    if isinstance(x, int):
        return not (guard_or_false(x < least) or guard_or_false(x >= 2**63))
    return isinstance(x, (float, *_SYMBOLS))


def _are_integers(*numbers: Any, least: int = -(2**63)) -> bool:
    return all(each is None or (type(each) is int and _is_number(each, least)) for each in numbers)


def _are_tensors(x: Any, *optional: Any) -> bool:
    return _is_constant_tensor(x) and all(
        each is None or _is_constant_tensor(each) for each in optional
    )


def _are_differentiable(x: Any, out: Any) -> bool:
    """Whether an op with a gradient takes them."""
    return isinstance(x, Tensor) and (out is None or _are_tensors(out))


def _tensor(subject: str, x: Any) -> Any:
    """Anything but a tensor is a constant to the trace."""
    if x is None or isinstance(x, _TRACED):
        return x
    operand = _inputs.read(subject, x)
    values, missing = operand.arrays()
    if missing is not None or operand.is_ordered or operand.nan_is_missing:
        raise TypeError(f"{subject} is {kind_of(x)}; while torch traces, it must be a tensor")
    return torch.from_numpy(np.array(values, values.dtype.newbyteorder("="), order="C"))


def _integer(subject: str, number: Any) -> Any:
    if number is None or isinstance(number, (int, *_SYMBOLS)):
        return number
    if not isinstance(number, Tensor):
        return operator.index(number)
    if torch._C._is_tracing():
        raise TypeError(
            f"{subject} is a tensor or its size, which torch.jit.trace would keep as a constant; "
            "pass an int if it is one"
        )
    return number.item()


def _dtype(function: str, dtype: Any) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    return getattr(torch, _inputs.read_dtype(function, dtype).name)


def _guard_the_sign(context: Any) -> None:
    """torch.compile compares floats with ==, and so would reuse the graph of 0.0 for -0.0."""
    variable = context.get_local("value")._i_will_not_complain_if_bc_breaks_VariableTracker()
    if variable.source is not None:
        text = CallFunctionNoArgsSource(AttrSource(variable.source, "hex"))
        install_guard(text.make_guard(GuardBuilder.CONSTANT_MATCH))


def _keeping_its_sign(value: Any) -> Any:
    if not (torch.compiler.is_dynamo_compiling() and type(value) is float):
        return value
    if not has_static_value(value):
        # As an op's scalar, torch would make it a constant through SymPy, which has no -0.0.
        return torch.ones((), dtype=torch.float64, device="cpu") * value
    if value == 0:
        comptime(_guard_the_sign)
    return value


def _into(function: str, out: Any, result: Tensor) -> Any:
    if isinstance(out, tuple) and len(out) == 1:
        out = out[0]
    if out is None:
        return result
    if not isinstance(out, _TRACED):
        raise TypeError(
            f"{function}: out is {kind_of(out)}; while torch traces, it must be a tensor"
        )
    if isinstance(out, Tensor) and isinstance(result, Tensor):
        _tensors.require_no_gradient(f"{function}: out", out)
        if result.requires_grad:
            raise ValueError(
                f"{function}: an input requires a gradient, which out cannot carry; "
                "detach it, or pass no out"
            )
        if out.dtype != result.dtype:
            raise TypeError(
                f"{function}: out has the type {out.dtype}, but the result has {result.dtype}"
            )
        if out.dim() != result.dim():
            raise ValueError(
                f"{function}: out has {out.dim()} axes, but the result has {result.dim()}"
            )
        for size, needed in zip(out.shape, result.shape, strict=True):
            # Under torch.jit.trace, sizes are tensors.
            if not isinstance(size, Tensor):
                torch._check(size == needed)
    return out.copy_(result)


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
    if torch.compiler.is_dynamo_compiling() and not (_are_tensors(x) and _are_integers(axis)):
        return _outside_the_graph("unique", x, *wanted, axis, equal_nan, sorted, function)
    axis = _integer(f"{function}: axis", axis)
    outputs = ops.unique(x, *wanted, axis, equal_nan=bool(equal_nan), sorted=bool(sorted))
    return _alone_or_tuple(outputs, *wanted)


def unique_consecutive(
    x: Any, return_inverse: Any, return_counts: Any, axis: Any, equal_nan: Any
) -> Any:
    wanted = bool(return_inverse), bool(return_counts)
    if torch.compiler.is_dynamo_compiling() and not (_are_tensors(x) and _are_integers(axis)):
        return _outside_the_graph("unique_consecutive", x, *wanted, axis, equal_nan)
    axis = _integer("unique_consecutive: axis", axis)
    outputs = ops.unique_consecutive(x, *wanted, axis, equal_nan=bool(equal_nan))
    return _alone_or_tuple(outputs, *wanted)


def unique_padded(x: Any, size: Any, fill_value: Any, equal_nan: Any) -> Any:
    suits = _are_tensors(x) and _are_integers(size, least=0) and _is_number(fill_value)
    if torch.compiler.is_dynamo_compiling() and not suits:
        return _outside_the_graph("unique_padded", x, size, fill_value, equal_nan)
    fill_value = _keeping_its_sign(fill_value)
    x = _tensor("unique_padded: x", x)
    number = fill_value if _is_number(fill_value) else 0
    size = _integer("unique_padded: size", size)
    outputs = ops.unique_padded(x, size, number, equal_nan=bool(equal_nan))
    values, counts = outputs[0], outputs[1]
    if not _is_number(fill_value):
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


def _keys_in_graph(keys: Any) -> Any:
    """Python's integers, or its floats, as a tensor that holds them exactly."""
    items = keys if isinstance(keys, (list, tuple)) else [keys]
    if all(type(each) is int and _is_number(each) for each in items):
        return torch.tensor(keys, dtype=torch.int64, device="cpu")
    if all(type(each) is float for each in items):
        return torch.tensor(keys, dtype=torch.float64, device="cpu")
    return keys


def _look_up(name: str, x: Any, keys: Any, axis: Any, **flags: bool) -> Any:
    if torch.compiler.is_dynamo_compiling():
        keys = _keys_in_graph(keys) if isinstance(x, Tensor) else keys
        if not (isinstance(x, Tensor) and isinstance(keys, Tensor) and _are_integers(axis)):
            return _outside_the_graph(name, x, keys, axis=axis, **flags)
    x, keys = _tensor(f"{name}: x", x), _tensor(f"{name}: keys", keys)
    return getattr(ops, name)(x, keys, axis=_integer(f"{name}: axis", axis), **flags)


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
        all(_are_differentiable(each, out) for each in arrays)
        and (weights is None or isinstance(weights, Tensor))
        and _are_integers(minlength, *lengths, least=0)
        and _are_integers(axis)
        and out_of_range in ("raise", "drop")
        and (dtype is None or isinstance(dtype, torch.dtype))
    ):
        given = minlength, length, out_of_range, axis, dtype, exact
        return _outside_the_graph("bincount", x, weights, *given, out)
    addends = _tensor("bincount: weights", weights)
    if dtype is None and isinstance(out, Tensor):
        dtype = out.dtype
    elif dtype is None and addends is not weights and addends.is_floating_point():
        dtype = torch.float64
    options: dict[str, Any] = {
        "out_of_range": out_of_range,
        "axis": _integer("bincount: axis", axis),
        "dtype": _dtype("bincount", dtype),
        "exact": bool(exact),
    }
    tensors = [_tensor("bincount: x", each) for each in arrays]
    bins = [_integer("bincount: length", each) for each in lengths]
    least = _integer("bincount: minlength", minlength)
    if is_joint:
        result = ops.joint_bincount(tensors, addends, least, length=bins, **options)
    else:
        op = _bincount_op(x, addends, length, out_of_range, options["dtype"])
        result = op(tensors[0], addends, least, length=bins[0], **options)
    return _into("bincount", out, result)


def _axes(axis: Any) -> tuple[Any, ...]:
    return axis if isinstance(axis, tuple) else (axis,)


def _reduce_values(name: str, x: Any, axis: Any, keepdims: Any) -> Any:
    axes = None if axis is None else [_integer(f"{name}: axis", each) for each in _axes(axis)]
    return getattr(ops, name)(_tensor(f"{name}: x", x), axes, keepdims=bool(keepdims))


def _extreme(name: str) -> Callable[..., Any]:
    def reduce(x: Any, axis: Any, out: Any, keepdims: Any) -> Any:
        suits = _are_differentiable(x, out) and _are_integers(*_axes(axis))
        if torch.compiler.is_dynamo_compiling() and not suits:
            return _outside_the_graph(name, x, axis, out, keepdims)
        return _into(name, out, _reduce_values(name, x, axis, keepdims))

    return reduce


def _place(name: str) -> Callable[..., Any]:
    def reduce(x: Any, axis: Any, out: Any, keepdims: Any) -> Any:
        suits = _are_differentiable(x, out) and _are_integers(axis)
        if torch.compiler.is_dynamo_compiling() and not suits:
            return _outside_the_graph(name, x, axis, out, keepdims)
        x = _tensor(f"{name}: x", x)
        axis = _integer(f"{name}: axis", axis)
        return _into(name, out, getattr(ops, name)(x, axis, keepdims=bool(keepdims)))

    return reduce


def _both_extremes(name: str) -> Callable[..., Any]:
    def reduce(x: Any, axis: Any, keepdims: Any) -> Any:
        suits = isinstance(x, Tensor) and _are_integers(*_axes(axis))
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
    fills_with_number = fill_value is None or _is_number(fill_value)
    if torch.compiler.is_dynamo_compiling() and not (
        isinstance(ids, Tensor)
        and isinstance(values, Tensor)
        and isinstance(op, str)
        and _are_integers(length, ddof, least=0)
        and _are_integers(axis)
        and fills_with_number
        and out_of_range in ("raise", "drop")
    ):
        options = length, axis, skip_nan, fill_value, out_of_range, exact, ddof
        return _outside_the_graph("reduce_by", ids, values, op, *options)
    if isinstance(fill_value, np.generic):
        fill_value = fill_value.item()
    elif not fills_with_number:
        raise TypeError(
            f"reduce_by: fill_value is {kind_of(fill_value)}; while torch traces or "
            "differentiates, it must be a number that a tensor's scalar holds"
        )
    if type(fill_value) is float and has_static_value(fill_value):
        fill_value = _keeping_its_sign(fill_value)
    ids, values = _tensor("reduce_by: ids", ids), _tensor("reduce_by: values", values)
    reduce = _registered._reduce_by_eagerly if is_eager(torch, ids, values) else ops.reduce_by
    return reduce(
        ids,
        values,
        op,
        length=_integer("reduce_by: length", length),
        axis=_integer("reduce_by: axis", axis),
        skip_nan=bool(skip_nan),
        fill_value=fill_value,
        out_of_range=out_of_range,
        exact=bool(exact),
        ddof=_integer("reduce_by: ddof", ddof),
    )


def sign(x: Any, out: Any) -> Any:
    if torch.compiler.is_dynamo_compiling() and not _are_differentiable(x, out):
        return _outside_the_graph("sign", x, out)
    return _into("sign", out, ops.sign(_tensor("sign: x", x)))


def fill(x: Any, value: Any) -> None:
    suits = _are_tensors(x) and (_is_number(value) or _are_tensors(value))
    if torch.compiler.is_dynamo_compiling() and not suits:
        _outside_the_graph("fill", x, value)
        return
    if not isinstance(x, _TRACED):
        raise TypeError(f"fill: x is {kind_of(x)}; while torch traces value, it must be a tensor")
    value = _keeping_its_sign(value)
    if isinstance(value, Tensor):
        ops.fill_from(x, value)
    elif _is_number(value):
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
    is_scalar = _is_number(fill_value) or (isinstance(fill_value, Tensor) and fill_value.dim() == 0)
    sizes = shape if isinstance(shape, (tuple, list)) else (shape,)
    if torch.compiler.is_dynamo_compiling() and not (
        isinstance(like, Tensor)
        and is_scalar
        and (_is_number(fill_value) or _are_tensors(fill_value))
        and _are_integers(*sizes, least=0)
        and (dtype is None or isinstance(dtype, torch.dtype))
        and order in ("C", "F")
    ):
        return _outside_the_graph("full", shape, fill_value, dtype, order, device, like)
    if not isinstance(like, _TRACED) or (isinstance(fill_value, Tensor) and not is_scalar):
        raise TypeError(
            "full: while torch traces fill_value, it must be a scalar, and like must be a tensor"
        )
    if order not in (None, "C", "c", "F", "f"):
        raise ValueError(f"full: order is {order!r}; it must be 'C' or 'F'")

    value = fill_value if is_scalar else _constant(np.shape(fill_value), fill_value, dtype)
    if isinstance(shape, np.ndarray):
        sizes = shape.ravel().tolist()
    # torch's own operators trace a size that is a tensor.
    sizes = [size if isinstance(size, Tensor) else _integer("full: shape", size) for size in sizes]
    own = (_dtype("full", dtype) or _default_dtype(value)) if is_scalar else value.dtype
    if order in ("F", "f"):
        result = like.new_empty(sizes[::-1], dtype=own, device=device)
        result = result.permute(list(range(len(sizes)))[::-1])
    else:
        result = like.new_empty(sizes, dtype=own, device=device)
    if not is_scalar:
        return result.copy_(value)
    fill(result, value)
    return result
