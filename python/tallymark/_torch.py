"""torch tensors as NumPy arrays and back, sharing memory. Loaded only once a tensor is passed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.dlpack import to_dlpack

from . import _core
from ._kinds import to_numpy_dtype

_TYPESTRINGS = {
    getattr(torch, name): np.dtype(name).str
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "float32", "float64"),
    )
} | {torch.bfloat16: np.dtype("int16").str}


def to_numpy(function: str, name: str, x: torch.Tensor) -> tuple[NDArray[Any], bool]:
    """Return a view of `x`, and whether it holds bfloat16, which NumPy lacks, as int16."""
    if x.dtype not in _TYPESTRINGS:
        raise TypeError(f"{function}: {name} has the unsupported type {x.dtype}")
    if x.is_nested or x.layout != torch.strided:
        layout = "nested" if x.is_nested else x.layout
        raise TypeError(f"{function}: {name} is a {layout} tensor; it must be dense")
    if type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(f"{function}: {name} has the unsupported type {type(x).__name__}")
    if not x.is_cpu:
        raise TypeError(f"{function}: {name} is on the device {x.device}; it must be on the CPU")
    if x.requires_grad and torch.is_grad_enabled():
        raise ValueError(
            f"{function}: {name} requires a gradient, which the result cannot carry; "
            f"pass {name}.detach()"
        )
    as_bfloat16 = x.dtype == torch.bfloat16
    if x.numel() == 0:
        return np.empty(x.shape, _TYPESTRINGS[x.dtype]), as_bfloat16
    try:
        # `Tensor.numpy` would bar it from ever being resized.
        if x.data_ptr() != 0:
            return _core.array_of(to_dlpack(x.resolve_neg() if x.is_neg() else x)), as_bfloat16
    except RuntimeError:
        pass
    raise TypeError(f"{function}: {name} is a tensor with no memory of its own, as under vmap")


def from_numpy(array: NDArray[Any], as_bfloat16: bool = False) -> torch.Tensor:
    """Undo `to_numpy`."""
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if as_bfloat16 else tensor


def write_through_numpy(
    function: str, name: str, x: torch.Tensor, write: Callable[[NDArray[Any], bool], object]
) -> None:
    """Have `write` overwrite what `to_numpy` gives, as one of torch's in-place calls would."""
    array, as_bfloat16 = to_numpy(function, name, x)
    expanded = any(step == 0 and size > 1 for step, size in zip(x.stride(), x.shape, strict=True))
    if name == "out" and expanded and x.numel() > 0:
        raise ValueError(f"{function}: out is expanded, so its elements share memory")
    if x.is_inference() and not torch.is_inference_mode_enabled():
        raise ValueError(f"{function}: {name} is an inference tensor, outside inference mode")
    try:
        write(array, as_bfloat16)
    except (ValueError, OverflowError, MemoryError):
        if function == "bincount":  # It alone can fail after it has begun to write.
            torch.autograd.graph.increment_version(x)
        raise
    torch.autograd.graph.increment_version(x)
    if x.is_neg():
        x.copy_(from_numpy(array, as_bfloat16))  # The array is a resolved copy.


def default_dtype(value: Any) -> torch.dtype:
    """The type that `torch.full` gives a value."""
    if isinstance(value, torch.Tensor):
        is_bool, is_float = value.dtype == torch.bool, value.is_floating_point()
    else:
        number = (
            value.item()
            if isinstance(value, np.generic | np.ndarray) and value.ndim == 0
            else value
        )
        is_bool, is_float = isinstance(number, bool), not isinstance(number, int | torch.SymInt)
    return torch.bool if is_bool else torch.get_default_dtype() if is_float else torch.int64


def storage_dtype(
    function: str, like: torch.Tensor, value: Any, dtype: Any
) -> tuple[np.dtype[Any], bool]:
    """The NumPy type that stores a new tensor, and whether it stands for bfloat16."""
    if not like.is_cpu:
        raise TypeError(f"{function}: like is on the device {like.device}; it must be on the CPU")
    if dtype is None:
        dtype = default_dtype(value)
    elif not isinstance(dtype, torch.dtype):
        dtype = getattr(torch, to_numpy_dtype(function, dtype).name, dtype)
    if dtype not in _TYPESTRINGS:
        raise TypeError(f"{function}: dtype is {dtype}, which is not supported")
    return np.dtype(_TYPESTRINGS[dtype]), dtype == torch.bfloat16
