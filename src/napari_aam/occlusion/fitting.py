"""Fitting through occlusion (section 3.2 of Storer et al.): align roughly, reconstruct, and fit."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from napari_aam.fitting.confidence import Confidence
from napari_aam.fitting.fitters import FITTERS, PAPER
from napari_aam.fitting.judging import judge
from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.pipeline import FitOptions, run_fitter
from napari_aam.fitting.posterior import Posterior, refine_posterior, update_posterior
from napari_aam.fitting.score import HIDDEN
from napari_aam.fitting.state import FitState
from napari_aam.model.procrustes import fit_similarity, object_size
from napari_aam.occlusion.chain import ReconstructedImage
from napari_aam.occlusion.hypotheses import Hypotheses, update_visible
from napari_aam.occlusion.mask import MaskedExperts, Occlusion
from napari_aam.occlusion.parts import RobustParts
from napari_aam.occlusion.pca.fast_robust import FastRobustPCA
from napari_aam.occlusion.repair import RepairedImage, rescaled_without

_REPAIR_PIXELS = 1200  # The most across the repaired image. More keeps finer detail, and is slower.
# Other starts are tried if the first has less than this share of the usual match. More finds more objects,
# and slows more fits.
_GOOD_MATCH = 0.72
# The share of the visible landmarks' match that a hidden one forfeits, when a fit through an occlusion is
# weighed against the plain fit. More prefers the plain fit, which slight occlusions may have misled.
_HIDDEN_PENALTY = 0.45
_LEAST_GAIN = 0.02  # In usual matches. A near tie goes to the plain fit, which has seen every pixel.
_MOST_HIDDEN = 0.5  # If the plain fit wins, a mask over more of its landmarks is only an unusual object.
# The final fit skips this many scales, whose large patches are mostly fill. Skipping more narrows its reach.
_COARSE_SCALES = 2
# A hidden landmark's added error, in usual errors and for each pixel to the nearest visible landmark.
_HIDDEN_ERROR, _ERROR_PER_PIXEL = 1.2, 0.05
_HIDDEN_SCORE = 0.74  # Multiplies the score if a landmark is hidden, to keep it below "good".
_LEAST_VISIBLE = 0.25  # Matches are scaled up for the visible share, down to this. Less trusts fewer points.


def fit_through_occlusion(
    parts: ModelParts, robust: RobustParts, state: FitState, box: Any, options: FitOptions
) -> tuple[FitState, Occlusion | None]:
    """Fit from an initial `state`, perhaps within a `box`. Returns the final state and the occlusion."""
    if options.robust == PAPER and robust.chain:
        return _run_chain(parts, robust.chain, state, options)
    if robust.detector is None:
        run_fitter(parts, [state], options)
        return state, None
    hypotheses = Hypotheses(
        parts, robust, state, None if box is None else np.sort(np.asarray(box, float), axis=0)
    )
    first = best = hypotheses.starting_at(state.shape, state.mirrored)
    if first.match < _GOOD_MATCH and (state.candidates or box is not None):
        best = hypotheses.best_with(first)
    posterior, mirrored = best.posterior, best.posterior.mirrored
    image, detect = rescaled_without(state.image, best.occlusion), robust.detector.detect
    colour = parts.levels[-1].features == "colour"
    repaired = RepairedImage(image, detect(image, posterior.shape, mirrored), _REPAIR_PIXELS, colour)
    if not repaired.occlusion.covered.any() and best is first:
        run_fitter(parts, [state], options)
        return state, repaired.occlusion
    skipped = min(_COARSE_SCALES, len(parts.detector.scales) - 2)
    start = Posterior(posterior.shape, mirrored, matches=posterior.matches[:skipped], path=posterior.path)
    posterior = update_visible(parts, parts.detector.scales[skipped:], repaired, start, state.pins)
    repaired = RepairedImage(image, detect(image, posterior.shape, mirrored), _REPAIR_PIXELS, colour)
    final = FitState(repaired, posterior.shape, mirrored, state.pins, posterior, state.candidates)
    plain, blended = _plain_posterior(parts, state), FITTERS[options.fitter].uses_experts
    gain = _evidence(parts, posterior, repaired.occlusion) - _evidence(
        parts, plain, Occlusion.none(image.shape)
    )
    if gain < _LEAST_GAIN:
        posterior = plain
        repaired = RepairedImage(image, detect(image, plain.shape, plain.mirrored), _REPAIR_PIXELS, colour)
        if (
            repaired.occlusion.covers(plain.shape).mean() > _MOST_HIDDEN
            or not repaired.occlusion.covered.any()
        ):
            run_fitter(parts, [state], options)
            return state, Occlusion.none(image.shape)
        # That the experts are not misled says nothing of the other fitters, which still need the repair.
        seen = state.image if blended else repaired
        final = replace(state, image=seen, shape=plain.shape, mirrored=plain.mirrored, posterior=plain)
    run_fitter(parts, [final], options)
    final.confidence = _confidence(parts, final, posterior, repaired.occlusion, blended)
    return final, repaired.occlusion


def _run_chain(
    parts: ModelParts, pca: FastRobustPCA, state: FitState, options: FitOptions
) -> tuple[FitState, Occlusion]:
    """Fit to one reconstruction, as the paper does. The real image's visible part then judges the result."""
    image = state.image
    state.image = reconstructed = ReconstructedImage(pca, image, state.shape, state.mirrored)
    run_fitter(parts, [state], options)
    occlusion, start = reconstructed.occlusion, Posterior(state.shape, state.mirrored)
    masked: list[Any] = [MaskedExperts(experts, occlusion) for experts in parts.detector.scales]
    posterior = update_posterior(parts.detector.shape, masked, image, start, state.pins)
    state.confidence = _confidence(parts, state, posterior, occlusion, blended=False)
    return state, occlusion


