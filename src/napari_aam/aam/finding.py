"""Making a `Fit` for each object in an image."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from napari_aam.aam.fit import Fit
from napari_aam.aam.fitting import FitRequest, finish_fits, kept_image
from napari_aam.core.arrays import Array
from napari_aam.core.labels import FARTHEST, SMALLEST_OBJECT
from napari_aam.core.progress import with_progress
from napari_aam.core.threads import one_blas_thread
from napari_aam.core.verdicts import GOOD_SCORE
from napari_aam.fitting.finding import CONVINCING, Finder
from napari_aam.fitting.hints import checked_shape
from napari_aam.fitting.judging import judge
from napari_aam.fitting.objectness import Sighting
from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.pipeline import FitOptions
from napari_aam.fitting.score import POOR_MATCH
from napari_aam.fitting.search import search
from napari_aam.images.pyramid import open_image
from napari_aam.images.reading import ImageSource
from napari_aam.model.procrustes import object_size
from napari_aam.model.symmetry import is_mirrored
from napari_aam.occlusion.parts import RobustParts

_EXPECTED = -5.0  # The log odds that a lone object needs, where every labelled image has had one.


class Finding:
    """The objects of one `image` other than the `known` shapes or fits. See `Model.find`."""

    def __init__(
        self,
        parts: ModelParts,
        robust: RobustParts | None,
        image: ImageSource,
        known: Iterable[Any],
        options: FitOptions,
    ) -> None:
        self._parts, self._robust, self._options = parts, robust, options
        self._known = np.array([self._whole(shape, number) for number, shape in enumerate(known, 1)])
        self._source = kept_image(image)
        self._image = open_image(self._source)
        self._finder = Finder(parts, self._image, self._known)

    @one_blas_thread()
    def every(self) -> list[Fit]:
        finder, expected = self._finder, not (self._parts.several or len(self._known))
        finder.look_at_likely_sizes()
        if expected and len(finder.objects()) < 2:
            # The plain search also knows where in the image a lone object usually lies.
            searched, candidates = search(self._parts.detector, self._image, self._parts.calibration.matches)
            finder.consider(searched, candidates[1:])
            finder.look_at_likely_sizes()
        if not len(self._known):
            finder.look_at_every_size()
        finder.look_for_smaller_ones()
        found = finder.objects() or (finder.objects(_EXPECTED)[:1] if expected else [])
        alone = expected and len(found) == 1
        fits = [self._fit(sighting, alone) for sighting in with_progress(found, "Fitting the objects")]
        return sorted(fits, key=lambda fit: -fit.score)

    @one_blas_thread()
    def another(self) -> Fit | None:
        self._finder.look_beside_known()
        return next(map(self._fit, self._finder.objects(CONVINCING)), None)

    @one_blas_thread()
    def at(self, point: Any) -> Fit:
        point = np.asarray(point, float)
        if point.shape != (2,) or not (abs(point) < FARTHEST).all():
            raise ValueError("The point is not a (row, column) pair.")
        if (point < -0.5).any() or (point + 0.5 > self._image.shape).any():
            raise ValueError(f"The point at row {point[0]:.0f}, column {point[1]:.0f} is outside the image.")
        return self._fit(self._finder.likeliest_at(point))

    def _whole(self, given: Any, number: int) -> Array:
        name, model = f"Known shape {number}", self._parts.detector.shape
        shape = checked_shape(self._parts.scheme, given.shape if isinstance(given, Fit) else given, name)
        if object_size(shape) < SMALLEST_OBJECT:
            raise ValueError(f"{name} has collapsed: its landmarks are all in one place.")
        return model.completed(shape, bool(is_mirrored(model.mean, shape)))

    def _fit(self, sighting: Sighting, alone: bool = False) -> Fit:
        """Finish an object. One that is `alone`, as the labelled ones were, is scored as by a plain fit."""
        # Among several, an object may lie anywhere and at any angle, so its pose is no reason for doubt.
        state = self._finder.state_of(sighting if alone else sighting._replace(surprise=0.0))
        (fit,) = finish_fits(self._parts, self._robust, self._options, [(FitRequest(self._source), state)])
        assert isinstance(fit, Fit)
        # Left to itself, a fit that lacks a score would read the whole image again.
        confidence = fit.known_confidence or judge(
            self._parts, self._image, sighting.posterior, fit.shape, False, fit.candidates
        )
        chance = 1.0 if alone else float(expit(sighting.odds))
        if chance < min(confidence.score, GOOD_SCORE):
            confidence = confidence._replace(score=chance, reasons=confidence.reasons or (POOR_MATCH,))
        return replace(fit, known_confidence=confidence)
