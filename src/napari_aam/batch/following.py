"""Following one object from frame to frame, and finding it again when it is lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_aam.aam.trained import Model
from napari_aam.batch.placed import Placed
from napari_aam.core.arrays import Array
from napari_aam.images.reading import ImageSource

LOST = "lost: placed by the frames around it"

_SLIPPED = 0.7  # Of the recent score: below this the object is searched for as well.
_GONE = 0.5  # Of the recent score: a failed fit below this is not followed.
_BETTER = 0.1  # The lead in score at which a search wins over the neighbour's start.
_MEMORY = 0.8
_SEARCH_EVERY = 4  # Frames, while the object is lost.


@dataclass(frozen=True)
class Follower:
    """`options` are those of `Model.fit`."""

    model: Model
    frames: Sequence[ImageSource] | Array
    options: dict[str, Any]

    def fit(self, frame: int, start: Array | None = None) -> Placed:
        """From `start`, or else by searching."""
        try:
            return Placed.of(self.model.fit(self.frames[frame], start=start, **self.options), 0)
        except (OSError, ValueError) as error:
            return Placed.of(error, len(self.model.scheme))

    def walk(self, frames: range, last: Placed | None) -> Iterator[tuple[int, Placed]]:
        """Each of `frames` once, given the fit of the frame before them if there is one."""
        lost: list[tuple[int, Placed]] = []
        recent = last.score if last else 1.0
        for frame in frames:
            placed = self.fit(frame, last.shape if last else None) if last else None
            due = len(lost) % _SEARCH_EVERY == 0 or frame == frames[-1]
            if placed is None or (due and not placed.error and placed.score < _SLIPPED * recent):
                found = self.fit(frame)
                if placed is None or (not found.failed and found.score > placed.score + _BETTER):
                    placed = found
                recent = recent if placed.failed else placed.score
            if placed.error:
                yield frame, placed
            elif placed.failed and placed.score < _GONE * recent:
                lost.append((frame, placed))
            else:
                yield from self._recover(lost, last, placed)
                yield frame, placed
                lost, last, recent = [], placed, _MEMORY * recent + (1 - _MEMORY) * placed.score
        yield from _bridge(lost, last, None)

    def _recover(
        self, lost: list[tuple[int, Placed]], before: Placed | None, after: Placed
    ) -> Iterator[tuple[int, Placed]]:
        """Go back over the `lost` frames for as long as the object can be seen."""
        regained = []
        while lost:
            frame = lost[-1][0]
            placed = self.fit(frame, after.shape)
            if placed.failed:
                break
            regained.append((lost.pop()[0], placed))
            after = placed
        yield from _bridge(lost, before, after)
        yield from reversed(regained)


def _bridge(
    lost: list[tuple[int, Placed]], before: Placed | None, after: Placed | None
) -> Iterator[tuple[int, Placed]]:
    """Put the `lost` frames on the straight line between the fits on either side. Their scores stay low."""
    first, last = before or after, after or before
    if first is None or last is None:
        yield from lost
        return
    for share, (frame, placed) in zip(np.linspace(0, 1, len(lost) + 2)[1:], lost, strict=False):
        shape = first.shape + share * (last.shape - first.shape)
        yield frame, placed._replace(shape=shape, verdict=LOST, mirrored=first.mirrored)
