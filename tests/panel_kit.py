"""The sample set, for tests of the Model and Fit panels."""

import numpy as np
from model_kit import sample, trained


def wings(part):
    """Images (count, rows, columns, 3) and their shapes."""
    images, shapes = sample(part)
    return np.array(images), shapes


def wing_model(preset="default"):
    return trained(preset=preset)


def wait(qtbot, *workers):
    """Until each of `workers` (a status line, say) is idle. The first wait may include compiling."""
    qtbot.waitUntil(lambda: not any(worker.busy for worker in workers), timeout=240_000)


def distance(shape, truth):
    return np.linalg.norm(shape - truth, axis=-1).mean()
