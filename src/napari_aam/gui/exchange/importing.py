"""The Import dialog: the landmarks on their images, before anything is stored."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from napari_aam.core.labels import Labels
from napari_aam.formats.conventions import Convention
from napari_aam.formats.document import FormatError
from napari_aam.formats.options import CHOICES, Options
from napari_aam.formats.registry import READERS, SUFFIXES
from napari_aam.gui.choosers import ask_file, ask_folder
from napari_aam.gui.exchange.buttons import closing_buttons, side_button
from napari_aam.gui.exchange.column_list import ColumnList
from napari_aam.gui.exchange.import_preview import ImportPreview, preview_import
from napari_aam.gui.exchange.landmark_view import LandmarkView, load_preview_image
from napari_aam.gui.status import PlainLabel, StatusLine
from napari_aam.gui.threads import widget_tasks

_WORDS = {
    "y": ("y counts", "down from the top", "up from the bottom"),
    "axes": ("Order", "x, then y", "y, then x"),
    "exif": ("Photographs", "labelled as stored", "labelled as their tag turns them"),
    "units": ("Numbers are", "pixels", "lengths, such as mm"),
}


def ask_import(parent: QWidget, path: Path | None = None, folder: Path | None = None) -> Labels | None:
    """The labels that a person has seen and accepted, each with its image. `folder` is the open project's."""
    kinds = f"Landmarks ({' '.join(f'*{end} *{end.upper()}' for end in sorted(SUFFIXES))});;All files (*)"
    chosen = path or ask_file(
        parent, "Import landmarks (of a file for each image, pick any one)", kinds, folder
    )
    if chosen is None:
        return None
    dialog = ImportDialog(parent, Path(chosen), folder, with_siblings=path is None)
    labels = dialog.labels if dialog.exec() else None
    dialog.deleteLater()
    return labels


