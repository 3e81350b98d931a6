"""A person's work on curves: drawing, mending and bending them, and changing their points in the set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array
from napari_aam.core.curves import checked_path, crossing, is_closed, own_points
from napari_aam.core.outlines import Semilandmarks
from napari_aam.core.progress import with_progress
from napari_aam.core.words import check_choice
from napari_aam.labelling import curve_edits, edits
from napari_aam.labelling import curve_geometry as geometry
from napari_aam.labelling.assistant import Assistant
from napari_aam.labelling.current import CurrentObject
from napari_aam.labelling.editor import Editor
from napari_aam.labelling.learning import Trainer
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.records import Record, Status


class CurveEditor:
    """Each edit is one step to undo. Curves are given by name, and paths are (points, 2) as (row, column)."""

    def __init__(self, current: CurrentObject, edit: Editor, assistant: Assistant, trainer: Trainer) -> None:
        self._current, self._project, self._edit = current, current.project, edit
        self._assistant, self._trainer = assistant, trainer

    @property
    def by_name(self) -> dict[str, tuple[int, ...]]:
        """The indices of each curve's landmarks."""
        return self._current.landmarks.scheme.curves_by_name

    def add(
        self, name: str, path: ArrayLike, count: int, closed: bool = False, through: Sequence[int] = ()
    ) -> None:
        """Add a curve of `count` evenly spaced points to the scheme, and place it along `path`.

        `through` are the indices of landmarks that it begins at, passes or ends at, in order. They count
        among its points, and do not move.
        """
        self._project.require_main()
        shape, line = self._current.shape, _line(path, closed)
        if not all(0 <= index < len(shape) and np.isfinite(shape[index, 0]) for index in through):
            raise ValueError("A curve can pass only through landmarks that are placed in this image.")
        stops = {index: shape[index] for index in through}
        landmarks, places = curve_edits.with_new_curve(
            self._current.landmarks, name, line, count, closed, stops
        )
        self._store(f"trace {name}", self._placed(places, landmarks), landmarks)
        self._trainer.changes += 1

    def redraw(self, name: str, path: ArrayLike) -> None:
        """Put a curve along `path`, which may run either way. Its placed fixed landmarks stay."""
        curve, shape = self._curve(name), self._current.shape
        line, free = _line(path, is_closed(curve)), Semilandmarks(self._current.landmarks.scheme).indices
        landmarks = self._current.landmarks
        # The ends that a curve gave their names to are its own, and are drawn again with it.
        own = {index for index in curve if index in free or landmarks.names[index].startswith(f"{name} ")}
        own -= {index for other in landmarks.scheme.curves if other != curve for index in other}
        fixed = {index: shape[index] for index in set(curve) - own if np.isfinite(shape[index, 0])}
        places = curve_edits.redrawn(curve, line, fixed, self._usual_shape(curve)[list(curve)])
        self._store(f"trace {name}", self._placed(places))

    def mend(self, stroke: ArrayLike) -> None:
        """Move the stretch of a curve between the ends of `stroke` onto it, and pin it."""
        sliding = Semilandmarks(self._current.landmarks.scheme)
        places = geometry.mended(self._current.shape, sliding, checked_path(stroke))
        # A stroke ends where the line is right again, so the model is not asked to adjust the rest.
        self._store("mend the curve", self._placed(places))

    def bent(self, index: int, position: ArrayLike) -> Array:
        """The shape (landmarks, 2) that `drag` would leave, before a model adjusts it."""
        record, landmarks = self._current.record, self._current.landmarks
        pinned = np.isfinite(record.shape(landmarks.ids, pinned_only=True)[:, 0])
        sliding = Semilandmarks(landmarks.scheme)
        return geometry.bent(self._current.shape, sliding, index, np.asarray(position, float), pinned)

    def drag(self, index: int, position: ArrayLike) -> None:
        """Pin a landmark, and bend any curve through it to follow."""
        current, landmarks = self._current, self._current.landmarks
        if not any(index in curve for curve in landmarks.scheme.curves) or np.isnan(current.shape[index, 0]):
            self._edit.place_many({index: position})
            return
        record, shape = self._placed({index: position}, check=False), self.bent(index, position)
        moved = (abs(shape - current.shape) > 0).any(axis=1)
        followers = {landmarks.ids[row]: shape[row].tolist() for row in np.flatnonzero(moved) if row != index}
        points = ((id, record.points[id]._replace(row=at[0], column=at[1])) for id, at in followers.items())
        current.selected = index
        before = current.record
        self._store(f"place {landmarks.names[index]}", record.with_points(points))
        self._assistant.follow_pins(before)

    def toggle_closed(self, name: str) -> None:
        """Join an open curve's last point to its first, or part those of a closed one. No point moves."""
        curve, landmarks = self._curve(name), self._current.landmarks
        curve_edits.check_count(len(own_points(curve)), 3)
        changed = curve[:-1] if is_closed(curve) else (*curve, curve[0])
        curves = tuple(changed if one == curve else one for one in landmarks.scheme.curves)
        scheme = replace(landmarks.scheme, curves=curves)
        verb = "open" if is_closed(curve) else "close"
        self._edit.set_landmarks(f"{verb} {name}", replace(landmarks, scheme=scheme))

    def respace_all(self, name: str, count: int | None = None) -> None:
        """Space a curve's points evenly in every image, and with `count`, make them that many."""
        self._project.require_main()
        curve, project, before = self._curve(name), self._project, self._current.landmarks
        count = len(own_points(curve)) if count is None else count
        number = list(self.by_name).index(name)
        landmarks, runs = curve_edits.recounted(before, number, count, self._usual_shape(curve))
        if landmarks != before and project.labellers():
            raise ValueError("Blind repeats hold this curve's present points, so their number cannot change.")
        with project.transaction():
            stored = ((key, project.record(key)) for key in with_progress(project.keys, "Respacing"))
            records = {key: curve_edits.with_points_respaced(one, runs) for key, one in stored if one.points}
            self._edit.commit(f"respace {name} in every image", records, landmarks)
            if landmarks != before:  # Otherwise an image that comes back would have none of the new points.
                project.change_absent(lambda record: curve_edits.with_points_respaced(record, runs))
        self._current.selected = None
        self._current.reread()
        self._trainer.changes += 1
        self._trainer.update(now=True)

    def _curve(self, name: str) -> tuple[int, ...]:
        if not (curves := self.by_name):
            raise ValueError("There are no curves yet. Trace one first.")
        check_choice("curve", name, list(curves))
        return curves[name]

    def _usual_shape(self, curve: Sequence[int]) -> Array:
        """This object's shape if it has all of `curve`, or else that of a confirmed one that has."""
        shape, ids = self._current.shape, self._current.landmarks.ids
        if np.isfinite(shape[list(curve)]).all():
            return shape
        others = (
            self._project.record(key).shape(ids) for key in sorted(self._project.having(Status.CONFIRMED))
        )
        return next((other for other in others if np.isfinite(other[list(curve)]).all()), shape)

    def _placed(
        self, places: Mapping[int, ArrayLike], landmarks: LandmarkSet | None = None, check: bool = True
    ) -> Record:
        """The record with these landmarks pinned. With `check`, no curve may newly cross itself."""
        self._current.require_pixels()
        landmarks, before = landmarks or self._current.landmarks, self._current.record
        record = edits.placed(before, {landmarks.ids[index]: place for index, place in places.items()})
        for curve in (curve for curve in landmarks.scheme.curves if check and places.keys() & set(curve)):
            old, new = (crossing(one.shape(landmarks.ids)[list(curve)]) for one in (before, record))
            if old is None and new is not None:
                raise ValueError(
                    f"The curve would cross itself near row {new[0]:.0f}, column {new[1]:.0f}, so nothing "
                    "was changed. Draw that part again."
                )
        return record

    def _store(self, title: str, record: Record, landmarks: LandmarkSet | None = None) -> None:
        current = self._current
        self._edit.commit(title, {current.key: record}, landmarks)
        if current.selected in current.unplaced:
            current.selected = None
        current.reread()
        self._assistant.complete()


def _line(path: ArrayLike, closed: bool) -> Array:
    line = checked_path(path)
    return np.vstack([line, line[:1]]) if closed else line
