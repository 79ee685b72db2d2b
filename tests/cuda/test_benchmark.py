"""The GPU benchmark's rows and tables, on small CPU tensors and without its clock."""

import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import torch


def test_every_row_is_reported_even_after_one_fails(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cupy", Mock())
    report = runpy.run_path(Path(__file__).parents[2] / "bench/gpu.py")["report"]

    def seconds(call, x, in_graph=False):
        call(x)
        return 1

    report.__globals__.update(
        DEVICE=torch.device("cpu"), seconds=seconds, new_worker=lambda: ThreadPoolExecutor(1)
    )
    # Without its library, each row beside CUB fails.
    failures = report(4096, "missing.so", r"^(?!.*2\^24)")

    lines = capsys.readouterr().out.splitlines()
    titles = [line for line in lines if line.startswith("##")]
    assert titles[0] == "## unique with the inverse"
    assert len(titles) == 6
    failed = [line for line in lines if "failed" in line]
    assert failed == [line for line in lines if "fixed length" in line]
    assert failures == len(failed) == 7
