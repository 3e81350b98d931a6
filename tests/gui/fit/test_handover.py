from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManifest
from panel_kit import distance, wait, wing_model, wings
from PIL import Image

from napari_aam import Labels, Model, read_landmarks
from napari_aam.gui.exchange import exporting, writers
from napari_aam.gui.fit.panel import FitPanel
from napari_aam.gui.label import panel as label_module
from napari_aam.project.records import Key

IMAGES, SHAPES = wings("test")


@pytest.fixture
def panels(qtbot):
    fit = FitPanel(viewer := ViewerModel())
    label = label_module.LabelPanel(viewer)
    qtbot.addWidget(fit)
    qtbot.addWidget(label)
    fit.workspace.set_model(wing_model())
    return fit, label


def run(qtbot, fit, button, path=None):
    if path:
        fit.open_image(path)
        wait(qtbot, fit.status)
    button.native.click()
    wait(qtbot, fit.status, fit.display.drawing)


def drag(fit, start, end):
    event = SimpleNamespace(modifiers=(), button=1, handled=False)
    steps = fit.handover.dragger.on_press(fit.viewer, event)
    for event.type, event.position in [("mouse_press", start), ("mouse_move", end), ("mouse_release", end)]:
        event.pos = np.array(event.position[-2:]) * fit.viewer.scene.camera.zoom
        next(steps, None)


def pinned(qtbot, label):
    qtbot.waitUntil(
        lambda: label.status.text.startswith("Pinned") and "fit" not in label.editor.session.tasks,
        timeout=60_000,
    )
    session = label.editor.session
    return session, [at for at, one in enumerate(session.landmarks.ids) if session.record.points[one].pinned]


@pytest.fixture
def clip(tmp_path):
    frames = [np.roll(IMAGES[0], 2 * at, axis=1) for at in range(4)]
    frames[2] = np.full_like(frames[2], 128)
    tifffile.imwrite(tmp_path / "clip.tif", np.array(frames), metadata={"axes": "TYXS"})
    return tmp_path / "clip.tif"


def test_a_dragged_point_is_pinned_in_the_project_and_the_others_follow(qtbot, panels, tmp_path, monkeypatch):
    fit, label = panels
    # The errors of synthetic wings are independent, so a real correction would move no other point.
    correct = Model.correct
    monkeypatch.setattr(
        Model, "correct", lambda *args, **kw: replace(one := correct(*args, **kw), shape=one.shape + 1)
    )
    Image.fromarray(IMAGES[0]).save(tmp_path / "wing.png")
    run(qtbot, fit, fit.fit_button, tmp_path / "wing.png")
    before = fit.display.fitted.fit.shape
    drag(fit, before[3], before[3] + (6, 4))
    session, pins = pinned(qtbot, label)
    stored = session.project.record(Key("wing.png")).shape(session.landmarks.ids)
    assert pins == [3]
    np.testing.assert_allclose(stored[3], before[3] + (6, 4), atol=1e-3)
    assert distance(np.delete(stored, 3, 0), np.delete(before, 3, 0)) > 1
    session.undo()
    np.testing.assert_allclose(session.shape, before, atol=1e-3)


def test_a_drag_outlasts_a_cancelled_choice_of_folder(qtbot, panels, tmp_path, monkeypatch):
    fit, label = panels
    fit.viewer.add_image(IMAGES[0])
    run(qtbot, fit, fit.fit_button)
    before = fit.display.fitted.fit.shape
    monkeypatch.setattr(label_module, "ask_folder", lambda *_: None)
    drag(fit, before[0], before[0] + 5)
    wait(qtbot, label.status)
    assert label.status.text.startswith("Nothing was stored")
    monkeypatch.setattr(label_module, "ask_folder", lambda *_: tmp_path)
    drag(fit, before[7], before[7] - 5)
    assert pinned(qtbot, label)[1] == [0, 7]


