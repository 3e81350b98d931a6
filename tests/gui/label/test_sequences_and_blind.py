from dataclasses import replace

import numpy as np
from labelling_kit import TRIANGLE
from napari.components import ViewerModel
from numpy.testing import assert_array_equal
from qtpy.QtCore import QPoint, Qt

from napari_aam.gui.label import dialogs
from napari_aam.gui.label import panel as panel_module
from napari_aam.project.records import Key, Record, Status
from napari_aam.project.store import Project


def test_a_stack_with_no_file_is_saved_and_leafed_through(make_person, tmp_path, monkeypatch, qtbot):
    viewer, stack = ViewerModel(), np.random.default_rng(0).random((4, 48, 3 * 20), np.float32)
    viewer.add_image(stack, name="a/b: 細胞")
    person = make_person(viewer)
    monkeypatch.setattr(panel_module, "ask_folder", lambda *_: tmp_path)
    person.panel.open_layer()
    person.wait()
    person.label_first()
    viewer.scene.camera.zoom = 33
    person.press("Shift-D")
    assert_array_equal(person.session.pixels, stack[2])
    assert (person.editor.title.text(), viewer.scene.camera.zoom) == ("a_b_ 細胞.tif, frame 2", 33)
    timeline = person.editor.frame_strip
    qtbot.waitUntil(lambda: len(timeline.bars) == 3)
    assert [timeline.bars[frame][0] for frame in (0, 2)] == [Status.CONFIRMED, Status.PROPOSED]
    qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=QPoint(timeline.width() - 1, 5))
    assert person.session.key.frame == 3
    assert not timeline.grab().isNull()


def test_stills_are_not_tracked_unless_they_are_a_film(person, monkeypatch):
    asked = []
    monkeypatch.setattr(dialogs, "confirm", lambda *question: asked.append(question[-1]))
    person.press("T")
    assert "6 images" in asked[0] and not person.message


def test_a_blind_labeller_sees_another_image_as_a_guide_and_nothing_else(person, folder):
    person.press("Enter")
    with Project(folder, "second") as dealt:
        dealt.commit(None, {Key("1.png"): Record()})
    person.panel.workspace.open_in_label_panel(folder, "second")
    person.wait()
    assert (len(person.points.data), person.editor.reference.key) == (0, Key("2.png"))
    person.press("Shift-P")
    assert "labelling blind" in person.message
    for point in TRIANGLE + 3:
        person.click(point)
    person.press("Enter")
    assert person.message == "All done."
    person.panel.back_button.native.click()
    person.wait()
    person.press("A", "A")
    assert_array_equal(person.points.data, TRIANGLE)


def test_a_tracked_folder_has_the_strip_and_the_keys_of_a_video(person, qtbot):
    session, strip = person.session, person.editor.frame_strip
    paths = [key.path for key in session.project.keys]
    assert not strip.has_sequence()
    session.project.commit(None, {session.key: replace(session.record, tracked=True)})
    session.navigator.sync()
    here = paths.index(session.key.path)
    assert [strip.bars[frame][0] for frame in (0, here)] == [Status.CONFIRMED, Status.PROPOSED]
    person.press("Shift-A")
    assert session.key.path == paths[here - 1] and strip.has_sequence()
    qtbot.mouseClick(strip, Qt.MouseButton.LeftButton, pos=QPoint(strip.width() - 1, 5))
    assert session.key.path == paths[-1]
