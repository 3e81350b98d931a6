from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from evaluation_kit import Oracle, numbered_set, oracles, true_shape  # noqa: F401
from labelling_kit import mean_model, own_home  # noqa: F401
from napari.components import ViewerModel
from qtpy.QtCore import QPoint, Qt
from tray_kit import assert_on, tray_model, trays, wings_of

import napari_aam as aam
from napari_aam.gui.evaluate.form import MODEL
from napari_aam.gui.evaluate.panel import BETWEEN, EvaluatePanel
from napari_aam.gui.label.panel import LabelPanel
from napari_aam.gui.style import LayerName
from napari_aam.project.exchange import import_labels, to_labels, training_labels

SWAPPED = 5


@pytest.fixture
def labels(tmp_path):
    labels = numbered_set(tmp_path / "images")
    labels.shapes[SWAPPED, [0, 1]] = labels.shapes[SWAPPED, [1, 0]]
    return labels


@pytest.fixture
def panel(qtbot, monkeypatch, oracles):  # noqa: F811
    for name in ("evaluate", "label"):
        monkeypatch.setattr(f"napari_aam.gui.{name}.panel.warm_up", lambda: None)
    panel = EvaluatePanel(ViewerModel())
    qtbot.addWidget(panel)
    panel.show()
    return panel


@pytest.fixture
def do(qtbot, panel):
    """Act, and wait for all that follows."""

    def idle():
        editor, workers = (
            panel.workspace.editor,
            (panel.status, panel.unit_tasks, panel.report_view.inspector.reading),
        )
        return not any(w.busy for w in workers) and not (
            editor and (editor.status.busy or editor.session.tasks.busy)
        )

    def do(action, *arguments):
        action(*arguments)
        qtbot.waitUntil(idle, timeout=60_000)

    return do


@pytest.fixture
def evaluated(panel, labels, do):
    panel.workspace.set_labels(labels, "images")
    do(panel.evaluate_button.native.click)
    assert panel.report, panel.status.text
    return panel


@pytest.fixture
def project(qtbot, evaluated, labels, do, mean_model):  # noqa: F811
    """The Label panel, with the same labels open."""
    with aam.Project(labels.images[0].parent) as project:
        import_labels(project, labels)
    label_panel = LabelPanel(evaluated.viewer)
    qtbot.addWidget(label_panel)
    label_panel.open_path(project.folder)
    qtbot.waitUntil(lambda: label_panel.editor is not None)
    do(lambda: None)
    return label_panel


def show(panel, do, section):
    do(setattr, panel.report_view.section, "value", section)
    return panel.report_view.table.cells.cells


def test_what_is_lacking_is_said(panel, labels, do):
    do(panel.evaluate_button.native.click)
    assert "no labelled images" in panel.status.text
    panel.workspace.set_labels(labels, "images")
    panel.form.kind.value = MODEL
    do(panel.evaluate_button.native.click)
    assert "no model yet" in panel.status.text
    do(panel.blind_repeat.widgets[-1].native.click)
    assert "Plugins > napari-aam > Label" in panel.status.text


def test_another_unit_needs_no_training_and_is_what_is_saved(evaluated, do, oracles, tmp_path):  # noqa: F811
    panel = evaluated
    assert panel.report_view.plot.canvas.figure.axes[0].get_xlabel() == "Error, over object size"
    do(setattr, panel.unit, "value", "physical")
    assert "have no scale" in panel.status.text
    do(setattr, panel.unit, "value", BETWEEN)
    assert "over the distance between 1 and 8" in panel.report_view.finding.text()
    do(setattr, panel.unit, "value", "pixels")
    assert panel.report_view.table.cells.cells[0][4] == "0.944"  # The oracle's error after nine images.
    assert len(oracles) == 5
    do(panel.save_tables, tmp_path / "out")
    do(panel.save_page, tmp_path / "out" / "a.html")
    assert (tmp_path / "out" / "evaluation-fitters.csv").read_text().endswith(",pixels\n")
    assert "pixels; beyond" in (tmp_path / "out" / "a.html").read_text("utf-8")
    do(panel.evaluate_button.native.click)
    assert panel.report.unit == "pixels"


