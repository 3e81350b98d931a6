"""The type of the arrays that cross layers, and small functions on them."""

from typing import Any, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Rows = TypeVar("Rows", Array, list)


def expect(array: Array, shape: tuple[int, ...], dtype: type, name: str) -> None:
    """Guard a compiled kernel, which checks no bounds, against a stored array of the wrong kind."""
    if array.shape != shape or array.dtype != dtype:
        raise ValueError(f"{name} is {array.dtype} {array.shape}, not {dtype.__name__} {shape}.")


def evenly_spaced(rows: Rows, most: int) -> Rows:
    """At most `most` of `rows`, evenly spaced."""
    return rows[:: -(-len(rows) // most) or 1]


def box_around(points: Array) -> Array:
    """The lowest and highest corners (2, 2) of those `points` (count, 2) that are known, or else zeros."""
    known = points[~np.isnan(points[:, 0])]
    return np.array([known.min(axis=0), known.max(axis=0)]) if len(known) else np.zeros((2, 2))


class _Lent(np.ndarray):
    pass


def lent(array: Array) -> Array:
    """A read-only view that `frozen` does not copy. The caller sees to it that `array` does not change."""
    view = array.view(_Lent)
    view.flags.writeable = False
    return view


def frozen(array: Any) -> Array:
    """`array` as one that cannot change: itself if it is read-only throughout, and otherwise a copy."""
    if isinstance(array, _Lent):
        return np.asarray(array)
    owner = array
    while isinstance(owner, np.ndarray) and not owner.flags.writeable:
        if owner.base is None or isinstance(owner.base, bytes) or getattr(owner, "mode", "") == "r":
            return array
        owner = owner.base
    copy = np.array(array)
    copy.flags.writeable = False
    return copy
