"""Small labelled sets for the tests of annotation files."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from napari_aam import Labels, read_landmarks

SAMPLE = Path(__file__).parents[1] / "sample_data" / "train"


def touch_images(folder, *names, size=(100, 120), tag=None):
    exif = Image.Exif()
    if tag:
        exif[274] = tag
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size[::-1]).save(folder / name, exif=exif)
    return [folder / name for name in names]


def copy_wings(folder, count=6):
    """Rendered wings of 300 rows and 400 columns, with no annotation files."""
    labels = read_landmarks(SAMPLE).select(range(count))
    folder.mkdir(exist_ok=True)
    return Labels([Path(shutil.copy(image, folder)) for image in labels.images], labels.shapes, labels.scheme)


def write_foreign_csv(path, images, points, header=True):
    """A wide table that does not state its conventions."""
    lines = [",".join(["id", *(f"{axis}{n + 1}" for n in range(points.shape[1]) for axis in "XY")])] * header
    lines += [
        ",".join([image.name, *map(str, shape.flat)]) for image, shape in zip(images, points, strict=True)
    ]
    path.write_text("\n".join(lines))
    return path


def read_text(folder, name, text, encoding="utf-8", **options):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode(encoding))
    return read_landmarks(folder / name, **options)


def assert_shapes(labels, expected, tolerance=1e-6):
    assert labels.shapes.shape == np.shape(expected)
    np.testing.assert_allclose(labels.shapes, expected, atol=tolerance)
