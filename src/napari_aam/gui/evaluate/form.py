"""Choosing what to evaluate, and how."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, ComboBox, SpinBox

from napari_aam.core.labels import Labels
from napari_aam.evaluation.identifiers import groupings
from napari_aam.gui.choosers import ask_folder, narrow
from napari_aam.gui.model.label_chooser import FILES, LabelChooser
from napari_aam.gui.model.training_form import TrainingForm
from napari_aam.gui.panel import Panel, form, row
from napari_aam.gui.status import PlainLabel

if TYPE_CHECKING:
    from napari_aam.evaluation.result import Evaluation

FOLDS, HELD_OUT, MODEL = "cross-validation", "a held-out set", "the current model"


class EvaluationForm:
    """`widgets` are the main choices, and `advanced` the rest."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._groupings = panel, list[str]()
        self.held_out: Labels | None = None
        self.source, self.settings = LabelChooser(panel, "Labels", apart=True), TrainingForm()
        self.kind = narrow(ComboBox(label="Test with", choices=[FOLDS, HELD_OUT, MODEL]))
        self.group = ComboBox(
            label="Group by",
            choices=lambda _: [("image", None), *((name, name) for name in self._groupings)],
            tooltip="What marks images as being of one subject. No subject is both trained on and tested. "
            "The prefix of fly7_left.jpg is fly7.",
        )
        self.folds = SpinBox(label="Folds", min=2, max=1000, value=5)
        self.start = ComboBox(label="Start", choices=[("find the object", "search"), ("its true box", "box")])
        self.compare = CheckBox(text="Compare all fitters")
        self._held_summary = PlainLabel("No held-out set yet.")
        self._held_choices = row(
            panel.button("Held-out folder…", self._ask_for_folder),
            panel.button("or file…", self._ask_for_file),
        )
        self.widgets = (
            self.source,
            form(self.kind, narrow(self.group)),
            self._held_choices,
            self._held_summary,
        )
        self.advanced = (form(self.folds, self.start, self.settings.preset), self.settings.advanced)
        self.kind.changed.connect(self._show)
        self.source.changed.connect(self._offer_groups)
        self._offer_groups()
        self._show()

    def work(self) -> Callable[[], Evaluation]:
        """A function that runs the evaluation with the present choices, for a worker thread."""
        labels, kind = self.source.labels(), self.kind.value
        options: dict[str, Any] = {"start": self.start.value, "fitters": "all" if self.compare.value else ()}
        if kind == MODEL:
            options["model"] = self._panel.workspace.require_model()
        else:
            options |= {"group": self.group.value, "folds": self.folds.value, **self.settings.options()}
        if kind == HELD_OUT:
            if self.held_out is None:
                raise ValueError("Choose the held-out folder or file: labelled images to test on.")
            options["test"] = self.held_out

        def evaluate() -> Evaluation:
            from napari_aam.evaluation.validation import evaluate

            return evaluate(labels, **options)

        return evaluate

    def open_held_out(self, path: Path) -> None:
        def read() -> Labels:
            from napari_aam.project.sources import read_training_labels

            return read_training_labels(path, auditing=True)

        self._panel.status.run("Reading landmarks", read, lambda labels: self._hold_out(labels, path.name))

    def _hold_out(self, labels: Labels, origin: str) -> None:
        self.held_out, self.kind.value = labels, HELD_OUT
        self._held_summary.setText(f"{origin}: {len(labels)} to test on")

    def _ask_for_folder(self) -> None:
        if path := ask_folder(self._panel, "Open a folder of held-out images and landmarks"):
            self.open_held_out(path)

    def _ask_for_file(self) -> None:
        from napari_aam.gui.exchange.importing import ask_import

        if (labels := ask_import(self._panel)) is not None:
            self._hold_out(labels, "Imported")

    def _offer_groups(self) -> None:
        labels = self.source.file_labels
        self._groupings = groupings(labels) if labels and self.source.kind.value == FILES else []
        self.group.reset_choices()

    def _show(self) -> None:
        kind = self.kind.value
        self._held_choices.visible = kind == HELD_OUT
        self._held_summary.setVisible(kind == HELD_OUT)
        self.folds.enabled = kind == FOLDS
        for widget in (self.group, self.settings.preset, self.settings.advanced):
            widget.enabled = kind != MODEL
