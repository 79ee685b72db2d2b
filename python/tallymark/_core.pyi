from typing import Any

from numpy.typing import NDArray

from ._runtime import Info

VERSION: str
MAX_THREADS: int

def unique(
    function: str,
    array: NDArray[Any],
    as_bfloat16: bool,
    index: bool,
    inverse: bool,
    counts: bool,
    equal_nan: bool,
    /,
) -> Any: ...
def set_num_threads(n: int, /) -> None: ...
def get_num_threads() -> int: ...
def info() -> Info: ...
