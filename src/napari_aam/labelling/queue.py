"""The order in which objects are offered."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from PIL import Image
from psygnal import Signal

from napari_aam.core.arrays import evenly_spaced
from napari_aam.core.progress import with_progress
from napari_aam.core.words import check_choice
from napari_aam.labelling.pictures import thumbnail
from napari_aam.project.finds import looks_empty
from napari_aam.project.records import FINISHED, SET_ASIDE, Key, Status, Summary
from napari_aam.project.store import Project

ORDERS = ("suggested", "name", "worst first", "best first", "status")
VARIED_COUNT = 10
_MOST_COMPARED = 120
# In an order by score, what has been begun comes first, and what needs no more work last.
_STAGES = {Status.IN_PROGRESS: -1, Status.ACCEPTED: 1, Status.CONFIRMED: 2, **dict.fromkeys(SET_ASIDE, 3)}


class Queue:
    """The objects that pass a filter, in an order that is fixed until `arrange` is called again.

    `only` is one status to show, and `below` a score that those shown are under. If `mirrored`, only
    mirrored fits are shown. The worst are the images in which nothing was found, and then the objects with
    the most corrections to be expected.
    """

    arranged = Signal()

    def __init__(self, project: Project) -> None:
        self._project = project
        self.order: str = ORDERS[project.settings.get("order", ORDERS.index, 0)]
        self.only: Status | None = None
        self.below: float | None = None
        self.mirrored = False
        self.arrange()

    @property
    def is_by_score(self) -> bool:
        return self.order in ("worst first", "best first")

    def arrange(self) -> None:
        check_choice("order", self.order, ORDERS)
        summary = self._project.summary
        self._source = keys = self._project.keys
        if self.only is not None:
            keys = [key for key in keys if summary(key).status is self.only]
        if self.below is not None or self.mirrored:
            keys = [key for key in keys if self._is_shown(summary(key))]
        if self.order == "suggested":
            ranks = self._project.settings.get("varied", lambda v: {tuple(x): n for n, x in enumerate(v)}, {})
            keys = sorted(keys, key=lambda key: ranks.get(key.image, len(ranks)))
        elif self.order == "status":
            keys = sorted(keys, key=lambda key: list(Status).index(summary(key).status))
        elif self.is_by_score:
            sign = 1 if self.order == "worst first" else -1
            empty = set(found_empty(self._project))

            def rank(key: Key) -> tuple:
                status, score, _, corrections, _ = summary(key)
                return (
                    _STAGES.get(status, 0),
                    -sign * (key in empty),
                    score is None,
                    corrections is None,
                    -sign * (corrections or 0),
                    sign * (score or 0),
                )

            keys = sorted(keys, key=rank)
        self.keys = keys
        self._rows = {key: row for row, key in enumerate(keys)}
        self.arranged.emit()

    def _is_shown(self, summary: Summary) -> bool:
        """Whether a fit passes the filters. What a model said of a label no longer counts once confirmed."""
        low = self.below is None or (summary.score is not None and summary.score < self.below)
        settled = summary.status in (Status.CONFIRMED, Status.NO_OBJECT)
        return not settled and low and (summary.mirrored or not self.mirrored)

    def follow(self) -> None:
        """Arrange again if objects have been added or removed."""
        if self._source is not self._project.keys and self._source != self._project.keys:
            self.arrange()
        self._source = self._project.keys

    def row(self, key: Key) -> int | None:
        return self._rows.get(key)

    def beside(self, key: Key, step: int) -> Key | None:
        row = self._rows[key] + step if key in self._rows else 0
        return self.keys[row] if 0 <= row < len(self.keys) else None

    def after(self, key: Key, other_image: bool = False) -> Key | None:
        """The next object that needs work, wrapping around at the end. Under a filter, simply the next.

        An image is finished before the next is begun. In an order by score that leads to any part of
        the list, so where images have several objects, the next one is sought from the top.
        """
        if self.only is not None or self.below is not None or self.mirrored:
            return self.beside(key, 1)
        start, ids = self._rows.get(key, -1), frozenset(self._project.landmarks.ids)
        if self.is_by_score and any(other.object for other in self.keys):
            start = -1
        siblings = self._project.objects(key) if key in self._project else []
        siblings = sorted(set(siblings) - {key}, key=lambda other: (other < key, other))
        for other in siblings + self.keys[start + 1 :] + self.keys[: max(start, 0)]:
            if other == key or (other_image and other.image == key.image):
                continue
            summary = self._project.summary(other)
            if _needs_work(summary.status, summary.settled, ids):
                return other
        return None

    def least_score_from(self, key: Key) -> float:
        """The score of `key` or, when reviewing worst first, the lowest of the proposals from there on.

        The two differ because the proposal on screen is renewed by each better model, and the rest are not.
        """
        rest = self.keys[self._rows.get(key, 0) :] if self.order == "worst first" else []
        summaries = [s for s in map(self._project.summary, rest) if s.status is Status.PROPOSED]
        return min(summary.score or 0 for summary in summaries or [self._project.summary(key)])

    def counts(self) -> tuple[Counter[Status], int]:
        """How many objects have each status, and how many need work."""
        ids, kinds = frozenset(self._project.landmarks.ids), self._project.counts()
        statuses: Counter[Status] = Counter()
        for (status, _), count in kinds.items():
            statuses[status] += count
        return statuses, sum(count for kind, count in kinds.items() if _needs_work(*kind, ids))

    def image_counts(self) -> tuple[int, int]:
        """How many images have an object that needs work, and how many images there are."""
        ids, project = frozenset(self._project.landmarks.ids), self._project
        summaries = zip(project.keys, map(project.summary, project.keys), strict=True)
        left = {key.image for key, one in summaries if _needs_work(one.status, one.settled, ids)}
        return len(left), sum(not key.object for key in project.keys)


def found_empty(project: Project) -> list[Key]:
    """The images in which the model has found no object, and which nobody has checked."""
    stored = project.images.in_order(project.having(Status.UNLABELLED))
    return [key for key in stored if looks_empty(project.record(key))]


def _needs_work(status: Status, settled: frozenset[int], ids: frozenset[int]) -> bool:
    return status not in SET_ASIDE and not (status in FINISHED and ids <= settled)


def varied_images(project: Project, start: Key) -> list[tuple[str, int]]:
    """A few images, beginning with `start`, that represent the set.

    They are chosen as greedy k-medoids: each most reduces the distance from the other images to the nearest
    chosen one. Taking the most distant image each time would offer broken and blank ones first.
    """
    keys = [key for key in project.keys if key.object == 0]
    sample = dict.fromkeys([start.first, *evenly_spaced(keys, _MOST_COMPARED)])
    miniatures: dict[tuple[str, int], np.ndarray] = {}
    for key in with_progress(sample, "Comparing images"):
        with suppress(ValueError, OSError):
            small = Image.fromarray(thumbnail(project.source(key), 32).pixels)
            grey = np.asarray(small.convert("L").resize((16, 16)), float).ravel()
            if grey.std() or not miniatures:
                miniatures[key.image] = (grey - grey.mean()) / (grey.std() or 1)
    images = list(miniatures)
    return [images[index] for index in _representatives(list(miniatures.values()))]


def _representatives(miniatures: Sequence[np.ndarray]) -> list[int]:
    if not miniatures:
        return []
    vectors = np.array(miniatures)
    lengths = (vectors**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * vectors @ vectors.T
    chosen = [0]
    while len(chosen) < min(VARIED_COUNT, len(vectors)):
        remaining = np.minimum(distances, distances[chosen].min(axis=0)).sum(axis=1)
        remaining[chosen] = np.inf
        chosen.append(int(remaining.argmin()))
    return chosen