class ImportDialog(QDialog):
    def __init__(
        self, parent: QWidget | None, path: Path, folder: Path | None = None, with_siblings: bool = False
    ) -> None:
        super().__init__(parent)
        self._path, self._project, self._with_siblings = path, folder, with_siblings
        self._images: Path | None = None
        self._preview: ImportPreview | None = None
        self._answers: dict[str, str] = {}
        self._row = 0
        self.status, self.landmark_view, self.summary, self.caption = (
            StatusLine(),
            LandmarkView(),
            PlainLabel(),
            PlainLabel(),
        )
        self._image_tasks = widget_tasks(self, self._show_unreadable)
        self.notes = QPlainTextEdit()
        self.notes.setReadOnly(True)
        self.choices = {option: QComboBox() for option in CHOICES}
        self.kind, self.base, self.scale, self.siblings = QComboBox(), QComboBox(), QLineEdit(), QCheckBox()
        self.sheet, self.columns = QComboBox(), ColumnList()
        self.confirmation = QCheckBox("It is right as shown")
        self.base.addItems(["automatic", "0 (BoneFinder, VXL)", "1 (ibug, menpo)"])
        self.scale.setPlaceholderText("such as 0.1")
        self.previous = side_button("Previous", partial(self._step, -1))
        self.next = side_button("Next", partial(self._step, 1))
        self.find_images = side_button("Find images…", self._ask_images)
        self.import_button = QPushButton("Import", self)
        self._lay_out()
        for option, box in self.choices.items():
            box.setPlaceholderText("Choose…")
            for choice, words in zip(CHOICES[option], _WORDS[option][1:], strict=True):
                box.addItem(words, choice)
            box.activated.connect(partial(self._answer, option))
        for signal in (self.kind.activated, self.base.activated, self.siblings.clicked, self.columns.changed):
            signal.connect(self._load)
        self.sheet.activated.connect(self._change_sheet)
        self.confirmation.toggled.connect(self._refresh_controls)
        self.scale.textEdited.connect(self._load)
        self.status.busy_changed.connect(self._refresh_controls)
        self.finished.connect(self._stop)
        self._load()

    @property
    def labels(self) -> Labels | None:
        """What Import would take, or None while a question or an error remains."""
        ready = self._preview and not (self.status.busy or self.status.failed or self._unanswered)
        is_sure = self.confirmation.isChecked() or not self._doubt
        return self._preview.labels if self._preview and ready and is_sure else None

    def use_images(self, folder: Path) -> None:
        self._images = folder
        self._load()

    @property
    def _unanswered(self) -> list[str]:
        return (
            [name for name in self._preview.questions if name not in self._answers] if self._preview else []
        )

    @property
    def _doubt(self) -> str:
        """What the person must confirm or change before importing."""
        if self._preview and self._preview.misplaced:
            return f"The points do not seem to sit on their images. {self._preview.misplaced}"
        if self._preview and self._preview.unclear:
            return f"Check the columns: {self._preview.unclear.question}."
        return ""

    def _lay_out(self) -> None:
        self.setWindowTitle(f"Import {self._path.name}")
        self.resize(1000, 640)
        self._form = QFormLayout()
        self._form.addRow("Sheet", self.sheet)
        self._form.addRow("Kind", self.kind)
        for option, box in self.choices.items():
            self._form.addRow(_WORDS[option][0], box)
        self._form.addRow("One pixel is", self.scale)
        self._form.addRow("Counted from", self.base)
        buttons = closing_buttons(self.import_button, self.accept, self.reject)
        browsing, left, right, both = QHBoxLayout(), QVBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        browsing.addWidget(self.caption, 1)
        browsing.addWidget(self.previous)
        browsing.addWidget(self.next)
        left.addWidget(self.landmark_view, 1)
        left.addLayout(browsing)
        right.addWidget(self.summary)
        right.addWidget(self.siblings)
        right.addLayout(self._form)
        right.addWidget(self.columns, 300)
        for widget in (self.find_images, self.status, self.confirmation):
            right.addWidget(widget)
        right.addWidget(self.notes, 100)
        right.addStretch(1)
        right.addWidget(buttons)
        both.addLayout(left, 5)
        both.addLayout(right, 3)
        self.siblings.hide()

    def _load(self, *_: object) -> None:
        whole, is_reshaped = (
            self.siblings.isChecked(),
            self.sender() in (self.siblings, self.sheet, self.columns),
        )
        self.confirmation.setChecked(False)
        if self.sender() is self.columns and self._preview and self._preview.unclear:
            # The person has seen the doubtful roles, so those that were left alone stay.
            self.columns.chosen = {**self._preview.unclear.answers, **self.columns.chosen}
        text = self.scale.text().strip().replace(",", ".") if self._answers.get("units") != "pixels" else ""
        try:
            options = Options(
                self._format if whole else None,
                self._images,
                scale=float(text) if text else None,
                base=(None, 0, 1)[self.base.currentIndex()],
                kind=self.kind.currentText() if self.kind.count() > 1 and not is_reshaped else None,
                columns=dict(self.columns.chosen) or None,
                sheet=self.sheet.currentText() or None,
            )
        except ValueError:
            self.status.cancel()
            self.status.say("The length of one pixel is a number above 0.", failed=True)
            self._refresh_controls()
            return
        answers: dict[str, Any] = self._answers
        path, self._preview = self._path.parent if whole else self._path, None
        self.status.run(
            "Reading", partial(preview_import, path, replace(options, **answers), self._project), self._show
        )

    def _change_sheet(self) -> None:
        self.columns.chosen.clear()
        self._load()

    def _answer(self, option: str, index: int) -> None:
        self._answers[option] = self.choices[option].itemData(index)
        if self._preview is None or self._unanswered or self._preview.misplaced or option == "units":
            # With this answer, the images may settle the rest.
            self._load()
            return
        convention = Convention(**{**self._preview.convention._asdict(), **self._answers})
        self.status.run("Reading", partial(self._preview.read_as, convention), self._show)

    def _ask_images(self) -> None:
        if folder := ask_folder(self, "The folder that holds the images", self._path.parent):
            self.use_images(folder)

    def _show(self, preview: ImportPreview | FormatError) -> None:
        if isinstance(preview, FormatError):
            self.columns.display(preview.columns)
            self.status.say(preview.brief or str(preview), failed=True)
            self.notes.clear()
            self._step(0)
            self._refresh_controls()
            return
        self._preview, self._format = preview, preview.format
        if preview.siblings > 1 and self.siblings.isHidden():
            self.siblings.setText(f"All {preview.siblings} {self._path.suffix} files in its folder")
            self.siblings.show()
            if self._with_siblings:
                self.siblings.setChecked(True)
                self.kind.clear()
                self._load()
                return
        self.summary.setText(preview.summary)
        doubted = (
            [int(str(span).partition("-")[0]) - 1 for span in preview.unclear.answers]
            if preview.unclear
            else []
        )
        self.columns.display(preview.source.columns, min(doubted, default=None))
        self.sheet.clear()
        self.sheet.addItems(preview.source.sheets)
        self.sheet.setCurrentText(preview.source.sheet or "")
        self.kind.clear()
        self.kind.addItems(preview.source.kinds)
        self.kind.setCurrentText(preview.source.raw.kind)
        for option, box in self.choices.items():
            box.setCurrentIndex(
                -1 if option in self._unanswered else box.findData(getattr(preview.convention, option))
            )
        self.notes.setPlainText("\n\n".join(preview.labels.notes if preview.labels else ()))
        if preview.problem:
            self.status.say(preview.problem, failed=True)
        elif self._unanswered:
            self.status.say(
                "This file can be read in several ways. Choose the one that puts the points in place."
            )
        elif self._doubt:
            self.status.say(f"{self._doubt} Change the choices above, or confirm.")
        else:
            self.status.say("Check that the points are in place. Nothing is stored until you press Import.")
        if preview.misplaced_row is not None:
            self._row = preview.misplaced_row
        self._step(0)
        self._refresh_controls()

    def _refresh_controls(self, *_: object) -> None:
        preview = self._preview
        self.import_button.setEnabled(self.labels is not None)
        self.confirmation.setVisible(bool(self._doubt))
        self.notes.setVisible(bool(self.notes.toPlainText()))
        for button in (self.previous, self.next):
            button.setEnabled(bool(preview and preview.labels and len(preview.labels) > 1))
        if preview is None and self.summary.text():
            return  # The rows stay as they are while the file is read again.
        wanted = {
            self.sheet: self.sheet.count() > 1,
            self.kind: preview and len(preview.source.kinds) > 1,
            self.choices["y"]: preview,
            self.choices["axes"]: preview,
            self.choices["exif"]: preview and preview.importer.has_tags,
            self.choices["units"]: preview
            and (preview.source.raw.maybe_aligned or preview.misplaced or "units" in self._answers),
            self.scale: preview and preview.convention.units == "physical",
            self.base: preview and READERS[preview.format].uses_base,
        }
        for field, shown in wanted.items():
            for widget in (field, self._form.labelForField(field)):
                if widget is not None:
                    widget.setVisible(bool(shown))
        self.find_images.setVisible(preview is not None)

    def _step(self, step: int) -> None:
        labels = self._preview.labels if self._preview else None
        if labels is None:
            self._image_tasks.cancel()
            self.landmark_view.clear()
            self.caption.clear()
            return
        self._row = row = (self._row + step) % len(labels)
        image = labels.images[row]
        self.caption.setText(f"{row + 1} of {len(labels)}: {Path(str(image)).name}")
        self._image_tasks.start_next(
            "read",
            partial(load_preview_image, image),
            lambda thumbnail: self.landmark_view.display(thumbnail, labels.shapes[row], labels.scheme),
        )

    def _show_unreadable(self, error: Exception) -> None:
        self.landmark_view.clear()
        self.caption.setText(str(error))

    def _stop(self) -> None:
        self._image_tasks.cancel()
        self.status.cancel()
