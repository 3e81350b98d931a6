"""Finding every object: recall, precision, error and time; images with one object; and a very large tray.

A fit is right if its mean error is at most a tenth of the object's size. Recall is the share of labelled
objects that get such a fit, and precision the share of fits that are one. A set with one object to an image
is tiled into trays of 0 to 16. An object alone is its own cell of the tray, or its box in the photograph.
An extra fit lies on no label, and may be of an object that nobody labelled.
"""

import tracemalloc
from unittest.mock import patch

import numpy as np

import napari_aam as aam
from benchmarks import trust
from benchmarks.harness import false_finds, sets, tables
from benchmarks.harness.timing import side_by_side, timed
from benchmarks.inputs.trays import Scene, tray, trays
from benchmarks.inputs.tuned_numbers import FINDING_CHANGES
from napari_aam.core.layout import same_objects
from napari_aam.fitting.score import LOST_ERROR
from napari_aam.model.procrustes import object_sizes

TRAINING_IMAGES = {"leaves": 5, "wings": 5, "snails": 5, "prawns": 20}
ONE_TO_AN_IMAGE = ("wings", "snails", "cephalograms", "lfpw", "portraits", "chests", "mice", "treadmill")


def read_scenes(folder, part, count=None):
    """All the images, or `count` at even steps, each with all of its objects."""
    scenes = [Scene(*row) for row in trust.objects(folder.parent, folder.name, part)]
    return trust.spread(scenes, count or len(scenes))


def trained(folder, count):
    return trust.train(folder.name, [scene[:2] for scene in read_scenes(folder, "train", count)])


def errors(shape, truths):
    sizes = object_sizes(truths)
    return np.nanmean(np.linalg.norm(shape - truths, axis=2), axis=1) / sizes


def matched(fits, truths):
    """For each object that was found, its index, and its fit and error."""
    found = {}
    for fit in fits if len(truths) else ():
        gaps = errors(fit.shape, truths)
        if gaps.min() <= LOST_ERROR:
            found.setdefault(int(gaps.argmin()), (fit, gaps.min()))
    return found


def error_alone(model, scene, index):
    if scene.alone:
        image, truth = scene.alone[index]
        return errors(model.fit(image).shape, truth[None])[0]
    truth = scene.shapes[index]
    whole = model.detector.shape.completed(truth)
    return errors(model.fit(scene.image, box=[whole.min(axis=0), whole.max(axis=0)]).shape, truth[None])[0]


def every_object(options):
    tables.header(
        "set", "images", "recall", "precision", "error", "over alone", "good", "lost of good", "good extra"
    )
    for name in options.sets:
        count = options.count or TRAINING_IMAGES.get(name, 5)
        model, scenes = trained(options.data / name, count), read_scenes(options.data / name, options.part)
        labelled, pairs, verdicts = 0, [], []
        for scene in scenes if model.several else trays(scenes):
            fits = model.find(scene.image)
            found, labelled = matched(fits, scene.shapes), labelled + len(scene.shapes)
            pairs += [(error, error_alone(model, scene, index)) for index, (_, error) in found.items()]
            right = [fit for fit, _ in found.values()]
            on_label = same_objects(np.array([fit.shape for fit in fits]), scene.shapes).any(axis=1)
            verdicts += [
                (fit.verdict.startswith("good"), fit in right, on)
                for fit, on in zip(fits, on_label, strict=True)
            ]
        (error, alone), (good, right, on_label) = np.transpose(pairs), np.transpose(verdicts)
        ratio = error[alone <= LOST_ERROR].mean() / alone[alone <= LOST_ERROR].mean()
        shares = (f"{share:.3f}" for share in (len(error) / labelled, right.mean()))
        wrong = f"{(good & on_label & ~right).sum()} of {(good & on_label).sum()}", (good & ~on_label).sum()
        tables.row(
            name, count, *shares, f"{error.mean():.4f}", f"{ratio:.2f}", f"{good[right].mean():.2f}", *wrong
        )


