import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.draw import polygon2mask

import napari_aam as aam
from napari_aam.cli import main

NAMES = [f"{stem} {n}" for stem in ("left/lung", "rib") for n in range(4)]
SCHEME = aam.Scheme(NAMES, curves=[(0, 1, 2, 3, 0), (4, 5, 6, 7, 4)])
BOX = np.array([(1.5, 2.5), (1.5, 20.5), (9.5, 20.5), (9.5, 2.5)])


@pytest.fixture
def labels(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.new("L", (30, 16)).save(tmp_path / "a.jpg", exif=tags)
    return aam.Labels([tmp_path / "a.jpg"], [np.vstack([BOX, BOX + 3])], SCHEME)


def test_the_command_writes_overlapping_masks_on_the_stored_pixels(labels, tmp_path):
    aam.write_landmarks(labels, tmp_path / "labels.json")
    with pytest.raises(SystemExit, match="0"):
        main(["convert", str(tmp_path / "labels.json"), str(tmp_path / "masks"), "--to", "masks"])
    expected = np.zeros((16, 30), np.uint8)
    expected[2:10, 3:21] = 255
    assert_array_equal(Image.open(tmp_path / "masks/left_lung/a.png"), expected)
    assert_array_equal(Image.open(tmp_path / "masks/rib/a.png"), np.roll(expected, 3, (0, 1)))


@pytest.mark.parametrize("folder", ["masks", "."])
def test_masks_are_not_taken_for_images_to_label(labels, tmp_path, folder):
    aam.write_landmarks(labels, tmp_path / folder, "masks")
    assert aam.list_images(tmp_path) == [tmp_path / "a.jpg"]


@pytest.mark.parametrize("seed", range(4))
def test_a_mask_is_scikit_images_even_beyond_the_border(seed):
    shape = np.random.default_rng(seed).uniform(-20, 70, (8, 2))
    masks = aam.outline_masks(shape, SCHEME, (40, 50, 3))
    assert_array_equal(masks["rib"], polygon2mask((40, 50), shape[4:]))


def test_gaps_and_crossings_are_reported(labels, tmp_path):
    shape = np.vstack([BOX[[0, 2, 1, 3]], BOX[:3], [np.nan, np.nan]])
    notes = " ".join(aam.write_landmarks(aam.Labels(labels.images, [shape], SCHEME), tmp_path / "m", "masks"))
    assert "gets no mask: rib in" in notes
    assert "cross themselves" in notes
    assert not (tmp_path / "m/rib").exists()


def test_landmarks_with_no_closed_curve_are_refused(labels, tmp_path):
    with pytest.raises(ValueError, match="no closed curve"):
        aam.write_landmarks(
            aam.Labels(labels.images, labels.shapes, aam.Scheme(NAMES)), tmp_path / "m", "masks"
        )


def test_a_curve_with_no_name_does_not_hide_one_that_is_called_by_its_number():
    names = ["curve 2 1", "curve 2 2", "curve 2 3", "a", "b", "c"]
    scheme = aam.Scheme(names, curves=[(0, 1, 2, 0), (3, 4, 5, 3)])
    shape = [(0, 0), (0, 4), (4, 0), (5, 5), (5, 9), (9, 5)]
    assert list(aam.outline_masks(shape, scheme, (10, 10))) == ["curve 2", "curve 2 (unnamed)"]
