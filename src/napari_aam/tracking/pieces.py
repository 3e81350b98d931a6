"""The pieces of tracks in which an object is seen clear of the others, and how well two of them join.

A cost is the logarithm of a difference plus its floor. So a sign that tells the objects apart by a large
factor outweighs one that hardly does, such as the look of two white mice.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from napari_aam.aam.summary import FitSummary
from napari_aam.core.arrays import Array
from napari_aam.core.layout import same_objects
from napari_aam.model.procrustes import fit_similarity, object_size

Track = dict[int, FitSummary]
Describer = Callable[[int, FitSummary], Array]  # The look of a fit in a frame.

_SHORTEST = 3  # Frames. A shorter piece has no velocity to speak of.
_END_FRAMES = 6  # This many at the end of a piece give its velocity, shape and look.
_PLACE_FLOOR, _SHAPE_FLOOR, _LOOK_FLOOR = 0.3, 0.005, 1e-4  # The differences that mean nothing.


@dataclass(eq=False)
class End:
    """One end of a piece: its `fits` by frame, from the end inwards."""

    fits: Track
    describe: Describer

    @property
    def frame(self) -> int:
        return next(iter(self.fits))

    @property
    def shape(self) -> Array:
        return self.fits[self.frame].shape

    def cost(self, other: "End") -> float:
        """Of taking the `other` end for the same object, by motion, shape and look."""
        miss = (self._miss(other) + other._miss(self)) / 2
        shapes = min(self.shape_cost(fit.shape) for fit in other.fits.values())
        look = np.log(np.mean((self._look - other._look) ** 2) + _LOOK_FLOOR)
        return place_cost(miss) + shapes + float(look)

    def shape_cost(self, shape: Array) -> float:
        """By the least difference in shape and size from one of the `fits`."""
        gaps = []
        for fit in self.fits.values():
            pose = fit_similarity(fit.shape, shape)
            gaps.append(distance(pose(fit.shape), shape) + abs(np.log(pose.scale)) / 4)
        return float(np.log(min(gaps) + _SHAPE_FLOOR))

    def _miss(self, other: "End") -> float:
        """How far from the `other` end the object would be, had it gone on as it does here."""
        return distance(self.shape + self._velocity * (other.frame - self.frame), other.shape)

    @cached_property
    def _velocity(self) -> Array:
        frame, fit = list(self.fits.items())[-1]
        return (self.shape - fit.shape).mean(axis=0) / (self.frame - frame or 1)

    @cached_property
    def _look(self) -> Array:
        """In the innermost frame, where the other object is farthest."""
        return self.describe(*list(self.fits.items())[-1])


def distance(shape: Array, other: Array) -> float:
    """The mean distance of the landmarks, in object sizes."""
    return float(np.linalg.norm(shape - other, axis=1).mean()) / object_size(other)


def place_cost(miss: float) -> float:
    return float(np.log(miss + _PLACE_FLOOR))


def pieces_of(
    tracks: Sequence[Track], fixed: Sequence[Collection[int]], describe: Describer
) -> Iterator[list[tuple[End, End]]]:
    """For each track, the first and last end of each piece. A `fixed` frame is always in one."""
    clear = [set(frames) for frames in fixed]
    for frame in tracks[0]:
        placed = [number for number, track in enumerate(tracks) if not track[frame].error]
        shapes = np.array([tracks[number][frame].shape for number in placed])
        for number, on in zip(placed, same_objects(shapes, shapes), strict=True):
            if on.sum() == 1 and not tracks[number][frame].failed:
                clear[number].add(frame)
    for track, own, seen in zip(tracks, fixed, clear, strict=True):
        pieces = []
        for is_clear, run in groupby(sorted(track), seen.__contains__):
            # A confirmed shape may lack landmarks.
            fits = [(frame, track[frame]) for frame in run if np.isfinite(track[frame].shape).all()]
            if is_clear and (len(fits) >= _SHORTEST or any(frame in own for frame, _ in fits)):
                first, last = (End(dict(side[:_END_FRAMES]), describe) for side in (fits, fits[::-1]))
                pieces.append((first, last))
        yield pieces
