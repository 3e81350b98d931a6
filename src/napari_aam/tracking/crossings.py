"""Giving objects their own numbers back after they have crossed.

While one object covers another, either track may come out on the wrong one. So the tracks are cut where they
are lost or overlap, and two exchange their later pieces wherever those then join better.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from napari_aam.aam.summary import FitSummary
from napari_aam.core.arrays import Array
from napari_aam.core.progress import report
from napari_aam.images.pyramid import open_image
from napari_aam.model.procrustes import fit_similarity
from napari_aam.model.verifier import describe
from napari_aam.tracking.frames import Frames
from napari_aam.tracking.pieces import End, Track, distance, pieces_of, place_cost
from napari_aam.tracking.tracker import LOST

_LEAST_GAIN = 0.5  # Nothing is exchanged unless that lowers the cost by this much.
_NEAR = 3.0  # In object sizes. Two passages that begin, and end, farther apart than this are no crossing.


class _Passage(NamedTuple):
    """The `frames` of track `number` before that `piece` of it. An end is None if there is no piece."""

    number: int
    piece: int
    frames: range
    before: End | None
    after: End | None

    def shape_at(self, frame: int) -> Array:
        assert self.before and self.after
        share = (frame - self.before.frame) / (self.after.frame - self.before.frame)
        return self.before.shape + share * (self.after.shape - self.before.shape)

    def cost(self, frame: int, fit: FitSummary) -> float:
        """Of taking a `fit` for this object's. A failed one costs every passage the same."""
        assert self.before and self.after
        if fit.failed:
            return 0.0
        shapes = min(end.shape_cost(fit.shape) for end in (self.before, self.after))
        return place_cost(distance(fit.shape, self.shape_at(frame))) + shapes


class Crossings:
    """The `tracks` of objects of this `mean` shape. Each keeps its number in its `fixed` frames."""

    def __init__(
        self, tracks: list[Track], fixed: Sequence[Collection[int]], frames: Frames, mean: Array
    ) -> None:
        self._tracks, self._fixed, self._count = tracks, fixed, len(frames)
        image = lru_cache(1)(lambda frame: open_image(frames[frame]))

        def look(frame: int, fit: FitSummary) -> Array:
            return describe(image(frame), mean, [fit_similarity(mean, fit.shape, fit.mirrored)])

        self._pieces = list(pieces_of(tracks, fixed, look))
        self._cost = cache(End.cost)

    def mend(self) -> None:
        """Change the tracks in place. Each exchange lowers the cost of all the joins, so it ends."""
        while gains := {pair: gain for pair in self._meetings() if (gain := self._gain(*pair)) > _LEAST_GAIN}:
            report("Telling apart the objects that cross")
            changed: set[int] = set()
            for one, other in sorted(gains, key=lambda pair: -gains[pair]):
                if changed.isdisjoint(numbers := (one.number, other.number)):
                    self._exchange(one, other)
                    changed.update(numbers)
        passing = defaultdict(set)
        for pair in self._meetings():
            for passage in (each for each in pair if each.before and each.after):
                for frame in set(passage.frames).difference(self._fixed[passage.number]):
                    passing[frame].add(passage)
        for frame, passages in passing.items():
            self._share_out(frame, sorted(passages))

    def _passages(self) -> Iterator[_Passage]:
        for number, pieces in enumerate(self._pieces):
            ends = [None, *(end for piece in pieces for end in piece), None]
            for index, (before, after) in enumerate(zip(ends[::2], ends[1::2], strict=True)):
                frames = range(before.frame + 1 if before else 0, after.frame if after else self._count)
                if frames:
                    yield _Passage(number, index, frames, before, after)

    def _meetings(self) -> Iterator[tuple[_Passage, _Passage]]:
        """Passages that are near in time and place. Two tracks that never failed are taken at their word."""
        passages = sorted(self._passages(), key=lambda passage: passage.frames.start)
        lost = {one for one in passages if any(self._tracks[one.number][at].failed for at in one.frames)}
        for index, one in enumerate(passages):
            for other in passages[index + 1 :]:
                if other.frames.start >= one.frames.stop:
                    break
                ends = (one.before, other.before), (one.after, other.after)
                gaps = (distance(a.shape, b.shape) for a, b in ends if a and b)
                if lost & {one, other} and min(gaps, default=np.inf) < _NEAR:
                    yield one, other

    def _gain(self, one: _Passage, other: _Passage) -> float:
        if self._free_side(one, other) is None:
            return 0.0
        # There are as many joins either way, since both passages have an end before, or both one after.
        straight, crossed = (
            sum(self._cost(a.before, b.after) for a, b in joins if a.before and b.after)
            for joins in (((one, one), (other, other)), ((one, other), (other, one)))
        )
        return straight - crossed

    def _free_side(self, one: _Passage, other: _Passage) -> range | None:
        """The frames after the crossing, or else those before it, if neither track is fixed in them."""
        cut, fixed = max(one.frames.start, other.frames.start), {*self._fixed[one.number]}
        fixed.update(self._fixed[other.number])
        sides = range(cut, self._count), range(cut)
        return next((side for side in sides if not any(frame in side for frame in fixed)), None)

    def _exchange(self, one: _Passage, other: _Passage) -> None:
        side = self._free_side(one, other)
        assert side is not None
        first, second = self._tracks[one.number], self._tracks[other.number]
        for frame in side:
            first[frame], second[frame] = second[frame], first[frame]
        a, b = self._pieces[one.number], self._pieces[other.number]
        a, b = a[: one.piece] + b[other.piece :], b[: other.piece] + a[one.piece :]
        self._pieces[one.number], self._pieces[other.number] = (a, b) if side.stop == self._count else (b, a)

    def _share_out(self, frame: int, passages: list[_Passage]) -> None:
        """Give each fit of a frame to the passage that it suits, and interpolate those left without one."""
        fits = [self._tracks[passage.number][frame] for passage in passages]
        costs = np.array([[passage.cost(frame, fit) for fit in fits] for passage in passages])
        for passage, chosen in zip(passages, scipy.optimize.linear_sum_assignment(costs)[1], strict=True):
            fit = fits[chosen]
            if fit.failed and not fit.error:
                fit = fit._replace(shape=passage.shape_at(frame), verdict=LOST)
            self._tracks[passage.number][frame] = fit
