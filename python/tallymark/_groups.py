"""The groups of rows that are equal in every key."""

from functools import cached_property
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

    def __init__(self, keys: list[_keys.Key], groups: _core.Groups) -> None:
        self._keys = keys
        self._groups = groups

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        return f"<{len(self)} groups of {self._keys[0].size} rows>"

    @cached_property
    def keys(self) -> tuple[Any, ...]:
        """For each argument of `group_by`, its rows at `index`, in its own kind and type."""
        return tuple([key.first_rows(self._groups) for key in self._keys])

    @cached_property
    def ids(self) -> Array:
        """Each row's group."""
        return self._groups.ids()

    @cached_property
    def index(self) -> Array:
        """Each group's first row."""
        return self._groups.index()

    @cached_property
    def counts(self) -> Array:
        """Each group's number of rows."""
        return self._groups.counts()

    def members(self) -> Members:
        """Return the rows of each group, one group after another, and where each begins."""
        return Members(*self._groups.members())

    def reduce(self, values: Any, op: Op, **options: Any) -> Array:
        """Return `reduce_by(self.ids, values, op, length=len(self), **options)`."""
        return reduce_by(self._narrow_ids, values, op, length=len(self), **options)

    @cached_property
    def _narrow_ids(self) -> Array:
        return self._groups.narrow_ids()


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
    groups: Groups = untraced("group_by", _group_by, keys, sorted)
    return groups


def _group_by(arguments: tuple[Any, ...], sorted: bool) -> Groups:
    if not arguments:
        raise TypeError("group_by: there is no key")
    keys = [_keys.Key(f"group_by: keys[{i}]", x) for i, x in enumerate(arguments)]
    columns = []
    for key in keys:
        if key.size != keys[0].size:
            raise ValueError(f"{key.subject} has {key.size} rows, but keys[0] has {keys[0].size}")
        columns += key.columns(alone=len(keys) == 1)
    return Groups(keys, _core.group_by(columns, sorted))