def test_a_held_out_set_a_model_and_the_learning_curve(panel, labels, do, oracles, tmp_path):  # noqa: F811
    aam.write_landmarks(labels.select([8, 9, 10]), tmp_path / "images" / "held.csv")
    panel.workspace.set_labels(labels.select(range(8)), "images")
    do(panel.form.open_held_out, tmp_path / "images" / "held.csv")
    panel.form.compare.value = True
    do(panel.evaluate_button.native.click)
    assert [row[0] for row in panel.report_view.table.cells.cells] == ["blend", "poic"]
    assert (oracles[0].seen, oracles[0].fitted[:3]) == (list(range(8)), [8, 9, 10])
    show(panel, do, "learning")
    do(panel.curve_button.native.click)
    assert [row[0] for row in panel.report_view.table.cells.cells] == ["2", "4", "8"]
    panel.workspace.set_model(Oracle(labels.images[:2], None, labels.scheme))
    panel.form.kind.value = MODEL
    do(panel.evaluate_button.native.click)
    assert panel.report.settings["Method"] == "a model of 2 images"
    assert "If the model was trained on" in panel.notes.text()


def test_a_click_opens_a_suspect_file_and_leaves_nothing_behind(evaluated, labels, do, qtbot):
    panel, layers = evaluated, evaluated.viewer.layers
    assert show(panel, do, "suspects")[0][:2] == ["5.png", "swapped"]
    do(panel.report_view.table.selectRow, 0)
    np.testing.assert_array_equal(layers["Labelled landmarks"].data, labels.shapes[SWAPPED])
    np.testing.assert_array_equal(layers["Suggested landmarks"].data, true_shape(SWAPPED)[:2])
    np.testing.assert_allclose(panel.viewer.scene.camera.center[-2:], labels.shapes[SWAPPED, :2].mean(axis=0))
    assert (panel.report_view.open_button.visible, panel.report_view.repair_button.visible) == (True, False)
    assert show(panel, do, "images")[0][0] == "5.png"
    assert not layers
    do(panel.report_view.choose, 0)
    layers.remove("5.png")
    qtbot.waitUntil(lambda: not layers)


def test_each_click_on_a_row_chooses_it_once(evaluated, qtbot):
    table, chosen = evaluated.report_view.table, []
    table.chosen.connect(chosen.append)
    for _ in range(2):
        qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(5, 5))
    assert chosen == [0, 0]


def test_layers_are_evaluated_and_a_click_goes_to_the_slice(panel, labels, do):
    panel.viewer.add_image(np.array([aam.read_image(image) for image in labels.images]), name="stack")
    panel.viewer.add_points([(row, *point) for row, shape in enumerate(labels.shapes) for point in shape])
    do(panel.evaluate_button.native.click)
    assert show(panel, do, "suspects")[0][0] == "stack [5]"
    panel.viewer.dims.set_point(0, 0)
    do(panel.report_view.table.selectRow, 0)
    assert panel.viewer.dims.point[0] == SWAPPED
    assert panel.viewer.layers["Suggested landmarks"].data[:, 0].tolist() == [SWAPPED] * 2


def test_a_repair_is_one_step_of_the_project_and_never_overwrites_a_later_edit(
    evaluated, project, labels, do
):
    panel, session, report_view = evaluated, project.editor.session, evaluated.report_view
    show(panel, do, "suspects")
    do(report_view.table.selectRow, 0)
    assert session.key.path == "5.png"
    assert session.selected in (0, 1)
    do(report_view.repair_button.native.click)
    np.testing.assert_array_equal(session.shape, true_shape(SWAPPED))
    assert session.record.status == "confirmed"
    assert to_labels(session.project).column("model_points")[SWAPPED] is None
    assert "Suggested landmarks" not in panel.viewer.layers
    do(session.undo)
    np.testing.assert_array_equal(session.shape, labels.shapes[SWAPPED])
    do(report_view.choose, 0)
    do(session.place, 3, (7, 7))
    do(report_view.repair_button.native.click)
    assert "has changed since" in panel.status.text
    assert session.shape[3].tolist() == [7, 7]
    do(session.navigator.step, 1)
    assert "Suggested landmarks" not in panel.viewer.layers


