"""A person's edits of which objects an image has."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array
from napari_aam.core.layout import Footprints, reading_order, same_objects
from napari_aam.core.verdicts import FAIR_SCORE
from napari_aam.labelling.assistant import Assistant
from napari_aam.labelling.current import CurrentObject
from napari_aam.labelling.editor import Editor
from napari_aam.labelling.learning import Trainer
from napari_aam.labelling.navigator import Navigator
from napari_aam.labelling.searching import expects_several, known_shapes
from napari_aam.labelling.tasks import Tasks
from napari_aam.project.finds import looks_empty
from napari_aam.project.records import Key, Prediction, Record, Status

if TYPE_CHECKING:
    from napari_aam.aam.fit import Fit

_REACH = 1.25  # How far an object is taken to extend, where 1 is the ellipse of its landmarks.


class ImageObjects:
    """The objects in the current image. Each edit is one step to undo."""

    def __init__(
        self,
        current: CurrentObject,
        editor: Editor,
        navigator: Navigator,
        assistant: Assistant,
        trainer: Trainer,
        tasks: Tasks,
    ) -> None:
        self._current, self._project, self._editor = current, current.project, editor
        self._navigator, self._assistant, self._trainer, self._tasks = navigator, assistant, trainer, tasks

    @property
    def several(self) -> bool:
        """Whether an image is expected to hold several objects."""
        return expects_several(self._project, self._trainer.proposer)

    def set_several(self, several: bool | None) -> None:
        """Say whether an image holds several objects or one. With None, the labels decide."""
        self._project.require_main()
        self._project.settings.set("several", several)
        self._trainer.update(now=True)
        self._assistant.complete()
        self._assistant.lookout.add(self._current.key)
        self._current.changed.emit()

    def add_at(self, position: ArrayLike, if_convincing: bool = False) -> None:
        """Fit the object that lies under `position`, add it to the image and go to it.

        With `if_convincing`, as for a click that may have meant nothing, a doubtful fit is dropped. So it is
        close to a known object, which reaches further than its landmarks.
        """
        self._project.require_main()
        pixels, proposer, here = self._current.require_pixels(), self._trainer.proposer, self._current.key
        if proposer is None:
            raise ValueError("Label and accept one object first.")
        stored, robust = self._project.records_in(here), self._assistant.robust
        known = known_shapes(proposer, {k: r for k, r in stored.items() if r.status is not Status.NO_OBJECT})

        def store(fit: "Fit") -> None:
            if fit.score < FAIR_SCORE and (if_convincing or _is_beside(position, known)):
                self._navigator.said.emit("No other object was found there. To add one, press O.")
                return
            key, basis = self._place_for(fit, proposer.ids)
            record = basis.with_fit(proposer.ids, fit, proposer.model.image_count, proposer.digest)
            self._editor.commit("add an object", {key: replace(record, status=Status.IN_PROGRESS)})
            self._navigator.go(key)
            if fit.failed:
                self._navigator.said.emit("Added, but it does not look like an object. Correct it, or undo.")

        self._tasks.start(
            "fit",
            lambda: proposer.model.find_at(pixels, position, known=known, robust=robust),
            store,
            urgent=True,
        )

    def renumber(self) -> None:
        """Number the objects in reading order, with the rejected ones last."""
        stored, ids = self._project.records_in(self._current.key), self._current.landmarks.ids
        real = [key for key, record in stored.items() if record.status is not Status.NO_OBJECT]
        order = [real[index] for index in reading_order(np.array([stored[key].shape(ids) for key in real]))]
        order += [key for key in stored if key not in real]
        self._move("renumber the objects", {key: number for number, key in enumerate(order)})

    def set_number(self, number: int) -> None:
        """Exchange numbers with the object numbered `number`, counted from 1, as if tracks have swapped."""
        here = self._current.key
        if (other := here._replace(object=number - 1)) not in self._project:
            raise ValueError(f"This image has no object {number}.")
        self._move("exchange numbers", {here: other.object, other: here.object})

    def _move(self, title: str, numbers: dict[Key, int]) -> None:
        self._project.require_main()
        here = self._current.key
        moved = {key._replace(object=number): self._project.record(key) for key, number in numbers.items()}
        self._editor.commit(title, dict.fromkeys(numbers) | moved)
        self._navigator.go(here._replace(object=numbers[here]))

    def _place_for(self, fit: Prediction, ids: tuple[int, ...]) -> tuple[Key, Record]:
        """The key and the details of an added object. It replaces a rejected one that it lies on."""
        stored = self._project.records_in(self._current.key)
        for key, record in stored.items():
            shape = record.shape(ids)
            rejected = record.status is Status.NO_OBJECT and np.isfinite(shape).any()
            if looks_empty(record) or (rejected and same_objects(fit.shape[None], shape[None]).all()):
                return key, replace(record, points={})
        last = max(stored)
        return last._replace(object=last.object + 1), stored[min(stored)].sibling()


def _is_beside(position: ArrayLike, shapes: list[Array]) -> bool:
    point = np.array([complex(*np.asarray(position))])
    return any(Footprints.of(shape).distances(point)[0] < _REACH for shape in shapes)
