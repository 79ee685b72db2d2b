"""Which way a call goes: straight to the binding, or through torch's custom ops."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from numpy import ndarray

from . import _core

_PLAIN = (ndarray, type(None), int, float)


def target(x: Any, other: Any = None, out: Any = None, *, differentiable: Any = None) -> Any:
    """Return `_core`, or `_traced` with the same functions if torch must see these arrays.

    `differentiable` is the one of them that the result can pass a gradient to.
    """
    if other is None and out is None:
        if type(x) is ndarray:
            return _core
    elif type(x) in _PLAIN and type(other) in _PLAIN and type(out) in _PLAIN:
        return _core
    torch: Any = sys.modules.get("torch")
    # Another thread may be in the middle of importing it.
    if not hasattr(torch, "compiler"):
        return _core
    if torch.compiler.is_dynamo_compiling():
        return _traced()
    if _needs_gradient(torch, differentiable):
        return _traced()
    if type(x) is torch.Tensor and type(other) in _PLAIN and out is None:
        if is_watching(torch):
            return _traced()
    elif must_see(torch, x, other, out):
        return _traced()
    # Between two graphs, torch.compile would take up the Python that the binding calls.
    return _traced().OUTSIDE if torch._C._dynamo.eval_frame.get_eval_frame_callback() else _core


def untraced(
    name: str,
    function: Callable[..., Any],
    arrays: Sequence[Any],
    *rest: Any,
    advice: str = "use unique there",
) -> Any:
    """Call `function(arrays, *rest)`, which has no op: between graphs, and never in a trace."""
    torch: Any = sys.modules.get("torch")
    if not hasattr(torch, "compiler"):
        return function(arrays, *rest)
    if not torch.compiler.is_dynamo_compiling():
        if must_see(torch, *arrays):
            raise TypeError(f"{name}: torch cannot trace or map this function; {advice}")
        if not torch._C._dynamo.eval_frame.get_eval_frame_callback():
            return function(arrays, *rest)
    return _traced().call_outside(function, arrays, *rest)


def _traced() -> Any:
    from . import _traced as module

    return module


def _needs_gradient(torch: Any, x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.requires_grad and torch.is_grad_enabled()


def is_eager(torch: Any, *tensors: Any) -> bool:
    """Whether these are ordinary tensors, and nothing but autograd follows what is done to them."""
    if torch.compiler.is_dynamo_compiling() or is_watching(torch):
        return False
    for x in tensors:
        if type(x) not in (torch.Tensor, torch.nn.Parameter) or not x.is_cpu:
            return False
        if torch._C._functorch.is_legacy_batchedtensor(x):
            return False
    return not torch._C._dynamo.eval_frame.get_eval_frame_callback()


def must_see(torch: Any, *arrays: Any) -> bool:
    """Whether reading these behind torch's back would leave a constant in a trace, or fail."""
    has_tensor = False
    for x in arrays:
        if type(x) is torch.Tensor:
            has_tensor = True
        elif type(x) not in _PLAIN and isinstance(x, (torch.Tensor, torch.fx.Proxy)):
            if isinstance(x, (torch._subclasses.FakeTensor, torch.fx.Proxy)):
                return True
            has_tensor = True
    return has_tensor and is_watching(torch)


def is_watching(torch: Any) -> bool:
    """Whether torch is tracing, exporting, mapping or differentiating forwards in this thread."""
    state = torch._C
    return bool(
        state._len_torch_dispatch_stack()
        or state._are_functorch_transforms_active()
        or state._is_tracing()
        or torch.autograd.forward_ad._current_level >= 0
        or (state._is_torch_function_mode_enabled() and not _only_sets_the_device(torch))
    )


def _only_sets_the_device(torch: Any) -> bool:
    from torch.utils._device import DeviceContext

    modes = torch.overrides._get_current_function_mode_stack()
    return all(isinstance(mode, DeviceContext) for mode in modes)
