import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from panel_kit import distance, wait, wing_model, wings

from napari_aam.gui.drawn import labelled_planes
from napari_aam.gui.fit.panel import FitPanel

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
    return panel.timeline.layer


def shapes(layer):
    return layer.data[:, 1:].reshape(6, -1, 2)


def move(layer, row, by):
    data = layer.data.copy()
    data[row, 1:] += by
    layer.data = data


def test_a_stack_file_is_tracked_from_the_frame_that_was_labelled(qtbot, panel):
    panel.start.value = panel.viewer.add_points([(4, *point) for point in TRUTH[4]])
    layer = track(qtbot, panel)
    np.testing.assert_allclose(shapes(layer)[4], TRUTH[4])
    assert distance(shapes(layer), TRUTH) < 1
    assert layer.features["status"][::15].tolist() == ["proposed"] * 4 + ["confirmed", "proposed"]
    panel.viewer.dims.set_point(0, 1)
    assert f"Frame 1: score {layer.features['score'][15]:.2f}" in panel.timeline.caption.text()


def test_a_box_starts_a_track_and_confirms_nothing(qtbot, panel):
    panel.start.value = panel.viewer.add_points([(2, *TRUTH[2].min(axis=0)), (2, *TRUTH[2].max(axis=0))])
    layer = track(qtbot, panel)
    assert distance(shapes(layer), TRUTH) < 2
    assert set(layer.features["status"]) == {"proposed"}


def test_quick_corrections_all_last_move_their_neighbours_and_alone_train(qtbot, panel):
    layer = track(qtbot, panel)
    before = shapes(layer).copy()
    move(layer, 15, (4, 0))
    move(layer, 45, (4, 0))
    wait(qtbot, panel.status)
    moved = (shapes(layer) - before)[:, 0, 0]
    np.testing.assert_allclose(moved[[1, 3]], 4)
    assert moved[2] == pytest.approx(4, abs=1)
    assert [plane.index for plane in labelled_planes(panel.image.value, layer)[0]] == [(1,), (3,)]

    kept = layer.data.copy()
    panel.start.value = layer
    again = track(qtbot, panel)
    assert again is not layer
    np.testing.assert_array_equal(layer.data, kept)
    assert panel.timeline.stack.confirmed == {1, 3}


def test_deleted_points_stay_deleted(qtbot, panel):
    layer = track(qtbot, panel)
    layer.remove([2, *range(30, 45)])
    wait(qtbot, panel.status)
    move(layer, 20, (1, 0))
    wait(qtbot, panel.status)
    assert not panel.status.failed, panel.status.text
    assert np.bincount(layer.data[:, 0].astype(int)).tolist() == [14, 15, 0, 15, 15, 15]


def test_many_channels_open_on_a_slider(qtbot, panel, tmp_path):
    channels = np.eye(5, dtype=np.uint8)[3, :, None, None] * IMAGE[..., 1]
    tifffile.imwrite(tmp_path / "five.tif", channels, metadata={"axes": "CYX"})
    panel.open_image(tmp_path / "five.tif")
    wait(qtbot, panel.status)
    panel.viewer.dims.set_point(0, 3)
    panel.fit_button.native.click()
    wait(qtbot, panel.status, panel.display.drawing)
    assert distance(panel.viewer.layers["Fitted shape"].data[:, 1:], SHAPE) < 2
