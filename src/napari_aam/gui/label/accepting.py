"""The questions before accepting in bulk: above which score, and whether a random few are right."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from magicgui.widgets import FloatSlider
from qtpy.QtWidgets import QAbstractItemView, QDialog, QDialogButtonBox, QPushButton, QVBoxLayout, QWidget

from napari_aam.core.words import plural
from napari_aam.gui.label.gallery import ThumbnailView
from napari_aam.gui.label.lazy_pictures import KeyListModel
from napari_aam.gui.label.verdicts import OLD_SCORES, model_warning
from napari_aam.gui.panel import form
from napari_aam.gui.status import PlainLabel
from napari_aam.labelling import bulk, spot_check
from napari_aam.labelling.session import Session
from napari_aam.project.records import Key, Status
from napari_aam.project.store import Project


class Decision(NamedTuple):
    """The proposals to `accept`, and those that were marked `wrong`."""

    accept: Sequence[Key] = ()
    wrong: Sequence[Key] = ()


def ask_acceptance(parent: QWidget, session: Session, start: float) -> Decision | None:
    """Ask for a score, from `start`, and run the random check if it is wanted. None if the user cancels."""
    threshold = ThresholdDialog(parent, session, start)
    threshold.exec()
    threshold.deleteLater()
    if not threshold.wants_check:
        return threshold.decision
    check = CheckDialog(parent, session, threshold.keys)
    check.exec()
    session.tasks.cancel(check.view.delegate.pictures.task)
    check.deleteLater()
    return check.decision


def wrong_ones(expected: float) -> str:
    """An `expected` number of wrong proposals, in words."""
    number = f"about {expected:.0f}" if expected >= 0.95 else f"fewer than one ({expected:.2f})"
    return f"Expect {number} of them to be on the wrong thing, turned or mirrored."


def misplaced_points(project: Project, keys: Sequence[Key]) -> str:
    """A score says nothing of single points, so this is what the list's "to move" adds up to."""
    mean = sum(project.summary(key).corrections or 0 for key in keys) / len(keys)
    if mean < 0.5:
        return ""
    return f" On average, each has about {max(round(mean), 1)} of {len(project.landmarks)} points to move."


class _Question(QDialog):
    """A dialog with a `note` above its buttons. Its `decision` stays None if it is cancelled."""

    def __init__(self, parent: QWidget, title: str, content: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.decision: Decision | None = None
        self.note, self._buttons = PlainLabel(), QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (content, self.note, self._buttons):
            layout.addWidget(widget, stretch=widget is content)

    def _button(self, action: Any) -> QPushButton:
        button = QPushButton()
        self._buttons.addButton(button, QDialogButtonBox.ButtonRole.ActionRole)
        button.clicked.connect(lambda: action())
        return button

    def _decide(self, decision: Decision) -> None:
        self.decision = decision
        self.accept()


class ThresholdDialog(_Question):
    def __init__(self, parent: QWidget, session: Session, start: float) -> None:
        self.slider = FloatSlider(value=start, min=0, max=1, step=0.01, label="Lowest score")
        self._form = form(self.slider)
        super().__init__(parent, "Accept in bulk", self._form.native)
        self.setMinimumWidth(460)
        self._session, self.wants_check = session, False
        self._eligible = bulk.proposed_above(session.project, 0)
        self.check_button = self._button(self._check)
        self.accept_button = self._button(lambda: self._decide(Decision(self.keys)))
        self.slider.changed.connect(self._update)
        self._update()
        self.check_button.setDefault(True)

    def _check(self) -> None:
        self.wants_check = True
        self.accept()

    def _update(self) -> None:
        project = self._session.project
        self.keys = [key for key in self._eligible if (project.summary(key).score or 0) >= self.slider.value]
        proposed = project.having(Status.PROPOSED)
        scored = sum(project.summary(key).corrections is not None for key in proposed)
        held_back = scored - len(self._eligible)
        expected, count = spot_check.expected_wrong(project, self.keys), len(self.keys)
        parts = [
            f"This accepts {count} of {plural(len(proposed), 'proposal')}. {wrong_ones(expected)}"
            + misplaced_points(project, self.keys)
            if count
            else f"None of the {plural(len(proposed), 'proposal')} scores this high.",
            model_warning(self._session),
            OLD_SCORES if scored < len(proposed) else "",
            f"No score accepts {held_back} of the proposals: an outline that crosses itself, or an "
            "unexpected second object, needs Enter." * bool(held_back),
            "Those accepted are marked as accepted in bulk, and never train the model.",
        ]
        self.note.setText("\n\n".join(filter(None, parts)))
        self.note.setMinimumHeight(self.note.heightForWidth(420))
        few = count > spot_check.SAMPLE_SIZE
        self.check_button.setText(
            f"Check {spot_check.SAMPLE_SIZE} at random first…" if few else "Check them first…"
        )
        self.accept_button.setText(f"Accept {count} unchecked")
        for button in (self.check_button, self.accept_button):
            button.setEnabled(bool(count))


class CheckDialog(_Question):
    """Shows a random few of `keys`, among which the user marks the wrong ones."""

    def __init__(self, parent: QWidget, session: Session, keys: Sequence[Key]) -> None:
        self.sample = KeyListModel(spot_check.draw_sample(keys))
        self.view = ThumbnailView(session, self.sample, marking="wrong")
        self.view.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
        super().__init__(parent, "Click each one that is wrong", self.view)
        self.resize(1050, 510)
        self._project, self._keys = session.project, keys
        self.stop_button = self._button(lambda: self._decide(Decision(wrong=self.view.chosen())))
        self.stop_button.setText("Accept none")
        self.accept_button = self._button(self._accept_rest)
        if selection := self.view.selectionModel():
            selection.selectionChanged.connect(lambda *_: self._update())
        self._update()

    def _accept_rest(self) -> None:
        self._decide(Decision(self._outcome.left, self.view.chosen()))

    def _update(self) -> None:
        sample, wrong = self.sample.keys, self.view.chosen()
        self._outcome = outcome = spot_check.judge_sample(self._project, self._keys, sample, wrong)
        unseen = len(self._keys) - len(sample)
        parts = [
            "Click each one that is on the wrong thing, turned, mirrored or far out. A point that is a "
            f"little off does not count. You have marked {len(wrong)} of {len(sample)}."
        ]
        if unseen:
            parts.append(f"That leaves {unseen} unseen. {wrong_ones(outcome.expected_wrong)}")
        if not outcome.passed:
            parts.append(
                f"That is {outcome.expected_wrong / unseen:.0%}, which is too many. "
                "Correct those that you marked, so that the model learns, and fit all again."
            )
        self.note.setText(" ".join(parts))
        self.accept_button.setText(f"Accept {len(outcome.left)}" + ("" if outcome.passed else " anyway"))
        self.accept_button.setEnabled(bool(outcome.left))
        (self.accept_button if outcome.passed and outcome.left else self.stop_button).setDefault(True)
