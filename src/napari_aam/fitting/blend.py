"""The default fitter: a weighted mean of two estimates that make different errors.

The patch experts search around each landmark, and so escape local minima. Gauss-Newton then fits the
appearance model to all the patches together, as in G. Tzimiropoulos and M. Pantic, "Gauss-Newton deformable
part models for face alignment in-the-wild", CVPR 2014. docs/default-model.md has the equations.
"""

from collections.abc import Sequence

import numpy as np

from napari_aam.fitting.fitters import FITTERS
from napari_aam.fitting.gauss_newton import descend
from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.posterior import Posterior, refine_posterior
from napari_aam.fitting.state import DIVERGED, FINISHED, FitState, Run
from napari_aam.fitting.tempered import Tempered
from napari_aam.model.detector import Detector
from napari_aam.model.level import Level

# How many of the finest levels refine the experts' shape. More let Gauss-Newton move farther from it,
# and take longer.
LEVELS = 3


def fit_blend(parts: ModelParts, states: Sequence[FitState], iterations: int, tolerance: float) -> None:
    """Advance `states`, giving the experts' shape the share that training found best."""
    blend(parts.detector, parts.levels, states, parts.calibration.share, iterations, tolerance)


def blend(
    detector: Detector,
    levels: Sequence[Level],
    states: Sequence[FitState],
    share: float,
    iterations: int = FITTERS["blend"].iterations,
    tolerance: float = 0.0,
) -> None:
    """Advance `states`, giving the experts' shape that `share` in the result."""
    for state in states:
        start = state.posterior or Posterior(state.shape, state.mirrored, path=(state.shape,))
        state.posterior = refine_posterior(detector, state.image, start, state.pins)
        state.shape = state.posterior.shape
        state.runs.append(Run.unmeasured(0, state.posterior.path))
    for number, level in list(enumerate(levels))[-LEVELS:]:
        descend(states, level, number, Tempered, iterations, tolerance)
    for state in states:
        assert state.posterior
        state.shape = state.posterior.blended(state.shape, share)
        last = state.runs[-1]
        state.runs[-1] = Run(
            last.level, np.vstack([last.shapes, [state.shape]]), np.append(last.costs, np.nan)
        )
        state.cost = np.nan
        # The iterations are few by design, so reaching their limit is not reported.
        state.stopped = state.stopped if state.stopped == DIVERGED else FINISHED
