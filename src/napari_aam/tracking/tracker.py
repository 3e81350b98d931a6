"""Tracking one object from frame to frame, and finding it again when it is lost."""

from collections.abc import Callable, Iterator

import numpy as np

from napari_aam.aam.summary import FitSummary
from napari_aam.core.arrays import Array
from napari_aam.model.procrustes import fit_similarity, object_size
from napari_aam.tracking.frames import FrameFitter

LOST = "lost: placed by the frames around it"
_FADED = "it matches far worse than in the frames around it"
NO_OBJECT_LIKENESS = 0.05  # A fit whose likeness is less has found nothing of the object.

# Shares of the track's running mean likeness. Raising one catches more bad fits, and costs more time.
_REFIT_SHARE = 0.85  # Below it a quick fit is redone in full, and a recovery is checked by a search.
_SEARCH_SHARE = 0.7  # Below it the whole frame is searched.
_WEAK_SHARE = 0.5  # Below it the frame is held back, to be fitted again from the other side.
_ABSENT_SHARE = 0.3  # Below it a failed fit is discarded, and the shape interpolated.

_DOUBTFUL = 0.5  # Below it the track may jump to another object. Higher values swap objects more often.
_SEARCH_MARGIN = 0.1  # The lead that a search needs. Less recovers sooner, but jumps more often.
_DECAY = 0.8  # Of the running mean, per frame. More is steadier, but slower to follow a real change.
# Frames between searches for a lost object. A failed search costs as much as a hundred quick fits, but a
# longer interval misses brief reappearances.
_SEARCH_INTERVAL = 8
_SETTLING_FITS = 2  # Further fits of the frame in which a lost object is seen again.

FrameResult = tuple[int, FitSummary]


class Tracker:
    """Tracks in one direction. `last_good` starts as the fit of the adjacent confirmed frame, if any.

    Weak fits are held back in `pending`, until the object is found again or the tracker is flushed.
    """

    def __init__(self, fit: FrameFitter, last_good: FitSummary | None = None) -> None:
        self.last_good = last_good
        self.pending: list[FrameResult] = []
        self._fit, self._from_confirmed = fit, last_good is not None
        self._usual = last_good.likeness if last_good else 0.0
        self._start = last_good.shape if last_good else None
        self._since_search = 0

    def run(self, frames: range, advance: Callable[[], None]) -> Iterator[FrameResult]:
        """Yield each frame's result once it is final, and call `advance` after each frame is fitted."""
        for frame in frames:
            result, searched = self._locate(frame, final=frame == frames[-1])
            advance()
            if result.error:
                yield frame, result
            elif self._weak(result):
                self.pending.append((frame, result))
                if self._start is None or not self._absent(result):
                    self._start = result.shape
            else:
                self._start = result.shape
                if self.last_good and not self.pending and not searched:
                    # Extrapolate from the last two frames.
                    self._start = fit_similarity(self.last_good.shape, result.shape)(result.shape)
                yield from self.recover(result, search=searched)
                yield frame, result
                decay = _DECAY if self.last_good else 0
                self._usual = decay * self._usual + (1 - decay) * result.likeness
                self.last_good = result

    def recover(self, after: FitSummary, search: bool = False) -> Iterator[FrameResult]:
        """Refit the pending frames backwards from the good fit `after` them, until the object is lost.

        If `search`, a frame that cannot be fitted from its successor is searched.
        """
        recovered = []
        while self.pending:
            result = self._follow(self.pending[-1][0], after.shape)
            if (search := search and self._weak(result)) and len(self.pending) > 1:
                result = self._fit(self.pending[-1][0])
            if self._weak(result):
                break
            recovered.append((self.pending.pop()[0], after := result))
        yield from self.flush(after)
        yield from reversed(recovered)

    def meet(self, other: "Tracker") -> Iterator[FrameResult]:
        """Resolve the pending frames where this tracker meets one that came from the other side."""
        assert self.last_good and other.last_good
        if not other.pending:
            return self.recover(other.last_good)
        if not self.pending:
            return other.recover(self.last_good)
        self.pending += reversed(other.pending)
        return self.flush(other.last_good)

    def flush(self, after: FitSummary | None = None) -> Iterator[FrameResult]:
        """Yield the pending frames. Where the object is absent, interpolate between the good fits."""
        pending, self.pending = self.pending, []
        first, last = self.last_good or after, after or self.last_good
        for share, (frame, result) in zip(np.linspace(0, 1, len(pending) + 2)[1:], pending, strict=False):
            if first and last and self._absent(result):
                shape = first.shape + share * (last.shape - first.shape)
                result = result._replace(shape=shape, verdict=LOST, mirrored=first.mirrored)
            yield frame, result

    def _locate(self, frame: int, final: bool) -> tuple[FitSummary, bool]:
        """The cheapest fit that can be trusted, and whether it came from a search."""
        if self._start is None:
            return self._fit(frame), True
        result = self._follow(frame, self._start, quick=not self.pending)
        if not self.pending and (result.failed or result.likeness < _REFIT_SHARE * self._usual):
            result = self._follow(frame, self._start)
        # The object has moved while it was lost, and a cascade closes only part of such a gap in one fit.
        for _ in range(_SETTLING_FITS if self.pending and not self._weak(result) else 0):
            result = self._follow(frame, result.shape)
        self._since_search += 1
        due = final or self._since_search >= _SEARCH_INTERVAL
        if result.error or not self._needs_search(result, due):
            return result, False
        found, self._since_search = self._fit(frame), 0
        if found.failed or found.likeness < result.likeness + _SEARCH_MARGIN:
            return result, False
        # A better object elsewhere is no reason to leave the one that is being tracked.
        distance = np.linalg.norm(found.shape.mean(axis=0) - result.shape.mean(axis=0))
        if self.pending or result.likeness < _DOUBTFUL or distance < object_size(result.shape) / 2:
            return found, True
        return result, False

    def _follow(self, frame: int, start: Array, quick: bool = False) -> FitSummary:
        """Fit from `start`. Such a fit has no rivals to betray a look-alike, but its likeness drops."""
        result = self._fit(frame, start, quick)
        faded = result.likeness < min(_WEAK_SHARE * self._usual, result.score)
        return result.doubted(result.likeness, _FADED) if faded else result

    def _needs_search(self, result: FitSummary, due: bool) -> bool:
        if self.pending:
            return due if self._weak(result) else result.likeness < _REFIT_SHARE * self._usual
        if result.failed or result.likeness < _SEARCH_SHARE * self._usual:
            return True
        return due and result.likeness < _DOUBTFUL and not self._from_confirmed

    def _weak(self, result: FitSummary) -> bool:
        return result.failed or result.likeness < _WEAK_SHARE * self._usual

    def _absent(self, result: FitSummary) -> bool:
        return result.failed and result.likeness < max(NO_OBJECT_LIKENESS, _ABSENT_SHARE * self._usual)
