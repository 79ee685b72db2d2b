"""What a process of a `distributed` cluster needs before it runs our tasks."""

import sys

from .. import _core

# A worker counts the memory that we keep for later calls as in use. From 60% of its limit it
# spills, which would then free nothing, and at 80% it pauses for good.
_KEPT_SHARE = 1 / 16


def prepare_worker() -> None:
    if "distributed" not in sys.modules:
        return
    try:
        limit = sys.modules["distributed"].get_worker().memory_manager.memory_limit
    except ValueError:
        return
    if limit:
        _core.keep_at_most(int(limit * _KEPT_SHARE))
