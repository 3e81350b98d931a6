"""Several objects in an image, with the real model."""

from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from labelling_kit import own_home  # noqa: F401
from tray_kit import assert_on, copy_trays, moving_wings, tray_model, wings_of

import napari_aam as aam
from napari_aam.core.layout import Footprints
from napari_aam.labelling import bulk, learning, sequence
from napari_aam.project.exchange import to_labels
from napari_aam.project.records import Key, Status
from napari_aam.project.rejections import training_options


@pytest.fixture
def open_session(monkeypatch):
    sessions = []

    def open_(folder, model=None):
        sessions.append(session := aam.Session(aam.Project(folder)))
        session.failed.connect(pytest.fail)
        if model:
            monkeypatch.setattr(learning, "cache_model", lambda *_: None)
            session.use_model(replace(model, image_count=100))
        return session

    yield open_
    for session in sessions:
        session.close()


def shapes_in(session, key):
    return [record.shape(session.landmarks.ids) for record in session.project.records_in(key).values()]


def test_a_second_object_is_pointed_out_and_teaches_that_there_are_several(open_session, tmp_path):
    session, said = open_session(copy_trays(tmp_path / "trays", 1)), []
    session.said.connect(said.append)
    for point in wings_of(1)[4]:
        session.click(point)
    session.accept()
    assert said[-1] == "Found 1 more object here." and not session.objects.several
    assert (session.key.object, session.record.unexpected) == (1, True)
    assert not bulk.proposed_above(session.project, 0)
    session.accept()
    assert session.objects.several and session.queue.counts()[1] == 4
    session.objects.renumber()
    assert_on(shapes_in(session, session.key), wings_of(1), 5)


def test_rejecting_adding_and_exporting_keep_numbers(open_session, tmp_path, monkeypatch):
    session = open_session(copy_trays(tmp_path / "trays", 2), tray_model())
    project = session.project
    assert_on(shapes_in(session, session.key), wings_of(2))
    session.reject()
    session.accept()
    assert session.key.object == 2
    session.navigator.go(session.key._replace(object=5))
    session.edit.remove_object()
    assert session.key.object == 1
    session.objects.add_at(wings_of(2)[5].mean(axis=0))
    assert session.key.object == 5
    assert_on(session.shape, wings_of(2)[5])
    session.accept()
    assert session.key.object == 2
    assert bulk.fit_all(project, session.proposer) == (3, [])
    assert [project.summary(key).status for key in project.keys[:2]] == [Status.NO_OBJECT, Status.CONFIRMED]
    aam.write_landmarks(to_labels(project), tmp_path / "out.csv")
    assert aam.read_landmarks(tmp_path / "out.csv").column("id") == ["tray_2.object2", "tray_2.object6"]
    assert session.queue.image_counts() == (1, 1)
    bulk.accept_above(project, 0)
    assert session.queue.image_counts() == (0, 1)

    assert_on([shape for _, shape in training_options(project)["rejected"]], wings_of(2)[:1])
    taught = {}
    monkeypatch.setattr(
        learning, "train_model", lambda examples, **options: taught.update(options) or examples
    )
    learning.learn(project)
    assert_on([shape for _, shape in taught["rejected"]], wings_of(2)[:1])


def test_an_empty_image_is_done_by_enter_and_is_not_exported(open_session, tmp_path):
    iio.imwrite(tmp_path / "empty.png", np.full((80, 80), 220, np.uint8))
    session = open_session(tmp_path, tray_model())
    assert not session.record.points and session.queue.counts()[1] == 1
    session.accept()
    assert session.queue.counts()[1] == len(to_labels(session.project)) == 0
    session.undo()
    assert session.queue.counts()[1] == 1


def test_removing_the_first_object_changes_no_other_number(open_session, tmp_path):
    session = open_session(copy_trays(tmp_path / "trays", 2), tray_model())
    session.edit.remove_object()
    assert session.key.object == 1
    assert to_labels(session.project, {Status.PROPOSED}).column("object") == [2, 3, 4, 5, 6]


def test_the_setting_overrules_the_model(open_session, tmp_path):
    session = open_session(copy_trays(tmp_path / "trays", 2))
    session.objects.set_several(False)
    session.use_model(tray_model())
    assert len(session.project.keys) == 2
    session.objects.set_several(None)
    assert len(session.project.keys) == 6


