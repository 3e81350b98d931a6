"""Lists, counts and choices within a message."""

from collections.abc import Collection, Sequence

NEEDS_MORE_LABELS = "The model cannot do this set yet: many of its fits will be wrong. Label more images."


def listing(items: Sequence[object], most: int = 8) -> str:
    """The first few of `items`, and how many more there are."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def training_size(count: int, several: bool) -> str:
    """What a model learned from: objects if its images hold `several`, or else images."""
    return plural(count, "object" if several else "image")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise ValueError, listing the `choices`, unless the option `name` has one of them as its `value`."""
    if value not in tuple(choices):
        raise ValueError(f"{name} is {value!r}, but must be one of: {', '.join(choices)}.")
