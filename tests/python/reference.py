"""unique the slow and obvious way, on Python numbers."""

import math

import ml_dtypes
import numpy as np

DTYPES = [
    np.dtype(name)
    for name in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
] + [np.dtype(ml_dtypes.bfloat16)]


def reference_unique(x, equal_nan=True):
    flat = x.astype(x.dtype.newbyteorder("="), order="C").ravel()
    if flat.dtype == bool:
        flat = flat.view(np.uint8) != 0
    with np.errstate(invalid="ignore"):
        numbers = (flat if flat.dtype.kind in "biu" else flat.astype(float)).tolist()
    groups = {}
    for position, number in enumerate(numbers):
        key = (1, 0 if equal_nan else position) if math.isnan(number) else (0, number)
        groups.setdefault(key, []).append(position)
    ordered = [groups[key] for key in sorted(groups)]
    index = np.array([positions[0] for positions in ordered], np.int64)
    counts = np.array([len(positions) for positions in ordered], np.int64)
    inverse = np.empty(flat.size, np.int64)
    for rank, positions in enumerate(ordered):
        inverse[positions] = rank
    return flat[index], index, inverse.reshape(x.shape), counts


def assert_same_bits(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert type(ours) is np.ndarray
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.tobytes() == theirs.tobytes()


def random_bits(dtype, shape, distinct=50):
    """Any bit patterns, with repeats; for floats, both zeros and NaNs of both signs too."""
    rng = np.random.default_rng(0)
    top = 2 ** (8 * dtype.itemsize) - 1
    pool = rng.integers(0, top, distinct, f"u{dtype.itemsize}", endpoint=True)
    pool[:4] = [0, top // 2, top // 2 + 1, top]
    return pool[rng.integers(0, distinct, shape)].view(dtype)


def unaligned(x):
    moved = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def in_records(x):
    records = np.zeros(x.shape, [("pad", "u1"), ("x", x.dtype)])
    records["x"] = x
    return records["x"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "transposed": lambda x: x.transpose(1, 2, 0),
    "sliced": lambda x: x[1:, ::3, 2:5],
    "reversed": lambda x: x[::-1, :, ::-1],
    "column": lambda x: x[:, :, 0],
    "broadcast": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "windows": lambda x: np.lib.stride_tricks.sliding_window_view(x.ravel()[:900], 9),
    "scalar": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
    "unaligned": unaligned,
    "swapped": lambda x: x.byteswap().view(x.dtype.newbyteorder()),
    "field": in_records,
}
