"""scikit-build-core, after fetching Highway for the wheel to carry.

Set `hwy_ROOT` to the prefix of an installed Highway to link against that instead, with no download.
"""

import os
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    for_bundling = [] if "hwy_ROOT" in os.environ else ["py-rattler>=0.30", "patchelf"]
    return [*build.get_requires_for_build_wheel(config_settings), *for_bundling]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = dict(config_settings or {})
    with tempfile.TemporaryDirectory() as prefix:
        if "hwy_ROOT" not in os.environ:
            import conda_forge

            conda_forge.install_libraries(Path(prefix), [conda_forge.HIGHWAY])
            settings["cmake.define.hwy_ROOT"] = prefix
            settings["cmake.define.TALLYMARK_BUNDLE_HIGHWAY"] = "ON"
        return build.build_wheel(wheel_directory, settings, metadata_directory)
