"""The distinct values of a Dask array, in one ascending range or several."""

from functools import partial
from itertools import chain
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

import tallymark as tm

from ._arguments import integer_of, require_array
from ._distinct import (
    Distinct,
    Needs,
    Solved,
    count_below,
    merge_distinct,
    place_chunk,
    unique_of_chunk,
)
from ._graphs import (
    FAN_IN,
    block_ids,
    labelled,
    map_to_array,
    map_to_parts,
    merge_in_tree,
)
from ._positions import find_starts
from ._ranges import cut_into_ranges

# Each part of a range may have all its values, so a task may take only two.
_FAN_IN_OF_RANGES = 2

# For each of some ranges, where a chunk's values are in it.
_Ranks: TypeAlias = tuple[NDArray[np.int64], ...]


def _rank_piece(needs: Needs, piece: Distinct, merged: Distinct) -> _Ranks:
    return (count_below(needs, merged, piece),)


def _size_of_range(ranks: _Ranks) -> tuple[int]:
    return (int(ranks[0].max(initial=-1)) + 1,)


def _join_ranges(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(chain.from_iterable(parts))


def _rank_elements(solved: Solved, ranks: _Ranks, sizes: tuple[int, ...]) -> Any:
    starts = np.cumsum((0, *sizes[:-1]))
    table = np.concatenate([own + start for own, start in zip(ranks, starts, strict=True)])
    return np.asarray(table.take(solved.inverse))


def _inverse_of(needs: Needs, x: Any, solved: Any, pieces: Any, merged: Any) -> Any:
    axes, every = range(x.ndim), range(x.ndim + 1)
    ranks = map_to_parts(partial(_rank_piece, needs), every, labelled(pieces), labelled(merged))
    # As the sizes come from the ranks, Dask is done with one range before it loads the next.
    sizes = merge_in_tree(max, map_to_parts(_size_of_range, every, labelled(ranks)), axes)
    joined = (labelled(merge_in_tree(_join_ranges, each, [x.ndim])) for each in (ranks, sizes))
    return map_to_array(
        _rank_elements, axes, labelled(solved), *joined, dtype=np.int64, chunks=x.chunks
    )


def _output(field: str, merged: Distinct) -> Any:
    return getattr(merged, field)


def unique(
    x: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
    split_out: SupportsIndex = 1,
) -> Any:
    """Return, as lazy arrays, what `tallymark.unique` does for all of `x`, taken as flat.

    The values, index and counts have `split_out` chunks of unknown sizes: ascending ranges with
    about equally many values. The inverse is chunked as `x` is.
    """
    require_array("unique", "x", x)
    dtype = tm.unique(x._meta.ravel()[:0]).dtype
    ranges = integer_of("unique", "split_out", split_out)
    if ranges < 1:
        raise ValueError(f"unique: split_out is {ranges}; it must be at least 1")

    # Equal values of any other kind may differ in their bits, or be NaNs that stay apart.
    has_nans = dtype.kind not in "biuSU"
    in_order = max(x.numblocks[1:], default=1) == 1
    finds_nans = not equal_nan and (return_inverse or ranges > 1)
    positions = bool(return_index or (has_nans and (finds_nans or not in_order)))
    needs = Needs(positions, bool(return_inverse), bool(return_counts), bool(equal_nan), in_order)

    axes = range(x.ndim)
    solved = map_to_parts(partial(unique_of_chunk, needs), axes, labelled(x))
    places = [find_starts(x, solved), block_ids(x.numblocks)] if needs.positions else []
    if ranges == 1:
        pieces = map_to_parts(place_chunk, [*axes, x.ndim], labelled(solved), *places)
    else:
        parts = map_to_parts(place_chunk, axes, labelled(solved), *places)
        pieces = cut_into_ranges(needs, parts, ranges)
    fan_in = FAN_IN if ranges == 1 else _FAN_IN_OF_RANGES
    merged = merge_in_tree(partial(merge_distinct, needs), pieces, axes, fan_in)

    def output(field: str, dtype: Any) -> Any:
        function, chunks = partial(_output, field), [(np.nan,) * ranges]
        return map_to_array(function, [x.ndim], labelled(merged), dtype=dtype, chunks=chunks)

    outputs = [output("values", dtype)]
    if return_index:
        outputs.append(output("positions", np.int64))
    if return_inverse:
        outputs.append(_inverse_of(needs, x, solved, pieces, merged))
    if return_counts:
        outputs.append(output("counts", np.int64))
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def unique_counts(x: Any) -> tm.UniqueCountsResult:
    """Return, as lazy arrays, what `tallymark.unique_counts` does: each NaN is distinct."""
    require_array("unique_counts", "x", x)
    return tm.UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))
