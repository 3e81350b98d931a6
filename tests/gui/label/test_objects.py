import threading
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
from tray_kit import assert_on, copy_trays, tray_model, wings_of

from napari_aam.core.progress import report
from napari_aam.gui.label import search_line
from napari_aam.gui.label.gallery import Gallery
from napari_aam.gui.style import LayerName
from napari_aam.labelling import searching
from napari_aam.model.procrustes import object_size
from napari_aam.project.records import Status


def test_objects_are_tagged_rejected_added_and_counted(make_person, tmp_path):
    person = make_person()
    person.open(copy_trays(tmp_path / "trays", 2))
    person.session.use_model(replace(tray_model(), image_count=100))
    person.wait()

    def numbers():
        return "".join(
            tag.split()[0] for tag in person.viewer.layers[LayerName.OBJECT_NUMBERS].features["tag"]
        )

    assert numbers() == "123456"
    person.press("J")
    assert (numbers(), person.session.key.object) == ("23456", 1)
    person.click(wings_of(2)[4].mean(axis=0))
    assert person.session.key.object == 4
    person.click(wings_of(2)[0].mean(axis=0))
    assert (numbers(), person.session.record.status) == ("123456", Status.IN_PROGRESS)
    assert_on([person.session.shape], wings_of(2)[:1])
    person.press(*["Enter"] * 5)
    assert person.editor.images.counts.text().startswith("1 of 1 images to do")
    person.press("Enter")
    assert person.editor.images.counts.text().startswith("0 of 1 images to do")


def test_names_keep_off_the_tag_of_the_current_object(make_person, tmp_path):
    person = make_person()
    person.open(copy_trays(tmp_path / "trays", 2))
    person.session.use_model(replace(tray_model(), image_count=100))
    person.wait()
    layers = person.viewer.layers
    for size in (100, 130, 160):  # Of the object on screen, at which its tag is within a name's reach.
        person.viewer.scene.camera.zoom = zoom = size / object_size(person.session.shape)
        person.editor.layers.draw()
        tag = layers[LayerName.OBJECT_NUMBERS].data[person.session.key.object]
        assert abs(layers[LayerName.NAMES].data - tag).max(axis=1).min() * zoom > 22


def test_the_points_of_other_objects_do_not_hide_them_from_afar(make_person, tmp_path):
    person = make_person()
    person.open(copy_trays(tmp_path / "trays", 2))
    person.session.use_model(replace(tray_model(), image_count=100))
    person.wait()
    size = object_size(person.session.shape)
    person.viewer.scene.camera.zoom = 30 / size
    person.editor.layers.draw()
    assert person.viewer.layers[LayerName.OTHER_OBJECTS].size.max() < size / 8 < person.points.size.min()


def test_a_click_adds_a_convincing_object_while_one_is_expected(make_person, tmp_path):
    person = make_person()
    person.open(copy_trays(tmp_path / "trays", 2))
    session = person.session
    session.use_model(replace(tray_model(), image_count=100, several=False))
    person.wait()
    shapes = [
        record.shape(session.landmarks.ids) for record in session.project.records_in(session.key).values()
    ]
    missed = max(wings_of(2), key=lambda wing: min(abs(wing - shape).mean() for shape in shapes))
    person.click((2, 2))
    assert len(session.project.keys) == len(shapes) and "press O" in person.message
    person.click(missed.mean(axis=0))
    assert len(session.project.keys) == len(shapes) + 1
    assert_on([session.shape], [missed])


def test_work_on_the_whole_set_names_what_it_has_passed_over(make_person, tmp_path):
    person, folder = make_person(), copy_trays(tmp_path / "trays", 2)
    iio.imwrite(folder / "white.png", np.full((80, 80), 220, np.uint8))
    person.open(folder)
    session, actions = person.session, person.editor.bulk
    session.use_model(replace(tray_model(), image_count=100))
    person.wait()
    session.place(0, session.shape[0] + 1)
    person.wait()
    actions.fit_all()
    person.wait()
    assert person.message.endswith("Nothing was found in white.png.")
    actions.set_status(session.project.keys, Status.ACCEPTED)
    person.wait()
    assert person.message == "Accepted 5 in bulk. Those that you have edited need Enter: tray_2.jpg."


def test_the_gallery_keeps_its_selection_when_the_list_is_arranged_again(make_person, tmp_path):
    person = make_person()
    person.open(copy_trays(tmp_path / "trays", 2))
    person.session.use_model(replace(tray_model(), image_count=100))
    person.wait()
    person.press("G")
    view = person.panel.findChild(Gallery).view
    view.setCurrentIndex(view.model().index(4, 0))
    person.session.navigator.arrange("worst first")
    assert [key.object for key in view.chosen()] == [4]


@pytest.mark.parametrize("name", ["fit", "ahead", "others"])
def test_a_long_search_shows_its_progress_and_can_be_cancelled(person, name, monkeypatch, qtbot):
    stopped = threading.Event()

    def endless(*_, **__):
        try:
            while not stopped.wait(0.01):
                report("Looking for objects", 3, 40)
        finally:
            stopped.set()

    monkeypatch.setattr(search_line, "QUIET_SECONDS", 0)
    for module in ("assistant", "searching"):
        monkeypatch.setattr(f"napari_aam.labelling.{module}.search_image", endless)
    session, line, before = person.session, person.editor.search_line, person.session.record
    assistant = session.assistant
    session.project.settings.set("several", True)
    {"fit": assistant.propose, "ahead": assistant.prefetch, "others": assistant.lookout.run}[name]()
    qtbot.waitUntil(lambda: "Looking for objects: 3 of 40" in line.message.text())
    assert list(assistant.searches.running) == [name]
    assert (line.isHidden(), line.bar.value(), line.bar.maximum()) == (False, 3, 40)
    line.cancel_button.click()
    qtbot.waitUntil(stopped.is_set)
    assert line.isHidden() and name not in session.tasks and session.record == before


def test_fit_all_takes_over_from_the_searches_in_the_background(person, monkeypatch):
    over, assistant = threading.Event(), person.session.assistant
    monkeypatch.setattr("napari_aam.labelling.bulk.fit_all", lambda *_, **__: (0, []))
    person.session.project.settings.set("several", True)
    for name in ("fit", "ahead", "others"):
        assistant.searches.start(name, "scan.tif", lambda: over.wait(10), lambda _: None)
    person.editor.bulk.fit_all()
    left = list(assistant.searches.running)
    person.panel.status.cancel()
    over.set()
    assert left == ["fit"]


def test_a_search_that_waits_for_another_large_image_can_be_cancelled(person, monkeypatch, qtbot):
    monkeypatch.setattr(searching, "_LARGE_PIXELS", 0)
    monkeypatch.setattr("napari_aam.aam.objects.expecting", lambda model, _: model)
    person.session.project.settings.set("several", True)
    with searching._large_search:
        person.session.assistant.propose()
        qtbot.waitUntil(lambda: "Waiting for another" in person.editor.search_line.message.text())
        person.editor.search_line.cancel_button.click()
        qtbot.waitUntil(lambda: all(thread.name != "napari-aam" for thread in threading.enumerate()))
