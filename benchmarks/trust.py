"""How often a fit with no start is lost, and whether its score knows.

A set may end in ":2,5,7" to use only those landmarks, counted from 0. The fits are of the test images or,
with --held-out, of training images that a model has not seen. Every model is also shown two images of another
kind of object. --tune fits the score's weights to held-out fits, and then scores each set with weights that
were fitted without it.
"""

import json
from pathlib import Path

import numpy as np
from PIL import Image

import napari_aam as aam
from benchmarks.harness import sets, tuning
from napari_aam.core.verdicts import DOUBTFUL_SCORE, FAIR_SCORE, GOOD_SCORE
from napari_aam.evaluation.errors import relative_distances
from napari_aam.fitting.score import LOST_ERROR, score_of

NAMES = (*sets.NAMES, "chests", "leaves", "mice", "treadmill", "lfpw:36,45,30,48,54")
# Few landmarks are a case of their own, so --tune adds these parts of the sets.
PARTS_OF_SETS = (
    "wings:0,4,9",
    "snails:0,5,10",
    "cephalograms:0,5,9",
    "chests:0,22,44,70,100,130",
    "treadmill:0,1,4,5,6",
)
HELD_OUT_DRAWS, HELD_OUT_IMAGES = range(70, 74), 14  # Other models than those that the test images meet.
PAIRS = {"leaves": [(2, 6), (3, 7), (4, 8), (5, 9)]}  # Only one side of each leaf is labelled.
BANDS = (0, DOUBTFUL_SCORE, FAIR_SCORE, 0.75, GOOD_SCORE)  # The lowest score of each.
OTHER_KINDS = ("wings", "snails", "cephalograms", "lfpw", "chests", "leaves", "mice", "treadmill")


def objects(data, name, part):
    """Each image's path and its objects (count, landmarks, 2)."""
    folder, _, only = name.partition(":")
    found, kept = {}, [int(k) for k in only.split(",")] if only else slice(None)
    for path, shape in zip(*sets.read_part(data / folder, part), strict=True):
        found.setdefault(path, []).append(shape[kept])
    return [(path, np.array(shapes)) for path, shapes in found.items()]


