from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The result, each core's pipes, and then the other fields of ascend.CostReport.
Outcome: TypeAlias = tuple[Any, list[dict[str, tuple[int, int, float]]], float, int, int, int, str]

MAX_CORES: int

class ModelError(RuntimeError): ...

def unique(
    x: NDArray[Any], as_bfloat16: bool, counts: bool, cores: SupportsIndex, /
) -> Outcome: ...
def bincount(
    x: NDArray[Any],
    bfloat16_x: bool,
    weights: NDArray[Any] | None,
    bfloat16_weights: bool,
    length: SupportsIndex,
    dtype: np.dtype[Any] | None,
    exact: bool,
    schedule: str | None,
    cores: SupportsIndex,
    /,
) -> Outcome: ...
def max(
    x: NDArray[Any], as_bfloat16: bool, axis: SupportsIndex | None, cores: SupportsIndex, /
) -> Outcome: ...
def sign(x: NDArray[Any], as_bfloat16: bool, cores: SupportsIndex, /) -> Outcome: ...
def fill(x: NDArray[Any], value: Any, cores: SupportsIndex, /) -> Outcome: ...
