"""Cross-validation within training, which tells the model how large its errors are."""

from collections.abc import Sequence

import numpy as np

from napari_aam.aam.confidence import Calibration, Trial
from napari_aam.aam.examples import Examples
from napari_aam.aam.learning import GuideLearner, LevelLearner
from napari_aam.aam.specimens import Specimen, shape_model_of
from napari_aam.core.arrays import Array
from napari_aam.core.progress import report, watching
from napari_aam.fitting import blend
from napari_aam.fitting.track import Track
from napari_aam.model.shape import ShapeModel

_FOLDS = 4


def calibrate(
    examples: Examples,
    specimens: Sequence[Specimen],
    order: Array | None,
    shape: ShapeModel,
    guides: GuideLearner,
    levels: LevelLearner | None,
    enough: int,
) -> Calibration:
    """Fit about `enough` images, each with a model that has not seen it, from the mean shape in its place."""
    images = sorted(guides.images)
    folds = len(images) if len(images) <= 6 else _FOLDS
    own = {specimen.image: specimen for specimen in specimens if not specimen.twin}
    trials: list[Trial] = []
    for fold in range(folds):
        if len(trials) >= 0.75 * enough:
            break
        held = images[fold::folds][:enough]
        hidden = set(held) if folds > 1 else set()
        known = shape_model_of([specimen for specimen in specimens if specimen.image not in hidden], True)
        guide = guides.without(hidden, known)
        refining = levels.without(hidden, known, blend.LEVELS) if levels else ()
        for index in held:
            report("Measuring its own errors", len(trials), min(len(images), enough))
            specimen = own[index]
            track = Track(examples.open(index), specimen.pose(known.mean)(known.mean), specimen.mirrored)
            with watching(None):
                blend.blend(guide, refining, [track], share=0)
            assert track.belief
            trials.append(
                Trial(track.belief, track.shape, np.where(specimen.known[:, None], specimen.shape, np.nan))
            )
    return Calibration.of(trials, shape.resized(1, 100), order, unseen=folds > 1)
