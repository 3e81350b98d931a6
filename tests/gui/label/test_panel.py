from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from labelling_kit import TRIANGLE, write_image
from napari.components import ViewerModel
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QApplication

from napari_aam.core.labels import Labels
from napari_aam.core.scheme import Scheme
from napari_aam.formats.reading import read_landmarks
from napari_aam.formats.writing import write_landmarks
from napari_aam.gui.label import accepting, bulk_actions, dialogs, landmark_list
from napari_aam.gui.label import panel as panel_module
from napari_aam.project.records import Key, Status


def answer(monkeypatch, *values):
    monkeypatch.setattr(dialogs, "ask", lambda *_: list(values))


def test_a_proposal_looks_different_from_a_pinned_point(person):
    assert_array_equal(person.points.data, TRIANGLE)
    person.drag(TRIANGLE[1], (15, 42), (20, 45))
    assert_allclose(person.points.data, [[10.5, 10.5], [20, 45], [30.5, 22.5]])
    assert list(map(str, person.points.symbol)) == ["diamond", "disc", "diamond"]
    assert person.points.face_color[:, :3].argmax(axis=1).tolist() == [0, 2, 0]
    person.press("Control-Z")
    assert_array_equal(person.points.data, TRIANGLE)


def test_markers_follow_the_size_of_the_object(person):
    person.session.edit.adjust(scale=2)
    size = person.points.size[0]
    person.session.edit.adjust(scale=3)
    person.press("]")
    assert_allclose(person.points.size, 3 * 1.25 * size)


def test_panning_and_stray_clicks_change_nothing(person):
    person.drag((40, 50), (30, 55), (20, 60))
    person.click((40, 50))
    assert person.session.record.status is Status.PROPOSED
    assert_array_equal(person.points.data, TRIANGLE)


def test_the_loop_works_from_the_keyboard(person):
    whole = person.viewer.scene.camera.zoom
    person.press("N")
    assert person.viewer.scene.camera.center[-2:] == tuple(TRIANGLE[2])
    assert person.viewer.scene.camera.zoom > whole
    person.press("Down", "Shift-Left", "E", "M", "Enter", "S", "A", "A")
    assert_allclose(person.points.data[-1], (31, 21.8))
    assert person.points.features["landmark"].tolist() == ["2", "3"]
    assert person.editor.images.counts.text() == "3 of 6 to do, 2 confirmed, 1 skipped"
    assert person.viewer.scene.camera.zoom == whole


def test_whole_shape_gestures_and_the_box(person):
    person.drag((0, 0), (3, 4), modifiers=["Control"])
    assert_allclose(person.points.data - TRIANGLE, [(3, 4)] * 3)
    centre = person.points.data.mean(axis=0)
    person.drag(centre + np.array([0, 10]), centre - np.array([0, 20]), modifiers=["Control", "Shift"])
    assert_allclose(person.points.data - centre, -2 * (TRIANGLE - TRIANGLE.mean(axis=0)))
    person.press("O")
    person.drag((20, 30), (44, 60))
    assert_allclose(person.points.data.mean(axis=0), (32, 45), atol=1e-3)
    person.click(person.viewer.layers["Other objects"].data[0])
    assert person.session.key == Key("2.png")


def test_the_ruler_sets_the_scale_of_every_image(person, monkeypatch):
    answer(monkeypatch, "2,5", "mm", "every image")
    person.press("R")
    person.click((40, 5))
    person.click((40, 55))
    assert person.session.project.record(Key("6.png")).scale == 0.05
    assert "0.05 mm/pixel" in person.editor.details.text()


def test_the_scale_can_be_typed_where_there_is_no_ruler(person, monkeypatch):
    answer(monkeypatch, "0.007", "mm", "every image")
    person.editor.bulk.set_scale()
    person.wait()
    assert person.session.project.record(Key("6.png")).scale == 0.007


def test_the_hint_covers_none_of_a_tall_image(person):
    camera, canvas = person.viewer.scene.camera, person.viewer.canvas
    canvas.size = (700, 2000)
    bottom = 350 + (len(person.session.pixels) - camera.center[-2]) * camera.zoom
    assert 600 < bottom < 700 - 40


def test_a_length_that_is_no_number_is_refused_in_words(person, monkeypatch):
    answer(monkeypatch, "2 mm", "mm", "this image")
    person.press("R")
    person.click((40, 5))
    person.click((40, 55))
    assert "must be a number" in person.message


