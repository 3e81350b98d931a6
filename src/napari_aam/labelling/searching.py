"""Searching whole images of a project for their objects."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext

import numpy as np
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.core.files import stamp
from napari_aam.core.progress import report
from napari_aam.images.held import held_image
from napari_aam.images.reading import ImageSource, pixels_of
from napari_aam.labelling.current import CurrentObject
from napari_aam.labelling.learning import Trainer
from napari_aam.labelling.proposer import Proposer
from napari_aam.labelling.search_progress import Searches
from napari_aam.labelling.tasks import Tasks
from napari_aam.project.finds import Finds, is_open, is_set_aside, looks_empty
from napari_aam.project.proposals import ProposalWriter
from napari_aam.project.records import Key, Record, Status
from napari_aam.project.store import Project

# A look by a model of this many objects is not repeated. More finds a few more, and costs more looks.
_ENOUGH_EXAMPLES = 8
# Images larger than this are searched one at a time, so that threads do not multiply the memory.
_LARGE_PIXELS = 20e6
_large_search = threading.Lock()
_SECONDS_BETWEEN_REPORTS = 0.2


def expects_several(project: Project, proposer: Proposer | None) -> bool:
    """Whether an image is expected to hold several objects: as was set, or else as the labels show."""
    if (chosen := project.settings.several) is not None:
        return chosen
    if proposer and proposer.model.several:
        return True
    confirmed = project.having(Status.CONFIRMED)
    return any(key.object for key in confirmed) and max(Counter(key.image for key in confirmed).values()) > 1


def known_shapes(proposer: Proposer, records: Mapping[Key, Record]) -> list[Array]:
    return [shape for record in records.values() if (shape := proposer.start(record)) is not None]


def search_image(
    proposer: Proposer,
    pixels: ImageSource,
    key: Key,
    stored: Mapping[Key, Record],
    several: bool,
    robust: bool,
    renew: bool = True,
) -> Finds:
    """Search an image whose objects are `stored`. Unless `renew`, its proposals stay as they are."""
    # Imported here, in the worker, because loading the compiler would hold up the window.
    from napari_aam.aam.objects import expecting, find_objects

    known = known_shapes(proposer, {k: one for k, one in stored.items() if not (renew and is_open(one))})
    model = expecting(proposer.model, several)
    large = isinstance(pixels, np.ndarray) and math.prod(pixels.shape[:2]) > _LARGE_PIXELS
    with _taking_turn() if large else nullcontext():
        fits = find_objects(model, pixels, known, robust=robust) if several or known else []
    return Finds(key, fits, proposer.ids, model.image_count, proposer.digest, renew, unexpected=not several)


@contextmanager
def _taking_turn() -> Iterator[None]:
    """Wait until no other large image is being searched. The wait is reported, and so can be cancelled."""
    while not _large_search.acquire(timeout=_SECONDS_BETWEEN_REPORTS):
        report("Waiting for another large image")
    try:
        yield
    finally:
        _large_search.release()


def needs_search(proposer: Proposer, stored: Mapping[Key, Record], renew: bool) -> bool:
    """Whether an image lacks its first object or, if `renew`, has nothing but an earlier model's finds."""
    first = stored[min(stored)]
    if first.status is Status.UNLABELLED and not looks_empty(first):
        return True
    return renew and all(map(is_open, stored.values())) and proposer.is_better_than_that_of(first)


class Lookout:
    """Looks for further objects in the images that a person has come to, in the background.

    An image is looked at again when the set turns out to have several objects, and whenever the model has
    learned from twice as many, since a model of the first few misses much.
    """

    found = Signal(Key, int)  # An image, and how many objects were added to it.

    def __init__(
        self,
        current: CurrentObject,
        trainer: Trainer,
        tasks: Tasks,
        searches: Searches,
        robust: Callable[[], bool],
    ) -> None:
        self._current, self._project, self._trainer = current, current.project, trainer
        self._tasks, self._searches, self._robust = tasks, searches, robust
        # For each image's first key: whether the last look expected several, and the size of its model.
        self._looks: dict[Key, tuple[bool, int]] = {}
        self._looping = False

    def add(self, key: Key) -> None:
        self._looks.setdefault(key.first, (False, 0))
        self.run()

    def searched(self, finds: Finds) -> None:
        """Note that an image has been searched for several objects by other means."""
        self._looks[finds.key.first] = True, finds.trained_on

    def run(self) -> None:
        if self._looping or self._project.labeller:
            return
        # A loop, since a runner may finish each look at once.
        self._looping = True
        try:
            while "others" not in self._tasks and self._start_next():
                pass
        finally:
            self._looping = False

    def _start_next(self) -> bool:
        if not (proposer := self._trainer.proposer):
            return False
        several, size = expects_several(self._project, proposer), proposer.model.image_count
        due = (
            key
            for key, (was_several, trained_on) in reversed(self._looks.items())
            if several > was_several or (2 * trained_on <= size and trained_on < _ENOUGH_EXAMPLES)
        )
        if (key := next(due, None)) is None:
            return False
        self._looks[key] = several, size
        stored = self._project.records_in(key) if key in self._project else {}
        records = stored.values()
        # Where one object is expected, one doubtful second at a time is enough to ask about.
        asked = not several and any(one.unexpected and one.status is Status.PROPOSED for one in records)
        passed_over = is_set_aside(stored) or all(map(looks_empty, records))
        if not (asked or passed_over or any(one.tracked for one in records)):
            self._look(proposer, key, stored, several)
        return True

    def _look(self, proposer: Proposer, key: Key, stored: Mapping[Key, Record], several: bool) -> None:
        project, source, robust = self._project, self._project.source(key), self._robust()
        version = stamp(source)

        def work() -> Finds:
            image: ImageSource | None = held_image(source)
            if image is None:
                image = pixels_of(source) if several else proposer.reduced(source)
            return search_image(proposer, image, key, stored, several, robust, renew=False)

        def store(finds: Finds) -> None:
            if version == stamp(source) and (added := ProposalWriter(project).write([finds])):
                self._current.reread()
                self.found.emit(key, added)
            self.run()

        self._searches.start(
            "others",
            project.images.title(key.first),
            work,
            store,
            lambda _: self.run(),  # An image that cannot be read is reported when it is shown.
        )
