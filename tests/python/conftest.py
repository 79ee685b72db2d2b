import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def run_python():
    """Run a script in a fresh process, with only the given settings, and return what it prints."""

    def run(script, **environment):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TALLYMARK", "OMP"))}
        process = subprocess.run(
            [
                sys.executable,
                "-c",
                "import numpy as np, tallymark as tm\n" + textwrap.dedent(script),
            ],
            env=inherited | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout.strip()

    return run


@pytest.fixture
def rng(request):
    """Seeded by the name of the test."""
    return np.random.default_rng(list(request.node.name.encode()))
