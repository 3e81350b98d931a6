"""The model's proposals for the current object, and for the next one before it is wanted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array
from napari_aam.core.files import stamp
from napari_aam.labelling import edits
from napari_aam.labelling.current import CurrentObject
from napari_aam.labelling.learning import Trainer
from napari_aam.labelling.pictures import ImageCache
from napari_aam.labelling.proposer import Proposer
from napari_aam.labelling.search_progress import Searches
from napari_aam.labelling.searching import Lookout, expects_several, needs_search, search_image
from napari_aam.labelling.tasks import Tasks
from napari_aam.project.finds import Finds, looks_empty
from napari_aam.project.proposals import Proposal, ProposalWriter
from napari_aam.project.records import UNTOUCHED, Key, Record, Status

# While the model has seen fewer images than this, each retraining gains enough to replace the
# proposal on screen. Later, points that move while a person checks them cost more than they save.
_FEW_IMAGES = 3


class Assistant:
    """Fits the trainer's model in the background. `robust` fits ignore what covers the object."""

    def __init__(self, current: CurrentObject, trainer: Trainer, tasks: Tasks, images: ImageCache) -> None:
        self._current, self._trainer, self._tasks, self._images = current, trainer, tasks, images
        self._project = current.project
        self.robust: bool = self._project.settings.get("robust", bool, False)
        self._prefetched: tuple[Proposal, tuple] | None = None  # With the `stamp` of its image.
        self._searched_ahead: tuple[tuple[str, int], Proposer] | None = None
        self._restored: Key | None = None
        self.searches = Searches(tasks)
        self.lookout = Lookout(current, trainer, tasks, self.searches, lambda: self.robust)

    def set_robust(self, robust: bool) -> None:
        """Choose whether fits are robust. A proposal that nobody has touched is made again."""
        self.robust, self._prefetched, self._searched_ahead = robust, None, None
        self._project.settings.set("robust", robust)
        current = self._current
        if self._trainer.proposer and current.pixels is not None and current.record.status is Status.PROPOSED:
            self.propose()
        self.prefetch()

    def propose(self, box: ArrayLike | None = None) -> None:
        """Fit again around the pinned points: from where the shape is, or within two corners of a `box`."""
        self._project.require_main()
        current, proposer, robust = self._current, self._trainer.proposer, self.robust
        pixels, record = current.require_pixels(), current.record
        if proposer is None:
            busy = self._trainer.busy
            raise ValueError("The model is still learning." if busy else "Label and accept one image first.")
        if all(id in record.points and record.points[id].pinned for id in current.landmarks.ids):
            raise ValueError(
                "Every point is pinned, so the model may move none. Unpin some, or clear the image."
            )
        corners = None if box is None else np.sort(np.asarray(box, float), axis=0)
        if corners is None and current.key.object and np.isnan(current.shape).all():
            raise ValueError("Draw a box around this object, or click one of its landmarks.")
        fresh = corners is None and record.status in UNTOUCHED and not current.key.object
        if corners is None and record.status in UNTOUCHED and expects_several(self._project, proposer):
            self._search(proposer, pixels, "propose")
            return
        basis = replace(record, status=Status.PROPOSED) if fresh else edits.touched(record)
        self._fit(lambda: proposer.refit(pixels, basis, robust, corners), "propose")

    def follow_pins(self, before: Record) -> None:
        """Adjust the points that are not pinned, now that one has been placed in the record `before`."""
        proposer, pixels, record = self._trainer.proposer, self._current.pixels, self._current.record
        if proposer is None or pixels is None or "fit" in self._tasks or record.status is Status.CONFIRMED:
            return
        if any(not point.pinned for point in record.points.values()):
            self._fit(lambda: proposer.correct(pixels, before, record, self.robust))

    def complete(self, renew: bool = False) -> None:
        """Propose the points that the current object lacks. If `renew`, replace an outdated proposal too."""
        current, proposer = self._current, self._trainer.proposer
        pixels, key, record = current.pixels, current.key, current.record
        if not proposer or pixels is None:
            return
        several, renew = expects_several(self._project, proposer), renew and key != self._restored
        if (
            several
            and record.status in UNTOUCHED
            and needs_search(proposer, self._project.records_in(key), renew)
        ):
            self._search(proposer, pixels)
        elif not looks_empty(record) or not several:
            self._complete_object(proposer, pixels, renew, several)

    def _complete_object(self, proposer: Proposer, pixels: Array, renew: bool, several: bool) -> None:
        key, record, robust = self._current.key, self._current.record, self.robust
        if proposer.can_add_to(key, record, self._current.landmarks.ids, renew):
            alone = not several and len(self._project.objects(key)) == 1
            self._fit(lambda: proposer.propose(pixels, key, record, robust, alone))

    def on_arrival(self) -> None:
        """Propose on the object just shown. A prefetched proposal is on screen already, and stays."""
        prefetched = self._prefetched and self._prefetched[0].key == self._current.key
        searched = self._searched_ahead and self._searched_ahead[0] == self._current.key.image
        self.complete(renew=not (prefetched or searched) or self._current.record.trained_on < _FEW_IMAGES)
        if prefetched and "fit" not in self._tasks and self._current.record.status is Status.PROPOSED:
            self.lookout.add(self._current.key)

    def on_reverted(self, key: Key | None) -> None:
        """Leave the proposal that an undo has brought back as it is, until there is a new model.

        The present one may have learned from that very shape, and would call it perfect.
        """
        self._restored = key
        self.drop_prefetched()

    def on_new_model(self) -> None:
        self._restored = None
        if "fit" not in self._tasks:
            self.complete(renew=self._current.record.trained_on < _FEW_IMAGES)
        self.prefetch()
        self.lookout.run()

    def prefetch(self) -> None:
        """Read and fit the next object in the queue, or all those of the next image."""
        project, proposer, robust = self._project, self._trainer.proposer, self.robust
        if proposer and expects_several(project, proposer):
            self._search_ahead(proposer)
            return
        if not (key := self._current.queue.after(self._current.key)):
            return
        record, source, ids = project.record(key), project.source(key), self._current.landmarks.ids
        alone = len(project.objects(key)) == 1

        def work() -> tuple[Proposal, tuple] | None:
            pixels = self._images.read(source).pixels
            if not (proposer and proposer.can_add_to(key, record, ids)):
                return None
            version = stamp(source)
            return Proposal(key, record, proposer.propose(pixels, key, record, robust, alone)), version

        # An image that cannot be read is reported when the person gets to it.
        self._tasks.start("ahead", work, lambda made: setattr(self, "_prefetched", made), lambda _: None)

    def store_prefetched(self, key: Key) -> None:
        """Store the prefetched proposal, if it is for `key` and the image has not changed since."""
        if self._prefetched:
            proposal, version = self._prefetched
            if proposal.key == key and version == stamp(self._project.source(key)):
                ProposalWriter(self._project).write([proposal])

    def drop_prefetched(self) -> None:
        self._tasks.cancel("ahead")
        self._prefetched = self._searched_ahead = None

    def _search(self, proposer: Proposer, pixels: Array, title: str | None = None) -> None:
        """Find the objects of the current image, in place of its proposals."""
        current, project = self._current, self._project
        key, stored, robust = current.key, project.records_in(current.key), self.robust

        def work() -> Finds:
            return search_image(proposer, pixels, key, stored, True, robust)

        def store(finds: Finds) -> None:
            ProposalWriter(project, title).write([finds])
            self.lookout.searched(finds)
            shown = current.renumbered()
            current.switch_to(shown if shown in project else key.first)
            current.changed.emit()

        self.searches.start("fit", project.images.title(key.first), work, store, urgent=True)

    def _search_ahead(self, proposer: Proposer) -> None:
        project, current, robust = self._project, self._current, self.robust
        key = current.queue.after(current.key, other_image=True)
        if not key or key.image == current.key.image or (key.image, proposer) == self._searched_ahead:
            return
        stored, source = project.records_in(key), project.source(key)
        wanted, version = needs_search(proposer, stored, renew=True), stamp(source)

        def work() -> Finds | None:
            pixels = self._images.read(source).pixels
            return search_image(proposer, pixels, key, stored, True, robust) if wanted else None

        def store(finds: Finds | None) -> None:
            # A person who has got there first has a search of their own.
            if finds and version == stamp(source) and key.image != current.key.image:
                ProposalWriter(project).write([finds])
                self.lookout.searched(finds)
                current.reread()

        self._searched_ahead, self._prefetched = (key.image, proposer), None
        self.searches.start("ahead", project.images.title(key.first), work, store, lambda _: None)

    def _fit(self, work: Callable[[], Record], title: str | None = None) -> None:
        """Store the record that `work` makes from the current one. With a `title`, it can be undone."""
        current = self._current
        key, basis = current.key, current.record

        def store(record: Record) -> None:
            ProposalWriter(self._project, title).write([Proposal(key, basis, record)])
            if current.selected in current.unplaced:
                current.selected = None
            current.reread()
            if record.status is Status.PROPOSED:
                self.lookout.add(key)

        self._tasks.start("fit", work, store, urgent=True)
