"""The default fitter: a weighted mean of two estimates that go wrong in different ways.

The patch experts look around each landmark, and so escape local minima. Gauss-Newton then explains all
the patches together with the appearance model.
"""

from collections.abc import Sequence

import numpy as np

from napari_aam.fitting.consensus import Belief, agree
from napari_aam.fitting.gauss_newton import DIVERGED, descend
from napari_aam.fitting.tempered import Tempered
from napari_aam.fitting.track import FINISHED, Run, Track
from napari_aam.model.guide import Guide
from napari_aam.model.level import Level

LEVELS = 3  # How many of the finest levels refine the experts' shape.
ITERATIONS = 3


def blend(
    guide: Guide,
    levels: Sequence[Level],
    tracks: Sequence[Track],
    share: float,
    iterations: int = ITERATIONS,
    tolerance: float = 0.0,
) -> None:
    """Advance `tracks`, giving the experts' shape that `share` in the result."""
    for track in tracks:
        begun = track.belief or Belief(track.shape, track.mirrored, path=(track.shape,))
        track.belief = agree(guide.shape, guide.scales[len(begun.matches) :], track.image, begun, track.pins)
        track.shape = track.belief.shape
        track.runs.append(Run.unmeasured(0, track.belief.path))
    for number, level in list(enumerate(levels))[-LEVELS:]:
        descend(tracks, level, number, Tempered, iterations, tolerance)
    for track in tracks:
        assert track.belief
        track.shape = track.shape + share * (track.belief.shape - track.shape)
        last = track.runs[-1]
        track.runs[-1] = Run(
            last.level, np.vstack([last.shapes, [track.shape]]), np.append(last.costs, np.nan)
        )
        track.cost = np.nan
        # A few iterations are all that help, so reaching their limit is no fault.
        track.stopped = track.stopped if track.stopped == DIVERGED else FINISHED
