from dataclasses import replace

import numpy as np
import pytest
import tifffile
from labelling_kit import own_home  # noqa: F401
from napari.components import ViewerModel
from panel_kit import wait
from tray_kit import assert_on, copy_trays, moving_wings, tray_model, trays, wings_of

from napari_aam.gui.exchange import exporting
from napari_aam.gui.fit.panel import FitPanel
from napari_aam.gui.label.panel import LabelPanel
from napari_aam.gui.style import LayerName


@pytest.fixture
def panel(qtbot):
    panel = FitPanel(ViewerModel())
    qtbot.addWidget(panel)
    panel.workspace.set_model(tray_model())
    return panel


def press(qtbot, panel, button):
    wait(qtbot, panel.status)
    button.native.click()
    wait(qtbot, panel.status)
    assert not panel.status.failed, panel.status.text


def stored(qtbot, panel, button):
    """The shapes that a Correct button puts in the project."""
    qtbot.addWidget(label_panel := LabelPanel(panel.viewer))
    button.native.click()
    qtbot.waitUntil(lambda: panel.workspace.session is not None, timeout=60_000)
    wait(qtbot, label_panel.status, panel.workspace.session.tasks)
    project = panel.workspace.project
    return [project.record(key).shape(project.landmarks.ids) for key in project.keys]


def test_every_object_is_tagged_and_can_be_inspected_and_corrected(qtbot, panel, tmp_path):
    panel.open_image(copy_trays(tmp_path / "trays", 2) / "tray_2.jpg")
    panel.options.several.value = False
    press(qtbot, panel, panel.fit_button)
    assert "second object" in panel.status.text
    panel.options.several.value = None
    press(qtbot, panel, panel.fit_button)
    tags = panel.viewer.layers[LayerName.OBJECT_NUMBERS].features["tag"]
    assert [tag.split()[0] for tag in tags] == list("123456")
    panel.workspace.set_labels(replace(trays().select([6]), images=[tmp_path / "trays/tray_2.jpg"]))
    panel.objects.choice.value = 4
    assert "true points" not in panel.verdict.text()
    panel.objects.choice.value = 0
    assert "true points" in panel.verdict.text()
    panel.objects.choice.value = 4
    assert_on([panel.display.fitted.fit.shape], wings_of(2)[4:5])
    assert_on(stored(qtbot, panel, panel.handover.correct_button), wings_of(2))


def test_all_objects_of_a_stack_are_fitted_and_tracked(qtbot, panel, tmp_path):
    frames, truths = moving_wings([[(10, 10), (12, 14)], [(10, 300), (8, 298)]], (240, 530))
    tifffile.imwrite(tmp_path / "clip.tif", frames, photometric="minisblack")
    panel.open_image(tmp_path / "clip.tif")
    truths = truths.swapaxes(0, 1).reshape(4, -1, 2)
    for button in (panel.stack_button, panel.track_button):
        press(qtbot, panel, button)
        layer = panel.stack_display.layer
        assert_on(layer.data[:, 1:].reshape(truths.shape), truths)
        assert np.array_equal(layer.features["object"][::15], [1, 2, 1, 2])
    assert_on(stored(qtbot, panel, panel.stack_display.correct_button), truths)


def test_every_object_of_an_image_is_exported(qtbot, panel, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(exporting, "ask_export", lambda _, labels, *rest: asked.append(labels))
    panel.open_image(path := copy_trays(tmp_path / "trays", 2) / "tray_2.jpg")
    press(qtbot, panel, panel.fit_button)
    press(qtbot, panel, panel.handover.export_button)
    [labels] = asked
    assert list(map(str, labels.images)) == [str(path)] * 6
    assert_on(labels.shapes, wings_of(2))
