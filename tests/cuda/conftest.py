"""The same tests run on real GPU arrays with --gpu, and otherwise on mock ones.

Mock arrays are host memory behind the few attributes that the package reads. They go through the
real binding and kernels, under the host launcher.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import mocks
import pytest
import torch

from tallymark import _core


@dataclass
class Library:
    name: str
    upload: Callable
    download: Callable
    array_type: type


def _mock_library(name, runtime, monkeypatch):
    monkeypatch.setattr(_core, "cuda", runtime.module)
    if name == "torch":
        streams = runtime.streams
        monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", streams.get, raising=False)
        return Library(
            name,
            lambda x, device=0: torch.tensor(x).as_subclass(mocks.TENSOR_TYPES[device]),
            lambda x: x.as_subclass(torch.Tensor).numpy(),
            mocks.TENSOR_TYPES[0],
        )
    monkeypatch.setitem(sys.modules, "cupy", runtime.cupy)
    return Library(name, runtime.upload_to_cupy, lambda x: x.host, mocks.CupyArray)


def _real_library(name):
    if name == "torch":

        def download(x):
            assert x.is_cuda
            return x.cpu().numpy()

        return Library(name, lambda x: torch.tensor(x).cuda(), download, torch.Tensor)
    import cupy

    return Library(name, cupy.asarray, cupy.ndarray.get, cupy.ndarray)


@pytest.fixture
def runtime():
    """Fails any test whose work goes to a stream other than its library's current one."""
    runtime = mocks.Runtime()
    yield runtime
    assert runtime.module.take_usage()["streams"] <= set(runtime.streams.values())


@pytest.fixture(params=["torch", "cupy"])
def gpu(request, monkeypatch):
    if request.config.getoption("gpu", False):
        return _real_library(request.param)
    return _mock_library(request.param, request.getfixturevalue("runtime"), monkeypatch)


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use real torch and CuPy arrays on a GPU")


def pytest_ignore_collect(collection_path, config):
    on_gpu = config.getoption("gpu", False)
    others = ("test_mock_devices.py", "test_benchmark.py") if on_gpu else ("test_streams.py",)
    return True if collection_path.name in others else None
