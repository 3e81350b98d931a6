import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from panel_kit import distance, wait, wing_model, wings

import napari_aam as aam
from napari_aam.core.verdicts import score_figure
from napari_aam.gui.fit.panel import FitPanel
from napari_aam.gui.label.panel import LabelPanel
from napari_aam.project.exchange import to_labels
from napari_aam.project.records import Key, Status

IMAGE, SHAPE = (part[0] for part in wings("test"))
TRUTH = np.array([SHAPE + np.array([2 * frame, 0]) for frame in range(6)])


@pytest.fixture
def panel(qtbot, tmp_path):
    panel = FitPanel(ViewerModel())
    qtbot.addWidget(panel)
    panel.workspace.set_model(wing_model())
    tifffile.imwrite(tmp_path / "clip.tif", np.array([np.roll(IMAGE, 2 * frame, 0) for frame in range(6)]))
    panel.open_image(tmp_path / "clip.tif")
    wait(qtbot, panel.status)
    return panel


def track(qtbot, panel):
    panel.track_button.native.click()
    wait(qtbot, panel.status)
    assert not panel.status.failed, panel.status.text
    return panel.stack_display.layer


def shapes(layer):
    return layer.data[:, 1:].reshape(6, -1, 2)


@pytest.fixture
def correct(qtbot, panel, monkeypatch):
    """Press a Correct button, and return the Label panel's session once it is idle."""
    monkeypatch.setattr("napari_aam.gui.label.panel.warm_up", lambda: None)
    label_panel = LabelPanel(panel.viewer)
    qtbot.addWidget(label_panel)

    def correct(button):
        button.native.click()
        qtbot.waitUntil(lambda: panel.workspace.session is not None, timeout=60_000)
        wait(qtbot, label_panel.status, panel.workspace.session.tasks)
        return panel.workspace.session

    return correct


def stored(folder):
    with aam.Project(folder) as project:
        return to_labels(project, set(Status))


def test_a_stack_file_is_tracked_from_the_frame_that_was_labelled(qtbot, panel):
    panel.start.value = panel.viewer.add_points([(4, *point) for point in TRUTH[4]])
    layer = track(qtbot, panel)
    np.testing.assert_allclose(shapes(layer)[4], TRUTH[4])
    assert distance(shapes(layer), TRUTH) < 1
    assert layer.features["status"][::15].tolist() == ["proposed"] * 4 + ["confirmed", "proposed"]
    panel.viewer.dims.set_point(0, 1)
    assert f"Frame 1: score {score_figure(layer.features['score'][15])}" in panel.stack_display.caption.text()


def test_a_box_starts_a_track_and_confirms_nothing(qtbot, panel):
    panel.start.value = panel.viewer.add_points([(2, *TRUTH[2].min(axis=0)), (2, *TRUTH[2].max(axis=0))])
    layer = track(qtbot, panel)
    assert distance(shapes(layer), TRUTH) < 2
    assert set(layer.features["status"]) == {"proposed"}


def test_a_corrected_track_is_stored_and_its_neighbours_follow(qtbot, panel, correct, tmp_path):
    panel.start.value = panel.viewer.add_points([(4, *point) for point in TRUTH[4]])
    before = shapes(layer := track(qtbot, panel)).copy()
    panel.viewer.dims.set_point(0, 1)
    session = correct(panel.stack_display.correct_button)
    assert session.key == Key("clip.tif", 1)
    qtbot.waitUntil(lambda: layer not in panel.viewer.layers)
    np.testing.assert_allclose(stored(tmp_path).shapes, before, atol=1e-3)
    session.edit.nudge((4, 0), 0)
    wait(qtbot, session.tasks)
    session.accept()
    wait(qtbot, session.tasks)
    after = stored(tmp_path)
    assert [status == "confirmed" for status in after.column("status")] == [0, 1, 0, 0, 1, 0]
    moved = (after.shapes - before)[:, 0, 0]
    np.testing.assert_allclose(moved[[1, 4]], [4, 0], atol=1e-3)
    assert moved[0] == pytest.approx(4, abs=1.5)


def test_the_fit_of_one_frame_is_proposed_on_that_frame_alone(qtbot, panel, correct, tmp_path):
    panel.viewer.dims.set_point(0, 3)
    panel.fit_button.native.click()
    wait(qtbot, panel.status, panel.display.drawing)
    shape = panel.display.fitted.fit.shape
    session = correct(panel.handover.correct_button)
    assert session.key == Key("clip.tif", 3)
    np.testing.assert_allclose(session.shape, shape, atol=1e-3)
    qtbot.waitUntil(lambda: "Fitted landmarks" not in panel.viewer.layers)


def test_correcting_needs_the_label_panel_and_keeps_the_result(qtbot, panel):
    layer = track(qtbot, panel)
    panel.stack_display.correct_button.native.click()
    assert "Plugins > napari-aam > Label" in panel.status.text
    assert layer in panel.viewer.layers


def test_many_channels_open_on_a_slider(qtbot, panel, tmp_path):
    channels = np.eye(5, dtype=np.uint8)[3, :, None, None] * IMAGE[..., 1]
    tifffile.imwrite(tmp_path / "five.tif", channels, metadata={"axes": "CYX"})
    panel.open_image(tmp_path / "five.tif")
    wait(qtbot, panel.status)
    panel.viewer.dims.set_point(0, 3)
    panel.fit_button.native.click()
    wait(qtbot, panel.status, panel.display.drawing)
    assert distance(panel.viewer.layers["Fitted landmarks"].data[:, 1:], SHAPE) < 2
