"""The operators for Dask arrays. Each is lazy, and gives the bits of one call on the whole array.

Each chunk is solved where it lies. What it gives, a *part*, is merged with the others in a tree.
"""

from ._bincount import bincount
from ._histogram import histogram
from ._lookup import index_in, isin
from ._reduce_by import reduce_by
from ._unique import unique, unique_counts

__all__ = ["bincount", "histogram", "index_in", "isin", "reduce_by", "unique", "unique_counts"]
