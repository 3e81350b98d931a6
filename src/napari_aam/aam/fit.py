"""What a fit returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.threads import one_blas_thread
from napari_aam.fitting.confidence import Confidence, expected_corrections
from napari_aam.fitting.fitters import FITTERS
from napari_aam.fitting.likelihood import LikelihoodMap, likelihood_map
from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.pipeline import judge_afterwards
from napari_aam.fitting.posterior import Posterior
from napari_aam.fitting.rule import residual_costs
from napari_aam.fitting.search import Candidate
from napari_aam.fitting.state import Run
from napari_aam.images.pyramid import Pyramid, open_image
from napari_aam.images.reading import ImageSource
from napari_aam.model.level import texture_of
from napari_aam.model.views import Explanation, FrameView, ImageView, explain, frame_view, image_view
from napari_aam.occlusion.mask import Occlusion
from napari_aam.occlusion.repair import rescaled_without


class Step(NamedTuple):
    """One iterate of a fit: its `shape` (landmarks, 2), and a `cost` that compares only within a `level`."""

    level: int
    iteration: int
    shape: Array
    cost: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The landmarks that a model found on an image, and how far to trust them.

    Pictures and steps are computed when asked for. A fit of a file holds its path and no pixels, so
    thousands of fits take little memory; the file must then still be there.

    Attributes
    ----------
    shape : array (landmarks, 2)
        The landmarks, as (row, column) in pixels.
    mirrored : bool
        Whether the object is the mirror image of those in training.
    fitter : str
        The fitter's name.
    stopped : str
        Why it stopped, in words.
    image : array, path or ImageFile
        The image, as it was given.
    candidates : tuple of Candidate
        The places that a search considered, each with a `shape` and a `score`. Empty without a search.
    parts, runs, known_cost, known_confidence, occlusion
        What the properties are computed from. They may change between releases.

    Examples
    --------
    >>> fit = aam.load_model("wings.aam").fit("wings/test/wing_31.jpg")
    >>> fit.shape.shape, fit.uncertainty.shape, fit.failed
    ((15, 2), (15,), False)
    """

    shape: Array
    mirrored: bool
    fitter: str
    stopped: str
    parts: ModelParts = field(repr=False)
    image: ImageSource = field(repr=False)
    runs: tuple[Run, ...] = field(repr=False)
    candidates: tuple[Candidate, ...] = field(default=(), repr=False)
    known_cost: float = field(default=np.nan, repr=False)
    known_confidence: Confidence | None = field(default=None, repr=False)
    occlusion: Occlusion | None = field(default=None, repr=False)

    @cached_property
    @one_blas_thread()
    def confidence(self) -> Confidence:
        """The `covariances` and the `score` together.

        If the fitter gave none, they are found by running the patch experts from `shape`.
        """
        if self.known_confidence:
            return self.known_confidence.limited_by_uncertainty(self.shape)
        start, blended = Posterior(self.shape, self.mirrored), FITTERS[self.fitter].uses_experts
        judged = judge_afterwards(
            self.parts, open_image(self.image), self.shape, start, blended, self.candidates
        )
        return judged.limited_by_uncertainty(self.shape)

    @property
    def uncertainty(self) -> Array:
        """The expected error of each landmark, (landmarks,), in pixels."""
        return self.confidence.uncertainty

    @property
    def covariances(self) -> Array:
        """The covariance of each landmark's error, (landmarks, 2, 2), in pixels squared."""
        return self.confidence.covariances

    @property
    def score(self) -> float:
        """The chance, from 0 to 1, that the object was found rightly."""
        return self.confidence.score

    @property
    def verdict(self) -> str:
        """The score in words: "good", "fair", "doubtful" or "probably failed", then any `reasons`."""
        return self.confidence.verdict

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the fit may be wrong, in words, the weightiest first. A good fit has none."""
        return self.confidence.reasons

    @property
    def expected_corrections(self) -> float:
        """How many points a person is expected to move. It orders fits from the worst to the best."""
        return expected_corrections(self.shape, self.uncertainty, self.score)

    @property
    def failed(self) -> bool:
        """Whether the score is below 0.25, as on an image without the object."""
        return self.confidence.failed

    @cached_property
    def cost(self) -> float:
        """The mean squared residual at `shape`, in the last level's features, with any prior's penalty."""
        known = not np.isnan(self.known_cost)
        return self.known_cost if known else self._cost_at(self.runs[-1].level, self.shape)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Every iterate of every level, each level's start included."""
        return tuple(
            Step(
                run.level,
                iteration,
                shape,
                self._cost_at(run.level, shape) if np.isnan(cost) else float(cost),
            )
            for run in self.runs
            for iteration, (shape, cost) in enumerate(zip(run.shapes, run.costs, strict=True))
        )

    @cached_property
    def reconstruction(self) -> Array:
        """The model's version of the object, as large as the image and in its units; zero elsewhere.

        A robust fit matches it to the visible pixels, so it shows the object without what covers it.
        """
        return self._whole(self._final.reconstruction)

    @cached_property
    def residual(self) -> Array:
        """The image's brightness minus the reconstruction's, (rows, columns); zero outside the object."""
        return self._whole(self._final.residual)

    @cached_property
    def mask(self) -> Array:
        """The pixels (rows, columns) that a robust fit found covered. A plain fit looks for none."""
        return self.occlusion.mask() if self.occlusion else np.zeros(self._pyramid.shape, bool)

    @property
    def hidden(self) -> Array:
        """Whether each landmark lies under the `mask`, (landmarks,)."""
        return self.occlusion.covers(self.shape) if self.occlusion else np.zeros(len(self.shape), bool)

    def view(self, step: int = -1) -> ImageView:
        """Draw the reconstruction and the residual of only the object's region of the image.

        Parameters
        ----------
        step : int
            An index into `steps`, or -1 for the result.

        Returns
        -------
        ImageView
            The `reconstruction`, `residual` and `mask` of the region whose first pixel is at `origin`.

        Raises
        ------
        IndexError
            If there is no such step.

        Examples
        --------
        >>> view = aam.load_model("wings.aam").fit("wings/test/wing_31.jpg").view(0)
        >>> view.residual.ndim
        2
        """
        return self._final if step == -1 else image_view(self._explained(step))

    def frame_view(self, step: int = -1) -> FrameView:
        """Draw the object warped to the mean shape, and the features that the fitter saw.

        Parameters
        ----------
        step : int
            An index into `steps`, or -1 for the result.

        Returns
        -------
        FrameView
            The `warped` image, its `reconstruction` and `residual`, and the `features`.

        Raises
        ------
        IndexError
            If there is no such step.

        Examples
        --------
        >>> view = aam.load_model("wings.aam").fit("wings/test/wing_31.jpg").frame_view(0)
        >>> view.residual.ndim
        2
        """
        level = self.parts.levels[-1 if step == -1 else self.steps[step].level]
        return frame_view(self._explained(step), level)

    @one_blas_thread()
    def likelihood(self, landmark: int) -> LikelihoodMap:
        """Map how much each place around a landmark looks like it, to its patch experts.

        A landmark on the map's peak was put there by its own look. One that is far from any peak was put
        there by the shape model, to agree with the others.

        Parameters
        ----------
        landmark : int
            A row of `shape`.

        Returns
        -------
        LikelihoodMap
            The `log_likelihood` (rows, columns) of the region whose first pixel is at `origin`.

        Raises
        ------
        IndexError
            If there is no such landmark.

        Examples
        --------
        >>> origin, values = aam.load_model("wings.aam").fit("wings/test/wing_31.jpg").likelihood(0)
        >>> values.ndim
        2
        """
        return likelihood_map(self.parts.detector, self._pyramid, self.shape, self.mirrored, landmark)

    @cached_property
    def _pyramid(self) -> Pyramid:
        image = open_image(self.image)
        return rescaled_without(image, self.occlusion) if self.occlusion else image

    @cached_property
    def _final(self) -> ImageView:
        return image_view(self._explained(-1))

    @one_blas_thread()
    def _explained(self, step: int) -> Explanation:
        """The model's version of a step: from the combined model's parameters, if the fitter used those."""
        run, iteration = [(run, number) for run in self.runs for number in range(len(run.shapes))][step]
        level, shape = (-1, self.shape) if step == -1 else (run.level, run.shapes[iteration])
        pattern = None
        if run.parameters is not None and not self.parts.picture:
            pattern = self.parts.regressions[level].model.textures(run.parameters[iteration, None])[0]
        covers = self.occlusion.covers if self.occlusion else None
        return explain(self.parts.picture_at(level), self._pyramid, shape, self.mirrored, covers, pattern)

    def _whole(self, part: Array) -> Array:
        whole = np.zeros((*self._pyramid.shape, *part.shape[2:]), np.float32)
        top, left = self._final.origin
        whole[top : top + part.shape[0], left : left + part.shape[1]] = part
        return whole

    @one_blas_thread()
    def _cost_at(self, number: int, shape: Array) -> float:
        level = self.parts.levels[number]
        texture = texture_of(level.warp, level.features, self._pyramid, shape, self.mirrored)
        return float(residual_costs(level, (texture - level.appearance.mean)[None])[0]) / texture.size
