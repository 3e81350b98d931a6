"""The default fitter: the mean of two estimates that go wrong in different ways.

The patch experts look around each landmark, and so escape local minima. Gauss-Newton then explains all
the patches together with the appearance model.
"""

from collections.abc import Sequence

import numpy as np

from napari_aam.fitting.consensus import Belief, agree
from napari_aam.fitting.gauss_newton import CONVERGED, descend
from napari_aam.fitting.symmetric import Symmetric
from napari_aam.fitting.track import Run, Track
from napari_aam.model.guide import Guide
from napari_aam.model.level import Level

LEVELS = 3  # How many of the finest levels refine the experts' shape.
ITERATIONS = 3
_EXPERTS_SHARE = 0.5


def blend(
    guide: Guide, levels: Sequence[Level], tracks: Sequence[Track], iterations: int, tolerance: float
) -> None:
    """Advance `tracks`. With no `levels`, the experts have the last word."""
    for track in tracks:
        begun = track.belief or Belief(track.shape, track.mirrored, path=(track.shape,))
        track.belief = agree(guide.shape, guide.scales[len(begun.matches) :], track.image, begun, track.pins)
        track.shape = track.belief.shape
        track.runs.append(Run.unmeasured(0, track.belief.path))
    for number, level in list(enumerate(levels))[-LEVELS:]:
        descend(tracks, level, number, Symmetric, iterations, tolerance)
    for track in tracks:
        assert track.belief
        track.shape = track.shape + _EXPERTS_SHARE * (track.belief.shape - track.shape)
        last = track.runs[-1]
        track.runs[-1] = Run(
            last.level, np.vstack([last.shapes, [track.shape]]), np.append(last.costs, np.nan)
        )
        track.stopped = CONVERGED
