"""A person's edits of the current object. Each is saved at once, as one step to undo."""

import cmath
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array
from napari_aam.images.orientation import transformed
from napari_aam.images.reading import upright_affine_of
from napari_aam.labelling import edits
from napari_aam.labelling.assistant import Assistant
from napari_aam.labelling.current import CurrentObject
from napari_aam.labelling.learning import Trainer
from napari_aam.labelling.navigator import Navigator
from napari_aam.labelling.tasks import Tasks
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.records import Key, Origin, Record, Status

_TEACHING = {Status.CONFIRMED, Status.NO_OBJECT}  # What the model learns from.


class Editor:
    """Landmarks are given by their index in the scheme; left out, it is the selected one."""

    def __init__(
        self,
        current: CurrentObject,
        navigator: Navigator,
        assistant: Assistant,
        trainer: Trainer,
        tasks: Tasks,
    ) -> None:
        self._current, self._project, self._navigator = current, current.project, navigator
        self._assistant, self._trainer, self._tasks = assistant, trainer, tasks

    def click(self, position: ArrayLike) -> None:
        current = self._current
        if current.selected is not None and np.isnan(current.shape[current.selected, 0]):
            self.place_many({current.selected: position})
        elif current.unplaced:
            self.place_many({current.unplaced[0]: position})
        elif current.landmarks.growing:
            landmarks = current.landmarks.added()
            current.require_pixels()
            record = edits.placed(current.record, {landmarks.ids[-1]: position})
            current.selected = len(landmarks) - 1
            self._apply(f"add landmark {landmarks.names[-1]}", record, landmarks)
        else:
            raise ValueError("Every landmark is placed. Drag a point to move it.")

    def place_many(self, positions: Mapping[int, ArrayLike | None], origin: Origin = Origin.PERSON) -> None:
        """Pin landmarks, or mark them missing where the position is None."""
        current = self._current
        current.require_pixels()
        by_id = {current.landmarks.ids[self._index(index)]: at for index, at in positions.items()}
        record, last = edits.placed(current.record, by_id, origin), list(positions)[-1]
        name = current.landmarks.names[last] if len(positions) == 1 else f"{len(positions)} points"
        removing = all(at is None for at in positions.values())
        before, advancing = current.record, np.isnan(current.shape[last, 0])
        self._apply(f"mark {name} missing" if removing else f"place {name}", record)
        waiting = sorted(current.unplaced, key=lambda index: index < last)
        current.select(next(iter(waiting), None if removing else last) if advancing or removing else last)
        if not removing:
            self._assistant.follow_pins(before)

    def nudge(self, offset: ArrayLike, index: int | None = None) -> None:
        index, shape = self._index(index), self._current.shape
        if np.isnan(shape[index, 0]):
            name = self._current.landmarks.names[index]
            raise ValueError(f"Landmark {name} has no point yet. Click to place it.")
        self.place_many({index: shape[index] + np.asarray(offset)})

    def mark_missing(self, index: int | None = None) -> None:
        self.place_many({self._index(index): None})

    def unpin(self, index: int | None = None) -> None:
        index, landmarks = self._index(index), self._current.landmarks
        record = edits.unpinned(self._current.record, [landmarks.ids[index]])
        self._apply(f"unpin {landmarks.names[index]}", record)

    def transform(self, move: Callable[[Array], Array]) -> None:
        """Put the whole shape at `move(shape)`."""
        self._current.require_pixels()
        self._apply("move the shape", edits.moved(self._current.record, self._current.landmarks, move))

    def adjust(self, shift: ArrayLike = (0, 0), degrees: float = 0, scale: float = 1) -> None:
        """Move the whole shape, and turn it anticlockwise and scale it about its centre."""
        factor = cmath.rect(scale, math.radians(degrees))
        self.transform(lambda shape: edits.about_centre(shape, factor) + np.asarray(shift))

    def mirror(self) -> None:
        current = self._current
        current.require_pixels()
        sideways = not current.upright[0, 0]
        self._apply("mirror the shape", edits.mirrored(current.record, current.landmarks, sideways))

    def copy_previous(self) -> None:
        """Start from the points of the image that was shown before this one."""
        current, project = self._current, self._project
        current.require_pixels()
        previous = current.previous or current.queue.beside(current.key, -1)
        if not previous or previous not in project or not (source := project.record(previous)).points:
            raise ValueError("The previous image has no points to copy.")
        # The points land where they were seen, even if the two photographs are stored turned differently.
        turn = np.linalg.inv(current.upright) @ upright_affine_of(project.source(previous))
        record = edits.copied(current.record, source, lambda point: transformed(point, turn))
        self._apply(f"copy from {previous}", record)

    def respace(self) -> None:
        """Space evenly the points of the selected landmark's curves, or of all curves."""
        record, landmarks = self._current.record, self._current.landmarks
        if not (curves := landmarks.scheme.curves):
            raise ValueError("There are no curves yet. Trace one first.")
        for curve in [curve for curve in curves if self._current.selected in curve] or curves:
            record = edits.with_curve_respaced(record, landmarks, curve)
        self._apply("respace", record)

    def clear(self) -> None:
        """Remove every point of this object."""
        self._current.selected = None
        self._apply("clear the points", edits.cleared(self._current.record))

    def add_object(self) -> None:
        self._project.require_main()
        last = self._project.objects(self._current.key)[-1]
        key = last._replace(object=last.object + 1)
        self.commit("add an object", {key: self._project.record(key)})
        self._navigator.go(key)

    def remove_object(self) -> None:
        """Remove this object. The others keep their numbers, so the first leaves an empty place."""
        self._project.require_main()
        first, *others = self._project.objects(key := self._current.key)
        if not others:
            raise ValueError("This is the only object in the image. Clear its points, or skip it.")
        if key == first:
            self.commit(
                "remove an object",
                {first: replace(self._current.record.sibling(), status=Status.NO_OBJECT)},
            )
        else:
            self.commit("remove an object", {key: None})
        left = (
            one
            for one in (first, *others)
            if one != key and self._project.summary(one).status is not Status.NO_OBJECT
        )
        self._navigator.go(next(left, first))

    def set_landmarks(self, title: str, landmarks: LandmarkSet) -> None:
        """Change the scheme to one made from the present one. No point of any image is touched."""
        self._project.require_main()
        self.commit(title, {}, landmarks)
        self._trainer.changes += 1
        self._current.reread()

    def set_one_hand(self, one_hand: bool) -> None:
        """Declare that no object is a mirror image of the others, or withdraw that, and train again."""
        landmarks = self._current.landmarks
        scheme = replace(landmarks.scheme, one_hand=one_hand)
        self.set_landmarks(
            "declare one hand" if one_hand else "allow both hands", replace(landmarks, scheme=scheme)
        )
        self._trainer.update(now=True)

    def commit(
        self, title: str, records: Mapping[Key, Record | None], landmarks: LandmarkSet | None = None
    ) -> None:
        """Store an edit, unless another window has changed the object that it was made from."""
        project, current = self._project, self._current
        with project.transaction():
            stored = project.record(current.key)
            # A proposal that has just been stored is no conflict: the person's edit replaces it.
            stale = not stored.same_work_as(current.record) or project.landmarks != current.landmarks
            same = all(key == current.key and new and new.same_as(stored) for key, new in records.items())
            if not stale and not (same and landmarks in (None, current.landmarks)):
                project.commit(title, records, landmarks)
        self._tasks.cancel("fit")
        if stale:
            self._navigator.sync()
            raise ValueError(
                "Another window has just changed this image. Look at it again, then repeat that."
            )
        if not same and _TEACHING & {stored.status, project.summary(current.key).status}:
            self._trainer.changes += 1

    def _apply(self, title: str, record: Record, landmarks: LandmarkSet | None = None) -> None:
        self.commit(title, {self._current.key: record}, landmarks)
        self._current.reread()
        self._assistant.complete()

    def _index(self, index: int | None) -> int:
        index, count = self._current.selected if index is None else index, len(self._current.landmarks)
        if index is None:
            raise ValueError("Select a point first: click it, or choose it in the list.")
        if not 0 <= index < count:
            raise ValueError(f"There is no landmark at index {index}; the scheme has {count}.")
        return index
