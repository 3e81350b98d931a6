"""Counting repeats, and numbering the objects that share an image."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import Any, TypeVar

_Item = TypeVar("_Item", bound=Hashable)


def repeated(items: Iterable[_Item]) -> list[_Item]:
    """Those of `items` that come more than once, in the order in which they first come."""
    return [item for item, times in Counter(items).items() if times > 1]


def repeat_numbers(items: Iterable[Hashable]) -> list[int]:
    """For each of `items`, how many equal ones come before it: a, b, a gives 0, 0, 1."""
    counters: dict[Hashable, count[int]] = defaultdict(count)
    return [next(counters[item]) for item in items]


def are_object_numbers(images: Sequence[Hashable], stated: Sequence[object]) -> bool:
    """Whether the `stated` values count from 1, and differ among the objects of each of `images`."""
    are_counts = all(type(number) is int and number > 0 for number in stated)
    return are_counts and len(set(zip(images, stated, strict=True))) == len(images)


def object_numbers(images: Sequence[Hashable], stated: Sequence[Any]) -> list[int]:
    """Each object's number in its image, from 1: the `stated` one if all have one, or else its place.

    An object keeps its number when others are rejected or unfinished, so its place does not tell.
    """
    if are_object_numbers(images, stated):
        return list(stated)
    return [number + 1 for number in repeat_numbers(images)]
