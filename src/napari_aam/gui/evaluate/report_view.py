"""A report, one section at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from magicgui.widgets import ComboBox
from qtpy.QtWidgets import QWidget

from napari_aam.core.labels import Labels
from napari_aam.core.words import plural
from napari_aam.evaluation.identifiers import PLACE
from napari_aam.gui.choosers import narrow
from napari_aam.gui.evaluate.inspector import LabelComparison, LabelInspector
from napari_aam.gui.evaluate.table import ReportTableView
from napari_aam.gui.panel import Panel, lay_out_column
from napari_aam.gui.planes import Plane
from napari_aam.gui.plot import Plot
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.style import LayerName
from napari_aam.project.records import Origin

if TYPE_CHECKING:
    from napari_aam.evaluation.report import Report
    from napari_aam.evaluation.result import Evaluation

_TITLES = {
    "fitters": "Errors",
    "objects": "Missed and extra objects",
    "landmarks": "Error by landmark",
    "measurements": "Measurements",
    "images": "Worst images",
    "suspects": "Suspect labels",
    "learning": "Learning curve",
    "repeatability": "Repeatability",
}
_EMPTY_SECTION_TEXTS = {
    "measurements": "There are none. Define them in the Label panel, under Scheme > Measurements.",
    "objects": "These are counted where images hold several objects, and the fits start from a search.",
    "learning": "Would more labels help? This trains again on a half, a quarter and so on of them.",
    "repeatability": "None of these images has been labelled twice. Start under “Label again, blind”.",
}
_WITH_IMAGES = ("images", "suspects", "objects")
_IN_PROJECT = "The Label panel now has these labels. Press Repair or drag the points, and export there."


class ReportView(QWidget):
    """Shows the report's chosen `section`. The panel puts that ComboBox among its own controls."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel = panel
        self.report: Report | None = None
        self._line: int | None = None
        self._repaired: set[int] = set()
        self.section = narrow(ComboBox(label="Show", choices=[(text, key) for key, text in _TITLES.items()]))
        self.finding, self.advice = PlainLabel(), PlainLabel()
        self.plot, self.table, self.inspector = (
            Plot(panel.viewer, "Evaluation", height=220),
            ReportTableView(),
            LabelInspector(panel),
        )
        self.repair_button = panel.button("Repair", self.repair)
        self.open_button = panel.button("Repair in the Label panel", self.open_in_label_panel)
        lay_out_column(
            self,
            self.finding,
            self.plot,
            self.table,
            self.table.detail,
            self.advice,
            self.repair_button,
            self.open_button,
        )
        self.section.changed.connect(self._show_section)
        self.table.chosen.connect(self.choose)

    def show_report(self, report: Report) -> None:
        if not self.report or report.evaluation is not self.report.evaluation:
            self._repaired.clear()
        self.report = report
        self._show_section()

    def choose(self, line: int) -> None:
        """Go to the image on a `line` of the table."""
        if not self.report or self.section.value not in _WITH_IMAGES:
            return
        comparison, self._line = self._comparison(self.report, line), None
        self._panel.status.say("")
        self._hide_buttons()
        with self._panel.status.reporting():
            self.inspector.show(comparison)
            if self.section.value == "objects":
                self.advice.setText(_faults_in(self.report.evaluation, line))
            elif self.section.value == "suspects":
                suspect, self._line = self.report.suspects[line], line
                self.advice.setText(suspect.advice)
                if suspect.repair is not None and not isinstance(comparison.place, Plane):
                    (self.repair_button if self.inspector.in_project else self.open_button).visible = True

    def repair(self) -> None:
        """Apply the suggested points of the chosen suspect, in the Label panel's project."""
        assert self.report and self._line is not None
        suspect = self.report.suspects[self._line]
        self.inspector.repair(Origin.MODEL if suspect.by_model else Origin.PERSON)
        self._repaired.add(self._line)
        self.table.cells.layoutChanged.emit()
        self._panel.status.say(f"Repaired {suspect.name}. Undo is in the Label panel.")
        self._hide_buttons()

    def open_in_label_panel(self) -> None:
        """Put the labels in a project, and come back to the chosen suspect there."""
        assert self.report and self._line is not None
        report, line = self.report, self._line

        def resume() -> None:
            if self.report is report and self.section.value == "suspects":
                self._panel.bring_to_front()
                self.choose(line)
                if self.inspector.in_project:
                    self._panel.status.say(_IN_PROJECT)

        self._panel.workspace.import_in_label_panel(report.evaluation.labels, resume)
        self.inspector.clear()
        self._hide_buttons()

    def _hide_buttons(self) -> None:
        self.repair_button.visible = self.open_button.visible = False

    def _comparison(self, report: Report, line: int) -> LabelComparison:
        if self.section.value == "objects":
            detection = report.evaluation.detections[line]
            label = report.evaluation.experiment.labels.select(detection.rows[:1].tolist())
            return LabelComparison(label, _place_of(label), detection.extras, LayerName.EXTRA_FINDS, ())
        suspect = report.suspects[line] if self.section.value == "suspects" else None
        row = suspect.row if suspect else int(report.worst[line])
        label = report.evaluation.labels.select([row])
        place = _place_of(label)
        if suspect and suspect.repair is not None:
            return LabelComparison(label, place, suspect.repair, LayerName.SUGGESTED, suspect.landmarks)
        return LabelComparison(label, place, report.evaluation.shapes()[row], LayerName.EVALUATED, ())

    def _show_section(self) -> None:
        if not self.report:
            return
        name, section = self.section.value, self.report.sections.get(self.section.value)
        self.inspector.clear()
        self.finding.setText(section.finding if section else _EMPTY_SECTION_TEXTS[name])
        self.plot.setVisible(bool(section and section.draw))
        self.table.setVisible(listed := bool(section and section.table.rows))
        self.table.detail.hide()
        self.advice.setVisible(listed and name in _WITH_IMAGES)
        self.advice.setText("Click a row to see it. The arrow keys move through the rows.")
        self._hide_buttons()
        if section and name == "suspects":
            self.table.show_table(section.table, columns=3, struck=self._repaired)
        elif section:
            self.table.show_table(section.table)
        if section and section.draw:
            with self.plot.drawing() as figure:
                section.draw(figure.subplots())


def _place_of(label: Labels) -> Any:
    return label.column(PLACE)[0] or label.images[0]


def _faults_in(evaluation: Evaluation, line: int) -> str:
    """What the search of one image missed, and what it found besides."""
    detection = evaluation.detections[line]
    names = [
        evaluation.names[row] for row in evaluation.rows.searchsorted(detection.rows[: detection.missed])
    ]
    missed = f"The search missed {'; '.join(names)}." if names else "The search missed nothing here."
    return missed + f" The rings mark {plural(detection.extra, 'extra find')}." * bool(detection.extra)
