from dataclasses import replace

import pytest
from labelling_kit import MeanModel, write_image
from qtpy.QtCore import QItemSelectionModel

from napari_aam.gui.label.accepting import CheckDialog, ThresholdDialog
from napari_aam.labelling import bulk
from napari_aam.project.records import Key, Status


def rescore(person, keys=None, **fields):
    project = person.session.project
    keys = keys or project.having(Status.PROPOSED)
    project.commit(None, {key: replace(project.record(key), **fields) for key in keys})
    person.session.navigator.sync()


@pytest.fixture
def fitted(make_person, folder):
    """Has 30 proposals, each with the score 0.9."""
    for number in range(7, 32):
        write_image(folder / f"{number}.png", 1)
    person = make_person()
    person.open(folder)
    person.label_first()
    person.press("Shift-P")
    rescore(person, score=0.9, corrections=1.0)
    return person


def check(person, monkeypatch, wrong):
    """Ask for the check, mark `wrong` of its images, and press its default button. Returns its note."""
    notes = []

    def ask_for_check(dialog):
        assert "Expect about 3 of them" in dialog.note.text() and dialog.check_button.isDefault()
        assert "each has about 1 of 3 points to move" in dialog.note.text()
        dialog.check_button.click()

    def mark(dialog):
        for row in range(wrong):
            dialog.view.selectionModel().select(
                dialog.sample.index(row), QItemSelectionModel.SelectionFlag.Select
            )
        notes.append(dialog.note.text())
        (dialog.accept_button if dialog.accept_button.isDefault() else dialog.stop_button).click()

    monkeypatch.setattr(ThresholdDialog, "exec", ask_for_check)
    monkeypatch.setattr(CheckDialog, "exec", mark)
    monkeypatch.setattr("napari_aam.gui.label.bulk_actions.GOOD_SCORE", 0.75)
    person.press("Shift-Enter")
    return notes[0]


def test_a_clean_check_lowers_the_estimate_and_accepts(fitted, monkeypatch):
    assert "fewer than one (0.67)" in check(fitted, monkeypatch, wrong=0)
    assert len(fitted.session.project.having(Status.ACCEPTED)) == 30


def test_a_failed_check_accepts_nothing_and_leads_to_the_wrong_ones(fitted, monkeypatch):
    note = check(fitted, monkeypatch, wrong=3)
    assert "Expect about 5 of them" in note and "That is 23%, which is too many." in note
    project = fitted.session.project
    assert not project.having(Status.ACCEPTED)
    assert set(fitted.session.queue.keys[:3]) == set(project.having(Status.IN_PROGRESS))
    assert "Marked wrong" in fitted.editor.details.text()
    assert bulk.accept_above(project, 0) == 27


def test_scores_on_the_old_scale_are_not_accepted_until_fitted_again(fitted):
    rescore(fitted, corrections=None)
    fitted.press("Shift-Enter")
    assert "earlier release" in fitted.message and "older scale" in fitted.editor.details.text()
    assert bulk.accept_above(fitted.session.project, 0) == 0
    fitted.press("Shift-P")
    assert bulk.accept_above(fitted.session.project, 0) == 30


def test_the_worst_is_the_one_with_most_to_correct_and_mirrored_fits_are_listed(fitted):
    rescore(fitted, [Key("9.png")], score=0.99, corrections=2.5, mirrored=True)
    fitted.press("W")
    assert fitted.session.key == Key("9.png") and "mirrored" in fitted.editor.details.text()
    images = fitted.editor.images
    assert images.model.data(images.model.index(0, 1)) == "2.5 to move"
    images.arrange("name")
    assert images.model.data(images.model.index(images.model.keys.index(Key("9.png")), 1)) == "proposed"
    images.filter.setCurrentIndex(images.filter.count() - 1)
    images.arrange()
    assert images.model.keys == [Key("9.png")] and images.model.data(images.model.index(0, 2)) == "0.99 ↔"


def test_a_set_is_declared_of_one_hand_and_the_model_learns_it(person):
    menu = person.editor.buttons["Scheme"].menu()
    [action] = [action for action in menu.actions() if action.text().startswith("One hand")]
    action.trigger()
    person.wait()
    assert person.session.proposer.model.scheme.one_hand
    person.press("Control-Z")
    menu.aboutToShow.emit()
    assert not action.isChecked() and not person.session.proposer.model.scheme.one_hand


def test_a_model_that_cannot_do_the_set_says_so(person, monkeypatch):
    assert person.editor.warning.isHidden()
    monkeypatch.setattr(MeanModel, "needs_more_labels", True)
    person.press("Enter")
    assert not person.editor.warning.isHidden() and "more" in person.editor.warning.text()


def test_an_empty_filter_says_so_and_taking_it_off_stays_on_the_image(fitted):
    images = fitted.editor.images
    fitted.press("W", "D", "D")
    key = fitted.session.key
    for name in ("Skipped", "All images"):
        images.filter.setCurrentText(name)
        images.filter.activated.emit(images.filter.currentIndex())
        assert fitted.session.key == key
        assert ("Nothing passes" in fitted.message) == (name == "Skipped")


def test_an_outline_that_crosses_itself_is_named_and_left_to_a_person(make_person, folder):
    person = make_person()
    person.open(folder)
    session = person.session
    session.curves.add("rim", [(10, 10), (10, 40), (40, 40), (40, 10)], 8, closed=True)
    person.press("Enter", "Shift-P")
    ids, points = session.landmarks.ids, session.record.points
    rescore(person, [session.key], points=points | {ids[1]: points[ids[5]], ids[5]: points[ids[1]]})
    assert "rim crosses itself" in person.editor.details.text()
    dialog = ThresholdDialog(person.panel, session, 0)
    assert "accepts 4 of 5" in dialog.note.text() and "No score accepts 1" in dialog.note.text()
    assert bulk.accept_above(session.project, 0) == 4
    assert session.project.having(Status.PROPOSED) == [session.key]


def test_fit_all_with_nothing_new_stays_on_the_image(fitted):
    assert bulk.accept_above(fitted.session.project, 0) == 30
    fitted.session.navigator.go(key := fitted.session.queue.keys[7])
    fitted.press("Shift-P")
    assert (fitted.message, fitted.session.key) == ("There is nothing new to propose.", key)


def test_what_is_left_after_accepting_in_bulk_comes_first(fitted, monkeypatch):
    rescore(fitted, left := fitted.session.queue.keys[10:12], score=0.4, corrections=0.5)
    monkeypatch.setattr(ThresholdDialog, "exec", lambda dialog: dialog.accept_button.click())
    monkeypatch.setattr("napari_aam.gui.label.bulk_actions.GOOD_SCORE", 0.75)
    fitted.press("Shift-Enter")
    assert fitted.session.queue.keys[:2] == left and fitted.session.key == left[0]
