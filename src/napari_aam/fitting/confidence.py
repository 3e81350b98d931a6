"""How far to trust a fit, measured against the model's own errors on images it had not seen."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from napari_aam.core.arrays import Array, expect
from napari_aam.core.verdicts import DOUBTFUL_SCORE, GOOD_SCORE, verdict_of
from napari_aam.fitting.posterior import Posterior
from napari_aam.fitting.score import UNCERTAIN, UNCERTAIN_CEILING, UNCERTAIN_ERROR, Signals
from napari_aam.model.procrustes import object_size

MEAN_OVER_RMS = math.sqrt(math.pi) / 2  # The mean length of a round Gaussian error over its RMS length.

# The likeness is a product of two factors. The first is interpolated from these relative matches.
_LIKENESS_BY_MATCH = (0, 0.3, 0.5, 0.85, 1.5), (0, 0.02, 0.25, 0.95, 1)
_HALF_LIKENESS_ERROR = 2.5  # The second is a half where the expected error is this many times the usual one,
_LIKENESS_STEEPNESS = 3  # and falls with this power of it.
# A poor match may be anywhere. Below this relative match the uncertainty grows, by up to this many object
# sizes. Larger values cover more lost fits, and overstate the error of hard images that were fitted well.
_LOST_MATCH, _LOST_DEVIATION = 0.55, 0.2

# A posterior that is wider than usual overstates the error if it is one landmark's, and understates it if it
# is every landmark's. These powers of the two ratios correct that; 0 takes the posterior at its word.
_LANDMARK_EXPONENT, _IMAGE_EXPONENT = -0.25, 0.9
# Limits on each landmark's ratio, and on the mean of their logarithms. Wider ones extrapolate further.
_LANDMARK_RATIO_LIMITS, _IMAGE_LOG_LIMITS = (0.4, 2.5), (-0.3, 0.4)

_HOPELESS_ERROR = 0.07  # A model whose usual error is this many object sizes loses many of its fits.
_TOLERANCE = 0.02  # A person is taken to move a point that is this many object sizes out.


class Confidence(NamedTuple):
    """`covariances` (landmarks, 2, 2) of the errors, in pixels squared, and the `score` from 0 to 1.

    `reasons` say why the score is not higher, the weightiest first. A good fit has none.
    `signals` are what the score was computed from, where that is known. `likeness`, from 0 to 1, is how
    well the fit matches for this model. Unlike the score, it tells a sharp fit from one that is merely found.
    """

    covariances: Array
    score: float
    reasons: tuple[str, ...] = ()
    signals: Signals | None = None
    likeness: float = 1.0

    @property
    def uncertainty(self) -> Array:
        """The expected error of each landmark, (landmarks,), in pixels."""
        return MEAN_OVER_RMS * rms_lengths(self.covariances)

    @property
    def failed(self) -> bool:
        return self.score < DOUBTFUL_SCORE

    @property
    def verdict(self) -> str:
        return verdict_of(self.score, self.reasons)

    def limited_by_uncertainty(self, shape: Array) -> Self:
        """Short of good if most points of `shape` (landmarks, 2) are uncertain.

        Robust fits and corrections set the covariances after the score, so the two could disagree.
        """
        uncertain = self.uncertainty >= UNCERTAIN_ERROR * object_size(shape)
        if self.score < GOOD_SCORE or uncertain.mean() < 0.5:
            return self
        return self._replace(score=UNCERTAIN_CEILING, reasons=(UNCERTAIN,))


@dataclass(frozen=True, eq=False)
class Calibration:
    """What cross-validation in training showed of a model's errors.

    Attributes
    ----------
    ratios : (landmarks,) array
        Each landmark's actual error over the one that the patch experts' posterior predicts.
    widths : (landmarks,) array
        The usual RMS width of that posterior, in object sizes.
    error : float
        The usual mean error, in object sizes.
    matches : (scales,) array
        The usual match at each of the experts' scales.
    covariance : (2 * landmarks, 2 * landmarks) array
        Of the errors, in the model's frame.
    share : float
        The weight of the experts' shape in the blend with the Gauss-Newton one.
    image_count : int
        How many images the model learned from.
    """

    ratios: Array
    widths: Array
    error: float
    matches: Array
    covariance: Array
    share: float
    image_count: int

    def __post_init__(self) -> None:
        expect(self.covariance, (2 * len(self.ratios),) * 2, np.float32, "The errors' covariance")
        expect(self.widths, self.ratios.shape, np.float64, "The usual uncertainties")
        if not (self.error > 0 and (self.widths > 0).all() and (self.matches > 0).all()):
            raise ValueError("The usual error and matches must be positive.")

    @property
    def needs_more_labels(self) -> bool:
        """Whether the model is expected to lose so many fits that it cannot do its set yet."""
        return self.error > _HOPELESS_ERROR

    def likeness(self, posterior: Posterior, shape: Array, size: float) -> float:
        """See `Confidence`. The arguments are those of `covariances`."""
        error = MEAN_OVER_RMS * np.mean(self.ratios * rms_lengths(second_moments(posterior, shape))) / size
        by_match = np.interp(posterior.match / self.matches.mean(), *_LIKENESS_BY_MATCH)
        return float(by_match / (1 + (error / self.error / _HALF_LIKENESS_ERROR) ** _LIKENESS_STEEPNESS))

    def covariances(self, posterior: Posterior, shape: Array, size: float, blended: bool) -> Array:
        """Those (landmarks, 2, 2) of the errors of `shape` (landmarks, 2), given the experts' `posterior`.

        The object is `size` pixels across. The calibration covers the distance of a `blended` shape from
        the experts'. For any other fitter's shape, that distance is added in full.
        """
        moments = second_moments(posterior, shape if blended else posterior.shape)
        factors = self.ratios * width_correction(rms_lengths(moments) / size / self.widths)
        disagreement = 0 if blended else _outer(shape - posterior.shape)
        relative_match = posterior.match / self.matches.mean()
        lost = (_LOST_DEVIATION * size * np.clip(1 - relative_match / _LOST_MATCH, 0, 1)) ** 2
        return moments * factors[:, None, None] ** 2 + disagreement + lost * np.eye(2)


def expected_corrections(shape: Array, uncertainty: Array, score: float) -> float:
    """How many points of `shape` (landmarks, 2) a person is expected to move.

    If the object was found, which has the chance `score`, those are the points whose round Gaussian error of
    the mean length `uncertainty` (landmarks,) is past a tolerance. Otherwise they are all the unpinned.
    """
    free = uncertainty[uncertainty > 0]
    beyond = np.exp(-((MEAN_OVER_RMS * _TOLERANCE * object_size(shape) / free) ** 2))
    return float(score * beyond.sum() + (1 - score) * len(free))


def width_correction(ratios: Array) -> Array:
    """Factors (..., landmarks) for posteriors that are `ratios` (..., landmarks) times as wide as usual."""
    logarithms = np.log(ratios.clip(*_LANDMARK_RATIO_LIMITS))
    whole_image = logarithms.mean(axis=-1, keepdims=True).clip(*_IMAGE_LOG_LIMITS)
    return np.exp(_IMAGE_EXPONENT * whole_image + _LANDMARK_EXPONENT * logarithms)


def second_moments(posterior: Posterior, shape: Array) -> Array:
    """The posterior's second moments (landmarks, 2, 2) about `shape` (landmarks, 2)."""
    return posterior.covariances + _outer(shape - posterior.shape)


def rms_lengths(covariances: Array) -> Array:
    """The root mean square length (...) of errors with these `covariances` (..., 2, 2)."""
    return np.sqrt(covariances[..., 0, 0] + covariances[..., 1, 1])


def _outer(vectors: Array) -> Array:
    return vectors[:, :, None] * vectors[:, None]
