"""Undo and redo that persist after the program closes.

A step holds the other state of all that it changed: the old one while it is done, the new one
while it is undone. Undo and redo are then the same exchange of rows.
"""

import uuid
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from napari_aam.project.database import Database
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.records import Key, Status

MOST_STEPS = 5000

ObjectRow = tuple[int, int, int]  # Image id, frame, object.

_STATE = "status, score, settled, record, corrections, mirrored"
_RECORD = 6  # Its place in a row that starts with the image, frame and object.
_SAME_OBJECT = "o.labeller = ? AND o.image = c.image AND o.frame = c.frame AND o.object = c.object"


class HistoryStep(NamedTuple):
    id: int
    title: str
    landmarks: str | None  # The other state of the scheme, if the step changed it. Its column is "slots".


class Reverted(NamedTuple):
    """What an undo or a redo changed. `subject` is the one object that the step was about, if any."""

    title: str
    keys: list[Key]
    subject: Key | None

    @classmethod
    def of(cls, title: str, statuses: Mapping[Key, Status], was_confirmed: bool) -> Self:
        """From the `statuses` that the objects have now, and whether the first of them `was_confirmed`."""
        keys, now = list(statuses), list(statuses.values())
        # Accepting a tracked frame also updates the proposals around it, but is about that one frame.
        tracked = (was_confirmed or Status.CONFIRMED in now[:1]) and set(now[1:]) == {Status.PROPOSED}
        return cls(title, keys, keys[0] if len(keys) == 1 or tracked else None)


class History:
    """The steps of one labeller that this window made, or that were made before it opened."""

    def __init__(self, database: Database, labeller: str) -> None:
        self._database, self._labeller = database, labeller
        self._author = uuid.uuid4().hex[:12]
        inherited = int(database.value("SELECT max(id) FROM steps") or 0)
        self._mine = f"labeller = ? AND (author = '{self._author}' OR id <= {inherited})"

    def add(
        self, title: str, rows: Iterable[ObjectRow], landmarks: str | None, extend: int | None = None
    ) -> int:
        """Start a step, before `rows` and the scheme (if `landmarks`, its present state) are written.

        The step numbered `extend` is added to instead, if nothing has happened since.
        """
        run = self._database.run
        step = self._database.value("SELECT id FROM steps WHERE NOT undone ORDER BY id DESC LIMIT 1")
        run(f"DELETE FROM steps WHERE undone AND {self._mine}", self._labeller)
        if step is None or step != extend:
            run(
                "INSERT INTO steps (labeller, author, title, slots) VALUES (?, ?, ?, ?)",
                *(self._labeller, self._author, title, landmarks),
            )
            step = self._database.value("SELECT last_insert_rowid()")
            run("DELETE FROM steps WHERE id <= ?", step - MOST_STEPS)
        self._save_states(step, rows)
        return step

    def join(self, step: int, rows: Iterable[ObjectRow]) -> bool:
        """Add `rows` to an earlier step before they are written, unless it has been undone."""
        if not self._database.value("SELECT NOT undone FROM steps WHERE id = ?", step):
            return False
        # Where a later step has the old state already, undoing that one brings it back.
        later = self._database.run(
            "SELECT image, frame, object FROM changes JOIN steps ON id = step "
            "WHERE step > ? AND labeller = ? AND NOT undone",
            *(step, self._labeller),
        )
        self._save_states(step, set(rows).difference(later))
        return True

    def last_at(self, row: ObjectRow) -> int | None:
        """The latest step that changed `row` and is not undone."""
        return self._database.value(
            "SELECT id FROM steps WHERE NOT undone AND labeller = ? AND EXISTS (SELECT 1 FROM changes "
            "WHERE step = id AND image = ? AND frame = ? AND object = ?) ORDER BY id DESC LIMIT 1",
            *(self._labeller, *row),
        )

    def _save_states(self, step: int, rows: Iterable[ObjectRow]) -> None:
        self._database.run_many(
            f"INSERT OR IGNORE INTO changes SELECT ?, c.*, {_STATE} "
            f"FROM (SELECT ? image, ? frame, ? object) c LEFT JOIN objects o ON {_SAME_OBJECT}",
            ((step, *row, self._labeller) for row in rows),
        )

    def next(self, undone: bool) -> HistoryStep | None:
        """The step that redo would take if `undone`, and else the one that undo would."""
        rows = self._database.run(
            f"SELECT id, title, slots FROM steps WHERE undone = ? AND {self._mine} "
            f"ORDER BY id {'ASC' if undone else 'DESC'} LIMIT 1",
            *(undone, self._labeller),
        )
        return HistoryStep(*rows[0]) if rows else None

    def titles(self) -> tuple[str | None, ...]:
        """What undo and redo would change."""
        return tuple(step and step.title for step in map(self.next, (False, True)))

    def schemes(self) -> list[LandmarkSet]:
        """The other schemes that the project has had."""
        rows = self._database.run("SELECT DISTINCT slots FROM steps WHERE slots IS NOT NULL")
        with self._database.decoding("the history"):
            return [LandmarkSet.from_json(text) for (text,) in rows]

    def size(self, undone: bool = False) -> int:
        """How many objects undo would change, or redo if `undone`."""
        step = self.next(undone)
        return self._database.value("SELECT count(*) FROM changes WHERE step = ?", step.id) if step else 0

    def exchange(self, step: HistoryStep, landmarks: str) -> list[ObjectRow]:
        """Undo or redo `step` in the table of objects. `landmarks` is the present scheme, for it to keep."""
        run = self._database.run
        if self._is_built_on(step):
            raise ValueError(f"Cannot undo or redo “{step.title}”: another window has built on it since.")
        stored = run(
            f"SELECT image, frame, object, {_STATE} FROM changes WHERE step = ? ORDER BY rowid", step.id
        )
        run(
            f"UPDATE changes AS c SET ({_STATE}) = (SELECT {_STATE} FROM objects o WHERE {_SAME_OBJECT}) "
            "WHERE step = ?",
            *(self._labeller, step.id),
        )
        write_objects(self._database, self._labeller, stored)
        run(
            "UPDATE steps SET undone = NOT undone, author = ?, slots = ? WHERE id = ?",
            *(self._author, step.landmarks and landmarks, step.id),
        )
        return [row[:3] for row in stored]

    def _is_built_on(self, step: HistoryStep) -> bool:
        return self._database.value(
            "SELECT EXISTS (SELECT 1 FROM steps s WHERE id > ? AND NOT undone AND ("
            "(? AND slots IS NOT NULL) OR (labeller = ? AND EXISTS (SELECT 1 FROM changes a "
            "JOIN changes b USING (image, frame, object) WHERE a.step = s.id AND b.step = ?))))",
            *(step.id, step.landmarks is not None, self._labeller, step.id),
        )


def write_objects(database: Database, labeller: str, rows: list[tuple]) -> None:
    """Store rows of (image, frame, object) and the columns of `_STATE`. No record removes the object."""
    database.run_many(
        "DELETE FROM objects WHERE labeller = ? AND image = ? AND frame = ? AND object = ?",
        [(labeller, *row[:3]) for row in rows if row[_RECORD] is None],
    )
    database.run_many(
        "REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(labeller, *row) for row in rows if row[_RECORD] is not None],
    )
