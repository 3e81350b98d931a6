"""The score: the chance that a fit is on the object, with a mean error below a tenth of its size.

It is a product of four chances: that the place is the object's, that the landmarks are then on the right
parts of it, that the fitter has not strayed from the experts, and that anything like the object shows at all.
The first two are logistic models, the same for every model and preset, whose weights were fitted to held-out
training images. The benchmark `trust` can fit them again.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from napari_aam.core.arrays import Array

LOST_ERROR = 0.1  # A fit whose mean error is more than this many object sizes is lost.
_GAP_STEEPNESS = 4  # The third chance is a half at a gap of LOST_ERROR, and falls with this power of it.
# A point whose expected error is this many object sizes is drawn in red. A fit in which most are scores no
# more than the ceiling, which is short of good.
UNCERTAIN_ERROR, UNCERTAIN_CEILING = 0.05, 0.92
_FACTOR_BY_UNCERTAINTY = (0.04, UNCERTAIN_ERROR), (1, UNCERTAIN_CEILING)
_LEAST_GAIN = 0.7  # A signal is given as a reason if it costs this much of the log odds.
_MOST_REASONS = 2

# Why a fit may be wrong.
POOR_MATCH = "it does not look like the labelled object"
UNEVEN_MATCH = "some points do not look like the labelled ones"
RIVAL = "another place matches nearly as well"
UNUSUAL_POSE = "its angle, size or position is unusual"
UNUSUAL_SHAPE = "the shape is unusual"
MIRRORED = "it is a mirror image of the labelled ones"
OUTSIDE = "it is partly outside the image"
HIDDEN = "some points are hidden"
UNCERTAIN = "the points are uncertain"
FEW_LABELS = "the model has too few labels"


class Signals(NamedTuple):
    """What the score weighs. The defaults are those of a sure fit.

    Attributes
    ----------
    match : float
        The landmarks' mean relative match, up to 1.
    context : float
        The logarithm of the context's match.
    unevenness : float
        The standard deviation of the landmarks' matches, over their mean.
    near_rivals, far_rivals : float
        How strong the search's other candidates were, on the object and elsewhere.
    surprise : float
        The pose's negative log prior.
    other_hand : float
        How new the hand that the search chose is to the model, from 0 to 1.
    outside : float
        The share of the landmarks that are outside the image.
    deviation : float
        The root mean square of the shape's weights, in standard deviations.
    few_landmarks, few_images : float
        One over the root of the number of landmarks, and one over the number of training images.
    gap, uncertainty : float
        The shape's mean distance from the experts', and its median uncertainty, in object sizes.
    """

    match: float = 1.0
    context: float = 1.6
    unevenness: float = 0.2
    near_rivals: float = 0.0
    far_rivals: float = 0.0
    surprise: float = 0.0
    other_hand: float = 0.0
    outside: float = 0.0
    deviation: float = 0.8
    few_landmarks: float = 0.0
    few_images: float = 0.0
    gap: float = 0.0
    uncertainty: float = 0.0


class Logistic(NamedTuple):
    """Log odds that are linear in some of the `Signals`, which `weights` names."""

    bias: float
    weights: dict[str, float]

    def chance(self, signals: Signals) -> Array:
        terms = (weight * getattr(signals, name) for name, weight in self.weights.items())
        return expit(self.bias + sum(terms))


PLACE = Logistic(
    0.97,
    {
        "match": 3.34,
        "context": 2.63,
        "unevenness": -4.65,
        "near_rivals": -2.32,
        "far_rivals": -1.87,
        "surprise": -0.32,
        "outside": -13.78,
        "few_landmarks": -4.95,
        "other_hand": -3.00,
    },
)
PARTS = Logistic(8.70, {"unevenness": -9.30, "deviation": -1.26, "few_images": -1.57, "uncertainty": -1.81})
# Those weights come from searches, where rivals and an odd pose betray a miss. A fit from a given start has
# neither, so the match alone must tell an empty place. This is a half at 0.45, and 0.996 at 0.7.
_PRESENCE = Logistic(-10.0, {"match": 22.0})
_REASONS = {
    POOR_MATCH: ("match", "context"),
    UNEVEN_MATCH: ("unevenness",),
    RIVAL: ("near_rivals", "far_rivals"),
    UNUSUAL_POSE: ("surprise",),
    UNUSUAL_SHAPE: ("deviation",),
    MIRRORED: ("other_hand",),
    OUTSIDE: ("outside",),
    UNCERTAIN: ("gap", "uncertainty"),
}


def score_of(signals: Signals, place: Logistic = PLACE, parts: Logistic = PARTS) -> Array:
    """The chance that a fit was found rightly. The signals may be arrays, with a value for each fit."""
    chance = (
        place.chance(signals) * parts.chance(signals) / (1 + (signals.gap / LOST_ERROR) ** _GAP_STEEPNESS)
    )
    return chance * _PRESENCE.chance(signals) * np.interp(signals.uncertainty, *_FACTOR_BY_UNCERTAINTY)


def reasons_of(signals: Signals) -> tuple[str, ...]:
    """Why the score is not higher: the signals that would raise it most by being those of a sure fit."""
    sure = Signals()
    odds = {
        words: _log_odds(signals._replace(**{name: getattr(sure, name) for name in names}))
        for words, names in _REASONS.items()
    }
    first, *others = sorted(odds, key=lambda words: -odds[words])[:_MOST_REASONS]
    return first, *(words for words in others if odds[words] > _log_odds(signals) + _LEAST_GAIN)


def _log_odds(signals: Signals) -> float:
    score = score_of(signals)
    return float(np.log((score + 1e-300) / (1 - score + 1e-12)))
