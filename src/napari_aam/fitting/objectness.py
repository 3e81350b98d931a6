"""Whether a shape in an image is an object at all, and which of several shapes on one object is the best."""

import math
from typing import NamedTuple

import numpy as np

from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.poses import PosePrior
from napari_aam.fitting.posterior import Posterior
from napari_aam.fitting.ranking import landmark_matches, rank_terms
from napari_aam.fitting.search import Candidate
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.procrustes import Similarity, fit_similarity

_LEAST_PEAK = 0.5  # Of the usual match. A lower limit finds fainter objects, and refines more clutter.
_PROMISING = -3.0  # The verifier's log odds that a peak needs. Refinement seldom adds more.
_VERIFIER_RANK = 2.5  # The weight of the verifier's log odds in choosing among the shapes on one object.
_MOST_POOLED, _MOST_POOLED_WITHOUT_CONTEXT = 64, 25  # More landmarks than this add no evidence.


class Signs(NamedTuple):
    """What the experts see of whether a shape is an object.

    Attributes
    ----------
    relative_match : float
        The landmarks' mean match over the usual one.
    pooled_match : float
        Their mean match times the root of their number, since chance does not make many landmarks match.
    context : float
        The context's match.
    size_gap : float
        The logarithm of the ratio between the size and the nearest usual one, up to 1.
    """

    relative_match: float
    pooled_match: float
    context: float
    size_gap: float
    constant: float = 1.0


# The signs' weights in the log odds. `python -m benchmarks objects DATA --tune` fits them again.
WITH_CONTEXT = Signs(5.5, 0.38, 2.5, -5.3, -15.2)
WITHOUT_CONTEXT = Signs(6.1, 0.95, 0.0, -8.0, -12.8)


class Sighting(NamedTuple):
    """A refined shape, the log `odds` that it is an object, and its `rank` among shapes on the same one.

    `surprise` is its pose's negative log prior, and `rivals` are the shapes that lost to it.
    """

    posterior: Posterior
    odds: float
    rank: float
    surprise: float
    signs: Signs
    rivals: tuple[Candidate, ...] = ()


class Objectness:
    """Judges the peaks and the refined shapes of one `image`."""

    def __init__(self, parts: ModelParts, image: Pyramid) -> None:
        self._parts, self._image, self._usual = parts, image, parts.calibration.matches
        self._prior = PosePrior(parts.detector, image.shape, None)
        self.least_peak = _LEAST_PEAK * float(self._usual[0])
        self._seen_sizes: set[float] = set()

    def allow_size(self, size: float) -> None:
        """Take the `size` of a sure object for a usual one, since this image may have another scale."""
        self._seen_sizes.add(size)

    def is_promising(self, pose: Similarity, match: float) -> bool:
        """Whether a peak of the template is worth refining."""
        verifier, mean = self._parts.verifier, self._parts.detector.shape.mean
        return verifier is None or verifier.odds(self._image, mean, pose, match) > _PROMISING

    def judge(self, posterior: Posterior) -> Sighting:
        """Any verifier has a veto. Where it is in favour, its log odds add to the experts', who see less."""
        verifier, detector = self._parts.verifier, self._parts.detector
        terms = rank_terms(detector, self._image, posterior, self._prior)
        pose = fit_similarity(detector.shape.mean, posterior.shape, posterior.mirrored)
        match = float(landmark_matches(posterior).mean())
        most = _MOST_POOLED if detector.contexts else _MOST_POOLED_WITHOUT_CONTEXT
        signs = Signs(
            float(landmark_matches(posterior, self._usual).mean()),
            match * math.sqrt(min(len(posterior.shape), most)),
            terms.context,
            min(self._prior.size_gap(pose), 1, *(abs(math.log(pose.scale / s)) for s in self._seen_sizes)),
        )
        odds = float(np.dot(WITH_CONTEXT if detector.contexts else WITHOUT_CONTEXT, signs))
        if verifier is None:
            return Sighting(posterior, odds, terms.rank, terms.surprise, signs)
        verified = verifier.odds(self._image, detector.shape.mean, pose, match)
        both = float(-np.logaddexp(-odds - max(verified, 0), -verified))
        return Sighting(posterior, both, terms.rank + _VERIFIER_RANK * verified, terms.surprise, signs)

    def candidate(self, sighting: Sighting, best: Sighting) -> Candidate:
        """A `sighting` as a rival of the `best` on its object, which was refined through as many scales."""
        posterior = sighting.posterior
        match = float(landmark_matches(posterior, self._usual).mean())
        return Candidate(
            posterior.shape, match, posterior.mirrored, sighting.rank - best.rank, sighting.surprise
        )
