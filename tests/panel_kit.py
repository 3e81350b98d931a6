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


def press_and_draw(qtbot, fit_panel, button):
    button.native.click()
    wait(qtbot, fit_panel.status, fit_panel.display.drawing)
    assert not fit_panel.status.failed, fit_panel.status.text


def in_world(layer):
    return np.array([layer.data_to_world(point) for point in layer.data])
