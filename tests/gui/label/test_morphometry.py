import numpy as np
import pytest
from labelling_kit import TRIANGLE
from qtpy.QtCore import QPoint, Qt

from napari_aam.gui.label import filling
from napari_aam.gui.label.measurement_drawing import clear_place, figure
from napari_aam.gui.model.shape_space import ShapeSpacePlot
from napari_aam.gui.style import LayerName
from napari_aam.labelling.bulk import set_details
from napari_aam.labelling.landmark_review import correct
from napari_aam.project.records import Status


def define(person, kind, name, indices):
    person.press("Shift-M")
    window = person.editor.morphometry.measurements
    window.kind.setCurrentText(kind)
    window.start_picking()
    for index in indices:
        person.click(person.session.shape[index])
    window.name.setText(name)
    window.add_button.click()
    return window


def tags(person):
    return [text for text in person.viewer.layers[LayerName.MEASURED_VALUES].features["name"] if text]


def test_a_picked_measurement_is_drawn_and_follows_a_drag(person):
    window = define(person, "distance", "side", [0, 1])
    shape = person.session.shape
    assert person.session.landmarks.scheme.measurements[0].parts == ("1", "2")
    assert tags(person) == [f"side {np.hypot(*shape[1] - shape[0]):.2f} px"]
    shape[1] = shape[0] + (30, 40)
    person.editor.layers.preview(shape)
    assert tags(person) == ["side 50.00 px"]
    assert window.table.item(0, 1).text().startswith("50.00")
    person.editor.morphometry.drawing.toggle()
    assert not tags(person) and not len(person.viewer.layers[LayerName.MEASUREMENTS].data)


def test_a_measurement_stands_out_from_white_and_from_black(person):
    define(person, "distance", "side", [0, 1])
    layer = person.viewer.layers[LayerName.MEASUREMENTS]
    for ground in (0, 1):
        seen = layer.opacity * layer.edge_color[0, :3] + (1 - layer.opacity) * ground
        dark, light = sorted([seen**2.2 @ (0.2126, 0.7152, 0.0722), ground])
        assert (light + 0.05) / (dark + 0.05) > 4


def test_too_few_picks_and_a_removed_landmark_are_explained(person):
    window = define(person, "angle", "corner", [0, 1])
    assert "needs three landmarks" in window.message.text()
    define(person, "angle", "corner", [0, 1, 2])
    person.session.current.select(2)
    person.editor.landmarks.remove()
    assert "corner is empty" in person.message
    assert window.table.item(0, 1).text() == "3 was removed"
    person.press("Control-Z")
    assert window.table.item(0, 1).text().endswith("°")


def test_a_click_in_the_grid_corrects_one_point(person, qtbot):
    person.press("Shift-P")
    person.session.current.select(1)
    person.press("Shift-G")
    view, project = person.editor.morphometry.grid.view, person.session.project
    qtbot.waitUntil(lambda: len(view.pictures.kept) == 6)
    assert project.summary(view.keys[-1]).status is Status.CONFIRMED
    key, ids = view.keys[2], person.session.landmarks.ids
    before, crop = project.record(key).shape(ids), view.pictures.kept[key][1]
    corner = view.visualRect(view.model().index(2)).topLeft()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=corner + QPoint(104, 54))
    after = project.record(key).shape(ids)
    assert crop.locate(after[1]) == pytest.approx([50.5, 100.5])
    np.testing.assert_array_equal(after[[0, 2]], before[[0, 2]])
    person.press("Control-Z")
    np.testing.assert_array_equal(project.record(key).shape(ids), before)


@pytest.mark.parametrize(
    "text",
    ["head\r\nfin, left\n\ntail\nspot\n", "head\tfin, left\ttail\tspot", 'head, "fin, left", tail,spot'],
)
def test_pasted_names_keep_the_points(person, monkeypatch, text):
    monkeypatch.setattr(filling, "ask", lambda *_: [text])
    filling.paste_names(person.editor, person.session)
    project = person.session.project
    assert project.landmarks.names == ("head", "fin, left", "tail", "spot")
    np.testing.assert_allclose(project.record(project.keys[0]).shape(project.landmarks.ids)[:3], TRIANGLE)


def test_ids_from_file_names(person, monkeypatch):
    monkeypatch.setattr(filling, "ask", lambda *_: ["{group}/{id}", False])
    person.editor.bulk.fill_details(filling.ask_details_from_names)
    person.wait()
    assert "Filled in 6" in person.message
    assert (person.session.record.group, person.session.record.specimen) == (
        "images",
        person.session.key.path[0],
    )


def test_shape_space_goes_to_an_outlier_among_the_proposals(person, qtbot):
    person.press("Shift-P")
    session, odd = person.session, person.session.project.keys[4]
    correct(session, odd, 2, TRIANGLE[2] + np.array([9, 9]))
    set_details(session.project, [odd], group="$odd")
    space = ShapeSpacePlot(person.viewer, lambda: None, person.panel.status)
    qtbot.addWidget(space)
    space.unchecked.value = True
    space.set_open(True)
    qtbot.waitUntil(lambda: not space.analysis.busy)
    assert space.space.outliers.nonzero()[0].tolist() == [4]
    assert [text.get_text() for text in space.plot.canvas.figure.legends[0].get_texts()] == [
        "$odd",
        "no group",
    ]
    space.table.selectRow(0)
    assert session.key == odd


def test_the_table_of_finished_objects_is_saved_from_the_window(person, qtbot, tmp_path):
    window = define(person, "distance", "side", [0, 1])
    window.save_table(tmp_path / "sides.csv")
    qtbot.waitUntil(lambda: window.message.text().startswith("Saved 1 row"))
    assert "leaves out the 5 still to do" in window.message.text()
    heading, row = (line.split(",") for line in (tmp_path / "sides.csv").read_text().splitlines())
    assert heading == ["image", "status", "side_pixels"]
    assert float(row[2]) == pytest.approx(np.hypot(*TRIANGLE[1] - TRIANGLE[0]))
    window.save_table(tmp_path / "sides.txt")
    qtbot.waitUntil(lambda: "must end in .csv" in window.message.text())


def test_the_tag_of_an_area_is_at_its_top():
    assert figure("area", np.array([(30, 0), (5, 20), (30, 40)]))[1].tolist() == [5, 20]


def test_the_tag_of_a_distance_keeps_away_from_a_line_that_crosses_it():
    lines = np.array([[(0, 0), (0, 100)], [(-50, 45), (50, 45)], [(np.nan, np.nan), (0, 0)]])
    assert clear_place(lines[0], lines[::2]).tolist() == [0, 50]
    assert clear_place(lines[0], lines).tolist() == [0, 25]
