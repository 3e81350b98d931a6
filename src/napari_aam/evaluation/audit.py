"""Finding labels that look wrong, and the simplest mistake that would explain each."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_aam.core.arrays import Array
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing
from napari_aam.evaluation.error_distribution import ErrorDistribution, cost
from napari_aam.evaluation.label_evidence import ImageEvidence, ShapeEvidence
from napari_aam.evaluation.result import Evaluation
from napari_aam.model.procrustes import fit_similarity
from napari_aam.model.symmetry import find_mirror_order
from napari_aam.project.exchange import placed_by_model

_SUSPECT_DEVIATION = 8.0  # Standard deviations beyond which a point is suspect.
_WHOLLY_OFF = 4.0  # If the median point is this many standard deviations off, the whole shape is wrong.
_WHOLE_SHAPE_PENALTY = 4.0  # The negative log prior of a mistake that moves every point.
_CLOSER = 5.0  # A repair that moves the whole label must bring it this many times closer to the fit.
_UNJUDGED = "hard to fit"


class Suspect(NamedTuple):
    """A label that `audit` doubts.

    Attributes
    ----------
    row : int
        The object's row in the evaluation.
    name : str
        The object's name.
    deviation : float
        How far its worst point is from the fit, in that landmark's standard deviations.
    kind : str
        "swapped", "mirrored order", "wrong order", "flipped", "wrong image", "far off", "unusual shape"
        or, where there is no evidence against the label, "hard to fit".
    advice : str
        What seems wrong, and what to do about it.
    landmarks : tuple of int
        The indices of the points in doubt, worst first.
    repair : (landmarks, 2) ndarray or None
        The whole shape without the mistake, or None if there is nothing to suggest.
    by_model : bool
        Whether `repair` takes points from the fit, rather than from a label.
    """

    row: int
    name: str
    deviation: float
    kind: str
    advice: str
    landmarks: tuple[int, ...]
    repair: Array | None
    by_model: bool


class _Mistake(NamedTuple):
    """An explanation of a label. `penalty` is its negative log prior, which is added to `cost`."""

    kind: str
    advice: str
    repair: Array | None
    penalty: float = _WHOLE_SHAPE_PENALTY
    by_model: bool = False


def audit(evaluation: Evaluation) -> list[Suspect]:
    """List the labels that lie much farther from their fit than is usual.

    A bivariate t distribution is fitted to each landmark's errors, in the object's own frame. A label with a
    point beyond 8 standard deviations is suspect. Common mistakes, such as two swapped points, are then
    undone in turn, and the most probable is suggested.

    A disagreement may be the fit's fault, so a repair needs evidence against the label itself: a shape unlike
    the other labels', points that lie on nothing like the object, or a copy of another image's points.

    Parameters
    ----------
    evaluation : Evaluation
        Its first fitter's fits are used. They reveal most if the model was not trained on these labels.

    Returns
    -------
    list of Suspect
        Those with evidence against them first, and the worst first within that. Each has a `name`, a `kind`,
        `advice`, and perhaps a `repair` (landmarks, 2).

    Examples
    --------
    >>> labels = aam.read_landmarks("wings/train").select(range(6))
    >>> evaluation = aam.evaluate(labels, aam.load_model("wings.aam"))
    >>> advice = {suspect.name: suspect.advice for suspect in aam.audit(evaluation)}
    """
    return _Audit(evaluation).suspects()


class _Audit:
    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._shapes = evaluation, evaluation.labels.shapes
        self._fits, scheme = evaluation.fits[evaluation.fitters[0]], evaluation.labels.scheme
        # Accepted proposals lie far closer to a fit than clicks do, and would make every click look wrong.
        by_model = placed_by_model(evaluation.labels)
        self._mostly_by_model = 2 * by_model.sum() > np.isfinite(self._shapes[..., 0]).sum()
        clicked = np.where(by_model[..., None], np.nan, self._shapes)
        usual = clicked if np.isfinite(clicked + self._fits.shapes).any() else self._shapes
        self._distribution = distribution = ErrorDistribution.of(usual, self._fits.shapes, scheme)
        self._deviations = np.array([distribution.deviations(*pair) for pair in enumerate(self._shapes)])
        placed = np.where(np.isnan(self._shapes[..., 0]), np.nan, self._deviations)
        self._wholly_off, self._usual = np.nanmedian(placed, axis=1) > _WHOLLY_OFF, np.nanmedian(placed)
        worst = self._deviations.max(axis=1)
        self._rows = np.argsort(-worst, kind="stable")[: np.count_nonzero(worst > _SUSPECT_DEVIATION)]
        self._twins: Array | None = np.array(scheme.mirror_order) if scheme.pairs else None
        if self._twins is None and not np.isnan(distribution.mean).any():
            self._twins = find_mirror_order(distribution.mean)
        self._undoubted = worst <= _SUSPECT_DEVIATION

    @cached_property
    def _by_shape(self) -> ShapeEvidence:
        return ShapeEvidence(self._shapes, self._undoubted)

    @cached_property
    def _by_image(self) -> ImageEvidence:
        rows = np.flatnonzero(self._wholly_off & ~self._undoubted)
        return ImageEvidence(self._evaluation.labels, self._fits.shapes, self._undoubted, rows)

    def suspects(self) -> list[Suspect]:
        found = [self._suspect(row) for row in with_progress(self._rows.tolist(), "Auditing labels")]
        return sorted(found, key=lambda suspect: suspect.kind == _UNJUDGED)

    def _suspect(self, row: int) -> Suspect:
        deviations = self._deviations[row]
        far = np.argsort(-deviations)[: np.count_nonzero(deviations > _SUSPECT_DEVIATION)]
        best, least = self._unexplained(row, far), cost(np.minimum(deviations, _SUSPECT_DEVIATION)).sum()
        for mistake in self._mistakes(row):
            assert mistake.repair is not None
            left = self._distribution.deviations(row, mistake.repair)
            total = cost(np.minimum(left, _SUSPECT_DEVIATION)).sum() + mistake.penalty
            explains = (
                np.count_nonzero(left > _SUSPECT_DEVIATION) < len(far) and np.median(left) < _WHOLLY_OFF
            )
            if explains and total < least and self._is_evident(row, mistake, left):
                best, least = mistake, total
        name, deviation = self._evaluation.names[row], float(deviations.max())
        return Suspect(
            row, name, deviation, best.kind, best.advice, tuple(far.tolist()), best.repair, best.by_model
        )

    def _is_evident(self, row: int, mistake: _Mistake, left: Array) -> bool:
        """Whether more than the fit speaks for a repair, which leaves the deviations `left` (landmarks,)."""
        assert mistake.repair is not None
        if mistake.kind not in ("flipped", "wrong image"):
            return self._by_shape.prefers_order(row, mistake.repair)
        # These keep a usual shape. A lost fit hardly ever meets every point of one, unless the set is of
        # symmetric objects in the middle of their images, or of like frames: then the label looks right too.
        close = left.max() < _SUSPECT_DEVIATION and _CLOSER * left.sum() < self._deviations[row].sum()
        return bool(close) and not self._by_image.supports_label(row)

    def _mistakes(self, row: int) -> Iterator[_Mistake]:
        """The mistakes that keep a person's points, but in the wrong order, orientation or image."""
        shape, last = self._shapes[row], self._evaluation.image_sizes[row] - 1
        yield _Mistake("mirrored order", "The points run backwards. Reverse them.", shape[::-1])
        if self._twins is not None:
            yield _Mistake("mirrored order", "Left and right are exchanged. Swap them.", shape[self._twins])
        yield from self._reordered(row)
        for axis, advice in enumerate(["upside down", "flipped from left to right"]):
            flipped = np.where(np.arange(2) == axis, last - shape, shape)
            yield _Mistake("flipped", f"The points are {advice} on the image. Flip them.", flipped)
        yield _Mistake("flipped", "The points are for the image turned half round. Turn them.", last - shape)
        yield _Mistake("flipped", "x and y are exchanged. Swap them.", shape[:, ::-1])
        yield from self._misplaced(row)

    def _misplaced(self, row: int) -> Iterator[_Mistake]:
        """The mistake of holding another image's label, if a misfitting label fits this image well."""
        others = np.flatnonzero(self._wholly_off & (np.arange(len(self._shapes)) != row))
        if self._wholly_off[row] and len(others):
            deviations = self._distribution.deviations(row, self._shapes[others])
            best = cost(deviations).sum(axis=1).argmin()
            if np.median(deviations[best]) < 1.5 * self._usual:
                name, penalty = (
                    self._evaluation.names[others[best]],
                    _WHOLE_SHAPE_PENALTY + np.log(len(self._shapes)),
                )
                advice = f"The points stored for {name} fit this image. Take those."
                yield _Mistake("wrong image", advice, self._shapes[others[best]], penalty)

    def _reordered(self, row: int) -> Iterator[_Mistake]:
        """The renumbering that best matches the points to the fit, as a linear assignment."""
        shape, names = self._shapes[row], self._evaluation.labels.names
        own, penalty = np.arange(len(shape)), np.log(len(shape))
        # costs[j, i] is the cost of taking the point labelled i for landmark j.
        costs = cost(self._distribution.point_deviations(row, shape[:, None])).T
        order = linear_sum_assignment(costs + penalty * (own != own[:, None]))[1]
        moved = [names[index] for index in np.flatnonzero(order != own)]
        if len(moved) == 2:
            kind, advice = "swapped", f"Landmarks {moved[0]} and {moved[1]} have changed places. Swap them."
        elif (
            _alignment_residual(shape[order], shape, True)
            < _alignment_residual(shape[order], shape, False) / 2
        ):
            kind, advice = "mirrored order", "The points were clicked as on a mirror image. Renumber them."
        else:
            kind, advice = "wrong order", f"Landmarks {listing(moved, 4)} are mixed up. Renumber them."
        if moved:
            yield _Mistake(kind, advice, shape[order], penalty * len(moved))

    def _unexplained(self, row: int, far: Array) -> _Mistake:
        """The advice when no common mistake explains the label. Any repair comes from the fit."""
        if mistake := self._off_object(row) if self._wholly_off[row] else self._far_off(row, far):
            return mistake
        if self._by_shape.is_odd(row):
            return _Mistake(
                "unusual shape", "The shape is unlike the others, but may be right. Look at it.", None
            )
        advice = "The model cannot judge this label: it disagrees, but may be wrong itself. Look at it."
        return _Mistake(_UNJUDGED, advice, None)

    def _off_object(self, row: int) -> _Mistake | None:
        """The mistake of a label that is a copy of another image's, or lies on nothing like the object."""
        shape, fitted = self._shapes[row], self._fits.shapes[row]
        same = (self._shapes == shape)[:, ~np.isnan(shape)].all(axis=1) & self._undoubted
        copies = [self._evaluation.names[other] for other in np.flatnonzero(same)]
        repair = np.where(np.isnan(fitted + shape), shape, fitted)
        evident = not self._by_image.supports_label(row) if copies else self._by_image.prefers_fit(row)
        if not evident or not self._by_shape.is_usual(row, repair):
            return None
        cause = f"are those of {listing(copies, 3)}" if copies else "are not on the object"
        return _Mistake("wrong image", f"The points {cause}. Take the model's.", repair, by_model=True)

    def _far_off(self, row: int, far: Array) -> _Mistake | None:
        """The mistake of the fewest of the `far` points, worst first, that spoil the label's shape."""
        # A model's own shapes vary less than real ones, so among them a person's correction looks odd.
        if self._mostly_by_model:
            return None
        shape, repair = self._shapes[row], self._shapes[row].copy()
        for count, index in enumerate(far, 1):
            repair[index] = self._fits.shapes[row, index]
            if self._by_shape.prefers_points(row, repair):
                distance = np.nanmax(np.linalg.norm(shape - repair, axis=1))
                names = listing([self._evaluation.labels.names[index] for index in far[:count]], 3)
                subject = f"Landmark {names} is" if count == 1 else f"Landmarks {names} are up to"
                advice = f"{subject} {distance:.0f} pixels from the fit. Take the fit's, if it is the better."
                return _Mistake("far off", advice, repair, by_model=True)
        return None


def _alignment_residual(source: Array, target: Array, mirrored: bool) -> float:
    return float(np.nansum((fit_similarity(source, target, mirrored)(source) - target) ** 2))
