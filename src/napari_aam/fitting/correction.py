"""Moving a fit to meet a person's pins, by Gaussian conditioning on the model's errors.

T. Albrecht et al., "Posterior shape models", Medical Image Analysis 2013, condition a covariance of shapes in
the same way. docs/default-model.md has the equations.
"""

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.verdicts import FAIR_SCORE, GOOD_SCORE
from napari_aam.fitting.confidence import Calibration, Confidence
from napari_aam.model.procrustes import Similarity

# A pin this many object sizes from its landmark starts a new search: if the fit is less likely right than
# wrong or there are other pins, and always. Less rescues more lost fits, and makes more corrections wait.
_FAR_IF_DOUBTFUL, _FAR = 0.15, 0.3
# The search's result may replace the fit if its median landmark is this many object sizes away. Less replaces
# more wrong fits, and more that were nearly right.
_ELSEWHERE = 0.1
# The least score with two pins, which fix the pose: about this share of lost fits are right after them.
_SCORE_WITH_POSE = 0.6
# A landmark stays still if the pins explain less than this share of its error variance, and moves fully from
# twice that. Less corrects more neighbours, and disturbs more that were right.
_LEAST_EXPLAINED = 0.25
# Between these counts of landmarks that share falls as their square root, since dense points err together.
_SPARSE, _DENSE = 15, 100
# A pin's own variance, as a share of the model's error variance. More follows a careless pin less far.
_PIN_NOISE = 0.08


def may_be_lost(shape: Array, size: float, score: float, pins: Array) -> bool:
    """Whether a pin is so far from its landmark in `shape` that the object should be searched for again."""
    far = _FAR_IF_DOUBTFUL if score < FAIR_SCORE or np.isfinite(pins[:, 0]).sum() > 1 else _FAR
    return bool(np.nanmax(np.linalg.norm(pins - shape, axis=1)) > far * size)


def is_elsewhere(shape: Array, size: float, other: Array) -> bool:
    """Whether `other` is another place for the object, and not just a variant of `shape`."""
    return bool(np.median(np.linalg.norm(other - shape, axis=1)) > _ELSEWHERE * size)


def with_pins_counted(confidence: Confidence, pins: Array) -> Confidence:
    """With a score no lower than the person's `pins` (landmarks, 2) vouch for. All of them make it 1."""
    pinned = np.isfinite(pins[:, 0])
    score = max(confidence.score, float(pinned.mean()), _SCORE_WITH_POSE if pinned.sum() > 1 else 0)
    return confidence._replace(score=score, reasons=confidence.reasons if score < GOOD_SCORE else ())


def condition_on_pins(
    calibration: Calibration, pose: Similarity, shape: Array, confidence: Confidence, pins: Array
) -> tuple[Array, Confidence]:
    """Move the pinned landmarks to their pins, and the others by their expected errors given those moves.

    Only landmarks whose errors correlate strongly with the pinned ones' move, so that correct points stay.

    Parameters
    ----------
    calibration : Calibration
        Holds the covariance of the model's errors, in the mean shape's frame.
    pose : Similarity
        From that frame to the image.
    shape : (landmarks, 2) array
    confidence : Confidence
        That of `shape`. A pinned landmark with no error there is an earlier pin, already allowed for.
    pins : (landmarks, 2) array
        NaN where a landmark is free.

    Returns
    -------
    shape : (landmarks, 2) array
    confidence : Confidence
        With the same score, and covariances reduced by what the pins explain.
    """
    pinned = ~np.isnan(pins[:, 0])
    earlier = pinned & ~confidence.covariances.any(axis=(1, 2))
    gain, weights, explained = _regression(calibration.covariance, pinned)
    offsets = pose.inverse(pins[pinned]) - pose.inverse(shape)[pinned]
    moves = (gain @ offsets.ravel()).reshape(-1, 2) * weights[:, None]
    moved = np.where(pinned[:, None], pins, shape + moves @ pose.matrix[:, :2].T)
    _, earlier_weights, earlier_explained = _regression(calibration.covariance, earlier)
    remaining = np.where(pinned, 0, (1 - weights * explained) / (1 - earlier_weights * earlier_explained))
    return moved, confidence._replace(covariances=confidence.covariances * remaining[:, None, None])


def _regression(covariance: Array, pinned: Array) -> tuple[Array, Array, Array]:
    """The gain (2 * landmarks, 2 * pins), and each landmark's weight and explained share of variance."""
    rows, variances = np.repeat(pinned, 2), covariance.diagonal().reshape(-1, 2).sum(axis=1)
    observed = covariance[np.ix_(rows, rows)] + np.diag(_PIN_NOISE * np.repeat(variances[pinned], 2) + 1e-12)
    gain = np.linalg.solve(observed, covariance[rows]).T
    explained = (gain * covariance[:, rows]).sum(axis=1).reshape(-1, 2).sum(axis=1) / variances
    threshold = _LEAST_EXPLAINED * np.sqrt(_SPARSE / np.clip(len(pinned), _SPARSE, _DENSE))
    return gain, np.interp(explained, (threshold, 2 * threshold), (0, 1)), explained
