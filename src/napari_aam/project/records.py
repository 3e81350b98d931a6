"""What a project knows of one object in one image."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from napari_aam.core.arrays import Array


class Key(NamedTuple):
    """One object. `path` is relative to the project's folder, with forward slashes."""

    path: str
    frame: int = 0
    object: int = 0

    @property
    def image(self) -> tuple[str, int]:
        return self.path, self.frame

    def __str__(self) -> str:
        frame = f", frame {self.frame + 1}" if self.frame else ""
        return self.path + frame + (f", object {self.object + 1}" if self.object else "")


class Status(StrEnum):
    UNLABELLED = "unlabelled"
    IN_PROGRESS = "in progress"
    PROPOSED = "proposed"
    ACCEPTED = "accepted"  # In bulk, by its score, with nobody looking.
    CONFIRMED = "confirmed"
    SKIPPED = "skipped"


FINISHED = frozenset({Status.CONFIRMED, Status.ACCEPTED})
UNTOUCHED = frozenset({Status.UNLABELLED, Status.PROPOSED})


class Origin(StrEnum):
    PERSON = "person"
    MODEL = "model"
    IMPORT = "import"


class Point(NamedTuple):
    """One landmark. Its position is NaN if it was marked missing.

    A person has placed, imported or accepted a `pinned` point, so no model may move it.
    `uncertainty` is the model's expected error in pixels.
    """

    row: float
    column: float
    origin: Origin = Origin.PERSON
    pinned: bool = True
    uncertainty: float = 0.0

    @property
    def missing(self) -> bool:
        return math.isnan(self.row)


class Summary(NamedTuple):
    """The part of a record that lists and counts need. `settled` are landmarks that need no review."""

    status: Status = Status.UNLABELLED
    score: float | None = None
    settled: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Record:
    """One object's points by landmark id, and what else is known of it.

    A landmark that is not in `points` has yet to be placed. `score` and `verdict` come from a model
    that was `trained_on` so many images, and `model` is its digest if it is the project's own.
    `scale` is `unit`s per pixel.
    """

    points: Mapping[int, Point] = field(default_factory=dict)
    status: Status = Status.UNLABELLED
    score: float | None = None
    verdict: str = ""
    model: str = ""
    trained_on: int = 0
    specimen: str | None = None
    group: str | None = None
    scale: float | None = None
    unit: str | None = None

    @property
    def summary(self) -> Summary:
        settled = (id for id, point in self.points.items() if point.pinned or self.status is Status.ACCEPTED)
        return Summary(self.status, self.score, frozenset(settled))

    def shape(self, ids: Sequence[int], pinned_only: bool = False) -> Array:
        """(landmarks, 2), NaN where a landmark is missing or not yet placed."""
        points = (self.points.get(id) for id in ids)
        rows = [p[:2] if p and (p.pinned or not pinned_only) else (np.nan, np.nan) for p in points]
        return np.array(rows, float).reshape(-1, 2)

    def with_points(self, points: Iterable[tuple[int, Point]]) -> Self:
        return replace(self, points={**self.points, **dict(points)})

    def same_as(self, other: "Record") -> bool:
        """Equality, in which a missing point equals a missing point."""
        return self.to_json() == other.to_json()

    def to_json(self) -> str:
        rows = [[id, *((None, None) if p.missing else p[:2]), *p[2:]] for id, p in self.points.items()]
        return json.dumps({**vars(self), "points": rows}, separators=(",", ":"), allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        points = {
            id: Point(_or_nan(row), _or_nan(column), Origin(origin), pinned, uncertainty)
            for id, row, column, origin, pinned, uncertainty in fields["points"]
        }
        return cls(**{**fields, "points": points, "status": Status(fields["status"])})


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value
