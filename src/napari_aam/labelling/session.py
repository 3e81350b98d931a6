"""The labelling loop: propose, correct, accept and retrain."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.core.words import plural
from napari_aam.images.reading import close_sequences
from napari_aam.labelling import edits
from napari_aam.labelling.assistant import Assistant
from napari_aam.labelling.current import CurrentObject
from napari_aam.labelling.curves import CurveEditor
from napari_aam.labelling.editor import Editor
from napari_aam.labelling.learning import Trainer
from napari_aam.labelling.navigator import Navigator, last_position
from napari_aam.labelling.objects import ImageObjects
from napari_aam.labelling.pictures import ImageCache
from napari_aam.labelling.proposer import Proposer
from napari_aam.labelling.queue import VARIED_COUNT, Queue, varied_images
from napari_aam.labelling.sequence import update_around
from napari_aam.labelling.tasks import Runner, Tasks, run_now
from napari_aam.project.finds import is_open, looks_empty
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.records import Key, Record, Status
from napari_aam.project.store import Project

if TYPE_CHECKING:
    from napari_aam.aam.model import Model


class Session:
    """Label a project one object at a time, while a model learns from what is accepted.

    Each edit is on disk when its method returns, and can be undone. An edit that cannot be made raises
    ValueError or OSError, and changes nothing. Positions are (row, column).

    Parameters
    ----------
    project : Project
        It is closed with the session. One under a labeller's name gets no proposals.
    runner, background_runner : callable, optional
        How slow work is run: work that a person waits for, and the rest. By default it is run at once.

    Attributes
    ----------
    current : CurrentObject
        The object being labelled. Its state can be read from the session too.
    edit : Editor
        All edits of its points, of the image's objects and of the scheme.
    objects : ImageObjects
        Adds a missed object, numbers the image's objects, and knows whether several are expected.
    curves : CurveEditor
        Tracing, mending and respacing curves.
    navigator : Navigator
        Moves through the `queue`.
    assistant : Assistant
        Makes proposals with the model that `trainer` keeps up to date.
    moved, changed, arranged, learned : signal
        The pixels, the points or selection, the queue, or the model have changed.
    said, failed : signal
        A message for the person, or the error of work in the background.

    Raises
    ------
    ValueError
        If the project has no images.

    Examples
    --------
    >>> import shutil
    >>> session = aam.Session(aam.Project(shutil.copytree("wings/test", "labelled")))
    >>> for point in [(40, 30), (50, 200), (110, 120)]:
    ...     session.click(point)
    >>> session.accept()
    >>> print(session.record.status, session.shape.shape)
    proposed (3, 2)
    >>> session.close()
    """

    learned = Signal()
    failed = Signal(Exception)

    def __init__(
        self, project: Project, runner: Runner = run_now, background_runner: Runner | None = None
    ) -> None:
        if not project.keys:
            whose = f"for {project.labeller} " * bool(project.labeller)
            raise ValueError(f"There are no images {whose}in {project.folder} now. Any labels are kept.")
        self.project, self.queue, self.closed = project, Queue(project), False
        self.tasks = tasks = Tasks(runner, self.failed.emit, background_runner)
        self.trainer = trainer = Trainer(project, tasks, self._on_new_model)
        self.current = current = CurrentObject(project, self.queue, last_position(project, self.queue))
        images = ImageCache()
        self.assistant = Assistant(current, trainer, tasks, images)
        self.navigator = Navigator(current, self.assistant, trainer, tasks, images, self.failed.emit)
        self.edit = Editor(current, self.navigator, self.assistant, trainer, tasks)
        self.objects = ImageObjects(current, self.edit, self.navigator, self.assistant, trainer, tasks)
        self.curves = CurveEditor(current, self.edit, self.assistant, trainer)
        self.moved, self.changed = current.moved, current.changed
        self.arranged, self.said = self.queue.arranged, self.navigator.said
        self.assistant.lookout.found.connect(self._on_found)
        self._to_track: tuple[tuple[Key, int], ...] = ()
        self.navigator.show(current.key)
        self._safeguard()
        self.moved.connect(self._safeguard)
        if not project.labeller:
            trainer.resume()
            tasks.start("count", project.count_frames, self._on_counted)

    def close(self) -> None:
        """Stop the work in the background, and close the project."""
        self.closed = True
        self.tasks.cancel()
        self.trainer.close()
        self.project.close()
        close_sequences()

    @property
    def proposer(self) -> Proposer | None:
        """The model that proposes, once an image has been accepted."""
        return self.trainer.proposer

    @property
    def key(self) -> Key:
        """The current object's file, frame and number."""
        return self.current.key

    @property
    def record(self) -> Record:
        """The current object's points, status and score."""
        return self.current.record

    @property
    def landmarks(self) -> LandmarkSet:
        """The project's scheme."""
        return self.current.landmarks

    @property
    def shape(self) -> Array:
        """(landmarks, 2), NaN where a landmark is missing or not yet placed."""
        return self.current.shape

    @property
    def pixels(self) -> Array | None:
        """The current image, or None while it is being read or if it cannot be."""
        return self.current.pixels

    @property
    def selected(self) -> int | None:
        """The index of the selected landmark."""
        return self.current.selected

    def click(self, position: ArrayLike) -> None:
        """Place the next landmark at `position`. On the first image, that defines a new one.

        Parameters
        ----------
        position : (2,) array_like
        """
        self.edit.click(position)

    def place(self, index: int, position: ArrayLike) -> None:
        """Pin a landmark, bend any curve through it, and let the model adjust those that are not pinned.

        Parameters
        ----------
        index : int
            The landmark's place in the scheme, from 0.
        position : (2,) array_like
        """
        self.curves.drag(index, position)

    def accept(self) -> None:
        """Confirm the points as they are shown, and go to the next object that needs work.

        In a tracked sequence, the frames around this one are then updated, and undone with it.
        Where the model has found no object, this confirms that there is none.
        """
        self.current.require_pixels()
        if looks_empty(self.record):
            self.reject()
            return
        record, project = edits.confirmed(self.record, self.landmarks), self.project
        # Taken before retraining: a model trained on this frame has no error here to correct nearby.
        key, proposer = self.key, self.proposer if self.record.tracked else None
        self._finish("accept", record, replace(self.landmarks, growing=False))
        if proposer and (step := project.history.last_at(project.images.row_of(key))):
            self._update_around(key, step, proposer)

    def reject(self) -> None:
        """Say that this is no object, and go on. It is not proposed again, and the model learns from it.

        With no points, this says that the image is empty.
        """
        self.project.require_main()
        self._finish("reject", replace(self.record, status=Status.NO_OBJECT), self.landmarks)

    def skip(self) -> None:
        """Set this object aside, with whatever points it has, and go on."""
        self._finish("skip", replace(self.record, status=Status.SKIPPED), self.landmarks)

    def use_model(self, model: Model) -> None:
        """Propose with a model from elsewhere, until this project has confirmed more images than it saw.

        Parameters
        ----------
        model : Model
            Its landmarks are matched to the project's, and any others are added.
        """
        self.project.require_main()
        landmarks, ids = self.landmarks.merged(model.scheme)
        if landmarks != self.landmarks:
            self.edit.set_landmarks("take the model's landmarks", landmarks)
        self.trainer.use(Proposer(model, tuple(ids)))

    def undo(self) -> None:
        """Undo the last step, and go to the object that it changed."""
        self.tasks.cancel("fit")
        self.navigator.show_reverted(self.project.undo(), "undo")

    def redo(self) -> None:
        """Redo the step that was undone last."""
        self.tasks.cancel("fit")
        self.navigator.show_reverted(self.project.redo(), "redo")

    def _finish(self, verb: str, record: Record, landmarks: LandmarkSet) -> None:
        finished = self.key
        with self.project.transaction():
            self.edit.commit(f"{verb} {self.project.images.title(self.key)}", {self.key: record}, landmarks)
            if following := self.queue.after(self.key):
                self.navigator.prepare(following)
        self.navigator.show(following or self.key)
        if not following:
            self.said.emit(self._last_words())
        self.assistant.lookout.add(finished)

    def _last_words(self) -> str:
        if left := self.queue.counts()[1]:
            return f"That was the last in this list; {left} left elsewhere."
        if self.objects.several and not self.project.labeller:
            return "Every object found so far is done. Fit all looks for any that were missed."
        return "All done."

    def _safeguard(self) -> None:
        """A failure is not shown: it loses nothing, and the next edit would meet it too."""
        if "safeguard" not in self.tasks:
            self.tasks.start("safeguard", self.project.safeguard, lambda _: None, lambda _: None)

    def _update_around(self, key: Key, step: int, proposer: Proposer) -> None:
        def done(_: None) -> None:
            self._to_track = ()
            self.navigator.sync()

        # Accepting another frame cancels the last update, so that update's frames are included again.
        self._to_track = steps = ((key, step), *self._to_track)
        robust = self.assistant.robust
        self.tasks.start("around", lambda: update_around(self.project, proposer, steps, robust), done)

    def _on_found(self, key: Key, count: int) -> None:
        """Point out further objects, and go to them if they are all that is left to do."""
        if self.queue.counts()[1] == count and (following := self.queue.after(self.key)):
            self.navigator.go(following)
        # A better model may yet replace these finds, and the person will come to them in any case.
        if self.objects.several and all(map(is_open, self.project.records_in(key).values())):
            return
        where = "here" if key.image == self.key.image else f"in {self.project.images.title(key)}"
        self.said.emit(f"Found {plural(count, 'more object')} {where}.")

    def _on_new_model(self, notes: list[str]) -> None:
        self.learned.emit()
        if notes:
            self.said.emit(" ".join(notes))
        self.assistant.on_new_model()

    def _on_counted(self, notes: list[str]) -> None:
        """Now that every frame is listed, choose the varied images that a new project starts with."""
        project, queue = self.project, self.queue

        def chosen(images: list[tuple[str, int]]) -> None:
            project.settings.set("varied", images)
            self.navigator.arrange(queue.order, queue.only, queue.below, queue.mirrored)

        if notes:
            self.said.emit(" ".join(notes))
            self.navigator.sync()
        first, few_confirmed = self.key, queue.counts()[0][Status.CONFIRMED] < VARIED_COUNT
        if few_confirmed and len(project.keys) > VARIED_COUNT and not project.settings.get("varied"):
            self.tasks.start("vary", lambda: varied_images(project, first), chosen)