def test_all_objects_are_tracked_but_a_rejected_one(open_session, tmp_path):
    frames, truths = moving_wings([[(10, 230 * wing + 2 * at) for at in range(3)] for wing in range(3)])
    tifffile.imwrite(tmp_path / "clip.tif", frames, photometric="minisblack")
    session = open_session(tmp_path, tray_model())
    session.reject()
    session.accept()
    session.objects.set_number(2)
    assert sequence.track(session.project, session.proposer, session.key) == (5, [])
    last = Key("clip.tif", 2)
    assert session.project.summary(last).status is Status.NO_OBJECT
    assert_on(shapes_in(session, last)[1:], truths[[2, 1], 2])


def test_a_review_finishes_each_image_and_then_takes_the_worst_that_is_left(open_session, tmp_path):
    session = open_session(copy_trays(tmp_path / "trays", 1, 2), tray_model())
    bulk.fit_all(session.project, session.proposer)
    session.navigator.arrange("worst first")
    ranked = list(session.queue.keys)
    session.navigator.go(ranked[0])
    seen = []
    for _ in session.project.objects(ranked[0]):
        seen.append(session.key)
        session.skip()
    assert sorted(seen) == list(session.project.objects(ranked[0]))
    assert session.key == next(key for key in ranked if key not in seen)


@pytest.mark.parametrize("by_fit_all", [False, True])
def test_the_object_on_screen_stays_when_a_search_renumbers_it(open_session, tmp_path, by_fit_all):
    session = open_session(copy_trays(tmp_path / "trays", 2), tray_model())
    project, first, last = session.project, session.project.keys[0], session.project.keys[-1]
    project.commit(None, {first: project.record(last), last: project.record(first)})
    session.current.reread()
    if by_fit_all:
        bulk.fit_all(project, session.proposer)
        session.navigator.sync()
    else:
        session.assistant.propose()
    assert session.key == last
    assert_on(session.shape, wings_of(2)[5])


def test_an_undone_acceptance_is_not_scored_by_the_model_that_learned_it(open_session, tmp_path, monkeypatch):
    session = open_session(copy_trays(tmp_path / "trays", 1, 2))
    for point in wings_of(1)[4]:
        session.click(point)
    session.accept()
    session.navigator.go(Key("tray_2.jpg"))
    proposal = session.record
    session.accept()
    session.navigator.go(Key("tray_1.jpg"))
    monkeypatch.setattr(session.trainer, "update", lambda now=False: None)  # As if it took a while.
    session.undo()
    assert session.key == Key("tray_2.jpg") and session.record.score == pytest.approx(proposal.score)


def test_proposals_are_rejected_together_but_not_what_is_confirmed(open_session, tmp_path):
    session = open_session(copy_trays(tmp_path / "trays", 2), tray_model())
    session.accept()
    assert bulk.set_status(session.project, session.project.keys[:3], Status.NO_OBJECT) == 2
    assert_on([shape for _, shape in training_options(session.project)["rejected"]], wings_of(2)[1:3])


def test_an_image_with_nothing_found_is_the_worst(open_session, tmp_path):
    iio.imwrite(copy_trays(tmp_path / "trays", 2) / "white.png", np.full((80, 80), 220, np.uint8))
    session = open_session(tmp_path / "trays", tray_model())
    bulk.fit_all(session.project, session.proposer)
    session.navigator.sync()
    for order, row in (("worst first", 0), ("best first", 6)):
        session.navigator.arrange(order)
        assert session.queue.row(Key("white.png")) == row


def test_a_click_on_the_rim_of_an_object_adds_nothing_and_the_end_is_not_all_done(open_session, tmp_path):
    session, said = open_session(copy_trays(tmp_path / "trays", 2), tray_model()), []
    session.said.connect(said.append)
    footprint = Footprints.of(session.shape)
    rim = footprint.centre + 1.1j * footprint.width * footprint.axis / abs(footprint.axis)
    session.objects.add_at((rim.real, rim.imag))
    assert len(session.project.keys) == 6 and "press O" in said[-1]
    for _ in range(6):
        session.accept()
    assert said[-1].endswith("Fit all looks for any that were missed.")


def test_further_objects_are_announced_only_in_an_image_that_was_worked_on(open_session, tmp_path):
    session, said = open_session(copy_trays(tmp_path / "trays", 2), tray_model()), []
    session.said.connect(said.append)
    session.assistant.lookout.found.emit(session.key.first, 1)
    assert not said
    session.accept()
    session.assistant.lookout.found.emit(session.key.first, 1)
    assert said == ["Found 1 more object here."]
