"""The sample set, for tests of the Model and Fit panels."""

from functools import cache
from pathlib import Path

import numpy as np

import napari_aam as aam

SAMPLE = Path(__file__).parents[1] / "sample_data"


@cache
def wings(part):
    """Images (count, rows, columns, 3) and their shapes."""
    labels = aam.read_landmarks(SAMPLE / part)
    return np.array([aam.read_image(image) for image in labels.images]), labels.shapes


def wing_model(preset="default"):
    return _trained(preset)


@cache
def _trained(preset):
    images, shapes = wings("train")
    return aam.train(images[:12], shapes[:12], preset=preset)


def wait(qtbot, *workers):
    """Until each of `workers` (a status line, say) is idle. The first wait may include compiling."""
    qtbot.waitUntil(lambda: not any(worker.busy for worker in workers), timeout=240_000)


def distance(shape, truth):
    return np.linalg.norm(shape - truth, axis=-1).mean()
