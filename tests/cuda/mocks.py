"""As much of CuPy and of torch's CUDA tensors as the package uses, over the host launcher."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import torch

DEVICES = 3


def _launcher():
    import cuda_on_host_module

    return cuda_on_host_module


def in_new_thread(call):
    """Such a thread has no CUDA context."""
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(call).result()


class CupyDevice:
    def __init__(self, number):
        self.id = number

    def __enter__(self):
        self.previous = _launcher().get_device()
        _launcher().set_device(self.id)

    def __exit__(self, *_):
        _launcher().set_device(self.previous)


class CupyArray:
    def __init__(self, shape, dtype, memptr, strides=None):
        self.host = np.ndarray(shape, dtype, memptr.memory, memptr.offset, strides)
        self.shape, self.dtype, self.strides = self.host.shape, self.host.dtype, self.host.strides
        self.data = memptr

    @property
    def device(self):
        return CupyDevice(self.data.device_id)

    def _view(self, host):
        offset = host.ctypes.data - self.data.memory.ctypes.data
        pointer = _pointer(self.data.memory, self.data.device_id, offset)
        return CupyArray(host.shape, host.dtype, pointer, host.strides)

    def __dlpack__(self, *, stream):
        assert stream == -1
        return self.host.__dlpack__()

    def __getitem__(self, index):
        return self._view(self.host[index])

    def swapaxes(self, first, second):
        return self._view(self.host.swapaxes(first, second))


def _pointer(memory, device, offset=0):
    address = memory.ctypes.data + offset
    return SimpleNamespace(memory=memory, device_id=device, offset=offset, ptr=address)


def _tensor_type(device):
    members = {"is_cpu": False, "is_cuda": True, "get_device": lambda _: device}
    return type("MockCudaTensor", (torch.Tensor,), members)


TENSOR_TYPES = [_tensor_type(device) for device in range(DEVICES)]


class Runtime:
    """Each device has a current stream, which is not the null one."""

    def __init__(self):
        self.module = _launcher()
        self.streams = {}
        for device in range(DEVICES):
            self.switch_stream(device)
        self.module.take_usage()
        self.cupy_limit = float("inf")
        cuda = SimpleNamespace(get_current_stream=lambda i: SimpleNamespace(ptr=self.streams[i]))
        self.cupy = SimpleNamespace(ndarray=CupyArray, empty=self._empty, cuda=cuda)

    def switch_stream(self, device):
        with CupyDevice(device):
            self.streams[device] = self.module.new_stream()

    def upload_to_cupy(self, x, device=0):
        with CupyDevice(device):
            array = self._empty(x.shape, x.dtype)
        array.host[...] = x
        return array

    def _empty(self, shape, dtype):
        size = np.empty(shape, dtype).nbytes
        if size > self.cupy_limit:
            raise MemoryError("over the pool's limit")
        pointer = _pointer(np.full(size, 0xCD, np.uint8), self.module.get_device())
        return CupyArray(shape, dtype, pointer)
