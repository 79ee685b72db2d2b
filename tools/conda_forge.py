"""Install packages from conda-forge into a folder, without conda and without root."""

import argparse
import asyncio
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rattler

HIGHWAY = "libhwy 1.4.*"


async def _install(
    prefix: Path, specs: Sequence[str], with_dependencies: bool, platform: Any = None
) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        platforms=platform and [platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    if with_dependencies:
        await rattler.install(records, prefix, show_progress=False)
        return

    names = {spec.split()[0] for spec in specs}
    records = [record for record in records if record.name.normalized in names]
    with tempfile.TemporaryDirectory() as cache:
        await rattler.install(records, prefix, cache_dir=Path(cache), show_progress=False)
        # A package's licences stay in the cache, and whoever ships its libraries needs them.
        for name in names:
            for licences in Path(cache).glob(f"{name}-*/info/licenses"):
                shutil.copytree(licences, prefix / "share/licenses" / name, dirs_exist_ok=True)


def install_libraries(prefix: Path, specs: Sequence[str]) -> None:
    """Leave out the dependencies, so that the libraries use the system's C++ runtime."""
    asyncio.run(_install(prefix, specs, with_dependencies=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["environment", "libraries"], help="libraries adds Highway")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="*")
    parser.add_argument("--platform", help="of an environment for another machine")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    if arguments.kind == "environment":
        asyncio.run(
            _install(prefix, arguments.specs, with_dependencies=True, platform=arguments.platform)
        )
    else:
        install_libraries(prefix, [HIGHWAY, *arguments.specs])


if __name__ == "__main__":
    main()
