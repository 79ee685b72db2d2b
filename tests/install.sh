#!/usr/bin/env bash
# Runs `make wheel` on the committed tree, and installs the wheel into a clean environment with no
# compiler. With all else gone, runs the demo, loads beside another Highway and compiles an Ascend C
# kernel.
set -euo pipefail
python=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git clone --quiet "$(dirname "$0")/.." "$work/clone"
cd "$work"
cp clone/examples/demo.py clone/tests/python/ascend_kernels/entries.asc .
# This checks the package, not the kernels, so it has one instruction set and little optimisation.
CXXFLAGS='-O1 -DHWY_COMPILE_ONLY_STATIC' SKBUILD_CMAKE_BUILD_TYPE=None \
  make -C clone wheel PYTHON="$python" >log 2>&1 || { cat log; exit 1; }
PYTHONPATH=clone/tools clone/build/packaging/bin/python -c \
  'import conda_forge, pathlib; conda_forge.install_highway(pathlib.Path("other"))'
"$python" -m venv venv
PATH=$work/venv/bin pip install --quiet --only-binary :all: clone/dist/*-manylinux_*.whl
rm -rf clone

PATH=$work/venv/bin python demo.py
venv/bin/python - <<'PYTHON'
from pathlib import Path

import tallymark

package = Path(tallymark.__file__).parent
loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
highway = [Path(name) for name in loaded if "hwy" in name]
assert highway and all(library.is_relative_to(package) for library in highway), highway
assert (package / "libs/LICENSE.highway").is_file()
assert (package / "py.typed").is_file()
PYTHON

# The other Highway comes first in every search, and has each symbol that ours had.
LD_PRELOAD=$work/other/lib/libhwy_contrib.so LD_BIND_NOW=1 LD_DEBUG=bindings \
  venv/bin/python -c 'import tallymark._ascend' 2>bindings
grep -q 'tallymark/_core.* to .*/libtallymark_hwy_contrib' bindings
if grep 'binding file [^ ]*/tallymark/.* to .*/other/lib/' bindings; then exit 1; fi

XDG_CACHE_HOME=$work/cache venv/bin/python - <<'PYTHON'
import numpy as np

import tallymark

x = np.ones(8, np.float32)
report = tallymark.ascend.compile("entries.asc").add_floats(x, x, 2, sync="strict")
assert (x == 3).all() and report.findings[0].check == "hazard", (x, report)
PYTHON