def spread(items, count):
    return [items[index * len(items) // min(count, len(items))] for index in range(min(count, len(items)))]


def draw_images(pool, count, draw):
    """Draw 0 is at even steps, and the others are random. One that lacks a landmark is drawn again."""
    order = np.random.default_rng(draw).permutation(len(pool))[:count]
    chosen = [pool[index] for index in order] if draw else spread(pool, count)
    lacking = np.isnan(np.concatenate([shapes for _, shapes in chosen])).all(axis=0).any()
    return draw_images(pool, count, draw + 1000) if lacking else chosen


def train(name, chosen, preset="default"):
    paths, shapes = zip(*((path, shape) for path, shapes in chosen for shape in shapes), strict=True)
    scheme = aam.Scheme(aam.Scheme.numbered(len(shapes[0])).names, pairs=PAIRS.get(name, ()))
    return aam.train(paths, np.array(shapes), scheme=scheme, preset=preset)


def other_images(data, name, random):
    """Two images of other kinds, made small because a search that finds nothing tries every pose."""
    kinds = [kind for kind in OTHER_KINDS if not name.startswith(kind) and (data / kind).is_dir()]
    for kind in random.permutation(kinds)[:2]:
        image = Image.open(random.choice(sorted((data / kind / "train").glob("*.jpg"))))
        image.thumbnail((320, 320))
        yield np.asarray(image)


def outcomes(name, options, held_out):
    """A row for each fit. That of another kind of object has no error."""
    pool, tests = (objects(options.data, name, part) for part in ("train", "test"))
    for count in options.counts:
        for draw in HELD_OUT_DRAWS if held_out else range(options.draws):
            chosen = draw_images(pool, count, draw)
            seen, model = {path for path, _ in chosen}, train(name, chosen, options.preset)
            random = np.random.default_rng([count, draw, *name.encode()])
            others, cases = list(other_images(options.data, name, random)), spread(tests, options.images)
            if held_out:
                unseen = [pool[row] for row in random.permutation(len(pool)) if pool[row][0] not in seen]
                cases = unseen[:HELD_OUT_IMAGES]
            for image, truths in [*cases, *((image, ()) for image in others)]:
                fit = model.fit(image)
                errors = [np.nanmean(relative_distances(fit.shape, truth)) for truth in truths]
                signals = [float(value) for value in fit.confidence.signals]
                yield {"set": name, "count": count, "error": min(errors, default=np.nan), "signals": signals}


def figures(errors, scores):
    own, failed = ~np.isnan(errors), scores < DOUBTFUL_SCORE
    lost, found, good = errors > LOST_ERROR, errors <= LOST_ERROR, scores >= GOOD_SCORE
    shares = {
        "lost": lost[own],
        "lost of good": lost[good & own],
        "good of found": good[found],
        "AUC": scores[found, None] > scores[lost],
        "mean score": scores[own],
        "others failed": failed[~own],
    }
    return ", ".join(f"{name} {values.mean():.3f}" for name, values in shares.items() if values.size)


def calibration(errors, scores):
    """For each band of scores, their mean beside the share of its fits that were found."""
    bands = np.where(np.isnan(errors), -1, np.digitize(scores, BANDS) - 1)
    for band, least in enumerate(BANDS):
        if (own := bands == band).any():
            found = (errors[own] <= LOST_ERROR).mean()
            yield f"scores from {least}: {own.sum()} fits, mean {scores[own].mean():.2f}, found {found:.2f}"


def arguments(parser):
    sets.add_options(parser, NAMES)
    parser.add_argument("--counts", nargs="+", type=int, default=[1, 2, 3, 5, 20], help="of training images")
    parser.add_argument("--draws", type=int, default=3, help="of each training set, for test images")
    parser.add_argument("--images", type=int, default=40, help="test images fitted by each model")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps each set's fits for the next run")


def cached_outcomes(name, options, held_out):
    known = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    key = f"{name}, held out" if held_out else name
    if key not in known:
        known[key] = list(outcomes(name, options, held_out))
        if options.cache:
            options.cache.write_text(json.dumps(known))
    return known[key]


def kind_of(row):
    return row["set"].partition(":")[0]


def tune(rows, options):
    """Print the weights that suit held-out fits, and the figures of `rows` with each kind left out."""
    whole = set(map(kind_of, rows))
    names = [*options.sets, *(name for name in PARTS_OF_SETS if name.partition(":")[0] in whole)]
    held = [row for name in names for row in cached_outcomes(name, options, held_out=True)]
    print(f"Weights, from {len(held)} fits:", *tuning.fit_weights(held), sep="\n")
    (errors, signals), kinds = tuning.columns(rows), np.array(list(map(kind_of, rows)))
    scores = np.zeros(len(rows))
    for kind in dict.fromkeys(kinds):
        weights = tuning.fit_weights([row for row in held if kind_of(row) != kind])
        scores[kinds == kind] = score_of(signals, *weights)[kinds == kind]
        print(f"{kind}, left out: {figures(errors[kinds == kind], scores[kinds == kind])}")
    print(f"each left out: {figures(errors, scores)}")


def show(title, rows, counts):
    for count in (*counts, None):
        errors, signals = tuning.columns([row for row in rows if count in (row["count"], None)])
        print(f"{title}, {count or 'all'}: {figures(errors, score_of(signals))}")


def main(options):
    rows = []
    for name in options.sets:
        own = cached_outcomes(name, options, options.held_out)
        show(name, own, options.counts)
        rows += own
    errors, signals = tuning.columns(rows)
    show(f"all {np.isfinite(errors).sum()} fits", rows, options.counts)
    print(*calibration(errors, score_of(signals)), sep="\n")
    if options.tune:
        tune(rows, options)
