"""The labels of one object in one image."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, Self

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

    @property
    def first(self) -> Self:
        """The first object of the same image, which also stands for the image."""
        return self._replace(object=0)

    def title(self, framed: bool) -> str:
        """Frames count from 0, as on napari's slider and in exports."""
        frame = f", frame {self.frame}" if framed else ""
        return self.path + frame + (f", object {self.object + 1}" if self.object else "")

    def __str__(self) -> str:
        return self.title(framed=self.frame > 0)


class Status(StrEnum):
    UNLABELLED = "unlabelled"
    IN_PROGRESS = "in progress"
    PROPOSED = "proposed"
    ACCEPTED = "accepted"  # In bulk, by its score, and not checked by a person.
    CONFIRMED = "confirmed"
    SKIPPED = "skipped"
    NO_OBJECT = "no object"  # A false find that a person rejected or, with no points, an empty image.
    TO_CHECK = "to check"  # Made on other pixels than the file now has.


FINISHED = frozenset({Status.CONFIRMED, Status.ACCEPTED})
SET_ASIDE = frozenset({Status.SKIPPED, Status.NO_OBJECT})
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
    corrections: float | None = None
    mirrored: bool = False


class Prediction(Protocol):
    """A fit or its summary: `shape` is (landmarks, 2) and `uncertainty` (landmarks,)."""

    @property
    def shape(self) -> Array: ...
    @property
    def uncertainty(self) -> Array: ...
    @property
    def score(self) -> float: ...
    @property
    def verdict(self) -> str: ...
    @property
    def expected_corrections(self) -> float: ...
    @property
    def mirrored(self) -> bool: ...


@dataclass(frozen=True)
class Record:
    """One object's points by landmark id, and what else is known of it.

    A landmark that is not in `points` has yet to be placed. `score` and `verdict` come from a model
    that was `trained_on` so many images, and `model` is its digest if it is the project's own.
    So do the expected number of `corrections`, and whether the fit is `mirrored`. A score that comes without
    `corrections` is from release 0.1.0 or another program, and is not a probability.
    A `tracked` object was tracked here from another frame. `scale` is `unit`s per pixel.
    An object that is to check had the `former_status` before its image changed.
    An `unexpected` proposal is a further object in an image that was to have one.
    """

    points: Mapping[int, Point] = field(default_factory=dict)
    status: Status = Status.UNLABELLED
    score: float | None = None
    verdict: str = ""
    model: str = ""
    trained_on: int = 0
    tracked: bool = False
    specimen: str | None = None
    group: str | None = None
    scale: float | None = None
    unit: str | None = None
    corrections: float | None = None
    mirrored: bool = False
    former_status: Status | None = None
    unexpected: bool = False

    @property
    def summary(self) -> Summary:
        settled = (id for id, point in self.points.items() if point.pinned or self.status is Status.ACCEPTED)
        return Summary(self.status, self.score, frozenset(settled), self.corrections, self.mirrored)

    def shape(self, ids: Sequence[int], pinned_only: bool = False) -> Array:
        """(landmarks, 2), NaN where a landmark is missing or not yet placed."""
        points = (self.points.get(id) for id in ids)
        rows = [p[:2] if p and (p.pinned or not pinned_only) else (np.nan, np.nan) for p in points]
        return np.array(rows, float).reshape(-1, 2)

    def uncertainty(self, ids: Sequence[int]) -> Array:
        """(landmarks,): the model's expected error in pixels, and 0 where a point is pinned or absent."""
        points = map(self.points.get, ids)
        return np.array([point.uncertainty if point and not point.pinned else 0 for point in points], float)

    def with_points(self, points: Iterable[tuple[int, Point]]) -> Self:
        return replace(self, points={**self.points, **dict(points)})

    def with_fit(self, ids: Sequence[int], fit: Prediction, trained_on: int, model: str = "") -> Self:
        """With the fit's points, which are those of `ids`, wherever no point is pinned."""
        fitted = zip(ids, fit.shape.tolist(), fit.uncertainty.tolist(), strict=True)
        points = [
            (id, Point(round(row, 3), round(column, 3), Origin.MODEL, False, round(uncertainty, 3)))
            for id, (row, column), uncertainty in fitted
            if id not in self.points or not self.points[id].pinned
        ]
        scored = replace(
            self,
            score=float(fit.score),
            verdict=fit.verdict,
            corrections=round(float(fit.expected_corrections), 3),
            mirrored=bool(fit.mirrored),
            model=model,
            trained_on=trained_on,
        )
        return scored.with_points(points)

    def sibling(self) -> Self:
        """An unlabelled object in the same image."""
        return type(self)(group=self.group, scale=self.scale, unit=self.unit)

    def unscored(self) -> Self:
        """Without what a model said of its fit, for when the points are no longer that fit's."""
        return replace(self, score=None, verdict="", corrections=None, mirrored=False)

    def same_as(self, other: "Record") -> bool:
        """Equality, in which a missing point equals a missing point."""
        return self.to_json() == other.to_json()

    def same_work_as(self, other: "Record") -> bool:
        """Whether the two differ in nothing but a model's proposals."""
        return self._without_proposals().same_as(other._without_proposals())

    def _without_proposals(self) -> "Record":
        points = {id: p for id, p in self.points.items() if p.pinned or p.origin is not Origin.MODEL}
        status = Status.UNLABELLED if self.status in UNTOUCHED else self.status
        return Record(
            points, status, specimen=self.specimen, group=self.group, scale=self.scale, unit=self.unit
        )

    def to_json(self) -> str:
        rows = [
            [
                id,
                *((None, None) if p.missing else map(float, p[:2])),
                p.origin,
                p.pinned,
                float(p.uncertainty),
            ]
            for id, p in self.points.items()
        ]
        return json.dumps({**vars(self), "points": rows}, separators=(",", ":"), allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        points = {int(id): _point(*values) for id, *values in fields.pop("points")}
        return cls(points, **{name: _PARSERS[name](value) for name, value in fields.items()})


# Stands for a stored record that cannot be parsed. No model touches an object that is in progress, so
# what is stored stays until a person replaces it, in a step that can be undone.
DAMAGED = Record(status=Status.IN_PROGRESS)


def _point(row: Any, column: Any, origin: Any, pinned: Any, uncertainty: Any) -> Point:
    position = (math.nan, math.nan) if row is None else (_number(row), _number(column))
    return Point(*position, Origin(origin), bool(pinned), _number(uncertainty))


def _number(value: Any) -> float:
    if not abs(number := float(value)) < 1e100:
        raise ValueError(f"{value} is out of range")
    return number


def _optional(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else parse(value)


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "status": Status,
    "former_status": _optional(Status),
    "trained_on": int,
    **dict.fromkeys(("tracked", "unexpected", "mirrored"), bool),
    **dict.fromkeys(("verdict", "model"), str),
    **dict.fromkeys(("score", "corrections", "scale"), _optional(_number)),
    **dict.fromkeys(("specimen", "group", "unit"), _optional(str)),
}
