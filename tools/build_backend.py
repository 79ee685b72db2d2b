"""scikit-build-core, after fetching Highway for the wheel to carry.

Set `hwy_ROOT` to the prefix of an installed Highway to link against that instead, with no download.
"""

import ctypes
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_Settings = dict[str, Any] | None


def _requires_for_bundling() -> list[str]:
    return [] if "hwy_ROOT" in os.environ else ["py-rattler>=0.30", "pyyaml", "patchelf>=0.18"]


@contextmanager
def _with_highway(settings: _Settings) -> Iterator[_Settings]:
    if "hwy_ROOT" in os.environ:
        yield settings
        return
    import conda_forge

    with tempfile.TemporaryDirectory() as prefix:
        try:
            conda_forge.install_highway(Path(prefix))
            # It may need a newer C++ runtime, which would otherwise show only after the build.
            ctypes.CDLL(f"{prefix}/lib/libhwy_contrib.so")
        except OSError as error:
            raise SystemExit(
                f"tallymark: {error}. To use an installed Highway 1.3 or later, set hwy_ROOT to "
                "its prefix: hwy_ROOT=/usr/local pip install ."
            ) from None
        yield (settings or {}) | {
            "cmake.define.hwy_ROOT": prefix,
            "cmake.define.TALLYMARK_BUNDLE_HIGHWAY": "ON",
        }


def get_requires_for_build_wheel(config_settings: _Settings = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), *_requires_for_bundling()]


def get_requires_for_build_editable(config_settings: _Settings = None) -> list[str]:
    return [*build.get_requires_for_build_editable(config_settings), *_requires_for_bundling()]


def build_wheel(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None
) -> str:
    with _with_highway(config_settings) as settings:
        return build.build_wheel(wheel_directory, settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None
) -> str:
    with _with_highway(config_settings) as settings:
        return build.build_editable(wheel_directory, settings, metadata_directory)