def test_fit_all_goes_to_the_worst_and_the_good_are_accepted_in_bulk(person, monkeypatch):
    monkeypatch.setattr(bulk_actions, "_MAX_UNDONE_INLINE", 2)
    person.press("D", "Shift-P")
    assert person.session.key == Key("2.png")

    def lower_and_accept(dialog):
        dialog.slider.value = 0.4
        dialog.accept_button.click()

    monkeypatch.setattr(accepting.ThresholdDialog, "exec", lower_and_accept)
    person.press("Shift-Enter")
    assert person.editor.images.counts.text() == "2 of 6 to do, 1 confirmed, 3 accepted in bulk"
    person.press("Control-Z")
    assert person.message == "Undid: accept 3 in bulk."
    assert person.editor.images.counts.text() == "5 of 6 to do, 1 confirmed"


def test_the_threshold_starts_below_the_rest_when_the_proposal_on_screen_has_improved(person, monkeypatch):
    person.press("Shift-P", "D", "D", "D")
    project, key = person.session.project, person.session.key
    project.commit(None, {key: replace(project.record(key), score=0.9)})
    person.session.navigator.sync()
    monkeypatch.setattr("napari_aam.gui.label.bulk_actions.GOOD_SCORE", 0.5)
    monkeypatch.setattr(accepting.ThresholdDialog, "exec", lambda dialog: dialog.accept_button.click())
    person.press("Shift-Enter")
    assert (person.message, person.session.key) == ("Accepted 2 in bulk. 3 left to do.", Key("2.png"))


def test_fitting_through_occlusions_applies_to_the_image_on_screen_and_the_next(person):
    person.editor.robust.click()
    person.wait()
    assert person.session.record.verdict == "robust"
    person.press("S")
    assert person.session.record.verdict == "robust"


def test_the_gallery_reads_what_is_in_view_and_jumps(person, qtbot):
    person.press("G")
    gallery = person.editor.gallery
    qtbot.waitUntil(lambda: len(gallery.delegate.pictures.kept) == 6)
    gallery.view.activated.emit(gallery.view.model().index(4, 0))
    assert person.session.key == Key("5.png")


def test_the_scheme_is_edited_from_the_list(person, monkeypatch):
    landmarks = person.editor.landmarks
    answer(monkeypatch, "<b>tip</b>")
    person.press("E", "F2", "Shift-E")
    landmarks.selectAll()
    landmarks.link("edges")
    assert len(person.viewer.layers["Edges"].data) == 2
    assert person.points.features["landmark"].tolist() == ["2", "<b>tip</b>", "3"]
    assert_array_equal(person.points.data, TRIANGLE[[1, 0, 2]])
    assert person.viewer.layers.selection.active is person.points
    assert person.editor.reference.key == Key("1.png")


def test_mixed_images_are_shown_and_contrast_carries(person, folder):
    iio.imwrite(folder / "4.png", np.full((20, 30, 3), 7, np.uint8))
    iio.imwrite(folder / "5.png", np.arange(600, dtype=np.uint16).reshape(20, 30) * 100)
    person.viewer.layers["Image"].contrast_limits = (20, 90)
    seen = []
    for _ in range(4):
        person.press("D")
        image = person.viewer.layers["Image"]
        seen.append((image.rgb, image.contrast_limits))
    assert seen == [(False, [20, 90]), (True, [20, 90]), (False, [0, 59900]), (False, [20, 90])]
    assert [layer.name for layer in person.viewer.layers] == ["Image", "Names", "Landmarks"]


def test_one_of_many_channels_is_chosen(make_person, tmp_path, monkeypatch):
    pixels = np.random.default_rng(0).integers(0, 255, (48, 64, 5), np.uint8)
    tifffile.imwrite(tmp_path / "five.tif", pixels, photometric="minisblack", planarconfig="contig")
    person = make_person()
    person.open(tmp_path)
    assert "5 channels" in person.viewer.canvas.overlays.text.text
    answer(monkeypatch, 3)
    person.editor.bulk.choose_channel()
    person.wait()
    person.label_first()
    assert_array_equal(person.viewer.layers["Image"].data, pixels[..., 3])
    assert_array_equal(person.session.proposer.model.images[0], pixels[..., 3])


def test_a_scheme_is_taken_from_another_project(person, tmp_path, folder, monkeypatch):
    write_image(tmp_path / "other" / "a.png", 1)
    person.open(tmp_path / "other")
    monkeypatch.setattr(landmark_list, "ask_folder", lambda *_: folder)
    person.editor.landmarks.take_from_project()
    assert person.viewer.canvas.overlays.text.text.startswith("Click landmark 1.")
    assert person.session.current.unplaced == [0, 1, 2]


def test_other_panels_get_the_confirmed_labels_and_the_model(person):
    person.editor.tick()
    person.wait()
    workspace = person.panel.workspace
    assert_array_equal(workspace.labels.shapes, [TRIANGLE])
    assert workspace.model is person.session.proposer.model


