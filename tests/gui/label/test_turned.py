"""Photographs are shown upright, and their points stay in stored pixels."""

import base64
import io
import re
from types import SimpleNamespace

import numpy as np
import pytest
from image_kit import save_turned
from labelling_kit import TRIANGLE
from napari.components import ViewerModel
from panel_kit import wait, wing_model, wings
from PIL import Image
from qtpy.QtWidgets import QWidget

import napari_aam as aam
from napari_aam.evaluation.page import _picture
from napari_aam.gui.exchange.landmark_view import load_preview_image
from napari_aam.gui.exchange.reader import layers_of
from napari_aam.gui.fit.panel import FitPanel
from napari_aam.gui.label.magnifier import Magnifier
from napari_aam.gui.opening import read_for_layer, show_image
from napari_aam.images.orientation import transformed, upright_affine
from napari_aam.images.reading import image_info, read_image
from napari_aam.labelling.pictures import thumbnail

UPRIGHT = np.zeros((48, 64), np.uint8)
UPRIGHT[tuple(np.transpose(TRIANGLE).astype(int))] = 255, 200, 150


def photograph(path, tag):
    """The file, and where `TRIANGLE` is in its stored pixels."""
    save_turned(path, UPRIGHT, tag)
    return path, transformed(TRIANGLE, np.linalg.inv(upright_affine(image_info(path).size, tag)))


def on_screen(layer):
    return np.array([layer.data_to_world(point)[-2:] for point in layer.data])


@pytest.mark.parametrize("tag", [2, 3, 6, 7, 8])
def test_labelling_follows_the_screen(make_person, tmp_path, tag):
    path, stored = photograph(tmp_path / "1.png", tag)
    photograph(tmp_path / "2.png", 1)
    person = make_person()
    person.open(tmp_path)
    assert person.viewer.layers["Image"].get_value(TRIANGLE[0], world=True) == 255
    assert person.viewer.scene.camera.center[-1] == pytest.approx(32, abs=1)
    for point in TRIANGLE:
        person.click(point)
    np.testing.assert_allclose(person.session.shape, stored)
    assert read_image(path)[tuple(stored[1].astype(int))] == 200

    person.drag(TRIANGLE[0], np.add(TRIANGLE[0], (2, 3)))
    person.press("Up", "Up", "Left", "Left", "Left")
    np.testing.assert_allclose(on_screen(person.points), TRIANGLE)
    person.press("F")
    np.testing.assert_allclose(on_screen(person.points)[:, 0], np.array(TRIANGLE)[:, 0])
    person.press("F", ",")
    before, after = (
        np.diff(shape[:2], axis=0)[0] for shape in (np.array(TRIANGLE), on_screen(person.points))
    )
    assert np.angle(complex(*after) / complex(*before), deg=True) == pytest.approx(5)
    person.press(".", "D", "C")
    np.testing.assert_allclose(on_screen(person.points), TRIANGLE)
    np.testing.assert_allclose(person.session.shape, TRIANGLE)


@pytest.mark.parametrize("tag", [3, 5, 6])
def test_thumbnails_previews_and_reports_are_upright(qapp, tmp_path, tag):
    path, stored = photograph(tmp_path / "1.png", tag)
    small, preview = thumbnail(path, 64), load_preview_image(path)
    np.testing.assert_array_equal(small.pixels[..., 0], UPRIGHT)
    np.testing.assert_allclose(small.locate(stored) - 0.5, TRIANGLE)
    assert preview.image.pixelColor(*map(int, TRIANGLE[0][::-1])).red() == 255
    np.testing.assert_allclose(transformed(stored, preview.upright), TRIANGLE)

    pages = _picture(path, stored, stored), _picture(UPRIGHT, np.array(TRIANGLE), np.array(TRIANGLE))
    parts = [re.split(r'base64,([^"]*)', page) for page in pages]
    assert parts[0][::2] == parts[1][::2]
    pictures = [np.array(Image.open(io.BytesIO(base64.b64decode(part[1]))), int) for part in parts]
    assert np.corrcoef(pictures[0].ravel(), pictures[1].ravel())[0, 1] > 0.98


def test_the_other_panels_open_it_upright_beside_other_images(tmp_path):
    path, _ = photograph(tmp_path / "1.png", 6)
    viewer = ViewerModel()
    viewer.add_image(np.zeros((100, 100)))
    layer = show_image(viewer, path, *read_for_layer(path))
    corner = layer.extent.world[0]
    assert corner[0] == 0 and corner[1] > 100
    assert layer.get_value(corner + TRIANGLE[0], world=True) == 255


@pytest.mark.parametrize("tags", [(6,), (6, 6), (6, 1)])
def test_a_dropped_landmark_file_is_upright(tmp_path, tags):
    paths, shapes = zip(
        *(photograph(tmp_path / f"{at}.png", tag) for at, tag in enumerate(tags)), strict=True
    )
    aam.write_landmarks(aam.Labels(paths, np.array(shapes), aam.Scheme.numbered(3)), tmp_path / "set.tps")
    viewer = ViewerModel()
    (pixels, about, _), (points, style, _) = layers_of(tmp_path / "set.tps")
    image, layer = viewer.add_image(pixels, **about), viewer.add_points(points, **style)
    np.testing.assert_allclose(on_screen(layer), np.tile(TRIANGLE, (len(tags), 1)))
    assert np.asarray(image.data)[tuple(points[0].astype(int))] == 255


@pytest.mark.parametrize("tag", [2, 6, 7])
def test_the_magnifier_is_upright(qtbot, tmp_path, tag):
    qtbot.addWidget(parent := QWidget())
    magnifier, views = Magnifier(parent), []
    for turn in (1, tag):
        path, stored = photograph(tmp_path / f"{turn}.png", turn)
        magnifier.show_at(show_image(ViewerModel(), path, *read_for_layer(path)), stored.mean(axis=0), 0.75)
        image = magnifier.pixmap().toImage()
        views.append([[image.pixelColor(x, y).blue() for x in range(160)] for y in range(160)])
    assert np.abs(np.subtract(*views)).max() < 30


@pytest.mark.parametrize("tag", [2, 6, 7])
def test_a_box_is_drawn_and_taken_as_it_is_seen(make_person, tmp_path, tag):
    photograph(tmp_path / "1.png", 1)
    photograph(tmp_path / "2.png", tag)
    person = make_person()
    person.open(tmp_path)
    person.label_first()
    person.press("B")
    person.drag((40, 20), (30, 30), (10, 60))
    np.testing.assert_allclose(on_screen(person.points).mean(axis=0), (25, 40), atol=0.01)


@pytest.mark.parametrize("tag", [3, 6, 7])
def test_a_box_in_the_fit_panel_starts_a_fit_where_it_is_seen(qtbot, tmp_path, tag):
    (image, *_), (truth, *_) = wings("test")
    save_turned(path := tmp_path / "1.png", image, tag)
    qtbot.addWidget(panel := FitPanel(ViewerModel()))
    panel.workspace.set_model(wing_model())
    layer = show_image(panel.viewer, path, *read_for_layer(path))
    panel.draw_box()
    drag = layer.mouse_drag_callbacks[-1](layer, event := SimpleNamespace())
    corners = truth.min(axis=0), truth.max(axis=0), truth.max(axis=0)
    for event.type, event.position in zip(
        ("mouse_press", "mouse_move", "mouse_release"), corners, strict=True
    ):
        next(drag, None)
    wait(qtbot, panel.status, panel.display.drawing)
    assert abs(on_screen(panel.viewer.layers["Fitted landmarks"]) - truth).mean() < 2