def _plain_posterior(parts: ModelParts, state: FitState) -> Posterior:
    """What the experts make of the image as it is."""
    start = state.posterior or Posterior(state.shape, state.mirrored, path=(state.shape,))
    return refine_posterior(parts.detector, state.image, start, state.pins)


def _evidence(parts: ModelParts, posterior: Posterior, occlusion: Occlusion) -> float:
    """The visible landmarks' match as a share of the usual one, less a penalty for those that are hidden."""
    hidden = occlusion.covers(posterior.shape)
    if hidden.all():
        return 0.0
    matches = np.array(posterior.matches)[:, ~hidden] / parts.calibration.matches[:, None]
    return float(matches.mean() * (1 - _HIDDEN_PENALTY * hidden.mean()))


def _confidence(
    parts: ModelParts, state: FitState, posterior: Posterior, occlusion: Occlusion, blended: bool
) -> Confidence:
    """Score only the visible landmarks, since the fill always matches. Hidden ones are less certain."""
    calibration, visible = parts.calibration, ~occlusion.covers(state.shape)
    size = fit_similarity(parts.detector.shape.mean, state.shape, state.mirrored).scale
    matches = tuple(
        match * visible / np.sqrt(max(visible.mean(), _LEAST_VISIBLE)) for match in posterior.matches
    )
    covariances = calibration.covariances(posterior._replace(matches=matches), state.shape, size, blended)
    # The search saw the occluder, so its rivals say little of this fit.
    judged = judge(parts, state.image, posterior, state.shape, blended, visible=visible)
    known = visible if state.pins is None else visible | ~np.isnan(state.pins[:, 0])
    distances = scipy.spatial.distance.cdist(state.shape, state.shape[known]).min(
        axis=1, initial=object_size(state.shape)
    )
    errors = ~known * (_HIDDEN_ERROR * calibration.error * size + _ERROR_PER_PIXEL * distances)
    covariances = covariances + errors[:, None, None] ** 2 / 2 * np.eye(2)
    if not known.all():
        judged = judged._replace(score=judged.score * _HIDDEN_SCORE, reasons=(HIDDEN, *judged.reasons))
    return judged._replace(covariances=covariances)
