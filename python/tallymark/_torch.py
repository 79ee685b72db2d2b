"""torch tensors for the binding and back, sharing memory. Loaded only once a tensor is passed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from . import _core, _cuda
from ._kinds import Operand, to_numpy_dtype

_TYPESTRINGS = {
    getattr(torch, name): np.dtype(name).str
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "float32", "float64"),
    )
} | {torch.bfloat16: np.dtype("int16").str}


def _allocate(like: Any, name: str, shape: list[int], strides: list[int]) -> tuple[Any, int]:
    dtype = getattr(torch, name)
    try:
        if strides:
            steps = [stride // dtype.itemsize for stride in strides]
            tensor = like.new_empty_strided(shape, steps, dtype=dtype)
        else:
            tensor = like.new_empty(shape, dtype=dtype)
    except torch.cuda.OutOfMemoryError as error:
        raise MemoryError(str(error)) from error
    return tensor, tensor.data_ptr()


# torch keeps all the memory it ever used, so a second pool would find little left.
_TORCH = _cuda.Library("tensor", _allocate, lends_scratch=True)


def view_on_gpu(function: str, name: str, x: torch.Tensor, dtype: np.dtype[Any]) -> _cuda.View:
    device = x.get_device()
    _cuda.require_target(function, name, device)
    strides = () if x.is_contiguous() else tuple(step * x.itemsize for step in x.stride())
    # What torch's own generated code calls; `current_stream` builds an object each time.
    stream = torch._C._cuda_getCurrentRawStream(device)
    return _cuda.View(x.data_ptr(), dtype, x.shape, strides, device, stream, x, _TORCH)


def _device_error(function: str, name: str, x: torch.Tensor) -> TypeError:
    return TypeError(
        f"{function}: {name} is on the device {x.device}; it must be on the CPU or a CUDA GPU"
    )


def to_operand(function: str, name: str, x: torch.Tensor) -> tuple[Operand, bool]:
    """Return a view of `x`, and whether it holds bfloat16, which NumPy lacks, as int16."""
    if type(x) is torch.Tensor and x.is_cpu and not (x.requires_grad or x.is_neg()):
        # DLPack refuses all that the checks below do, and in a fraction of their time.
        try:
            return _core.array_of(to_dlpack(x)), x.dtype is torch.bfloat16
        except (RuntimeError, BufferError, ValueError):
            pass
    if x.dtype not in _TYPESTRINGS:
        raise TypeError(f"{function}: {name} has the unsupported type {x.dtype}")
    if x.is_nested or x.layout != torch.strided:
        layout = "nested" if x.is_nested else x.layout
        raise TypeError(f"{function}: {name} is a {layout} tensor; it must be dense")
    if type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(f"{function}: {name} has the unsupported type {type(x).__name__}")
    on_gpu = not x.is_cpu
    if on_gpu and not x.is_cuda:
        raise _device_error(function, name, x)
    if x.requires_grad and torch.is_grad_enabled():
        raise ValueError(
            f"{function}: {name} requires a gradient, which the result cannot carry; "
            f"pass {name}.detach()"
        )
    as_bfloat16 = x.dtype == torch.bfloat16
    if x.numel() == 0 and not on_gpu:
        return np.empty(x.shape, _TYPESTRINGS[x.dtype]), as_bfloat16
    try:
        if x.data_ptr() != 0 or x.numel() == 0:
            resolved = x.resolve_neg() if x.is_neg() else x
            if on_gpu:
                stored = np.dtype(_TYPESTRINGS[x.dtype])
                return view_on_gpu(function, name, resolved, stored), as_bfloat16
            # `Tensor.numpy` would bar it from ever being resized.
            return _core.array_of(to_dlpack(resolved)), as_bfloat16
    except RuntimeError:
        pass
    raise TypeError(f"{function}: {name} is a tensor with no memory of its own, as under vmap")


def from_numpy(array: NDArray[Any], as_bfloat16: bool = False) -> torch.Tensor:
    """Undo `to_operand`, on the CPU."""
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if as_bfloat16 else tensor


def _is_expanded(x: torch.Tensor) -> bool:
    if x.is_contiguous():
        return False
    return any(step == 0 and size > 1 for step, size in zip(x.stride(), x.shape, strict=True))


def write_through_operand(
    function: str, name: str, x: torch.Tensor, write: Callable[[Operand, bool], object]
) -> None:
    """Have `write` overwrite what `to_operand` gives, as one of torch's in-place calls would."""
    array, as_bfloat16 = to_operand(function, name, x)
    if name == "out" and _is_expanded(x):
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
    if x.is_neg():  # The array is then a resolved copy.
        x.copy_(array.array if isinstance(array, _cuda.View) else from_numpy(array, as_bfloat16))


def default_dtype(value: Any) -> torch.dtype:
    """The type that `torch.full` gives a value."""
    if isinstance(value, torch.Tensor):
        is_bool, is_float = value.dtype == torch.bool, value.is_floating_point()
    else:
        number = value.item() if getattr(value, "ndim", None) == 0 else value
        is_bool, is_float = isinstance(number, bool), not isinstance(number, int)
    return torch.bool if is_bool else torch.get_default_dtype() if is_float else torch.int64


def storage_dtype(
    function: str, like: torch.Tensor, value: Any, dtype: Any
) -> tuple[np.dtype[Any], bool]:
    """The NumPy type that stores a new tensor, and whether it stands for bfloat16."""
    if not like.is_cpu and not like.is_cuda:
        raise _device_error(function, "like", like)
    if dtype is None:
        dtype = default_dtype(value)
    elif not isinstance(dtype, torch.dtype):
        dtype = getattr(torch, to_numpy_dtype(function, dtype).name, dtype)
    if dtype not in _TYPESTRINGS:
        raise TypeError(f"{function}: dtype is {dtype}, which is not supported")
    return np.dtype(_TYPESTRINGS[dtype]), dtype == torch.bfloat16
