"""CuPy's arrays as operands."""

import math
import sys
from functools import partial
from typing import Any

import numpy as np

from . import _core, _gpu


def read(subject: str, x: Any) -> _core.Operand:
    home = home_of(subject, x.device)
    if not x.dtype.isnative:
        raise TypeError(f"{subject} has the type {x.dtype}, which CuPy cannot compute in")
    # This refuses a type that we do not take, by its name.
    _core.numpy_operand(subject, np.empty(0, x.dtype))
    # The work joins CuPy's own stream, and -1 says that no other needs to wait for that.
    return _core.dlpack_operand(subject, x.__dlpack__(stream=-1), home)


def device_of(device: Any) -> Any:
    cuda = sys.modules["cupy"].cuda
    if not isinstance(device, int | cuda.Device):
        raise ValueError(f"full: device is {device!r}; for CuPy it must be a Device or its number")
    return cuda.Device(int(device))


def home_of(subject: str, device: Any) -> _core.Home:
    return _core.Home.on_gpu(
        "a CuPy array",
        target=_gpu.target(subject, device.id),
        device=device.id,
        stream=sys.modules["cupy"].cuda.get_current_stream(device.id).ptr,
        allocate=partial(_allocate, device),
        # CuPy's pool would hand a graph's scratch to the next array, while the graph still uses it.
        scratch_in_captures=False,
        default_float=None,
    )


def _allocate(
    device: Any, dtype: _core.DType, shape: list[int], strides: list[int]
) -> tuple[Any, int]:
    cupy = sys.modules["cupy"]
    # The device is current already, so leaving this block creates no context on another.
    with device:
        array = cupy.empty(tuple(shape), dtype.name)
        if strides and math.prod(shape) > 0:
            array = cupy.ndarray(array.shape, array.dtype, array.data, tuple(strides))
    return array, array.data.ptr
