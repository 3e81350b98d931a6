"""The sample's trays of six wings, and a model of the first."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import napari_aam as aam

SAMPLE = Path(__file__).parents[1] / "sample_data"
CELL = 220


@cache
def trays():
    return aam.read_landmarks(SAMPLE / "trays.csv")


@cache
def tray_model():
    return aam.train(trays().images[:6], trays().shapes[:6])


def wings_of(tray):
    """The true shapes in the tray of this number, in reading order."""
    return trays().shapes[6 * tray - 6 : 6 * tray]


def pixels_of(tray):
    return aam.read_image(trays().images[6 * tray - 1])


def copy_trays(folder, *numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        shutil.copyfile(SAMPLE / f"trays/tray_{number}.jpg", folder / f"tray_{number}.jpg")
    return folder


def assert_on(shapes, truths, pixels=3):
    assert np.shape(shapes) == np.shape(truths)
    assert np.linalg.norm(np.subtract(shapes, truths), axis=-1).mean(axis=-1).max() < pixels


def moving_wings(paths, size=(260, 700), opaque=False):
    """Frames in which the second tray's first wings follow `paths` of (top, left), or None for hidden.

    Returns the frames, and each wing's true shapes. An `opaque` wing covers those before it.
    """
    tray = pixels_of(2).mean(axis=2)
    frames, truths = np.full((len(paths[0]), *size), 220.0), []
    for number, path in enumerate(paths):
        cell = np.minimum(tray[:CELL, CELL * number : CELL * (number + 1)] / np.median(tray), 1)
        covering = opaque & (gaussian_filter(cell, 6) < 0.985)
        for frame, corner in zip(frames, path, strict=True):
            if corner:
                part = frame[corner[0] : corner[0] + CELL, corner[1] : corner[1] + CELL]
                part[:] = np.where(covering, 220, part) * cell
        truths.append([wings_of(2)[number] - (0, CELL * number) + (at or np.nan) for at in path])
    return frames.astype(np.uint8), np.array(truths)
