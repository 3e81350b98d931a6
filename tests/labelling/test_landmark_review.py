from dataclasses import replace
from unittest.mock import Mock

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from labelling_kit import TRIANGLE
from PIL import Image

import napari_aam as aam
from napari_aam.labelling import pictures
from napari_aam.labelling.landmark_review import aligned_crop, correct, read_review_set
from napari_aam.labelling.pictures import thumbnail
from napari_aam.project.exchange import import_labels
from napari_aam.project.records import Status

SHAPE = np.array([(200, 150), (220, 650), (500, 300), (260, 190)], float)


def spots(shape, size=(801, 803), aspect=1):
    """A bright spot on the first landmark, and a fainter one on the last, which lies near it."""
    rows, columns = np.indices(size)
    first, last = (
        np.exp(-(((rows - r) * aspect) ** 2 + (columns - c) ** 2) / 300) for r, c in shape[[0, -1]]
    )
    return (250 * first + 150 * last).astype(np.uint8)


@pytest.mark.parametrize("kind", ["plain", "turned", "mirrored", "tagged", "stretched"])
@pytest.mark.parametrize("side", [41, 161])
def test_crops_look_alike_however_the_object_is_stored(tmp_path, kind, side):
    moves = {"turned": SHAPE[:, ::-1] * (1, -1) + (0, 790), "mirrored": SHAPE * (1, -1) + (0, 790)}
    shape, file = moves.get(kind, SHAPE), tmp_path / "a.jpg"
    if kind == "stretched":
        shape, file = SHAPE / (2, 1), tmp_path / "a.tif"
        tifffile.imwrite(
            file, spots(shape, aspect=2), imagej=True, resolution=(2, 1), metadata={"unit": "mm"}
        )
    else:
        (exif := Image.Exif())[274] = 6 if kind == "tagged" else 1
        iio.imwrite(file, spots(shape), exif=exif.tobytes(), quality=95)
    crop = aligned_crop(file, shape, SHAPE, 0, side, 0.5)
    expected = side / 2 + (SHAPE[[0, -1]] - SHAPE[0]) * side / 200
    np.testing.assert_allclose(crop.locate(shape[[0, -1]]), expected, atol=1e-6)
    weights = np.clip(crop.pixels[..., 0] - 170.0, 0, None)
    centre = (np.indices(weights.shape) * weights).sum(axis=(1, 2)) / weights.sum() + 0.5
    np.testing.assert_allclose(crop.in_image(centre), shape[0], atol=0.6)
    assert crop.pixels[(*expected[1].astype(int), 0)] > 120


def test_the_order_and_what_a_correction_keeps(folder):
    project = aam.Project(folder)
    shapes = np.array([TRIANGLE] * 4, float)
    shapes[1, 0] += 9
    import_labels(
        project, aam.Labels([project.source(key) for key in project.keys[:4]], shapes, aam.Scheme("abc"))
    )
    keys = project.keys
    for key, error, status in ((keys[2], 1, Status.PROPOSED), (keys[3], 5, Status.ACCEPTED)):
        record = project.record(key)
        loose = ((id, point._replace(pinned=False, uncertainty=error)) for id, point in record.points.items())
        project.commit("loosen", {key: replace(record.with_points(loose), status=status)})
    review = read_review_set(project)
    assert review.order(0) == [keys[3], keys[2], keys[1], keys[0]]
    assert review.examples(0, 1) == [keys[0]]
    session = aam.Session(project)
    for key in keys[1:4]:
        correct(session, key, 0, (7, 8))
    assert [project.summary(key).status for key in keys[1:4]] == ["confirmed", "in progress", "accepted"]
    assert [project.record(key).points[0][:2] for key in keys[1:4]] == [(7, 8)] * 3
    session.close()


@pytest.mark.parametrize(("dark", "light"), [(0, 255), (235, 255)])
def test_pictures_of_a_small_or_faint_object_show_its_detail(tmp_path, dark, light):
    stripes = np.where(np.arange(3000) // 4 % 2, light, dark).astype(np.uint8)
    iio.imwrite(path := tmp_path / "scan.png", np.tile(stripes, (100, 1)))
    shape = TRIANGLE + np.array([20, 1500])
    for picture in (thumbnail(path, 100, shape), aligned_crop(path, shape, TRIANGLE, 0, 100, 1)):
        assert np.ptp(picture.pixels[20]) > 240


def test_a_scan_is_decoded_once_for_its_objects_until_it_changes(tmp_path, monkeypatch):
    read = Mock(wraps=pictures.read_thumbnail)
    monkeypatch.setattr(pictures, "read_thumbnail", read)
    for columns, grey in ((900, 10), (901, 200)):
        iio.imwrite(path := tmp_path / "scan.png", np.full((300, columns), grey, np.uint8))
        for times in (5, 5.5, 6):
            assert (thumbnail(path, 50, TRIANGLE * times).pixels == grey).all()
    assert read.call_count == 2
