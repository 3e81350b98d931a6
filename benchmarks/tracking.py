"""Tracking against fitting each frame alone, on sequences made by moving and bending real test images.

Each sequence has 100 frames, and the object is hidden in ten. Errors are means over the other frames, in
percent of the object's size. "Regained" counts the sequences in which every frame after the hidden ones
is within 1% of the size of its lone fit's error. Times are processor times, with the frames in memory.

With --crossing, two or three objects meet in 40 frames and cover one another, and all are tracked at once.
"""

import numpy as np

import napari_aam as aam
from benchmarks.harness import sets
from benchmarks.harness.sets import read_part
from benchmarks.harness.timing import timed
from benchmarks.inputs.sequences import crossing_objects, moving_object
from napari_aam.core.verdicts import GOOD_SCORE
from napari_aam.evaluation.errors import relative_distances
from napari_aam.fitting.score import LOST_ERROR

FRAMES, HIDDEN = 100, range(45, 55)
CROSSINGS = 6  # In the last two, the objects bounce back.
SEEN = np.setdiff1d(range(FRAMES), HIDDEN)


def alone(model, frames):
    return np.array([fit.shape for fit in model.fit_many(frames)])


def measure(model, image, shape, speed, seed):
    frames, truth = moving_object(image, shape, FRAMES, HIDDEN, speed, seed)
    # The lone fits are timed in two parts, since a search that finds nothing is by far the slowest.
    seen, seen_time = timed(lambda: alone(model, frames[SEEN]))
    _, hidden_time = timed(lambda: alone(model, frames[HIDDEN]))
    tracked, tracked_time = timed(lambda: aam.track(model, frames))
    _, clear_time = timed(lambda: aam.track(model, frames[: HIDDEN.start]))
    confirmed = aam.track(model, frames, {20: truth[20]})
    lone, free, led = (
        100 * relative_distances(shapes, truth[SEEN]).mean(axis=1)
        for shapes in (seen, tracked.shapes[SEEN], confirmed.shapes[SEEN])
    )
    return {
        "errors": np.array([lone.mean(), free.mean(), led[SEEN != 20].mean()]),
        "with": np.array([seen_time + hidden_time, tracked_time]),
        "without": np.array([seen_time / len(SEEN), clear_time / HIDDEN.start]),
        "regained": (free < lone + 1)[HIDDEN.start :].all(),
        "flagged": np.array([tracked.failed[HIDDEN].mean(), tracked.failed[SEEN].mean()]),
    }


def crossings(name, model, test):
    """Each object is compared with the track that follows it most often."""
    kept, followed, lost, pixels = [], [], [], test.pixels()
    for seed in range(CROSSINGS):
        chosen = slice(3 * seed, 3 * seed + 2 + seed % 2)
        images, shapes = pixels[chosen], test.shapes[chosen]
        frames, truths, covered = crossing_objects(images, shapes, seed=seed, bounce=seed >= CROSSINGS - 2)
        trackings = aam.track_objects(model, frames)
        for truth, share in zip(truths, covered, strict=True):
            on_it = [relative_distances(each.shapes, truth).mean(axis=1) <= LOST_ERROR for each in trackings]
            best = np.sum(on_it, axis=1).argmax()
            kept.append(on_it[best][[0, -1]].all())
            followed += on_it[best][share == 0].tolist()
        for tracking in trackings:
            errors = np.min([relative_distances(tracking.shapes, truth).mean(axis=1) for truth in truths], 0)
            lost += (errors[tracking.scores >= GOOD_SCORE] > LOST_ERROR).tolist()
    print(
        f"{name:13} {sum(kept)} of {len(kept)} objects end in the track that they began in;",
        f"right in {np.mean(followed):.1%} of the frames in which they are uncovered;",
        f"{sum(lost)} of {len(lost)} good fits are lost",
    )


def compare(folder, options):
    train, test = read_part(folder, "train"), read_part(folder, "test")
    count = 3 * CROSSINGS if options.crossing else options.sequences
    if options.tuning:
        parts = slice(max(count, 8)), slice(max(count, 8), None)
        test, train = (type(train)(*(rows[part] for rows in train)) for part in parts)
    train, test = train.take(options.labels), test.take(count)
    model = aam.train(train.paths, train.shapes, preset=options.preset)
    if options.crossing:
        crossings(folder.name, model, test)
        return
    model.fit(test.paths[0])
    runs = [
        measure(model, aam.read_image(path), shape, options.speed, seed)
        for seed, (path, shape) in enumerate(zip(*test, strict=True))
    ]
    mean = {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
    print(
        "{:13} error alone {:.2f}, tracked {:.2f}, from a confirmed frame {:.2f};".format(
            folder.name, *mean["errors"]
        ),
        f"{np.divide(*mean['with']):.1f}x faster, {np.divide(*mean['without']):.1f}x with nothing hidden",
        f"({1000 * mean['without'][1]:.1f} ms a frame); regained {mean['regained'] * len(runs):.0f} of",
        "{}; flagged {:.0%} of hidden frames, {:.1%} of others".format(len(runs), *mean["flagged"]),
    )


def arguments(parser):
    sets.add_options(parser, ["wings", "snails", "cephalograms", "lfpw"])
    parser.add_argument("--sequences", type=int, default=4)
    parser.add_argument("--labels", type=int, default=100, help="the most training images")
    parser.add_argument("--speed", type=float, default=1.0)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--crossing", action="store_true", help="track several objects that cross")
    parser.add_argument("--tuning", action="store_true", help="move held-out training images instead")
    parser.set_defaults(threads=1)


def main(options):
    for name in options.sets:
        compare(options.data / name, options)
