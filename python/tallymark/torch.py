"""Registers the operators as `torch.ops.tallymark.*`, and makes tallymark's functions compilable.

Importing this is all that is needed. Under `torch.compile`, each function is then traced as its
twin below. Calls outside it do not change.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.types import Number

import tallymark as tm

from . import _torch_ops  # noqa: F401
from ._torch import default_dtype

_Function = Callable[..., Any]


def _is_number(argument: Any, least: int) -> bool:
    """Whether an op takes it. A symbolic integer is given the benefit of the doubt."""
    if isinstance(argument, int):
        return not (
            statically_known_true(argument < least) or statically_known_true(argument >= 2**63)
        )
    return isinstance(argument, float)


def _suits_the_graph(function: str, name: str, argument: Any) -> bool:
    if isinstance(argument, Tensor):
        needs_gradient = argument.requires_grad and torch.is_grad_enabled()
        if name == "like" or (name == "x" and function.startswith("arg")):
            return True
        is_array = name in ("x", "weights", "out", "value") or (function, name) == (
            "full",
            "fill_value",
        )
        return is_array and not needs_gradient
    if name in ("x", "weights", "out", "like", "dtype"):
        return argument is None or (name == "dtype" and isinstance(argument, torch.dtype))
    if name == "out_of_range":
        return argument in ("raise", "drop")
    least = 0 if name in ("shape", "size", "length", "minlength") else -(2**63)
    if name in ("shape", "axis") and isinstance(
        argument, tuple if name == "axis" else (tuple, list)
    ):
        return all(_is_number(part, least) for part in argument)
    return argument is None or _is_number(argument, least)


def _traced_for(function: _Function) -> Callable[[_Function], _Function]:
    """Calls with other arguments, such as NumPy arrays, leave the graph and run as ever."""
    eager = torch.compiler.disable(function)
    called, parameters = function.__name__, tuple(inspect.signature(function).parameters)

    def register(twin: _Function) -> _Function:
        def traced(*arguments: Any, **options: Any) -> Any:
            given = [*zip(parameters, arguments, strict=False), *options.items()]
            has_tensor = any(
                isinstance(argument, Tensor) for name, argument in given if name in ("x", "like")
            )
            if has_tensor and all(
                _suits_the_graph(called, name, argument) for name, argument in given
            ):
                return twin(*arguments, **options)
            return eager(*arguments, **options)

        torch.compiler.substitute_in_graph(function, skip_signature_check=True)(traced)
        return twin

    return register


def _into(name: str, out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    if out.dtype != result.dtype:
        raise TypeError(f"{name}: out has the type {out.dtype}, but the result has {result.dtype}")
    if out.dim() != result.dim():
        raise ValueError(f"{name}: out has {out.dim()} axes, but the result has {result.dim()}")
    for size, needed in zip(out.shape, result.shape, strict=True):
        torch._check(size == needed, lambda: "tallymark: out does not have the shape of the result")
    return out.copy_(result)


def _alone_or_tuple(outputs: list[Tensor]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


@_traced_for(tm.unique)
def _unique(x: Tensor, *arguments: Any, **options: Any) -> Any:
    return _alone_or_tuple(torch.ops.tallymark.unique(x, *arguments, **options))


@_traced_for(tm.unique_consecutive)
def _unique_consecutive(x: Tensor, *arguments: Any, **options: Any) -> Any:
    return _alone_or_tuple(torch.ops.tallymark.unique_consecutive(x, *arguments, **options))


@_traced_for(tm.unique_padded)
def _unique_padded(x: Tensor, *arguments: Any, **options: Any) -> Any:
    return tm.UniquePaddedResult(*torch.ops.tallymark.unique_padded(x, *arguments, **options))


@_traced_for(tm.unique_values)
def _unique_values(x: Tensor) -> Any:
    return _unique(x, equal_nan=False)


@_traced_for(tm.unique_counts)
def _unique_counts(x: Tensor) -> Any:
    return tm.UniqueCountsResult(*_unique(x, return_counts=True, equal_nan=False))


@_traced_for(tm.unique_inverse)
def _unique_inverse(x: Tensor) -> Any:
    return tm.UniqueInverseResult(*_unique(x, return_inverse=True, equal_nan=False))


@_traced_for(tm.unique_all)
def _unique_all(x: Tensor) -> Any:
    return tm.UniqueAllResult(*_unique(x, True, True, True, equal_nan=False))


@_traced_for(tm.bincount)
def _bincount(x: Tensor, *arguments: Any, out: Tensor | None = None, **options: Any) -> Tensor:
    if out is not None and options.get("dtype") is None:
        options["dtype"] = out.dtype
    return _into("bincount", out, torch.ops.tallymark.bincount(x, *arguments, **options))


def _axes(axis: Any) -> Any:
    return axis if axis is None or isinstance(axis, tuple) else (axis,)


def _trace_reduction(name: str, takes_axes: bool) -> None:
    operator = getattr(torch.ops.tallymark, name)

    @_traced_for(getattr(tm, name))
    def reduce(x: Tensor, axis: Any = None, *, keepdims: bool = False, out: Any = None) -> Tensor:
        return _into(
            name, out, operator(x.detach(), _axes(axis) if takes_axes else axis, keepdims=keepdims)
        )


for _name in ("max", "min", "argmax", "argmin"):
    _trace_reduction(_name, takes_axes=not _name.startswith("arg"))


@_traced_for(tm.minmax)
def _minmax(x: Tensor, axis: Any = None, *, keepdims: bool = False) -> Any:
    return torch.ops.tallymark.minmax(x, _axes(axis), keepdims=keepdims)


@_traced_for(tm.sign)
def _sign(x: Tensor, *, out: Tensor | None = None) -> Tensor:
    return _into("sign", out, torch.ops.tallymark.sign(x))


@_traced_for(tm.fill)
def _fill(x: Tensor, value: Number | Tensor) -> None:
    if isinstance(value, Tensor):
        torch.ops.tallymark.fill_from(x, value)
    else:
        torch.ops.tallymark.fill(x, value)


@_traced_for(tm.full)
def _full(
    shape: int | Sequence[int], fill_value: Any, dtype: Any = None, *, like: Tensor
) -> Tensor:
    result = like.new_empty(shape, dtype=dtype or default_dtype(fill_value))
    _fill(result, fill_value)
    return result