def test_a_track_has_a_tracks_layer_a_key_and_draggable_points(qtbot, panels, clip):
    fit, label = panels
    run(qtbot, fit, fit.track_button, clip)
    viewer = fit.viewer
    np.testing.assert_allclose(
        viewer.layers["Tracks"].data[1], (1, 1, *np.mean(SHAPES[0] + (0, 2), axis=0)), atol=1
    )
    viewer.dims.set_point(0, 1)
    [next_doubtful] = [action for key, action in viewer.keymap.items() if str(key) == "N"]
    next_doubtful(viewer)
    assert viewer.dims.current_step[0] == 2
    viewer.dims.set_point(0, 3)
    assert not fit.stack_display.layer.editable
    point = fit.stack_display.layer.data[-1].copy()
    drag(fit, point, point + np.array((0, 5, 5)))
    session, pins = pinned(qtbot, label)
    assert (session.key, pins) == (Key("clip.tif", 3), [14])
    assert not viewer.keymap


def test_a_saved_track_keeps_the_name_of_its_video(qtbot, panels, clip, monkeypatch, npe2pm):
    npe2pm.register(PluginManifest.from_distribution("napari"))
    fit, _ = panels
    run(qtbot, fit, fit.track_button, clip)
    layer, asked = fit.stack_display.layer, []
    monkeypatch.setattr(exporting, "ask_export", lambda _, *rest: asked.append(rest))
    run(qtbot, fit, fit.stack_display.export_button)
    [(exported, folder, stem)] = asked
    assert (folder, stem) == (clip.parent, "clip")
    [coco] = writers.write_coco(str(clip.with_name("track.json")), [layer.as_layer_data_tuple()])
    [table] = layer.save(str(clip.with_name("track.csv")))
    for labels in (exported, read_landmarks(coco), read_landmarks(table)):
        assert [(Path(image), image.frame) for image in labels.images] == [(clip, at) for at in range(4)]
        assert distance(labels.shapes[1], SHAPES[0] + (0, 2)) < 2


@pytest.mark.parametrize("trained_on_its_folder", [False, True])
def test_correcting_a_fit_keeps_another_training_set(qtbot, panels, tmp_path, trained_on_its_folder):
    fit, label = panels
    Image.fromarray(IMAGES[0]).save(tmp_path / "wing.png")
    training = Labels(["other.png"], SHAPES[:1], wing_model().scheme)
    fit.workspace.set_labels(training, "train", tmp_path if trained_on_its_folder else tmp_path / "train")
    run(qtbot, fit, fit.fit_button, tmp_path / "wing.png")
    point = fit.display.fitted.fit.shape[3]
    drag(fit, point, point + 5)
    session, _ = pinned(qtbot, label)
    qtbot.waitUntil(lambda: label.editor._sharing._revision == session.project.revision, timeout=60_000)
    assert (fit.workspace.labels is training) != trained_on_its_folder


def test_the_label_panel_s_overlays_make_way_for_a_fit(panels, qtbot, tmp_path):
    fit, label = panels
    Image.fromarray(IMAGES[0]).save(tmp_path / "wing.png")
    label.open_folder(tmp_path, lambda editor: editor.session.use_model(wing_model()))
    qtbot.waitUntil(lambda: bool(label.editor and label.editor.session.record.points), timeout=60_000)
    image, names, points = label.editor.layers.image.layer, *label.editor.layers.all[-2:]
    hint, names.visible = fit.viewer.canvas.overlays.text, False
    label.in_view_changed.emit(False)
    assert points.visible
    run(qtbot, fit, fit.fit_button)
    assert (image.visible, points.visible, hint.visible) == (True, False, False)
    label.editor.session.edit.place_many({0: None})
    label.in_view_changed.emit(True)
    assert (points.visible, hint.visible, names.visible) == (True, True, False)
    np.testing.assert_array_equal(points.data, label.editor.session.shape[1:])
    label.in_view_changed.emit(False)
    assert not points.visible
    label.editor.perform(label.editor.session.undo)
    assert points.visible
    label.close_project()