def test_an_import_asks_before_replacing_work(person, folder, monkeypatch):
    images = [folder / "1.png", folder / "3.png"]
    answer(monkeypatch, False)
    person.editor.bulk.import_labels(
        Labels(images, np.array([TRIANGLE + 1] * 2), person.session.landmarks.scheme)
    )
    person.wait()
    assert person.message == "Imported 1 of 2. Kept as they were: 1.png."
    assert person.session.proposer.model.image_count == 2


@pytest.mark.parametrize(("suffix", "which", "count"), [("tps", "confirmed only", 1), ("csv", None, 2)])
def test_an_export_reads_back(person, tmp_path, monkeypatch, suffix, which, count):
    file = tmp_path / f"out.{suffix}"
    answer(monkeypatch, "a, b")
    person.press("I", "Shift-I")
    answer(monkeypatch, which or "everything, with unchecked proposals")
    left_out = f"Left out: {6 - count} of 6 (4 unlabelled{', 1 proposed' * (count == 1)})."

    def export(_, labels, __):
        assert left_out in labels.notes  # The dialog shows these before anything is written.
        return write_landmarks(labels, file)

    monkeypatch.setattr(bulk_actions, "ask_export", export)
    person.editor.bulk.export()
    person.wait()
    assert left_out in person.message
    labels = read_landmarks(file, y="up" if suffix == "tps" else "down")
    assert_allclose(labels.shapes, [TRIANGLE] * count)
    if suffix == "csv":
        assert list(labels.columns["status"]) == ["confirmed", "proposed"]
        assert [labels.columns[name][1] for name in ("id", "group", "mirrored")] == ["a, b", "a, b", False]


def test_pts_files_beside_the_images_are_taken_in_once(make_person, folder):
    write_landmarks(Labels([folder / "1.png"], TRIANGLE[None], Scheme.numbered(3)), folder, "pts")
    person = make_person()
    person.open(folder)
    assert person.session.key == Key("2.png")
    assert_allclose(person.points.data, TRIANGLE)
    person.press("Control-Z")
    person.open(folder)
    assert not len(person.session.landmarks)


def test_a_dropped_annotation_file_is_offered_and_opens_its_folder(make_person, folder, monkeypatch):
    labels = Labels([folder / "2.png"], TRIANGLE[None], Scheme(("a", "b", "c")))
    monkeypatch.setattr(
        panel_module, "ask_import", lambda _, path, __: labels if path.name == "x.tps" else None
    )
    viewer = ViewerModel()
    viewer.add_points(np.zeros((1, 3)), metadata={"landmark_file": folder / "x.tps"})
    person = make_person(viewer)
    person.panel.offer_button.native.click()
    person.wait()
    person.wait()
    assert person.message == "Imported 1 of 1."
    person.drag(TRIANGLE[0], (5, 5))
    assert_array_equal(person.points.data[0], (5, 5))


def test_opening_the_folder_above_says_where_the_labels_are(person, folder):
    person.open(folder.parent)
    assert f"labels made in {folder}" in person.message


@pytest.mark.usefixtures("display")
def test_real_clicks_drags_and_keys(make_napari_viewer, make_person, folder, qtbot):
    viewer = make_napari_viewer(show=True)
    person = make_person(viewer)
    viewer.window.add_dock_widget(person.panel)
    person.open(folder)
    canvas = next(w for w in QApplication.allWidgets() if w.inherits("QOpenGLWidget") and w.isVisible())
    camera, left = viewer.scene.camera, Qt.MouseButton.LeftButton

    def on_screen(point):
        down, across = (np.array(point) - camera.center[-2:]) * camera.zoom
        return canvas.rect().center() + QPoint(round(across), round(down))

    for point in TRIANGLE:
        qtbot.mouseClick(canvas, left, pos=on_screen(point))
    qtbot.keyClick(canvas, Qt.Key.Key_Return)
    person.wait()
    centre = camera.center
    qtbot.mousePress(canvas, left, pos=on_screen(TRIANGLE[0]))
    for point in ((15, 12), (20, 15)):
        qtbot.wait(40)
        qtbot.mouseMove(canvas, on_screen(point))
    qtbot.waitUntil(person.editor.magnifier.isVisible)
    qtbot.mouseRelease(canvas, left, pos=on_screen((20, 15)))
    person.wait()
    assert (person.session.key, camera.center) == (Key("2.png"), centre)
    assert_allclose(person.session.shape, [(20, 15), *TRIANGLE[1:] + 0.5], atol=0.6)
    row = person.session.shape[0, 0]
    qtbot.keyClick(person.editor.details, Qt.Key.Key_Down)
    assert person.session.shape[0, 0] == row + 1
    viewer.window.remove_dock_widget(person.panel)
    assert not len(viewer.layers)
