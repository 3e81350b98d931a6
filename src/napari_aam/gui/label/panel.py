"""The Label panel, which opens and closes projects."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Points
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent

from napari_aam.core.labels import Labels
from napari_aam.core.words import plural
from napari_aam.gui.choosers import ask_folder
from napari_aam.gui.exchange.importing import ask_import
from napari_aam.gui.label.editor import ProjectEditor
from napari_aam.gui.label.opening import (
    OpenedProject,
    folder_of,
    locate_all,
    open_blind_repeat,
    project_and_key,
    save_planes,
)
from napari_aam.gui.label.restoring import offer_backup, open_or_offer_backup
from napari_aam.gui.label.review import source_files
from napari_aam.gui.panel import Panel, row
from napari_aam.gui.planes import Plane, displayed_axes, planes_of
from napari_aam.gui.results import is_input
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.threads import ThreadWorker
from napari_aam.gui.warming import warm_up
from napari_aam.gui.workspace import Review
from napari_aam.images.file_types import is_image
from napari_aam.images.reading import ImageFile
from napari_aam.images.unread import unread_kind
from napari_aam.labelling.session import Session
from napari_aam.project.exchange import to_labels
from napari_aam.project.records import Key
from napari_aam.project.restoring import list_backups
from napari_aam.project.store import Project

# Background tasks start this much later, so that they do not slow the drawing of the next image.
PAINTING_MILLISECONDS = 100
_WELCOME = (
    "Open a folder of images, or drop one here.\n\nClick the landmarks on the first image and press Enter. "
    "From then on the model proposes them, and you correct it.\n\nEvery edit is saved at once, in a file "
    "in that folder, and can be undone."
)


class LabelPanel(Panel):
    """Opens projects. While one is open, `editor` shows and edits it."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.editor: ProjectEditor | None = None
        self._offer: Path | None = None
        self._in_view = True
        self.open_button = self.button("Open folder…", self._ask_folder)
        self.import_button = self.button("Import…", self.import_file, "Import labels from another tool")
        self.export_button = self.button("Export…", self._export, "TPS, CSV, .pts and more")
        self.offer_button = self.button("", lambda: self.import_file(self._offer))
        self.layer_button = self.button(
            "Label the Image layer…", self.open_layer, "Start from what is open in napari"
        )
        self.back_button = self.button("Back to the main labels", self._stop_relabelling)
        self._blind = PlainLabel()
        self._welcome = PlainLabel(_WELCOME)
        self._buttons = row(self.open_button, self.import_button, self.export_button)
        self.add(
            self._buttons, self._blind, self.back_button, self.offer_button, self._welcome, self.layer_button
        )
        for button in (*self._buttons, self.back_button, self.offer_button, self.layer_button):
            button.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(True)
        self._scroll.installEventFilter(self)
        self.workspace.open_requested.connect(self._open_in_front)
        self.workspace.import_requested.connect(self._import_missing)
        self.workspace.showing_changed.connect(self._make_way)
        self.in_view_changed.connect(self._set_in_view)
        self.workspace.layer_owners.add(self)
        self.workspace.review_requested.connect(self.review)
        self.viewer.layers.events.inserted.connect(self._offer_dropped_file)
        # A list, so that these can still be reached once Qt has destroyed the widget.
        opened: list[Project | Session] = []
        self._open = opened
        self.destroyed.connect(lambda: _close(opened))
        self._show_state()
        self._offer_dropped_file()
        warm_up()

    def open_path(self, path: Path) -> None:
        """Open a folder, the folder of an image or a video, or an annotation file."""
        with self.status.reporting():
            if path.is_file() and is_image(path, videos=True):
                folder, key = project_and_key(path)
                self.open_folder(folder, lambda editor: _go_to_file(editor.session, key))
            elif path.is_file() and (kind := unread_kind(path)):
                raise ValueError(f"Cannot open {path.name}: {kind.refusal}")
            elif path.is_file():
                self.import_file(path)
            else:
                self.open_folder(path)

    def open_folder(
        self, folder: Path, then: Callable[[ProjectEditor], None] | None = None, auto_import: bool = True
    ) -> None:
        if not Path(folder).is_dir():
            raise ValueError(f"There is no folder {folder}.")
        open_or_offer_backup(self, Path(folder), auto_import, partial(self._show, then=then))

    def restore(self) -> None:
        """Close the project, which backs it up, and open it again as it was at a backup."""
        if self.editor:
            folder = self.editor.session.project.folder
            self.close_project()
            if not offer_backup(self, folder, self._show):
                reason = "Nothing was restored." if list_backups(folder) else "There is no backup yet."
                self.open_folder(folder, lambda _: self.status.say(reason))

    def review(self, review: Review) -> None:
        """Open fits for correction. Planes that come from no file are saved as one first."""
        planes, layer = review.planes, review.planes[0].layer

        def open_files(files: Sequence[ImageFile]) -> None:
            folder, keys = locate_all(files)

            def store(editor: ProjectEditor) -> None:
                editor.bulk.review(review, keys, keys[shown])
                layer.visible = False
                self.workspace.review_opened.emit()

            self.open_folder(folder, store)

        def open_or_save(files: Sequence[ImageFile] | None) -> None:
            if files:
                open_files(files)
                return
            self.status.say(
                "Nothing was stored, as that needs a folder. Press Correct in the Fit panel again."
            )
            frames = range(len(planes))
            self._offer_to_save(planes, lambda file: open_files([ImageFile(file, frame=at) for at in frames]))

        self.bring_to_front()
        on_screen = planes[0].at(self.viewer.dims.point)
        shown = planes.index(on_screen) if on_screen in planes else 0
        self.status.run("Opening", lambda: source_files(planes), open_or_save)

    def labels_in(self, layer: Points) -> Labels | None:
        """The layer shows one object of the project, so saving it saves all that are finished."""
        if self.editor is None or layer not in self.editor.layers.all:
            return None
        if not len(labels := to_labels(self.editor.session.project)):
            raise ValueError("No image is finished yet. Accept one with Enter, or use Export for proposals.")
        return replace(
            labels, notes=(f"It has the project's {plural(len(labels), 'finished object')}.", *labels.notes)
        )

    def open_layer(self) -> None:
        """Label the folder that an Image layer came from. One with no file is saved to a folder first."""
        layers = [layer for layer in self.viewer.layers if is_input(layer)]
        if not layers:
            raise ValueError("There is no Image layer. Open a folder instead.")
        active = self.viewer.layers.selection.active
        layer = active if active in layers else layers[-1]

        def open_file(path: Path) -> None:
            layer.visible = False
            self.open_path(path)

        if (source := layer.metadata.get("path") or layer.source.path) and Path(source).exists():
            open_file(Path(source))
        else:
            self._offer_to_save(planes_of(layer, displayed_axes(self.viewer)), open_file)

    def import_file(self, path: Path | None = None) -> None:
        """Show the labels in a file over their images, and store them if the user agrees."""
        folder = self.editor.session.project.folder if self.editor else None
        if (labels := ask_import(self, path, folder)) is None:
            return
        if path is not None and path == self._offer:
            self._offer = None
            self._show_state()
        if self.editor and any(Path(image).resolve().is_relative_to(folder or "") for image in labels.images):
            self.editor.bulk.import_labels(labels)
        else:
            self.open_folder(
                folder_of(labels), lambda editor: editor.bulk.import_labels(labels), auto_import=False
            )

    def close_project(self) -> None:
        if editor := self.editor:
            self.status.cancel()
            self.editor = self.workspace.editor = self._offer = None
            editor.release()
            _close(self._open)
            editor.hide()
            editor.deleteLater()
            self._show_state()

    def event(self, event: QEvent | None) -> bool:
        # napari closes a dock by taking its widget out, with no close event.
        if event is not None and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.status.cancel()
            self.close_project()
        return super().event(event)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        # After any click in the panel, its scroll area would keep the arrow keys from the points.
        if event is not None and event.type() == QEvent.Type.KeyPress:
            event.ignore()
            return True
        return False

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.status.cancel()
        self.close_project()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (path := _dropped(event)):
            event.acceptProposedAction()
            QTimer.singleShot(0, lambda: self.open_path(path))

    def _open_in_front(self, path: Path, labeller: str) -> None:
        self.bring_to_front()
        if labeller:
            self.status.run("Opening", lambda: open_blind_repeat(path, labeller), self._show)
        else:
            self.open_path(path)

    def _import_missing(self, labels: Labels, then: Callable[[], None]) -> None:
        with self.status.reporting():
            self.open_folder(folder_of(labels), lambda editor: editor.bulk.import_missing(labels, then))

    def _set_in_view(self, in_view: bool) -> None:
        self._in_view = in_view
        self._make_way()

    def _make_way(self) -> None:
        if self.editor:
            self.editor.set_hidden(bool(self.workspace.showing) and not self._in_view)

    def _offer_to_save(self, planes: Sequence[Plane], then: Callable[[Path], None]) -> None:
        if folder := ask_folder(self, "Labels are kept beside image files. Save the images in"):
            self.status.run("Saving images", lambda: save_planes(planes, folder), then)

    def _show(self, opened: OpenedProject, then: Callable[[ProjectEditor], None] | None = None) -> None:
        self.close_project()
        self._open += [opened.main, opened.project]
        background = partial(ThreadWorker, delay=PAINTING_MILLISECONDS)
        try:
            self._open.append(session := Session(opened.project, ThreadWorker, background))
        except (ValueError, OSError):
            _close(self._open)
            raise
        self.editor, self._offer = ProjectEditor(self.viewer, session, self.status, opened.main), opened.offer
        self.workspace.editor = self.editor
        self.editor.bulk.restore_requested.connect(lambda: QTimer.singleShot(0, self.restore))
        if opened.offer:
            session.changed.connect(self._withdraw_offer)
        self.add(self.editor, stretch=1)
        self._show_state()
        self.status.say(" ".join(opened.notes))
        if then:
            then(self.editor)

    def _stop_relabelling(self) -> None:
        if self.editor:
            self.open_folder(self.editor.session.project.folder)

    def _ask_folder(self) -> None:
        start = self.editor.session.project.folder.parent if self.editor else None
        if folder := ask_folder(self, "Open a folder of images", start):
            self.open_folder(folder)

    def _export(self) -> None:
        if self.editor:
            self.editor.bulk.export()

    def _offer_dropped_file(self, event: Any = None) -> None:
        """Offer to import an annotation file that was dropped on napari, and so opened as plain layers."""
        for layer in self.viewer.layers if event is None else [event.value]:
            if file := layer.metadata.get("landmark_file"):
                self._offer = Path(file)
                self._show_state()

    def _withdraw_offer(self) -> None:
        if self.editor and len(self.editor.session.landmarks):
            self._offer = None
            self._show_state()
            self.editor.session.changed.disconnect(self._withdraw_offer)

    def _show_state(self) -> None:
        self._welcome.setVisible(self.editor is None)
        self.layer_button.native.setVisible(self.editor is None)
        labeller = self.editor.session.project.labeller if self.editor else ""
        self._blind.setText(f"Labelling blind as {labeller}")
        self._blind.setVisible(bool(labeller))
        self.back_button.native.setVisible(bool(labeller))
        self._buttons.native.setVisible(not labeller)
        self.export_button.enabled = self.editor is not None
        self.offer_button.native.setVisible(self._offer is not None)
        name = self._offer.name[-30:].replace("&", "&&") if self._offer else ""
        self.offer_button.native.setText(f"Import the labels in {name}…")


def _close(opened: list[Project | Session]) -> None:
    while opened:
        opened.pop().close()


def _go_to_file(session: Session, key: Key) -> None:
    """Go to the file of `key`, unless the session has resumed on one of its frames."""
    if session.key.path != key.path:
        session.navigator.go(key)


def _dropped(event: QDropEvent) -> Path | None:
    data = event.mimeData()
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None) if data else None
