"""Counts and exact sums between edges."""

from typing import Any

from . import _core
from ._dispatch import untraced
from ._libraries import Array

_ADVICE = "call it outside the trace"


def histogram(
    x: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array]:
    """Count the values between each two edges, or sum the weights that go with them.

    A bin has its lower edge, and the last its upper one too. NaNs, missing entries and values
    outside the edges are left out. Each sum is the true one, rounded once.

    Args:
        x: Numbers, in any shape.
        bins: A number of even bins, the name of one of NumPy's estimators of it, or the edges.
        range: The outer edges of even bins. By default the least and the largest value.
        density: Divide by each bin's width and by the total.
        weights: Numbers in the shape of `x`. Missing ones are skipped.

    Returns:
        The counts, in the type that `bincount` gives, and the edges, which are NumPy's. They are
        tensors if `x` or `weights` is one.

    Raises:
        TypeError: An array has an unsupported type or is on a GPU, or an estimator has weights.
        ValueError: The range is not finite, the edges descend, or a shape is wrong.
        OverflowError: A total of integers does not fit int64.
    """
    ends = pair_of("histogram: range", range)
    arrays = (x, weights, bins, *(ends or ()))
    result: tuple[Array, Array] = untraced(
        "histogram", _call, arrays, "histogram", (x, bins, ends, density, weights), advice=_ADVICE
    )
    return result


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array, Array]:
    """Count the pairs of `x` and `y` in each rectangle, as `histogram` counts single values.

    Args:
        x: Numbers, in any shape.
        y: Numbers in that shape.
        bins: A number of even bins or the edges, for both; or a pair of those.
        range: A range, or None, for each.
        density: Divide by each bin's area and by the total.
        weights: Numbers in the shape of `x`. Missing ones are skipped.

    Returns:
        The counts, with a row for each bin of `x`, and the edges of `x` and of `y`.
    """
    each = tuple(bins) if _length_of(bins) == 2 and not isinstance(bins, str) else (bins, bins)
    ranges = pair_of("histogram2d: range", range) or (None, None)
    ends = [pair_of(f"histogram2d: range[{i}]", ranges[i]) for i in (0, 1)]
    arrays = (x, y, weights, *each, *(ends[0] or ()), *(ends[1] or ()))
    arguments = (x, y, *each, *ends, density, weights)
    result: tuple[Array, Array, Array] = untraced(
        "histogram2d", _call, arrays, "histogram2d", arguments, advice=_ADVICE
    )
    return result


def _call(_arrays: Any, name: str, arguments: tuple[Any, ...]) -> Any:
    return getattr(_core, name)(*arguments)


def _length_of(x: Any) -> int | None:
    return len(x) if hasattr(x, "__len__") and getattr(x, "ndim", 1) > 0 else None


def pair_of(subject: str, x: Any) -> tuple[Any, ...] | None:
    if x is None:
        return None
    if _length_of(x) != 2:
        raise ValueError(f"{subject} is {x!r}; it must have two entries")
    return tuple(x)
