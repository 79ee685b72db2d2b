"""Builds a user's Ascend C source into a program with the system's compiler, and caches that."""

import contextlib
import functools
import hashlib
import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import _core
from ._ascend_source import PREPROCESS, Source

# The model's headers and libraries, and the runner, which has `main`. In an editable install,
# what was built lies apart from this file.
_KIT = Path(_core.__file__).parent / "_ascend_kit"
_LIBRARIES = [_KIT / "libtallymark_ascend_runner.a", _KIT / "libtallymark_ascend_model.a"]

# The work is in the model's library. Without optimisation the build is quickest, and a kernel's
# endless loops and pointer casts do what they say. Sections let the linker drop a source's host
# code, with whatever that needs.
_OPTIONS = ["-std=c++17", "-O0", "-w", "-pthread", "-ffunction-sections", "-fdata-sections"]
_LINK_OPTIONS = ["-Wl,--gc-sections", "-s"]

# A program has under 1 MB.
_CACHED_PROGRAMS = 256


class CompileError(RuntimeError):
    """A kernel does not compile or link. The message is the compiler's."""


class Compiler:
    """The compiler that `CXX` names, or else `c++`."""

    def __init__(self) -> None:
        self._command = [*shlex.split(os.environ.get("CXX") or "c++"), *_OPTIONS]
        self._version = self._run(["--version"])

    def preprocess(self, path: str, options: Sequence[str], preamble: str) -> Source:
        """Read a source with all that it includes, as it is now, after the text `preamble`."""
        folders = (_KIT / "include_folders.txt").read_text().split()
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".h") as header:
            header.write(preamble)
            header.flush()
            text = self._run(
                [
                    *PREPROCESS,
                    *options,
                    *(f"-I{_KIT / folder}" for folder in folders),
                    *("-include", _KIT / "registry.h", "-include", header.name),
                    *("-Dmain=tallymark_unused_main", "-x", "c++", path),
                ]
            )
        # The same input must give the same text.
        return Source(text.replace(os.fsencode(header.name), b"<tiling>").decode("latin-1"))

    def program(self, text: str) -> Path:
        """Return the program for a translated source, from the cache if it is there.

        The text holds every header and the effect of every definition, so nothing can be stale.
        """
        source = text.encode("latin-1")
        settings = repr([self._command, _LINK_OPTIONS, self._version, _digest_of_libraries()])
        cache = _cache_folder()
        program = cache / f"{hashlib.sha256(settings.encode() + source).hexdigest()}.run"
        try:
            os.utime(program)
        except FileNotFoundError:
            self._build(source, program)
            _drop_least_recently_used(cache)
        return program

    def _build(self, source: bytes, program: Path) -> None:
        # Processes that build the same program at once each rename a whole file into place.
        program.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            unit, built = Path(folder, "kernel.ii"), Path(folder, "kernel")
            unit.write_bytes(source)
            self._run([unit, *_LIBRARIES, *_LINK_OPTIONS, "-o", built])
            built.replace(program)

    def _run(self, arguments: Sequence[str | Path]) -> bytes:
        try:
            process = subprocess.run(
                [*self._command, *arguments], stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise CompileError(
                f"compile: cannot run the C++ compiler {self._command[0]!r} ({error.strerror}); "
                "install g++ or clang++, or name one in the environment variable CXX"
            ) from None
        if process.returncode != 0:
            raise CompileError(
                process.stderr.decode(errors="replace").strip()
                or f"compile: {self._command[0]} ended with status {process.returncode}"
            )
        return process.stdout


def _cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base, "tallymark", "ascend").absolute()


@functools.cache
def _digest_of_libraries() -> list[str]:
    return [hashlib.sha256(library.read_bytes()).hexdigest() for library in _LIBRARIES]


def _drop_least_recently_used(cache: Path) -> None:
    # Another process may be doing the same.
    with contextlib.suppress(FileNotFoundError):
        programs = sorted(cache.glob("*.run"), key=lambda program: program.stat().st_mtime)
        for program in programs[:-_CACHED_PROGRAMS]:
            program.unlink()
