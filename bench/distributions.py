"""Building blocks of the benchmark's inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]


def random_ids(rng: Generator, n: int) -> Array:
    return rng.integers(0, 2**63, n)


def draw(rng: Generator, population: Array, n: int) -> Array:
    return population[rng.integers(0, len(population), n)]


def zipf_ranks(rng: Generator, n: int, population: int, exponent: float = 1.1) -> Array:
    cumulative = np.cumsum(np.arange(1, population + 1) ** -exponent)
    return np.asarray(np.searchsorted(cumulative, rng.random(n) * cumulative[-1]))


def in_runs(heads: Callable[[int], Array], n: int, length: int) -> Array:
    return heads(n // length + 1).repeat(length)[:n]
