import numpy as np
import pytest
from labelling_kit import TRIANGLE, MeanModel, label_first, write_image
from numpy.testing import assert_allclose, assert_array_equal

from napari_aam.core.scheme import Scheme
from napari_aam.labelling import bulk
from napari_aam.labelling.session import Session
from napari_aam.project.exchange import to_labels, training_labels
from napari_aam.project.records import Key, Origin, Record, Status
from napari_aam.project.store import Project


def test_clicks_define_the_scheme_and_the_next_image_has_a_proposal(session):
    label_first(session)
    assert session.landmarks.names == ("1", "2", "3")
    assert (session.key, session.record.status) == (Key("2.png"), Status.PROPOSED)
    assert_array_equal(session.shape, TRIANGLE)
    with pytest.raises(ValueError, match="Every landmark is placed"):
        session.click((1, 1))


def test_a_drag_pins_and_corrects_as_one_step(session):
    label_first(session)
    session.place(1, (20, 20))
    assert_array_equal(session.shape, [[10.5, 10.5], [20, 20], [30.5, 22.5]])
    assert [point.origin for point in session.record.points.values()] == ["model", "person", "model"]
    session.undo()
    assert_array_equal(session.shape, TRIANGLE)
    session.redo()
    assert session.shape[0, 0] == 10.5


def test_undo_after_accept_returns_to_that_image(session):
    label_first(session)
    session.accept()
    session.undo()
    assert (session.key, session.record.status) == (Key("2.png"), Status.PROPOSED)
    assert session.proposer.model.image_count == 1


def test_adjusting_confirmed_work_moves_no_other_point(session):
    label_first(session)
    session.accept()
    session.navigator.go(Key("2.png"))
    session.edit.nudge((1, 0), 0)
    assert_array_equal(session.shape - TRIANGLE, [[1, 0], [0, 0], [0, 0]])
    assert session.record.status is Status.CONFIRMED


def test_a_missing_point_stays_missing_until_it_is_placed_or_unpinned(session):
    label_first(session)
    session.edit.mark_missing(0)
    session.place(1, (20, 20))
    session.assistant.propose()
    assert np.isnan(session.shape[:, 0]).tolist() == [True, False, False]
    session.current.select(0)
    session.click((5, 5))
    assert_array_equal(session.shape[0], (5, 5))
    session.edit.mark_missing(0)
    session.edit.unpin(0)
    assert session.record.points[0].origin is Origin.MODEL


def test_named_landmarks_are_clicked_in_turn_and_all_are_needed(session):
    session.edit.set_landmarks("names", session.landmarks.merged(Scheme(("nose", "ear", "tail")))[0])
    session.click((1, 1))
    session.edit.mark_missing()
    with pytest.raises(ValueError, match="place landmark tail"):
        session.accept()
    session.click((3, 9))
    assert_array_equal(session.shape, [[1, 1], [np.nan, np.nan], [3, 9]])


def test_a_late_result_never_lands_on_a_moved_point_or_another_image(session, runner):
    label_first(session)
    runner.holding = True
    session.assistant.propose(box=[[0, 0], [8, 8]])
    session.edit.mark_missing(0)
    runner.release()
    assert_array_equal(session.shape[1:], TRIANGLE[1:])
    runner.holding = True
    session.place(1, (20, 20))
    session.navigator.step(1)
    runner.release()
    assert_array_equal(session.shape, TRIANGLE)
    assert session.project.record(Key("2.png")).points[2][:2] == (30, 22)


def test_the_next_proposal_is_ready_before_the_person_arrives(session, runner):
    label_first(session)
    runner.holding = True
    session.accept()
    assert session.pixels[0, 0] == 3
    assert session.record.status is Status.PROPOSED


def test_doubtful_points_come_least_certain_first(session):
    label_first(session)
    session.place(1, (20, 20))
    assert [session.current.select_doubtful() for _ in range(4)] == [2, 0, None, 2]


def test_whole_shape_tools(session):
    label_first(session)
    centre = TRIANGLE.mean(axis=0)
    session.edit.adjust(shift=(1, 2), degrees=90, scale=2)
    assert_allclose(session.shape, (TRIANGLE - centre)[:, ::-1] * [-2, 2] + centre + [1, 2])
    session.undo()
    session.edit.set_landmarks("pair", session.landmarks.toggled("pairs", [0, 1]))
    session.edit.mirror()
    assert_allclose(session.shape, ((TRIANGLE - centre) * [1, -1] + centre)[[1, 0, 2]])


def test_copying_takes_the_corrected_shape_and_spares_pins(session):
    label_first(session)
    session.place(0, (1, 2))
    session.accept()
    session.place(2, (40, 40))
    session.edit.copy_previous()
    assert_array_equal(session.shape, [[1, 2], [12.5, 40.5], [40, 40]])


def test_a_curve_is_respaced_along_itself(session):
    for angle in (0, 0.2, 0.5, 1.1, 1.6):
        session.click(30 * np.array([np.sin(angle), np.cos(angle)]))
    session.edit.set_landmarks("curve", session.landmarks.toggled("curves", range(5)))
    session.edit.respace()
    assert_allclose(np.arctan2(*session.shape.T), np.linspace(0, 1.6, 5), atol=0.005)
    assert_allclose(np.hypot(*session.shape.T), 30, atol=0.1)


