"""The groups of rows that are equal in every key."""

from typing import Any, NamedTuple

from . import _core, _keys
from ._dispatch import untraced
from ._libraries import Array
from ._reduce_by import Op, reduce_by


class Members(NamedTuple):
    """Group `g` has the rows `positions[offsets[g]:offsets[g + 1]]`, ascending."""

    positions: Array
    offsets: Array


class Groups:
    """What `group_by` returns. Each member is made when it is first asked for.

    The integer ones are int64: tensors if a key is one, and otherwise NumPy arrays.
    """

    def __init__(self, arguments: tuple[Any, ...], sorted: bool) -> None:
        self._arguments = arguments
        self._found = [_keys.read(f"group_by: keys[{i}]", x) for i, x in enumerate(arguments)]
        self._groups = _core.group_by(self._found, sorted)
        # With cached_property, a small input's keys and counts would take a tenth longer.
        self._keys: tuple[Any, ...] | None = None
        self._ids = self._index = self._counts = self._narrow_ids = None

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        return f"<{len(self)} groups of {self._groups.rows()} rows>"

    @property
    def keys(self) -> tuple[Any, ...]:
        """For each argument of `group_by`, its rows at `index`, in its own kind and type."""
        if self._keys is None:
            self._keys = tuple(
                [
                    _keys.first_rows(x, self._found[i], self._groups)
                    for i, x in enumerate(self._arguments)
                ]
            )
        return self._keys

    @property
    def ids(self) -> Array:
        """Each row's group."""
        if self._ids is None:
            self._ids = self._groups.ids()
        return self._ids

    @property
    def index(self) -> Array:
        """Each group's first row."""
        if self._index is None:
            self._index = self._groups.index()
        return self._index

    @property
    def counts(self) -> Array:
        """Each group's number of rows."""
        if self._counts is None:
            self._counts = self._groups.counts()
        return self._counts

    def members(self) -> Members:
        """Return the rows of each group, one group after another, and where each begins."""
        return Members(*self._groups.members())

    def reduce(self, values: Any, op: Op, **options: Any) -> Array:
        """Return `reduce_by(self.ids, values, op, length=len(self), **options)`."""
        if self._narrow_ids is None:
            self._narrow_ids = self._groups.narrow_ids()
        return reduce_by(self._narrow_ids, values, op, length=len(self), **options)


def group_by(*keys: Any, sorted: bool = True) -> Groups:
    """Return the groups of rows that are equal in every key.

    Rows are compared and ordered key by key, as `unique` does values. NaNs are equal, and missing
    entries are a value of their own, which comes last.

    Args:
        keys: 1-D arrays or columns of numbers, dates or strings, all of one length. A frame, table,
            structured array or 2-D array stands for its columns.
        sorted: If false, the groups come in the order of their first rows.

    Raises:
        TypeError: There is no key, or one has an unsupported type or is on a GPU.
        ValueError: The keys differ in length, or one is malformed or has another rank.
    """
    groups: Groups = untraced("group_by", Groups, keys, sorted)
    return groups
