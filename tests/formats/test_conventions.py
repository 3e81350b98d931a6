import json

import numpy as np
import pytest
import tifffile
from formats_kit import assert_shapes, copy_wings, read_text, touch_images, write_foreign_csv
from PIL import Image, ImageOps

from napari_aam import read_image, read_landmarks
from napari_aam.formats.options import Ambiguous, LabelWarning


@pytest.fixture
def wings(tmp_path):
    return copy_wings(tmp_path)


def tag(path, orientation, pixels):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save(path, exif=exif)


@pytest.mark.parametrize("up", [False, True])
@pytest.mark.parametrize("x_first", [False, True])
def test_the_images_tell_the_direction_of_y_and_the_order_of_axes(wings, tmp_path, up, x_first):
    points = wings.shapes * [-1, 1] + [300, 0] if up else wings.shapes
    path = write_foreign_csv(
        tmp_path / "t.csv", wings.images, points[..., ::-1] if x_first else points, False
    )
    assert_shapes(read_landmarks(path), wings.shapes)


@pytest.mark.parametrize("pictures", ["absent", "blank", "one", "not in pixels"])
def test_what_the_images_cannot_tell_is_asked(wings, tmp_path, pictures):
    if pictures == "blank":
        touch_images(tmp_path, *(image.name for image in wings.images), size=(300, 400))
    for image in wings.images[{"absent": 0, "one": 1}.get(pictures, 9) :]:
        image.unlink()
    points = wings.shapes[..., ::-1] * (0.3 if pictures == "not in pixels" else 1)
    with pytest.raises(Ambiguous, match="--y down or --y up"):
        read_landmarks(write_foreign_csv(tmp_path / "t.csv", wings.images, points))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_each_exif_tag_is_undone_as_pillow_applies_it(tmp_path, orientation):
    pixels = np.zeros((30, 50), np.uint8)
    pixels[4, 11] = 255
    tag(tmp_path / "a.png", orientation, pixels)
    [(row, column)] = np.argwhere(np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.png"))))
    assert_shapes(read_text(tmp_path, "a.pts", f"{column + 1} {row + 1}", exif="turned"), [[[4, 11]]])


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("count", [1, 6])
def test_the_images_tell_whether_a_half_turn_was_applied(wings, tmp_path, turned, count):
    stored = wings.shapes.copy()
    stored[:count] = [299, 399] - stored[:count]
    for image in wings.images[:count]:
        tag(image, 3, read_image(image)[::-1, ::-1])
    points = (wings.shapes if turned else stored)[..., ::-1]
    assert_shapes(read_landmarks(write_foreign_csv(tmp_path / "t.csv", wings.images, points)), stored)


def test_a_stated_size_tells_a_quarter_turn_and_a_resized_image(tmp_path):
    touch_images(tmp_path, "a.jpg", size=(30, 50), tag=6)

    def read(height, width):
        shapes = [{"label": "tip", "points": [[5, 7]]}]
        return read_text(
            tmp_path, "a.json", json.dumps({"imageHeight": height, "imageWidth": width, "shapes": shapes})
        )

    assert_shapes(read(30, 50), [[[7, 5]]])
    assert_shapes(read(50, 30), [[[24, 7]]])
    with pytest.raises(Ambiguous, match="--exif"):
        read(None, None)
    touch_images(tmp_path, "a.jpg", size=(30, 50))
    with pytest.warns(LabelWarning, match="not of the size"):
        read(60, 100)


@pytest.mark.parametrize("factor", [1, 0.5])
def test_imagej_results_may_be_in_the_images_units(wings, tmp_path, factor):
    for image, shape in zip(wings.images, wings.shapes * factor, strict=True):
        tifffile.imwrite(image.with_suffix(".tif"), read_image(image), resolution=(20, 20), resolutionunit=3)
        image.unlink()
        image.with_suffix(".csv").write_text(" ,X,Y\n" + "".join(f"1,{x},{y}\n" for y, x in shape))
    labels = read_landmarks(tmp_path)
    assert_shapes(labels, wings.shapes)
    assert (labels.column("scale")[0], labels.column("unit")[0]) == (0.5, "mm")