def test_a_point_that_a_repair_takes_from_the_fit_is_stored_as_the_model_s(evaluated, project, do):
    session = project.editor.session
    do(session.place, 3, session.shape[3] + (0, 70))
    evaluated.workspace.set_labels(training_labels(session.project), "images")
    do(evaluated.evaluate_button.native.click)
    names = [row[0] for row in show(evaluated, do, "suspects")]
    do(evaluated.report_view.choose, names.index("0.png"))
    do(evaluated.report_view.repair_button.native.click)
    exported = to_labels(session.project)
    assert (exported.column("model_points")[0], exported.column("unchecked_points")[0]) == ("4", None)


def test_suggestions_go_when_the_project_closes(evaluated, project, do, qtbot):
    show(evaluated, do, "suspects")
    do(evaluated.report_view.choose, 0)
    assert "Suggested landmarks" in evaluated.viewer.layers
    project.close_project()
    qtbot.waitUntil(lambda: not evaluated.viewer.layers)


def test_labelling_again_is_blind_and_is_compared_with_the_model(evaluated, project, labels, do, qtbot):
    panel = evaluated
    show(panel, do, "images")
    do(panel.report_view.choose, 1)
    panel.blind_repeat.name.value, panel.blind_repeat.count.value = "second pass", 2
    do(panel.blind_repeat.start)
    qtbot.waitUntil(
        lambda: project.editor is not None and project.editor.session.project.labeller == "second pass"
    )
    do(panel.report_view.choose, 0)
    assert "stay hidden" in panel.status.text
    assert not any(len(layer.data) for layer in panel.viewer.layers if layer.name != "Image")
    session = project.editor.session
    for point in labels.shapes[int(session.key.path[:-4])]:
        do(session.click, point + np.array([3, 4]))
    do(session.accept)
    do(setattr, panel.unit, "value", "pixels")
    assert show(panel, do, "repeatability")[0][:2] == ["All landmarks", "5.00"]


@pytest.mark.parametrize("has_project", [False, True])
def test_labels_from_a_file_reach_the_label_panel_ready_to_repair(evaluated, labels, do, qtbot, has_project):
    label, view = LabelPanel(evaluated.viewer), evaluated.report_view
    qtbot.addWidget(label)
    if has_project:
        with aam.Project(Path(labels.images[0]).parent) as project:
            import_labels(project, replace(labels.select([0]), shapes=labels.shapes[:1] + 1))
    show(evaluated, do, "suspects")
    do(view.choose, 0)
    do(view.open_button.native.click)
    qtbot.waitUntil(lambda: view.repair_button.visible)
    do(lambda: None)
    do(view.repair_button.native.click)
    stored = to_labels(label.editor.session.project)
    assert len(stored) == len(labels)
    np.testing.assert_array_equal(label.editor.session.shape, true_shape(SWAPPED))
    np.testing.assert_array_equal(stored.shapes[0], labels.shapes[0] + has_project)


def test_a_row_of_missed_and_extra_objects_shows_them(panel, do):
    labels = trays().select(range(6, 12))
    shapes = labels.shapes.copy()
    shapes[3] = (shapes[3] - shapes[3].mean(axis=0)) / 8 + (220, 220)  # Between four wings.
    panel.workspace.set_labels(replace(labels, shapes=shapes), "trays")
    panel.workspace.set_model(tray_model())
    panel.form.kind.value = MODEL
    do(panel.evaluate_button.native.click)
    show(panel, do, "objects")
    do(panel.report_view.choose, 0)
    advice = panel.report_view.advice.text()
    assert advice == "The search missed tray_2.jpg, object 4. The rings mark 1 extra find."
    assert_on([panel.viewer.layers[LayerName.EXTRA_FINDS].data], wings_of(2)[3:4])
