"""Evaluations for tests: one real one of the sample wings, and a stand-in model for all the bookkeeping."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import imageio.v3 as iio
import numpy as np
import pytest
from model_kit import SAMPLE

import napari_aam as aam

SWAPPED, MOVED = 3, 8
SHAPE = np.array([[20, 15], [14, 50], [30, 85], [55, 70], [62, 30], [44, 22], [36, 44], [42, 58]], float)


@cache
def spoiled_wings():
    """Twelve wings, cross-validated, of which one has two landmarks swapped and one a point far off."""
    labels = aam.read_landmarks(SAMPLE / "train").select(range(12))
    shapes = labels.shapes.copy()
    shapes[SWAPPED, [2, 6]] = shapes[SWAPPED, [6, 2]]
    shapes[MOVED, 4] += (30, -20)
    return labels, aam.evaluate(replace(labels, shapes=shapes), folds=2)


def true_shape(number):
    random = np.random.default_rng(number)
    return SHAPE + random.uniform(0, 40, 2) + random.normal(0, 2, SHAPE.shape)


def numbered_set(folder, count=12, names=None):
    """Images whose first pixel is their number, with their true shapes."""
    paths = [folder / name for name in names or [f"{number}.png" for number in range(count)]]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        iio.imwrite(path, np.pad(np.uint8([[number]]), [(0, 119), (0, 159)], constant_values=200))
    return aam.Labels(paths, [true_shape(n) for n in range(len(paths))], aam.Scheme.numbered(len(SHAPE)))


class Oracle:
    """Knows each numbered image's shape, and errs by less the more images it has `seen`."""

    fitters = ("blend", "sic", "poic")
    several = False

    def __init__(self, images, shapes, scheme, names=None, **options):
        self.seen = [int(_pixels(image)[0, 0]) for image in images]
        self.scheme, self.options, self.image_count = scheme, options, len(images)
        self.fitted, self.boxes = [], []

    def fit(self, image, fitter=None, **_):
        number = int(_pixels(image)[0, 0])
        angles = np.random.default_rng(number).uniform(0, 2 * np.pi, len(SHAPE))
        error = (2 if fitter == "poic" else 1) * (0.5 + 4 / self.image_count)
        shape = true_shape(number) + error * np.column_stack([np.sin(angles), np.cos(angles)])
        return SimpleNamespace(shape=shape[: len(self.scheme)], score=0.9)

    def fit_each(self, images, boxes, fitter, unit_steps=False):
        self.fitted += [int(_pixels(image)[0, 0]) for image in images]
        self.boxes += boxes
        return [self.fit(image, fitter) for image in images]

    def find(self, image):
        return [self.fit(image)]

    def summary(self):
        return "A stand-in"


def _pixels(image):
    return image if isinstance(image, np.ndarray) else aam.read_image(image)


@pytest.fixture
def oracles(monkeypatch):
    """Every model that an evaluation trains, in order."""
    made = []

    def train(*arguments, **options):
        made.append(Oracle(*arguments, **options))
        return made[-1]

    monkeypatch.setattr("napari_aam.evaluation.experiment.train", train)
    return made
