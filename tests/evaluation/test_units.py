from dataclasses import replace

import numpy as np
import pytest
import tifffile

import napari_aam as aam
from napari_aam.evaluation.metric import make_metric

TRIANGLES = np.array([[[0, 0], [0, 100], [60, 0]], [[0, 0], [0, 200], [120, 0]]], float)
LABELS = aam.Labels(["a.png", "b.png"], TRIANGLES, aam.Scheme(("base", "tip", "side")))


def measured(labels, unit):
    metric = make_metric(labels, unit)
    return metric.title, metric.distances(labels.shapes + np.array([0, 4]))[:, 0].round(9).tolist()


def test_each_unit():
    assert measured(LABELS, "pixels") == ("pixels", [4, 4])
    assert measured(LABELS, "size") == ("over object size", [0.05, 0.025])
    assert measured(LABELS, ("base", 1)) == ("over the distance between base and tip", [0.04, 0.02])
    assert [make_metric(LABELS, unit).limit for unit in ("size", "pixels")] == [0.05, 6]


def test_lengths_in_different_units_are_converted():
    scaled = replace(LABELS, columns={"scale": [0.5, 250], "unit": ["mm", "um"]})
    assert measured(scaled, "physical") == ("mm", [2, 1])
    with pytest.raises(ValueError, match="cannot be compared: mm, cubits"):
        make_metric(replace(LABELS, columns={"scale": [1, 1], "unit": ["mm", "cubits"]}), "physical")


def test_an_image_can_state_its_own_scale(tmp_path):
    file = tmp_path / "a.tif"
    tifffile.imwrite(
        file, np.zeros((8, 8), np.uint8), imagej=True, resolution=(4, 4), metadata={"unit": "mm"}
    )
    assert measured(replace(LABELS, images=[file, file]), "physical") == ("mm", [1, 1])
    with pytest.raises(ValueError, match=r"1 of 2 images have no scale, such as b\.png"):
        make_metric(replace(LABELS, images=[file, tmp_path / "b.png"]), "physical")


@pytest.mark.parametrize(
    ("unit", "limit", "message"),
    [
        ("inches", None, "must be two landmarks or one of"),
        (("base", "nose"), None, "no landmark 'nose'"),
        (("tip", "tip"), None, "two different landmarks"),
        ("me17", None, "faces of 68 landmarks"),
        ("size", 0, "above 0"),
    ],
)
def test_a_unit_that_cannot_be_measured_is_refused(unit, limit, message):
    with pytest.raises(ValueError, match=message):
        make_metric(LABELS, unit, limit)


@pytest.mark.parametrize("own", [{}, {"scale": [0.25] * 2, "unit": ["mm"] * 2}])
def test_physical_errors_allow_for_pixels_that_are_not_square(tmp_path, own):
    file = tmp_path / "a.tif"
    tifffile.imwrite(
        file, np.zeros((8, 8), np.uint8), imagej=True, resolution=(4, 2), metadata={"unit": "mm"}
    )
    metric = make_metric(replace(LABELS, images=[file, file], columns=own), "physical")
    assert metric.distances(TRIANGLES + np.array([6, 16])) == pytest.approx(np.full((2, 3), 5))
