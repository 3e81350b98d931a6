"""The course of a fit: read the image, find a start, run the fitter."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from napari_aam.aam.examples import open_image
from napari_aam.aam.hints import Hints, Pins, shape_in_box
from napari_aam.aam.occlusion import fit_through_occlusion
from napari_aam.aam.options import MOST_ITERATIONS, check_choice
from napari_aam.aam.result import Fit
from napari_aam.fitting.blend import ITERATIONS, blend
from napari_aam.fitting.cascade import run_cascade
from napari_aam.fitting.gauss_newton import RULES, descend
from napari_aam.fitting.regression import regress
from napari_aam.fitting.search import search
from napari_aam.fitting.track import Track
from napari_aam.images.reading import ImageSource
from napari_aam.model.procrustes import fit_similarity
from napari_aam.model.symmetry import is_mirrored

if TYPE_CHECKING:
    from napari_aam.aam.trained import Model

LEFT = "left the image"
_BLOCK = 48
_BLOCK_BYTES = 128 << 20


class Settings(NamedTuple):
    fitter: str
    iterations: int
    tolerance: float
    robust: bool

    @classmethod
    def checked(
        cls, model: "Model", fitter: str | None, iterations: int | None, tolerance: float | None, robust: bool
    ) -> "Settings":
        fitter = fitter or model.fitters[0]
        check_choice("fitter", fitter, model.fitters)
        if iterations is None:
            iterations = ITERATIONS if fitter == "blend" else 25
        tolerance = 0.01 if tolerance is None else tolerance
        if not isinstance(iterations, Integral) or not 0 <= iterations <= MOST_ITERATIONS:
            raise ValueError(
                f"iterations is {iterations}, but must be a whole number up to {MOST_ITERATIONS}."
            )
        if not tolerance >= 0:
            raise ValueError(f"tolerance is {tolerance}, but cannot be negative.")
        return cls(fitter, int(iterations), float(tolerance), robust)


class Job(NamedTuple):
    image: ImageSource
    box: Any = None
    start: Any = None
    pins: Pins | None = None
    name: str = "The image"


def fit_jobs(model: "Model", jobs: Iterable[Job], settings: Settings) -> Iterator[Fit | OSError | ValueError]:
    """A fit or an error for each job, in order. Blocks are stepped together, as matrix products."""
    jobs = iter(jobs)
    while True:
        begun: list[tuple[Job, Track | OSError | ValueError]] = []
        tracks, held = [], 0
        for job in islice(jobs, _BLOCK):
            try:
                tracks.append(_begin(model, job))
            except (OSError, ValueError) as error:
                begun.append((job, error))
                continue
            begun.append((job, tracks[-1]))
            if (held := held + tracks[-1].image.pixels.nbytes) > _BLOCK_BYTES:
                break
        if not begun:
            return
        if tracks and not settings.robust:
            _advance(model, tracks, settings)
        for job, track in begun:
            if not isinstance(track, Track):
                yield track
            elif settings.robust:
                yield fit_through_occlusion(model, track, job.box, partial(_fit_alone, job, settings))
            else:
                yield _finish(model, job, track, settings)


def _fit_alone(job: Job, settings: Settings, model: "Model", track: Track) -> Fit:
    _advance(model, [track], settings)
    return _finish(model, job, track, settings)


def _begin(model: "Model", job: Job) -> Track:
    box, start, pins = Hints.checked(model.scheme, job.box, job.start, job.pins)
    image, guide = open_image(job.image, job.name), model.guide
    if start is not None:
        mirrored = bool(is_mirrored(guide.shape.mean, start))
        return Track(image, guide.shape.completed(start, mirrored), mirrored, pins)
    if box is not None and pins is None and model.preset != "default" and guide.upright:
        return Track(image, shape_in_box(model.shape.mean, box))
    belief, candidates = search(guide, image, model.calibration.matches, box, pins)
    return Track(image, belief.shape, belief.mirrored, pins, belief, candidates)


def _advance(model: "Model", tracks: list[Track], settings: Settings) -> None:
    if settings.fitter == "blend":
        limits = settings.iterations, settings.tolerance
        blend(model.guide, model.levels, tracks, model.calibration.share, *limits)
        return
    if settings.fitter == "cascade":
        for track in tracks:
            run_cascade(model.cascade, model.guide.shape.mean, track, len(model.levels) - 1)
        return
    for number, level in enumerate(model.levels):
        if settings.fitter == "regression":
            regress(tracks, level, model.regressions[number], number, settings.iterations, settings.tolerance)
        else:
            descend(tracks, level, number, RULES[settings.fitter], settings.iterations, settings.tolerance)


def _finish(model: "Model", job: Job, track: Track, settings: Settings) -> Fit:
    shape = track.shape if track.pins is None else np.where(np.isnan(track.pins), track.shape, track.pins)
    judged = None
    if settings.fitter == "blend" and track.belief:
        size = fit_similarity(model.guide.shape.mean, shape, track.mirrored).scale
        judged = model.calibration.judge(track.belief, shape, size, blended=True)
    inside = ((shape > -1) & (shape < track.image.shape)).all(axis=1)
    stopped = track.stopped if inside.mean() > 0.5 else LEFT
    runs = tuple(track.runs)
    return Fit(
        shape,
        track.mirrored,
        settings.fitter,
        stopped,
        track.cost,
        model,
        job.image,
        runs,
        track.candidates,
        judged,
    )