def test_a_second_object_waits_for_a_box(session):
    label_first(session)
    session.edit.add_object()
    assert np.isnan(session.shape).all()
    session.assistant.propose(box=[[40, 60], [20, 20]])
    assert_allclose(session.shape.mean(axis=0), (30, 40), atol=1e-3)
    second = session.shape
    session.navigator.next_object()
    session.edit.remove_object()
    assert_array_equal(session.shape, second)
    session.undo()
    assert len(session.queue.keys) == 7


def test_a_new_landmark_is_proposed_on_finished_images_but_not_learned_from_there(session):
    label_first(session)
    for _ in range(5):
        session.accept()
    assert session.messages[-1] == "All done."
    session.edit.set_landmarks("add", session.landmarks.added("new"))
    assert session.queue.counts()[1] == 6
    for _ in range(3):
        session.click((40, 5))
        session.accept()
    assert session.record.status is Status.CONFIRMED
    assert_array_equal(session.shape, [*TRIANGLE, (40, 5)])
    assert np.isfinite(training_labels(session.project).shapes[:, 3, 0]).sum() == 3
    assert np.isfinite(to_labels(session.project).shapes[:, 3, 0]).sum() == 3
    assert to_labels(session.project, set(Status)).columns["unchecked_points"].count("new") == 1


def test_a_proposal_is_renewed_once_the_labels_behind_it_are_mended(session):
    label_first(session)
    session.navigator.step(-1)
    session.place(0, (1, 1))
    session.navigator.step(1)
    assert_array_equal(session.shape[0], (1, 1))


def test_a_mirrored_object_is_exported_as_such(session):
    label_first(session)
    session.accept()
    session.edit.place_many(dict(enumerate(TRIANGLE * [1, -1] + [0, 63])))
    session.accept()
    assert to_labels(session.project).columns["mirrored"] == [False, False, True]


def test_a_model_from_elsewhere_serves_until_the_project_outgrows_it(session):
    session.use_model(given := MeanModel(Scheme(tuple("abc")), np.array([TRIANGLE] * 2), []))
    assert_array_equal(session.shape, TRIANGLE)
    for _ in range(3):
        assert session.proposer.model is given
        session.accept()
    assert session.proposer.model.image_count == 3


def test_robust_fitting_is_passed_on_and_remembered(session, folder):
    label_first(session)
    session.assistant.set_robust(True)
    session.accept()
    assert session.record.verdict == "robust"
    again = Session(Project(folder))
    assert (again.assistant.robust, again.key, again.proposer.model.image_count) == (True, Key("3.png"), 2)
    again.close()


def test_a_named_labeller_sees_no_labels_and_no_proposals(session, folder):
    label_first(session)
    dealt = Project(folder, labeller="second")
    dealt.commit(None, dict.fromkeys(session.project.keys[:2], Record()))
    blind = Session(dealt)
    with pytest.raises(ValueError, match="labelling blind"):
        blind.edit.set_landmarks("remove", blind.landmarks.selected([1, 2]))
    assert np.isnan(blind.shape).all()
    label_first(blind, TRIANGLE + 1)
    assert np.isnan(blind.shape).all()
    blind.close()
    assert_array_equal(to_labels(session.project).shapes, [TRIANGLE])


def test_a_corrupt_image_is_named_and_stops_nothing(session, folder):
    (folder / "3.png").write_bytes(b"not an image")
    label_first(session)
    session.accept()
    assert "3.png" in session.messages[-1]
    with pytest.raises(ValueError, match="Skip it"):
        session.accept()
    fitted = bulk.fit_all(session.project, session.proposer)
    assert fitted.proposed == 3 and fitted.problems[0].startswith("3.png")
    session.skip()
    (folder / "1.png").write_bytes(b"no longer an image")
    session.accept()
    assert "1 to check" in session.messages[-1] and "1.png" in session.messages[-1]
    assert (session.proposer.model.image_count, len(to_labels(session.project))) == (2, 2)


def test_a_second_window_cannot_overwrite_what_it_has_not_shown(session, folder):
    label_first(session)
    other = Session(Project(folder))
    other.place(0, (1, 1))
    with pytest.raises(ValueError, match="Another window"):
        session.place(1, (2, 2))
    session.place(1, (2, 2))
    other.navigator.sync()
    assert_array_equal(other.shape[:2], [[1, 1], [2, 2]])
    other.close()


def test_the_first_images_offered_are_of_every_kind(tmp_path, mean_model):
    for number in range(30):
        write_image(tmp_path / "set" / f"{number}.png", number // 10)
    session = Session(Project(tmp_path / "set"))
    assert sorted(int(key.path[:-4]) // 10 for key in session.queue.keys[:3]) == [0, 1, 2]
    assert len(session.queue.keys) == 30
    session.close()


def test_a_filter_outlasts_the_arrival_of_the_suggested_order(folder, mean_model, runner):
    for number in range(7, 20):
        write_image(folder / f"{number}.png", 1)
    runner.holding = True
    session = Session(Project(folder), runner)
    session.navigator.arrange(session.queue.order, Status.PROPOSED, 0.5, mirrored=True)
    runner.release()
    queue = session.queue
    assert session.project.settings.get("varied")
    assert (queue.only, queue.below, queue.mirrored) == (Status.PROPOSED, 0.5, True)
    session.close()
