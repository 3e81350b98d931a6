"""Moving from one object of a project to another."""

from collections.abc import Callable

from psygnal import Signal

from napari_aam.core.files import stamp
from napari_aam.labelling.assistant import Assistant
from napari_aam.labelling.current import CurrentObject
from napari_aam.labelling.learning import Trainer
from napari_aam.labelling.pictures import ImageCache, StoredImage
from napari_aam.labelling.queue import Queue
from napari_aam.labelling.sequence import SequenceImages
from napari_aam.labelling.tasks import Tasks
from napari_aam.project.history import Reverted
from napari_aam.project.records import Key, Status
from napari_aam.project.store import Project


class Navigator:
    """Changes the current object, reads its image and asks for its proposal."""

    said = Signal(str)

    def __init__(
        self,
        current: CurrentObject,
        assistant: Assistant,
        trainer: Trainer,
        tasks: Tasks,
        images: ImageCache,
        failed: Callable[[Exception], None],
    ) -> None:
        self._current, self._project, self._queue = current, current.project, current.queue
        self._assistant, self._trainer, self._tasks = assistant, trainer, tasks
        self._images, self._failed = images, failed
        self._stamp: tuple = ()

    def go(self, key: Key) -> None:
        try:
            with self._project.transaction():
                self.prepare(key)
        except OSError as error:
            # A full disk must not stop a person from looking at their work.
            self._failed(error)
        self.show(key)

    def step(self, by: int) -> None:
        """Go to the next or the previous object in the queue, whatever its status."""
        if key := self._queue.beside(self._current.key, by):
            self.go(key)
        else:
            self.said.emit(f"This is the {'last' if by > 0 else 'first'} image in the list.")

    def go_to_frame(self, frame: int) -> None:
        """Go to the nearest frame of this file or folder, and to the same object if it is there."""
        project, here = self._project, self._current.key
        frames = SequenceImages(project, here)
        key = frames.key(max(0, min(frame, len(frames) - 1)))
        there = next((other for other in (key, key.first) if other in project), here)
        if there != here:
            self.go(there)

    def next_object(self) -> None:
        objects = self._project.objects(self._current.key)
        self.go(objects[(objects.index(self._current.key) + 1) % len(objects)])

    def arrange(
        self, order: str, only: Status | None = None, below: float | None = None, mirrored: bool = False
    ) -> None:
        """Sort and filter the queue."""
        self._queue.order, self._queue.only, self._queue.below = order, only, below
        self._queue.mirrored = mirrored
        self._queue.arrange()
        self._assistant.prefetch()
        self._project.settings.set("order", order)

    def set_channel(self, channel: int | None) -> None:
        """Show and learn from one channel of each image, or from all."""
        self._project.settings.set("channel", channel)
        self.show(self._current.key)
        self._trainer.update(now=True)

    def sync(self) -> None:
        """Show what other windows, or work on the whole set, have written."""
        project, key = self._project, self._current.key
        if project.refresh():
            self._trainer.changes += 1
            # Other programs also write what is not on screen, such as the proposals for other images.
            shown = (self._current.record, self._current.landmarks)
            if key not in project or (project.record(key), project.landmarks) != shown:
                self.said.emit("Another window has changed this project. Its work is shown here too.")
        self._trainer.follow_cache()
        if project.revision == self._current.revision:
            return
        if key in project and stamp(project.source(key)) != self._stamp:
            self.show(key)
        elif (moved := self._current.renumbered()) != key:
            self.go(moved)
        elif key in project:
            self._current.reread()
        elif project.keys:
            first = key.first
            self.go(first if first in project else self._queue.after(key) or project.keys[0])

    def show_reverted(self, reverted: Reverted | None, verb: str) -> None:
        """Go to where an undo or a redo has taken effect."""
        if reverted is None:
            raise ValueError(f"There is nothing to {verb}.")
        self._trainer.changes += 1
        self._assistant.on_reverted(reverted.subject)
        if reverted.subject and reverted.subject != self._current.key and reverted.subject in self._project:
            self.go(reverted.subject)
        else:
            if self._current.unplaced:
                self._current.selected = None
            self.sync()
            self._assistant.complete()
            self._assistant.prefetch()
        if len(reverted.keys) != 1:  # Many labels have changed, or the scheme.
            self._trainer.update(now=True)
        self.said.emit(f"{'Undid' if verb == 'undo' else 'Redid'}: {reverted.title}.")

    def preload(self, key: Key) -> None:
        """Read an image, in any thread, so that it can be edited as soon as it is shown."""
        self._images.read(self._project.source(key))

    def prepare(self, key: Key) -> None:
        """The first half of `go`: its writes, which can share a transaction with an edit."""
        self._assistant.store_prefetched(key)
        self._project.settings.set(f"position {self._project.labeller}", key)

    def show(self, key: Key) -> None:
        """The second half of `go`."""
        self._tasks.cancel("read", "fit")
        if notes := self._project.follow_files([key]):
            self._trainer.changes += 1
            self.said.emit(" ".join(notes))
            key = key if key in self._project else Key(key.path)
        current, source, shown = self._current, self._project.source(key), self._stamp
        self._stamp = stamp(source)
        current.switch_to(key)
        if self._stamp != shown or current.pixels is None:
            current.set_image(self._images.peek(source))
        self._trainer.update()
        current.changed.emit()
        if current.pixels is None:
            self._tasks.start(
                "read", lambda: self._images.read(source), self._on_read, self._on_unreadable, urgent=True
            )
        else:
            self._assistant.on_arrival()
        self._assistant.prefetch()

    def _on_read(self, image: StoredImage) -> None:
        self._current.set_image(image)
        self._current.changed.emit()
        self._assistant.complete(renew=True)

    def _on_unreadable(self, error: Exception) -> None:
        self._current.set_image(None, str(error))
        self._current.changed.emit()
        self._failed(error)


def last_position(project: Project, queue: Queue) -> Key:
    """The object that was shown last or, if it has gone, the first that needs work."""
    key = project.settings.get(
        f"position {project.labeller}", lambda kept: Key(str(kept[0]), int(kept[1]), int(kept[2])), Key("")
    )
    return key if key in project else queue.after(key) or project.keys[0]
