"""With query planning, Dask computes an array by rechunking it, which fails if sizes are unknown.

No public call changes how an array is computed, so this alone uses a private class.
"""

from typing import Any

import dask.array as da
import numpy as np
from dask.array._array_expr._expr import ArrayExpr
from dask.task_spec import Alias

from ._graphs import joined


class Unsized(ArrayExpr):  # type: ignore[misc]
    """The same array, whose chunks `compute` joins without knowing their sizes."""

    _parameters = ["array"]  # noqa: RUF012

    @property
    def _meta(self) -> Any:
        return self.array._meta

    @property
    def chunks(self) -> Any:
        return self.array.chunks

    def _layer(self) -> dict[Any, Any]:
        keys = {block: (self.name, *block) for block in np.ndindex(self.numblocks)}
        return {key: Alias(key, (self.array.name, *block)) for block, key in keys.items()}

    def finalize_compute(self) -> Any:
        return joined(da.Array(self.array), range(self.ndim)).expr


def computable(x: Any) -> Any:
    return da.Array(Unsized(x.expr))
