"""Fitting the weights of `fitting/objectness.py` to objects and false finds in held-out training images."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from benchmarks import trust
from benchmarks.inputs.trays import Scene, trays
from napari_aam.core.layout import same_objects
from napari_aam.evaluation.errors import relative_distances
from napari_aam.fitting.finding import Finder
from napari_aam.fitting.objectness import WITH_CONTEXT, WITHOUT_CONTEXT, Objectness, Signs
from napari_aam.fitting.posterior import refine_posterior
from napari_aam.fitting.search import search
from napari_aam.images.pyramid import open_image

# The training counts, and the images to search with each model. Sets with unlabelled objects cannot serve.
SETS = {
    "lfpw": ((2, 5, 15), 12),
    "mice": ((2, 5, 15), 10),
    "treadmill": ((2, 5, 15), 10),
    "leaves": ((2, 5, 15), 10),
    "snails": ((2, 5, 15), 4),
    "wings": ((2, 5), 4),
    "cephalograms": ((5,), 4),
    "chests": ((5,), 4),
}
TILED = ("wings", "snails")
FALSE_EACH = 4  # The likeliest false finds of each image. The rest are too easy to teach anything.
ASKEW = 0.25  # A shape on an object with a larger error is neither right nor clutter, and is left out.
RIDGE = 0.05  # On the weights of standardised signs.


def scenes(data, name, count, held_out):
    """A model, and the held-out images, a tray of them and images of other kinds."""
    pool = trust.objects(data, name, "train")
    chosen = trust.draw_images(pool, count, 0)
    unseen = [Scene(*row) for row in pool if row[0] not in {path for path, _ in chosen}]
    others = trust.other_images(data, name, np.random.default_rng([count, *name.encode()]))
    tiled = list(trays(unseen, 2, 3))[1:] if name in TILED else []
    found = [*trust.spread(unseen, held_out), *tiled, *(Scene(image, ()) for image in others)]
    return replace(trust.train(name, chosen), verifier=None), found


def examples(model, scene):
    """Whether each likely shape is an object, and its signs with the model's contexts and without."""
    image, detector = open_image(scene.image), model.detector
    finder = Finder(model, image, np.empty(0))
    if not scene.alone:
        finder.consider(search(detector, image, model.calibration.matches)[0], ())
    finder.look_at_likely_sizes()
    plain = replace(model, detector=replace(detector, contexts=()))
    for sighting in finder.objects(-np.inf)[: len(scene.shapes) + FALSE_EACH]:
        posterior = refine_posterior(detector, image, sighting.posterior)
        errors = [np.nanmean(relative_distances(posterior.shape, truth)) for truth in scene.shapes]
        is_object = min(errors, default=np.inf) <= ASKEW
        if is_object or not same_objects(posterior.shape[None], scene.shapes).any():
            yield is_object, *(Objectness(each, image).judge(posterior).signs for each in (model, plain))


def fit_weights(signs, is_object):
    def loss(weights):
        penalty = RIDGE * np.sum((weights * signs.std(axis=0)) ** 2)
        return np.logaddexp(0, np.where(is_object, -1, 1) * (signs @ weights)).sum() + penalty

    return minimize(loss, np.zeros(signs.shape[1])).x


def tune(data):
    rows = []
    for name, (counts, held_out) in SETS.items():
        for count in counts:
            model, found = scenes(data, name, count, held_out)
            rows += [(name, *row) for scene in found for row in examples(model, scene)]
    names, is_object, with_context, without = map(np.array, zip(*rows, strict=True))
    without[:, Signs._fields.index("context")] = 0
    print(f"{is_object.sum()} objects and {(~is_object).sum()} false finds")

    def mistakes(odds):
        return f"{(is_object & (odds < 0)).sum()} missed, {(~is_object & (odds >= 0)).sum()} false"

    for title, signs, present in ("WITH", with_context, WITH_CONTEXT), ("WITHOUT", without, WITHOUT_CONTEXT):
        left_out = np.zeros(len(rows))
        for own in (names == name for name in SETS):
            left_out[own] = signs[own] @ fit_weights(signs[~own], is_object[~own])
        weights = fit_weights(signs, is_object)
        print(f"{title}_CONTEXT = Signs{tuple(weights.round(2).tolist())}: {mistakes(signs @ weights)}")
        print(f"  each set left out: {mistakes(left_out)}; present weights: {mistakes(signs @ present)}")
