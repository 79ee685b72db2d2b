import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

DEMO = Path(__file__).parents[2] / "examples/demo.py"


def run_demo(path):
    return subprocess.run([sys.executable, DEMO, path], capture_output=True, text=True)


@pytest.mark.parametrize(
    "x",
    [np.array([[1.5, np.nan], [1.5, np.nan]], ">f4").T, np.array([True]), np.zeros(0), np.int8(3)],
)
def test_demo_checks_the_users_file(tmp_path, x):
    np.save(tmp_path / "x.npy", x)
    process = run_demo(tmp_path / "x.npy")
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("same result") == 2


@pytest.mark.parametrize("name", ["missing.npy", "text.npy", "strings.npy"])
def test_demo_explains_a_bad_file(tmp_path, name):
    (tmp_path / "text.npy").write_text("1, 2, 3")
    np.save(tmp_path / "strings.npy", ["a"])
    process = run_demo(tmp_path / name)
    assert process.returncode == 1
    assert name in process.stderr
    assert "Traceback" not in process.stderr
