"""torch's tensors as operands. Loaded only once one is passed."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.utils.dlpack import from_dlpack, to_dlpack  # type: ignore[attr-defined]

from . import _core, _gpu
from ._core import Operand

# The first with a tag that keeps an op out of CUDA graphs.
OLDEST_TORCH = "2.8"

# A build from before a release, such as 2.8.0a0, counts as that release.
if torch.__version__ < f"{OLDEST_TORCH}.0.dev0":
    raise ImportError(f"tallymark needs torch {OLDEST_TORCH} or later, not {torch.__version__}")

DTYPES = {getattr(torch, dtype.name): dtype for dtype in _core.DType}
_TORCH_DTYPES = {ours: theirs for theirs, ours in DTYPES.items()}


def _default_float() -> _core.DType:
    return DTYPES[torch.get_default_dtype()]


_CPU = _core.Home.on_cpu("a tensor", from_dlpack=from_dlpack, default_float=_default_float)

# DLPack rather than `Tensor.numpy`, which would bar a tensor from ever being resized.
_core.introduce_torch(
    tensor_type=Tensor, to_dlpack=to_dlpack, increment_version=increment_version, cpu_home=_CPU
)


def read(subject: str, x: Tensor, differentiable: bool) -> Operand:
    if x.dtype not in DTYPES:
        raise TypeError(f"{subject} has the unsupported type {x.dtype}")
    if x.is_nested or x.layout != torch.strided:
        layout = "nested" if x.is_nested else x.layout
        raise TypeError(f"{subject} is a {layout} tensor; it must be dense")
    if type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__:
        raise TypeError(f"{subject} has the unsupported type {type(x).__name__}")
    home = home_of(subject, x)
    if differentiable:
        require_no_gradient(subject, x)
    if not x.is_neg():
        return _view(subject, x, home)
    # Resolving it would read a storage that has been freed.
    _view(subject, torch._neg_view(x), home)
    return _view(subject, x.resolve_neg(), home)


def read_output(subject: str, x: Tensor) -> Operand:
    operand = read(subject, x, differentiable=True)
    if x.is_inference() and not torch.is_inference_mode_enabled():
        raise ValueError(f"{subject} is an inference tensor, outside inference mode")
    if x.is_neg():
        resolved = x.resolve_neg()
        operand = read(subject, resolved, differentiable=False)
        operand.call_after_write(lambda negated: negated.copy_(resolved))
    else:
        operand.call_after_write(increment_version)
    return operand


def require_no_gradient(subject: str, x: Tensor) -> None:
    if x.requires_grad and torch.is_grad_enabled():
        name = subject.rpartition(" ")[2]
        raise ValueError(
            f"{subject} requires a gradient, which the result cannot carry; pass {name}.detach()"
        )


def home_of(subject: str, x: Tensor, device: Any = None) -> _core.Home:
    """Return the home of `x`, or that of tensors on another device."""
    if device is not None:
        try:
            x = torch.empty(0, device=device)
        except (RuntimeError, AssertionError, TypeError) as error:
            raise ValueError(f"full: device is {device!r}, which torch refuses: {error}") from None
    if x.is_cpu:
        return _CPU
    if not x.is_cuda:
        raise TypeError(
            f"{subject} is on the device {x.device}; it must be on the CPU or a CUDA GPU"
        )
    number = x.get_device()
    return _core.Home.on_gpu(
        "a tensor",
        target=_gpu.target(subject, number),
        device=number,
        # What torch's own generated code calls; `current_stream` builds an object each time.
        stream=torch._C._cuda_getCurrentRawStream(number),
        allocate=partial(_allocate, x),
        # torch gives each capture a pool of its own, which lasts as long as the graph.
        scratch_in_captures=True,
        default_float=_default_float,
    )


def _view(subject: str, x: Tensor, home: _core.Home) -> Operand:
    try:
        return _core.tensor_operand(subject, x, home)
    except (RuntimeError, BufferError) as error:
        # torch 2.8 notices a resized storage before the binding can.
        if "out of bounds for storage" in str(error):
            held = x.untyped_storage().nbytes()
            raise ValueError(
                f"{subject} needs more bytes, but its storage has been resized to {held}"
            ) from None
        raise TypeError(f"{subject} is a tensor with no memory of its own: {error}") from None


def _allocate(
    like: Tensor, dtype: _core.DType, shape: list[int], strides: list[int]
) -> tuple[Tensor, int]:
    own = _TORCH_DTYPES[dtype]
    try:
        if strides:
            steps = [stride // own.itemsize for stride in strides]
            tensor = like.new_empty_strided(shape, steps, dtype=own)
        else:
            tensor = like.new_empty(shape, dtype=own)
    except torch.cuda.OutOfMemoryError as error:
        raise MemoryError(str(error)) from error
    return tensor, tensor.data_ptr()
