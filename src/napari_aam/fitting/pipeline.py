"""The course of a fit under any fitter: check the options, find a start, and run the fitter."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.words import check_choice
from napari_aam.fitting.confidence import Confidence
from napari_aam.fitting.fitters import FITTERS, GAUSS_NEWTON, MOST_ITERATIONS, PAPER
from napari_aam.fitting.gauss_newton import descend
from napari_aam.fitting.hints import Hints, shape_in_box
from napari_aam.fitting.judging import judge
from napari_aam.fitting.lines import refine_lines
from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.posterior import Posterior, refine_posterior
from napari_aam.fitting.search import Candidate, search
from napari_aam.fitting.state import LEFT, FitState
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.symmetry import is_mirrored

_TOLERANCE = 0.01  # In a level's pixels.


class FitOptions(NamedTuple):
    """The options of `Model.fit` that hold for every image, with the defaults filled in."""

    fitter: str
    iterations: int
    tolerance: float
    robust: bool | str
    unit_steps: bool = False

    @classmethod
    def checked(
        cls,
        offered: Sequence[str],
        fitter: str | None,
        iterations: int | None,
        tolerance: float | None,
        robust: bool | str,
        unit_steps: bool,
    ) -> Self:
        """`offered` names the model's fitters, its default first."""
        fitter = fitter or offered[0]
        check_choice("fitter", fitter, offered)
        iterations = FITTERS[fitter].iterations if iterations is None else iterations
        tolerance = _TOLERANCE if tolerance is None else tolerance
        if not isinstance(iterations, Integral) or not 0 <= iterations <= MOST_ITERATIONS:
            raise ValueError(
                f"iterations is {iterations}, but must be a whole number up to {MOST_ITERATIONS}."
            )
        if not tolerance >= 0:
            raise ValueError(f"tolerance is {tolerance}, but cannot be negative.")
        if unit_steps and not FITTERS[fitter].gauss_newton:
            raise ValueError(
                f"Unit steps are for the Gauss-Newton fitters, and {fitter} is not one. "
                f"Choose from {', '.join(GAUSS_NEWTON)}."
            )
        if isinstance(robust, str) and robust != PAPER:
            raise ValueError(f"robust is {robust!r}, but must be True, False or {PAPER!r}.")
        if robust == PAPER and not any(FITTERS[name].uses_regressions for name in offered):
            raise ValueError(
                "The paper's robust chain needs a model that was trained with the combined preset."
            )
        return cls(fitter, int(iterations), float(tolerance), robust, unit_steps)


def begin_fit(parts: ModelParts, image: Pyramid, hints: Hints, search_box: bool) -> FitState:
    """The state that a fitter starts from: the given shape, the mean shape in the box, or a search's best.

    Without `search_box`, a box is searched only if there are pins or the object may be turned.
    """
    (box, start, pins), detector = hints, parts.detector
    if start is not None:
        mirrored = bool(is_mirrored(detector.shape.mean, start))
        return FitState(image, detector.shape.completed(start, mirrored), mirrored, pins)
    if box is not None and pins is None and not search_box and detector.upright:
        return FitState(image, shape_in_box(parts.shape.mean, box))
    posterior, candidates = search(detector, image, parts.calibration.matches, box, pins, bool(parts.cascade))
    return FitState(image, posterior.shape, posterior.mirrored, pins, posterior, candidates)


def run_fitter(parts: ModelParts, states: Sequence[FitState], options: FitOptions) -> None:
    """Advance `states` to their final shapes. They are stepped together, as matrix products."""
    fitter, limits = FITTERS[options.fitter], (options.iterations, options.tolerance)
    if fitter.gauss_newton:
        for number, level in enumerate(parts.levels):
            descend(states, level, number, fitter.load(), *limits, options.unit_steps)
    else:
        fitter.load()(parts, states, *limits)
    for state in states:
        if state.pins is not None:
            state.shape = np.where(np.isnan(state.pins), state.shape, state.pins)
        if fitter.uses_experts and state.posterior:
            state.confidence = judge(parts, state.image, state.posterior, state.shape, True, state.candidates)
            if parts.profiles:
                refine_lines(parts, state)
        elif fitter.hurried and state.posterior and state.pins is None:
            state.confidence = judge_afterwards(
                parts, state.image, state.shape, state.posterior, False, state.candidates
            )
        inside = (state.shape > -1) & (state.shape < state.image.shape)
        if 2 * np.count_nonzero(inside[:, 0] & inside[:, 1]) <= len(inside):
            state.stopped = LEFT


def judge_afterwards(
    parts: ModelParts,
    image: Pyramid,
    shape: Array,
    start: Posterior,
    blended: bool = False,
    candidates: Sequence[Candidate] = (),
) -> Confidence:
    """`judge` a `shape`, after taking the experts through the scales that `start` has not been through."""
    posterior = refine_posterior(parts.detector, image, start)
    return judge(parts, image, posterior, shape, blended, candidates)
