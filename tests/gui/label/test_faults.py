"""Each mishap loses nothing, and says what happened."""

import threading
from types import SimpleNamespace

import napari
import numpy as np
import pytest
from labelling_kit import TRIANGLE
from napari.utils.key_bindings import KeymapHandler
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtWidgets import QLineEdit, QPushButton, QWidget

from napari_aam.core.progress import Cancelled, report
from napari_aam.gui.panel import Panel
from napari_aam.labelling import learning
from napari_aam.project.records import Key, Record, Status
from napari_aam.project.store import Project


def test_deleting_with_naparis_own_tool_marks_missing(person):
    person.points.selected_data = {0}
    person.points.remove_selected()
    person.wait()
    assert "Marked missing" in person.message
    assert person.points.features["landmark"].tolist() == ["2", "3"]
    assert_array_equal(person.session.shape[1:], TRIANGLE[1:])
    person.press("Control-Z")
    assert_array_equal(person.points.data, TRIANGLE)


def test_dragging_and_adding_with_naparis_own_tools_are_edits(person):
    points = person.points
    points.mode = "select"
    event = SimpleNamespace(modifiers=(), view_direction=None, dims_displayed=[0, 1])
    steps = [callback(points, event) for callback in points.mouse_drag_callbacks]
    path = [
        ("mouse_press", (10, 10)),
        ("mouse_move", (10, 10)),
        ("mouse_move", (20, 5)),
        ("mouse_release", (20, 5)),
    ]
    for event.type, event.position in path:
        for step in steps:
            next(step, None)
    person.wait()
    assert_allclose(person.session.shape[0], (20, 5))
    points.add((1, 1))
    person.wait()
    assert "Every landmark is placed" in person.message
    assert_array_equal(points.data, person.session.shape)


def test_pasting_points_is_taken_back(person):
    person.points.selected_data = {0, 1}
    person.press("Control-C", "Control-V")
    assert "nothing was pasted" in person.message
    assert_array_equal(person.points.data, TRIANGLE)
    assert person.points.features["landmark"].tolist() == ["1", "2", "3"]


@pytest.mark.parametrize("names", [["Image"], ["Landmarks"], ["Image", "Names", "Landmarks"]])
def test_deleted_layers_come_back(person, names):
    person.drag(TRIANGLE[0], (5, 5))
    for name in names:
        person.viewer.layers.remove(name)
    person.wait()
    assert "Nothing was lost" in person.message
    assert [layer.name for layer in person.viewer.layers] == ["Image", "Names", "Landmarks"]
    assert_array_equal(person.points.data[0], (5, 5))
    person.press("Enter")
    assert person.viewer.layers["Image"].data[0, 0] == 3


@pytest.mark.parametrize(("name", "value"), [("affine", np.diag([2.0, 2, 1])), ("scale", (0.5, 0.5))])
def test_our_layers_cannot_be_moved_off_the_pixels(person, name, value):
    setattr(person.points, name, value)
    assert_array_equal(person.points.data_to_world((3, 4)), (3, 4))
    assert "stays put" in person.message


def test_a_held_enter_accepts_one_image(person):
    handler = KeymapHandler()
    handler.keymap_providers = [person.points]
    for repeat in (False, True, True):
        key, native = (
            SimpleNamespace(name="Enter"),
            SimpleNamespace(isAutoRepeat=lambda repeat=repeat: repeat),
        )
        handler.on_key_press(SimpleNamespace(key=key, modifiers=(), native=native))
        person.wait()
    assert person.session.key == Key("3.png")


@pytest.mark.parametrize("kind", [QLineEdit, QPushButton])
def test_enter_in_another_panel_accepts_nothing(person, qtbot, kind):
    qtbot.addWidget(other := Panel(person.viewer))
    other.add(field := kind())
    other.show()
    field.activateWindow()
    field.setFocus()
    qtbot.waitUntil(field.hasFocus)
    person.press("Enter")
    assert person.session.key == Key("2.png")


def test_closing_the_panel_during_training(person, make_person, folder, monkeypatch, qtbot):
    started, stopped = threading.Event(), threading.Event()

    def endless(*_, **options):
        started.set()
        try:
            while not stopped.wait(0.005):
                report("Training")
        except Cancelled:
            stopped.set()
            raise

    dock = QWidget()
    person.panel.setParent(dock)
    with monkeypatch.context() as patch:
        patch.setattr(learning, "train_model", endless)
        person.session.accept()
        qtbot.waitUntil(started.is_set)
        person.panel.setParent(None)
        qtbot.waitUntil(stopped.is_set)
    assert not len(person.viewer.layers)
    again = make_person(person.viewer)
    again.open(folder)
    assert (again.session.key, again.session.proposer.model.image_count) == (Key("3.png"), 2)


@pytest.mark.usefixtures("display")
def test_closing_the_window_closes_the_project(make_person, folder, qtbot):
    viewer = napari.Viewer()
    person = make_person(viewer, owned=False)
    viewer.window.add_dock_widget(person.panel)
    person.open(folder)
    person.label_first()
    session = person.session
    viewer.close()
    qtbot.wait(50)
    assert session.closed and not len(viewer.layers)


def test_a_drag_that_a_full_disk_refuses_leaves_the_screen(person):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, limits[1]))
    try:
        person.drag(TRIANGLE[0], (5, 5))
        after_drag = person.message
        person.press("Enter")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert after_drag.startswith("Not saved") and person.message.startswith("Not saved")
    assert (person.session.key, person.session.record.status) == (Key("2.png"), Status.PROPOSED)
    assert_array_equal(person.points.data, TRIANGLE)
    person.press("Enter")
    assert person.session.key == Key("3.png")


def test_a_corrupt_image_shows_no_stale_picture(person, folder):
    (folder / "4.png").write_bytes(b"\x89PNG\r\n")
    person.press("Enter", "Enter")
    assert "4.png" in person.message and person.panel.status.failed
    assert not person.viewer.layers["Image"].data.any() and not len(person.points.data)
    person.press("S")
    assert_array_equal(person.points.data, TRIANGLE)


def test_a_second_window_follows_the_first(person, make_person, folder):
    other = make_person()
    other.open(folder)
    other.drag(TRIANGLE[0], (5, 5))
    person.editor.tick()
    assert "Another window" in person.message
    assert_array_equal(person.points.data[0], (5, 5))


def test_work_elsewhere_in_the_project_does_not_replace_the_message(person, folder):
    with Project(folder) as other:
        other.commit(None, {Key("6.png"): Record(status=Status.SKIPPED)})
    person.editor.tick()
    assert "Another window" not in person.message
    assert person.session.project.record(Key("6.png")).status is Status.SKIPPED


def test_a_folder_that_cannot_be_opened_leaves_the_project_open(person, tmp_path):
    (tmp_path / "empty").mkdir()
    person.open(tmp_path / "empty")
    assert "no images" in person.message
    person.press("Enter")
    assert person.session.key == Key("3.png")