def one_object(options):
    tables.header("set", "images", "none", "exactly one", "more", "another pointed out")
    for name in ONE_TO_AN_IMAGE:
        model, counts, others = trained(options.data / name, options.count or 5), [], 0
        for scene in read_scenes(options.data / name, options.part, 40):
            image = aam.read_image(scene.image)
            counts.append(min(len(model.find(image)), 2))
            others += model.find_another(image, [model.fit(image)]) is not None
        tables.row(name, len(counts), *np.bincount(counts, minlength=3), others)


def speed(options):
    tables.header(
        "set", "ms for a tray of 16", "for its cells one by one", "for 16 upright images", "tray of 64"
    )
    for name in ("wings", "snails"):
        model, scenes = trained(options.data / name, 5), read_scenes(options.data / name, options.part)
        small, large = (list(trays(scenes, 2, side))[1] for side in (4, 8))
        groups = [image for image, _ in small.alone], [aam.read_image(scene.image) for scene in scenes[:16]]
        finds = [lambda model=model, scene=scene: model.find(scene.image) for scene in (small, large)]
        fits = [lambda model=model, group=group: [model.fit(each) for each in group] for group in groups]
        tables.row(name, *(f"{1000 * each:.0f}" for each in side_by_side(finds[0], *fits, finds[1])))


def large_tray(options):
    tables.header("set", "megapixels", "found of 200", "fits", "seconds", "peak MB beside the image")
    for name in ("wings", "snails"):
        model, scenes = trained(options.data / name, 5), read_scenes(options.data / name, options.part)
        scene = tray(scenes, 200, 15, 472, np.random.default_rng(0))
        tracemalloc.start()
        model.find(scene.image)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        fits, seconds = timed(model.find, scene.image)
        found = len(matched(fits, scene.shapes))
        tables.row(name, f"{scene.image.size / 1e6:.0f}", found, len(fits), f"{seconds:.1f}", peak >> 20)


def held_out(data, name):
    """Other training images than the model's own. Those with one object are tiled."""
    scenes = read_scenes(data / name, "train")
    seen = {scene.image for scene in trust.spread(scenes, TRAINING_IMAGES[name])}
    unseen = [scene for scene in scenes if scene.image not in seen]
    return list(trays(unseen, 4))[1:] if name in ONE_TO_AN_IMAGE else trust.spread(unseen, 24)


def numbers(options):
    """What each of the finder's constants does alone, on held-out training images."""
    scenes = {name: held_out(options.data, name) for name in options.sets}
    labelled = [sum(len(scene.shapes) for scene in own) for own in scenes.values()]
    columns = (f"{name}: right of {count}, wrong" for name, count in zip(scenes, labelled, strict=True))
    tables.header("number", "value", *columns, "seconds")

    def models():
        return {name: trained(options.data / name, TRAINING_IMAGES[name]) for name in scenes}

    def counts(model, own):
        found = [(model.find(scene.image), scene.shapes) for scene in own]
        right = sum(len(matched(*pair)) for pair in found)
        return f"{right}, {sum(len(fits) for fits, _ in found) - right}"

    def row(title, value, own_models):
        cells, seconds = timed(lambda: [counts(own_models[name], scenes[name]) for name in scenes])
        tables.row(title, value, *cells, f"{seconds:.1f}")

    row("unchanged", "", unchanged := models())
    for name, values, retrain, _ in FINDING_CHANGES:
        for value in values:
            with patch(f"napari_aam.{name}", value):
                row(name, value, models() if retrain else unchanged)


TABLES = {"every": every_object, "one": one_object, "speed": speed, "large": large_tray, "numbers": numbers}


def arguments(parser):
    sets.add_options(parser, list(TRAINING_IMAGES))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES)[:-1])
    parser.add_argument("--count", type=int, help="training images, in place of each set's usual number")
    parser.add_argument("--part", default="test", help="the part of each set to search")
    parser.add_argument("--tune", action="store_true", help="fit the weights that tell objects from clutter")
    parser.set_defaults(threads=1)


def main(options):
    if options.tune:
        false_finds.tune(options.data)
        return
    for name in options.tables:
        TABLES[name](options)
