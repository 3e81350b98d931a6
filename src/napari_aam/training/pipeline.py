"""The course of training: from labelled images to a model's parts."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_aam.core.labels import Labels
from napari_aam.core.outlines import Semilandmarks
from napari_aam.fitting.fitters import FITTERS
from napari_aam.fitting.parts import ModelParts
from napari_aam.model.features import CELL
from napari_aam.model.procrustes import object_sizes
from napari_aam.model.symmetry import mirrored_minority
from napari_aam.occlusion.thumbnails import Thumbnails
from napari_aam.training.calibration import calibrate
from napari_aam.training.cascade import CascadeLearner
from napari_aam.training.detector import DetectorLearner
from napari_aam.training.levels import LevelLearner
from napari_aam.training.picture import PictureLearner
from napari_aam.training.presets import PRESETS
from napari_aam.training.profiles import ProfileLearner
from napari_aam.training.recipe import finest_size, make_recipe
from napari_aam.training.regression import learn_regressions
from napari_aam.training.scenes import SceneLearner
from napari_aam.training.sliding import slid
from napari_aam.training.specimens import by_image, gather_specimens, shape_model_of
from napari_aam.training.thumbnails import ThumbnailLearner
from napari_aam.training.verifier import learn_verifier

# The most views that the experts learn from, and the held-out fits that calibrate them. More take longer.
_VIEWS, _HELD_OUT_FITS = 384, 48
_FEWER_VIEWS, _FEWER_HELD_OUT_FITS = 96, 16  # Where the experts only find the object and judge the fit.
# The object's largest size in pixels, for reconstructions and for the cascade. Larger is finer and slower.
_PICTURE_SIZE, _CASCADE_SIZE = 128, 160
# Its size for a hurried fitter's experts, which then have three scales. Finer ones find no more objects and
# score them no better, but tell a little better which landmarks are uncertain.
_HURRIED_SIZE = 96


def learn_parts(
    examples: Labels, preset_name: str, disturbed: Any, rejected: Any, several: bool | None, **options: Any
) -> tuple[ModelParts, Thumbnails]:
    """Learn what a fit needs, and the thumbnails for robust fits. `options` go to `make_recipe`.

    Each part has a learner that takes the specimens one by one, so that one pass over the images serves all.
    """
    preset, count = PRESETS[preset_name], len(examples)
    native_size, cell = float(np.median(object_sizes(examples.shapes))), CELL["orientation"]
    sliding, blended = Semilandmarks(examples.scheme), FITTERS[preset.fitter].uses_experts
    if sliding and preset.prior:
        examples = replace(
            examples, shapes=slid(examples.shapes, sliding, mirrored_minority(examples.shapes))
        )
    specimens, mirror_order = gather_specimens(examples)
    with_copies = preset.mirror_copies or examples.scheme.pairs
    modelled = [specimen for specimen in specimens if with_copies or not specimen.mirror_copy]
    recipe = make_recipe(preset, len(modelled), native_size, **options)
    if not preset.prior and count < 2:
        raise ValueError(
            f"The {preset_name} preset needs at least two images. The default one works from one."
        )
    smooth = shape_model_of(specimens, smooth=True)
    shape = smooth if preset.prior else shape_model_of(modelled, smooth=False)

    views, hurried = _VIEWS if blended else _FEWER_VIEWS, FITTERS[preset.fitter].hurried
    finest = _HURRIED_SIZE if hurried else finest_size(native_size)
    detector = DetectorLearner(smooth, specimens, finest / cell, views, examples.scheme.one_hand, hurried)
    textures = LevelLearner(recipe, shape, len(modelled), detector.images if blended else ())
    picture = None if recipe.drawable else PictureLearner(shape, count, min(native_size, _PICTURE_SIZE))
    thumbnails = ThumbnailLearner(smooth.mean, count, disturbed, mirror_order)
    cascade = (
        CascadeLearner(smooth, count, min(native_size, _CASCADE_SIZE) / cell) if preset.cascade else None
    )
    grouping = SceneLearner(examples)
    profiles = ProfileLearner(sliding, smooth.mean) if sliding and blended else None
    learners = [
        learner for learner in (detector, grouping, thumbnails, picture, cascade, profiles) if learner
    ]
    for image, seen in by_image(examples, specimens, "Reading images"):
        for specimen in seen:
            for learner in learners:
                learner.add(image, specimen)
            if with_copies or not specimen.mirror_copy:
                textures.add(image, specimen)

    levels, scenes = textures.finish(), grouping.finish(rejected)
    refining, enough = (textures, _HELD_OUT_FITS) if blended else (None, _FEWER_HELD_OUT_FITS)
    parts = ModelParts(
        scheme=examples.scheme,
        shape=shape,
        levels=levels,
        calibration=calibrate(examples, specimens, mirror_order, smooth, detector, refining, enough),
        picture=picture.finish() if picture else None,
        detector=detector.without((), smooth),
        regressions=learn_regressions(examples, modelled, recipe, levels) if preset.regressions else (),
        cascade=cascade.finish() if cascade else (),
        profiles=profiles.finish() if profiles else None,
        several=any(scene.has_several for scene in scenes) if several is None else bool(several),
    )
    if parts.several or any(scene.rejected for scene in scenes):
        parts = replace(parts, verifier=learn_verifier(parts.detector, parts.calibration.matches, scenes))
    return parts, thumbnails.finish()
