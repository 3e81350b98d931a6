"""Following all the objects of a sequence, and keeping them apart.

Each object is first followed without any search, so that none can jump to another. Where two tracks have run
together, one gives way. Only those that were lost or gave way are then tracked again, with searches among
the objects that no other track holds. Last, tracks that have come out on each other's object are exchanged.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from napari_aam.aam.model import Model
from napari_aam.aam.summary import FitSummary
from napari_aam.core.arrays import Array
from napari_aam.core.layout import same_objects
from napari_aam.core.progress import as_one_step
from napari_aam.core.verdicts import FAIR_SCORE
from napari_aam.model.procrustes import object_size
from napari_aam.tracking.apart import FrameSearch, ObjectFitter, coincide
from napari_aam.tracking.crossings import Crossings
from napari_aam.tracking.frames import FrameFitter, Frames
from napari_aam.tracking.gaps import track_frames
from napari_aam.tracking.pieces import Track

MOST_TRACKED = 100
_NEWCOMER_INTERVAL = 16  # Frames between searches for objects that have come in. Fewer cost more time.
_NEWCOMER_SCORE = FAIR_SCORE  # A lower score starts more tracks on things that are no object.


class SceneTracker:
    """The `tracks` of the objects in `frames`, each with a result for every frame.

    No track is started on one of the `rejected` shapes, in any frame. `options` are those of `Model.fit`.
    """

    def __init__(
        self, model: Model, frames: Frames, options: dict[str, Any], rejected: Sequence[Array] = ()
    ) -> None:
        self._model, self._frames, self._options, self._rejected = model, frames, options, rejected
        self._search, self._fit = FrameSearch(model, frames, options), FrameFitter(model, frames, options)
        self._seeds: list[Track] = []
        self._held: list[dict[int, Array]] = []  # For each object, its shape where that is trusted.
        self.tracks: list[Track] = []

    def add_confirmed(self, shapes: Mapping[int, Any]) -> None:
        """Add an object by its true `shapes`, by frame."""
        self._add({frame: FitSummary.confirmed(shape) for frame, shape in shapes.items()})

    def add_proposed(self, frame: int, shape: Array) -> None:
        """Add an object by a rough shape in one frame."""
        fit = self._fit(frame, shape)
        if fit.error:
            raise ValueError(fit.error)
        self._add({frame: fit})

    def run(self, first: int = 0) -> list[Track]:
        """Track the objects that were added, then those found in the frame `first`, then any that come in."""
        count, added = len(self._frames), len(self._seeds)
        self._follow_from(0)
        for frame in dict.fromkeys([first, *range(0, count, _NEWCOMER_INTERVAL), count - 1]):
            known = len(self._seeds)
            with as_one_step("Looking for objects that come in", frame, count):
                for fit in self._search(frame, [*self._others(None, frame), *self._rejected]):
                    if frame == first or fit.score >= _NEWCOMER_SCORE:
                        self._add({frame: fit})
            self._follow_from(known)
            self._recover(range(0 if frame == first else known, len(self._seeds)))
        if len(self.tracks) > 1 and any(fit.failed for track in self.tracks for fit in track.values()):
            # Nobody has seen a newcomer's number, so nothing holds it to the frame in which it was found.
            seeds = enumerate(self._seeds)
            fixed = [seed if number < added or first in seed else () for number, seed in seeds]
            Crossings(self.tracks, fixed, self._frames, self._model.detector.shape.mean).mend()
        return self.tracks

    def _add(self, seed: Track) -> None:
        if len(self._seeds) == MOST_TRACKED:
            raise ValueError(f"At most {MOST_TRACKED} objects can be tracked. Cut the frames into parts.")
        self._seeds.append(seed)
        self._held.append({frame: fit.shape for frame, fit in seed.items()})
        self.tracks.append({})

    def _follow_from(self, first: int) -> None:
        """Follow the objects from number `first` on without searching, and part those that run together."""
        numbers = range(first, len(self._seeds))
        for number in numbers:
            with as_one_step("Following the objects", number - first, len(numbers)):
                # The earlier tracks are settled, and the order of the new ones must not favour any.
                self._track(number, range(first), None)
        for pair in combinations(numbers, 2):
            self._part(*pair)

    def _recover(self, numbers: range) -> None:
        lost = [number for number in numbers if len(self._held[number]) < len(self._frames)]
        for done, number in enumerate(lost):
            with as_one_step("Looking for lost objects", done, len(lost)):
                self._track(number, None, self._search)

    def _track(self, number: int, rivals: range | None, search: FrameSearch | None) -> None:
        seed = self._seeds[number]
        fitter = ObjectFitter(
            self._model,
            self._frames,
            self._options,
            lambda frame: self._others(number, frame, rivals),
            search,
        )
        starts = {frame: fit.shape for frame, fit in seed.items()}
        track = self.tracks[number] = dict(track_frames(self._model, self._frames, starts, fit=fitter)) | seed
        self._held[number] = {frame: fit.shape for frame, fit in track.items() if not fit.failed} | starts

    def _others(self, number: int | None, frame: int, among: range | None = None) -> list[Array]:
        numbers = range(len(self._held)) if among is None else among
        others = (self._held[other] for other in numbers if other != number)
        return [held[frame] for held in others if frame in held]

    def _part(self, *pair: int) -> None:
        """Take each frame in which two tracks are on one object from the track that has changed more."""
        first, second = (self._held[number] for number in pair)
        both = sorted(first.keys() & second.keys())
        shared = [frame for frame in both if coincide(first[frame], [second[frame]])[0]]
        if not shared:
            return
        apart = [frame for frame in both if not same_objects(first[frame][None], second[frame][None]).all()]
        for frame in shared:
            before = min(apart, key=lambda other: abs(other - frame), default=frame)
            free = [number for number in pair[::-1] if frame not in self._seeds[number]]
            if free:
                del self._held[max(free, key=lambda number: self._change(number, before, frame))][frame]

    def _change(self, number: int, before: int, frame: int) -> float:
        """How far an object's landmarks have moved, in pixels, with its size added for each frame lost."""
        old, new = (self.tracks[number][at].shape for at in (before, frame))
        between = range(min(before, frame), max(before, frame))
        lost = sum(self.tracks[number][at].failed for at in between)
        return float(np.nanmean(np.linalg.norm(new - old, axis=1))) + lost * object_size(new)
