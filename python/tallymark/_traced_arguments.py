"""Which arguments torch's custom ops take, and how any others become such."""

import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch._dynamo.comptime import comptime
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import AttrSource, CallFunctionNoArgsSource
from torch.fx.experimental.symbolic_shapes import guard_or_false, has_static_value

from . import _inputs, _tensors
from ._libraries import kind_of

TRACED = (Tensor, torch.fx.Proxy)
_SYMBOLS = (torch.SymInt, torch.SymFloat, torch.fx.Proxy)


def _is_constant_tensor(x: Any) -> bool:
    return isinstance(x, Tensor) and not (x.requires_grad and torch.is_grad_enabled())


def is_number(x: Any, least: int = -(2**63)) -> bool:
    """Whether an op takes it. An integer that depends on data is given the benefit of the doubt."""
    if isinstance(x, int):
        return not (guard_or_false(x < least) or guard_or_false(x >= 2**63))
    return isinstance(x, (float, *_SYMBOLS))


def are_integers(*numbers: Any, least: int = -(2**63)) -> bool:
    return all(each is None or (type(each) is int and is_number(each, least)) for each in numbers)


def are_tensors(x: Any, *optional: Any) -> bool:
    return _is_constant_tensor(x) and all(
        each is None or _is_constant_tensor(each) for each in optional
    )


def are_differentiable(x: Any, out: Any) -> bool:
    """Whether an op with a gradient takes them."""
    return isinstance(x, Tensor) and (out is None or are_tensors(out))


def as_tensor(subject: str, x: Any) -> Any:
    """Anything but a tensor is a constant to the trace."""
    if x is None or isinstance(x, TRACED):
        return x
    operand = _inputs.read(subject, x)
    values, missing = operand.arrays()
    if missing is not None or operand.is_ordered or operand.nan_is_missing:
        raise TypeError(f"{subject} is {kind_of(x)}; while torch traces, it must be a tensor")
    return torch.from_numpy(np.array(values, values.dtype.newbyteorder("="), order="C"))


def as_integer(subject: str, number: Any) -> Any:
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


def as_dtype(function: str, dtype: Any) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    return getattr(torch, _inputs.read_dtype(function, dtype).name)


def keys_in_graph(keys: Any) -> Any:
    """Python's integers, or its floats, as a tensor that holds them exactly."""
    items = keys if isinstance(keys, (list, tuple)) else [keys]
    if all(type(each) is int and is_number(each) for each in items):
        return torch.tensor(keys, dtype=torch.int64, device="cpu")
    if all(type(each) is float for each in items):
        return torch.tensor(keys, dtype=torch.float64, device="cpu")
    return keys


def _guard_the_sign(context: Any) -> None:
    """torch.compile compares floats with ==, and so would reuse the graph of 0.0 for -0.0."""
    variable = context.get_local("value")._i_will_not_complain_if_bc_breaks_VariableTracker()
    if variable.source is not None:
        text = CallFunctionNoArgsSource(AttrSource(variable.source, "hex"))
        install_guard(text.make_guard(GuardBuilder.CONSTANT_MATCH))


def keeping_its_sign(value: Any) -> Any:
    if not (torch.compiler.is_dynamo_compiling() and type(value) is float):
        return value
    if not has_static_value(value):
        # As an op's scalar, torch would make it a constant through SymPy, which has no -0.0.
        return torch.ones((), dtype=torch.float64, device="cpu") * value
    if value == 0:
        comptime(_guard_the_sign)
    return value


def into(function: str, out: Any, result: Tensor) -> Any:
    if isinstance(out, tuple) and len(out) == 1:
        out = out[0]
    if out is None:
        return result
    if not isinstance(out, TRACED):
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
