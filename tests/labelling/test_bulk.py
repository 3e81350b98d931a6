import numpy as np
import pytest
import tifffile
from labelling_kit import label_first

from napari_aam.core.progress import Cancelled, watching
from napari_aam.labelling import bulk
from napari_aam.project.exchange import training_labels
from napari_aam.project.records import Key, Status
from napari_aam.project.store import Project


def statuses(session):
    return [session.project.summary(key).status for key in session.project.keys]


def test_fit_all_review_and_accept_in_bulk(session, monkeypatch):
    monkeypatch.setattr("napari_aam.project.proposals._SECONDS_BETWEEN_SAVES", -1)
    label_first(session)
    session.place(0, (1, 1))
    before, mine = statuses(session), session.record
    assert bulk.fit_all(session.project, session.proposer) == (4, [])
    assert session.project.record(session.key) == mine
    session.navigator.arrange("best first")
    assert [key.path[0] for key in session.queue.keys] == list("265431")  # What has been begun comes first.
    session.navigator.arrange("worst first", Status.PROPOSED, below=0.55)
    assert [key.path[0] for key in session.queue.keys] == list("345")
    assert bulk.accept_above(session.project, 0.5) == 2
    assert statuses(session)[3:] == [Status.PROPOSED, Status.ACCEPTED, Status.ACCEPTED]
    assert (session.queue.counts()[1], len(training_labels(session.project))) == (3, 1)
    session.undo()
    session.undo()
    assert statuses(session) == before


def test_cancelling_fit_all_keeps_what_is_finished(session):
    def stop_after_two(task, done, total):
        if (task, done) == ("Fitting", 2):
            raise Cancelled

    label_first(session)
    with watching(stop_after_two), pytest.raises(Cancelled):
        bulk.fit_all(session.project, session.proposer)
    assert statuses(session).count(Status.PROPOSED) == 2


def test_scale_and_details_outlast_the_points(session):
    label_first(session)
    project = session.project
    assert bulk.set_scale(project, project.keys[:3], [(0, 0), (30, 40)], 10, "mm") == 0.2
    bulk.set_details(project, [session.key], specimen=" 17 ", group="north")
    session.navigator.sync()
    session.edit.clear()
    session.accept()
    record = project.record(Key("2.png"))
    assert (record.scale, record.unit, record.specimen, record.group) == (0.2, "mm", "17", "north")
    assert (session.record.scale, project.record(Key("4.png")).scale) == (0.2, None)
    with pytest.raises(ValueError, match="same place"):
        bulk.set_scale(project, project.keys, [(1, 1), (1, 1)], 10, "mm")


def test_a_scale_for_many_images_keeps_those_that_were_measured(folder):
    with Project(folder) as project:
        first, second = project.keys[:2]
        for length in (5, 2):
            bulk.set_scale(project, [first], [(0, 0), (0, 1)], length, "mm")
        with pytest.warns(UserWarning, match="Kept the scale of 1.png"):
            bulk.set_scale(project, project.keys, [(0, 0), (0, 1)], 3, "mm")
        assert (project.record(first).scale, project.record(second).scale) == (2, 3)
        bulk.set_scale(project, project.keys, [(0, 0), (0, 1)], 4, "mm", overwrite=True)
        assert project.record(first).scale == 4


def test_a_scale_for_many_images_keeps_that_of_pixels_that_are_not_square(folder):
    tifffile.imwrite(
        folder / "7.tif", np.zeros((8, 8), np.uint8), imagej=True, resolution=(4, 2), metadata={"unit": "mm"}
    )
    with Project(folder) as project, pytest.warns(UserWarning, match="Kept the scale of 7.tif"):
        bulk.set_scale(project, project.keys, [(0, 0), (0, 1)], 3, "mm")
