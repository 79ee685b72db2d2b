"""What the build fetches, from a mirror on this machine. Nothing is compiled."""

import hashlib
import importlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from unittest.mock import Mock

import pytest
import rattler

PLATFORM = str(rattler.Subdir.current())


@pytest.fixture
def tools(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    for name in ("hwy_ROOT", "CONDARC", "CONDA_CHANNEL_ALIAS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")
    backend, conda_forge = map(importlib.import_module, ("build_backend", "conda_forge"))
    for name in ("build", "ctypes"):
        monkeypatch.setattr(backend, name, Mock())
    for name in ("extract", "shutil"):
        monkeypatch.setattr(conda_forge, name, Mock())
    pin = "1.0-build", hashlib.sha256(b"pinned").hexdigest()
    monkeypatch.setitem(conda_forge.HIGHWAY, PLATFORM, pin)
    return backend, conda_forge


@pytest.fixture
def mirror(tmp_path):
    """Its address, and its copy of the package."""
    package = tmp_path / "mirror/conda-forge" / PLATFORM / "libhwy-1.0-build.conda"
    package.parent.mkdir(parents=True)
    package.write_bytes(b"pinned")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/mirror", package
        server.shutdown()


@pytest.mark.parametrize("hook", ["build_wheel", "build_editable"])
@pytest.mark.parametrize("line", [None, "channel_alias: {}/", "custom_channels:\n conda-forge: {}"])
def test_highway_comes_from_the_configured_mirror(tools, mirror, monkeypatch, tmp_path, hook, line):
    backend, conda_forge = tools
    if line is None:
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", mirror[0])
    else:
        (tmp_path / ".condarc").write_text(line.format(mirror[0]))
    getattr(backend, hook)("dist", {"build.verbose": "true"})
    assert getattr(backend.build, hook).call_args.args[1] == {
        "build.verbose": "true",
        "cmake.define.hwy_ROOT": str(conda_forge.extract.call_args.args[1]),
        "cmake.define.TALLYMARK_BUNDLE_HIGHWAY": "ON",
    }


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(Path.unlink, "cannot download"), (lambda path: path.write_bytes(b"other"), "SHA-256")],
)
def test_a_failed_download_says_in_one_line_what_to_do(tools, mirror, monkeypatch, spoil, cause):
    backend, conda_forge = tools
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", mirror[0])
    spoil(mirror[1])
    with pytest.raises(SystemExit, match=rf"\A.*{cause}.*set hwy_ROOT.*\Z"):
        backend.build_wheel("dist")
    conda_forge.extract.assert_not_called()


def test_an_installed_highway_needs_no_download(tools, monkeypatch):
    backend, conda_forge = tools
    monkeypatch.setenv("hwy_ROOT", "/opt/highway")
    monkeypatch.delitem(conda_forge.HIGHWAY, PLATFORM)
    backend.build_wheel("dist")
    backend.build.build_wheel.assert_called_once_with("dist", None, None)
