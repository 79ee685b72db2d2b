"""Install packages from conda-forge into a folder, without conda and without root."""

import argparse
import asyncio
import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rattler
from rattler.package_streaming import download_to_path, extract

# For each platform, a package's version and build, and its SHA-256.
HIGHWAY = {
    "linux-64": (
        "1.4.0-h57c4cff_2",
        "06ab9eb5db305b29f0f671dced4a43eca4b0c1990351bad963d25341057f74d4",
    ),
    "linux-aarch64": (
        "1.3.0-h81d0cf9_1",
        "a6a441692b27606f8ef64ee9e6a0c72c615c2e25b01c282ee080ee8f97861943",
    ),
}

_CHANNEL = "conda-forge"


def _channel() -> Any:
    """Where conda would look."""
    settings: dict[str, Any] = {}
    condarc = Path(os.environ.get("CONDARC") or Path.home() / ".condarc")
    if condarc.is_file():
        import yaml

        settings = yaml.safe_load(condarc.read_text()) or {}
    mirror = (
        os.environ.get("CONDA_CHANNEL_ALIAS")
        or (settings.get("custom_channels") or {}).get(_CHANNEL)
        or settings.get("channel_alias")
    )
    return rattler.Channel(f"{mirror.rstrip('/')}/{_CHANNEL}" if mirror else _CHANNEL)


def _client() -> Any:
    """With the mirrors, proxies and certificates that pixi has been given."""
    return rattler.Client.from_config(rattler.Config.load_from_default_locations("pixi"))


def install_highway(prefix: Path) -> None:
    """Leave out its dependencies, so that it uses the system's C++ runtime."""
    platform = str(rattler.Subdir.current())
    if platform not in HIGHWAY:
        raise OSError(f"no build of Highway is pinned for {platform}")
    build, expected = HIGHWAY[platform]
    name = f"libhwy-{build}.conda"
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, name)
        try:
            asyncio.run(
                download_to_path(_client(), f"{_channel().base_url}{platform}/{name}", archive)
            )
        except (OSError, RuntimeError) as error:
            raise OSError(f"cannot download {name} from {_CHANNEL}") from error
        if (actual := hashlib.sha256(archive.read_bytes()).hexdigest()) != expected:
            raise OSError(f"the download of {name} has the SHA-256 {actual}, not {expected}")
        extract(archive, prefix)
    shutil.copytree(prefix / "info/licenses", prefix / "share/licenses/libhwy", dirs_exist_ok=True)


async def _install(
    prefix: Path, specs: Sequence[str], with_dependencies: bool, platform: Any = None
) -> None:
    client = _client()
    records = await rattler.solve(
        [_channel()],
        specs,
        gateway=rattler.Gateway(client=client),
        platforms=platform and [platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    names = {spec.split()[0] for spec in specs}
    records = [each for each in records if with_dependencies or each.name.normalized in names]
    await rattler.install(records, prefix, client=client, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "kind",
        choices=["environment", "libraries"],
        help="libraries adds Highway, and leaves out dependencies",
    )
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+")
    parser.add_argument("--platform", help="of an environment for another machine")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    is_environment = arguments.kind == "environment"
    asyncio.run(_install(prefix, arguments.specs, is_environment, arguments.platform))
    if not is_environment:
        install_highway(prefix)


if __name__ == "__main__":
    main()
