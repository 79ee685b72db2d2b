"""Cuts each chunk's distinct values at bounds that give all ranges about equally many."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._distinct import Distinct, Needs, concatenate, count_below, merge_distinct
from ._graphs import block_ids, labelled, map_to_parts, merge_in_tree

# With this many, fewer than one range in 10^9 gets twice its share.
_SAMPLES_PER_RANGE = 64

# Each task reads all of the part that it cuts, perhaps from a disk or another worker. So a part is
# cut in only this many, and those again.
_FAN_OUT = 4


class _Stretches(NamedTuple):
    """A part's values in some of the ranges."""

    part: Distinct
    ranges: NDArray[np.int64]
    sizes: NDArray[np.int64]


def _sample(needs: Needs, size: int, part: Distinct) -> Distinct:
    return part.at(_core.sample_distinct(part.values, needs.ties(part), size))


def _merge_samples(needs: Needs, size: int, samples: list[Distinct]) -> Distinct:
    return _sample(needs, size, merge_distinct(needs, samples))


def _find_ranges(needs: Needs, ranges: int, part: Distinct, sample: Distinct) -> _Stretches:
    sizes = np.zeros(ranges, np.int64)
    if len(part.values) > 0:
        bounds = sample.at(np.arange(1, ranges) * len(sample.values) // ranges)
        sizes = np.diff(count_below(needs, part, bounds), prepend=0, append=len(part.values))
    return _Stretches(part, np.arange(ranges), sizes)


def _cut(stages: tuple[int, ...], source: _Stretches, block: tuple[int, ...]) -> Any:
    """`stages` has the number of blocks of each, from the last back to this one."""
    owners = source.ranges
    for count in stages[1:]:
        owners = np.where((owners >= 0) & (owners < _FAN_OUT * count), owners % count, -1)
    kept = owners == block[-1]
    stretches = zip(pairwise(np.cumsum([0, *source.sizes])), kept, strict=True)
    part = concatenate([source.part.at(slice(*ends)) for ends, is_kept in stretches if is_kept])
    return part if len(stages) == 1 else _Stretches(part, source.ranges[kept], source.sizes[kept])


def _cut_in_stages(whole: Any, stages: tuple[int, ...]) -> Any:
    """Block i takes from block i % coarse of the stage before. The few left take from `whole`."""
    coarse = stages[-1] // _FAN_OUT if stages[-1] > _FAN_OUT else 0
    sources = [_cut_in_stages(whole, (*stages, coarse))] * _FAN_OUT if coarse else []
    source = da.concatenate(sources + [whole] * (stages[-1] - _FAN_OUT * coarse), axis=-1)
    ids = block_ids(source.numblocks)
    return map_to_parts(partial(_cut, stages), ids[1], labelled(source), ids)


def cut_into_ranges(needs: Needs, parts: Any, ranges: int) -> Any:
    """The ranges are a further axis."""
    axes, with_ranges = range(parts.ndim), range(parts.ndim + 1)
    size = _SAMPLES_PER_RANGE * ranges
    samples = map_to_parts(partial(_sample, needs, size), axes, labelled(parts))
    sample = merge_in_tree(partial(_merge_samples, needs, size), samples, axes)
    find = partial(_find_ranges, needs, ranges)
    whole = map_to_parts(find, with_ranges, labelled(parts), labelled(sample))
    return _cut_in_stages(whole, (ranges,))
