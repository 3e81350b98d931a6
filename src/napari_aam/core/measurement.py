"""The definition of a named distance, angle, length, area, ratio or difference."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from napari_aam.core.counting import repeated
from napari_aam.core.words import check_choice, listing

MOST_MEASUREMENTS = 500


class MeasurementKind(NamedTuple):
    """`counts` are the numbers of parts that it may have, or empty for any. `needs` says that in words."""

    counts: tuple[int, ...]
    needs: str


KINDS = {
    "distance": MeasurementKind((2,), "two landmarks"),
    "angle": MeasurementKind((3, 4), "three landmarks, with the corner second, or four for two lines"),
    "length": MeasurementKind((), "one landmark of a curve, two of one curve, or every landmark of a path"),
    "area": MeasurementKind((), "one landmark of a curve, or three or more around the area"),
    "ratio": MeasurementKind((2, 4), "two measurements, or four landmarks for two distances"),
    "difference": MeasurementKind((2,), "two measurements"),
}


@dataclass(frozen=True)
class Measurement:
    """A quantity that is taken from the landmarks of each object.

    Parameters
    ----------
    name : str
        What its column is called.
    kind : {"distance", "angle", "length", "area", "ratio", "difference"}
        A distance is between two landmarks. An angle, from 0 to 180 degrees, is at the second of three, or
        between the directions A to B and C to D of four. A length runs through its landmarks in order, and
        an area lies within them. A ratio or a difference is of two earlier measurements, and a ratio of four
        landmarks is the distance A to B over C to D.
    parts : sequence of str
        The names of those landmarks or measurements. For a length or an area, one landmark stands for the
        whole curve that it is on, and two of one curve for the stretch between them.

    Raises
    ------
    ValueError
        If the name is blank, the kind is unknown, or the parts do not suit it.

    Examples
    --------
    >>> aam.Measurement("SNA", "angle", ["sella", "nasion", "A"]).landmarks
    ('sella', 'nasion', 'A')
    """

    name: str
    kind: str
    parts: tuple[str, ...]

    def __post_init__(self) -> None:
        check_choice("The kind of measurement", self.kind, KINDS)
        parts = split_names(self.parts) if isinstance(self.parts, str) else self.parts
        object.__setattr__(self, "parts", parts := tuple(map(str, parts)))
        object.__setattr__(self, "name", str(self.name).strip())
        if not self.name:
            raise ValueError("A measurement needs a name.")
        kind = KINDS[self.kind]
        if not parts or len(parts) not in (kind.counts or [len(parts)]):
            raise ValueError(f"The {self.kind} {self.name!r} needs {kind.needs}, but has {len(parts)}.")
        two_lines = len(parts) == 4 and kind.counts
        is_loop = not kind.counts and len(parts) > 3 and parts[0] == parts[-1]
        for run in (parts[:2], parts[2:]) if two_lines else (parts[is_loop:],):
            if twice := repeated(run):
                raise ValueError(f"The {self.kind} {self.name!r} has {twice[0]!r} twice.")

    @property
    def is_derived(self) -> bool:
        """Whether its parts are other measurements."""
        return self.kind in ("ratio", "difference") and len(self.parts) == 2

    @property
    def landmarks(self) -> tuple[str, ...]:
        """Those of its parts that are landmarks: all, or none."""
        return () if self.is_derived else self.parts


def split_names(text: str) -> list[str]:
    """Names between commas. One that holds a comma is in double quotes."""
    cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def join_names(names: Sequence[str]) -> str:
    """The text that `split_names` reads."""
    return ", ".join('"{}"'.format(name.replace('"', '""')) if {*name} & {*',"'} else name for name in names)


def dimensions(measurements: Sequence[Measurement]) -> dict[str, str]:
    """For each name: "length", "area", "angle" or "ratio". Raises ValueError if they do not fit together."""
    if len(measurements) > MOST_MEASUREMENTS:
        raise ValueError(f"A scheme holds at most {MOST_MEASUREMENTS} measurements.")
    found: dict[str, str] = {}
    for one in measurements:
        if one.name in found:
            raise ValueError(f"Two measurements are both named {one.name!r}. Give each its own name.")
        dimension = "length" if one.kind == "distance" else one.kind
        if one.is_derived:
            if unknown := [part for part in one.parts if part not in found]:
                raise ValueError(f"The {one.kind} {one.name!r} needs the measurement {unknown[0]!r}.")
            first, second = (found[part] for part in one.parts)
            if first != second:
                raise ValueError(
                    f"The {one.kind} {one.name!r} needs two of one sort, not {first} and {second}."
                )
            dimension = first if one.kind == "difference" else "ratio"
        found[one.name] = dimension
    return found


def lacking_landmarks(measurements: Sequence[Measurement], names: Collection[str]) -> list[str]:
    """A sentence for each measurement that needs a landmark which is not among `names`."""
    known = set(names)
    lacks = {one.name: [part for part in one.landmarks if part not in known] for one in measurements}
    return [
        f"The measurement {name} is empty until the scheme has landmark {listing(gone, 3)} again."
        for name, gone in lacks.items()
        if gone
    ]
