"""What holds for every function of tallymark.dask."""

import os
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from chunking import compute, hide_sizes

import tallymark as tm
import tallymark.dask


def floats(x):
    """With query planning, Dask cannot divide chunks of unknown size."""
    return x.map_blocks(np.sqrt, meta=np.empty(0))


CALLS = {
    "unique": lambda x: tm.dask.unique(x, True, True, True)[2],
    "ranges": lambda x: tm.dask.unique(floats(x), True, True, True, split_out=3)[2],
    "unique_counts": lambda x: tm.dask.unique_counts(x).counts,
    "bincount": lambda x: tm.dask.bincount(x, floats(x)),
    "mean": lambda x: tm.dask.reduce_by(x, x, "mean"),
    "std": lambda x: tm.dask.reduce_by(x, x, "std"),
    "histogram": lambda x: tm.dask.histogram(x, weights=x)[0],
    "isin": lambda x: tm.dask.isin(x, x),
    "argmax": lambda x: tm.dask.reduce_by(x, x, "argmax"),
}


computed = []


def note(chunk):
    computed.append(chunk[0])
    return chunk


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_is_lazy_and_computes_each_chunk_once(call):
    computed.clear()
    result = call(hide_sizes(da.arange(12, chunks=4).map_blocks(note, meta=np.empty(0, int))))
    assert computed == []
    compute(result)
    assert sorted(computed) == [0, 4, 8]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_graph_grows_as_the_chunks_do(call):
    def edges(chunks):
        graph = dict(call(hide_sizes(da.arange(chunks, chunks=1))).__dask_graph__())
        return sum(len(dask.core.get_dependencies(graph, key)) for key in graph)

    assert edges(128) < 4.5 * edges(32)


def test_names_depend_on_the_arguments_alone():
    x = da.arange(10, chunks=4)
    names = [call(x).name for call in CALLS.values()]
    assert names == [call(x).name for call in CALLS.values()]
    zeros = [tm.dask.reduce_by(x, x / 2, "max", fill_value=zero).name for zero in (0.0, -0.0)]
    assert len({*names, *zeros}) == len(names) + 2


def test_bad_arguments_are_refused_at_once():
    x = da.arange(10, chunks=4)
    masked = x.map_blocks(np.ma.masked_array, meta=np.ma.masked_array([0])[:0])
    for error, message, call in [
        (TypeError, "x is a list", lambda: tm.dask.unique_counts([1])),
        (TypeError, "complex", lambda: tm.dask.unique(x * 1j)),
        (TypeError, "masked", lambda: tm.dask.unique(masked)),
        (ValueError, "split_out is 0", lambda: tm.dask.unique(x, split_out=0)),
        (TypeError, "unique: split_out is 1.5", lambda: tm.dask.unique(x, split_out=1.5)),
        (TypeError, "isin: axis is 0.0", lambda: tm.dask.isin(x, x, axis=0.0)),
        (TypeError, "reduce_by: axis is None", lambda: tm.dask.reduce_by(x, x, "sum", axis=None)),
        (ValueError, r"weights has the shape \(9,\)", lambda: tm.dask.bincount(x, x[1:])),
        (TypeError, "float64", lambda: tm.dask.bincount(x / 2)),
        (TypeError, "masked", lambda: tm.dask.reduce_by(x, masked, "sum")),
        (ValueError, "there are 10 ids", lambda: tm.dask.reduce_by(x, x[1:], "sum")),
        (ValueError, "op is 'median'", lambda: tm.dask.reduce_by(x, x, "median")),
        (ValueError, "ddof", lambda: tm.dask.reduce_by(x, x, "sum", ddof=1)),
        (np.exceptions.AxisError, "axis 1", lambda: tm.dask.reduce_by(x, x, "sum", axis=1)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_plain_function_computes_a_dask_array():
    counts = tm.bincount(da.arange(10, chunks=4) % 3)
    assert (type(counts), counts.tolist()) == (np.ndarray, [4, 3, 3])


def test_with_query_planning():
    """Dask reads that setting when it is imported."""
    files = [str(path) for path in Path(__file__).parent.glob("test_dask*.py")]
    chosen = "not query_planning and not cluster and not suite and not tensors"
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", "-k", chosen, *files],
        env=os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout
