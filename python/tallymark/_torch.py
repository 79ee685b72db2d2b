"""torch tensors as NumPy arrays and back, sharing memory. Loaded only once a tensor is passed."""

from typing import Any

import torch
from numpy.typing import NDArray

_SUPPORTED = frozenset(
    getattr(torch, name)
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "bfloat16", "float32", "float64"),
    )
)


def to_numpy(function: str, x: torch.Tensor) -> tuple[NDArray[Any], bool]:
    """Return a view of `x`, and whether it holds bfloat16, which NumPy lacks, as int16."""
    if x.dtype not in _SUPPORTED:
        raise TypeError(f"{function}: x has the unsupported type {x.dtype}")
    if x.is_nested or x.layout != torch.strided:
        layout = "nested" if x.is_nested else x.layout
        raise TypeError(f"{function}: x is a {layout} tensor; it must be dense")
    if type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(f"{function}: x has the unsupported type {type(x).__name__}")
    if not x.is_cpu:
        raise TypeError(f"{function}: x is on the device {x.device}; it must be on the CPU")
    if x.requires_grad:
        if torch.is_grad_enabled():
            raise ValueError(
                f"{function}: x requires a gradient, which the result cannot carry; pass x.detach()"
            )
        x = x.detach()
    if x.is_neg():
        x = x.resolve_neg()
    as_bfloat16 = x.dtype == torch.bfloat16
    return (x.view(torch.int16) if as_bfloat16 else x).numpy(), as_bfloat16


def from_numpy(array: NDArray[Any], as_bfloat16: bool = False) -> torch.Tensor:
    """Undo `to_numpy`."""
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if as_bfloat16 else tensor
