"""The part of the Label panel that exists while a project is open."""

from collections.abc import Callable
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QResizeEvent
from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from napari_aam.gui.label import hints
from napari_aam.gui.label.bulk_actions import BulkActions
from napari_aam.gui.label.commands import commands
from napari_aam.gui.label.frame_strip import FrameStrip
from napari_aam.gui.label.gallery import Gallery
from napari_aam.gui.label.image_list import ImageList
from napari_aam.gui.label.keys import bind_keys, key_sheet, menu_of
from napari_aam.gui.label.landmark_list import LandmarkList
from napari_aam.gui.label.layers import SessionLayers
from napari_aam.gui.label.magnifier import Magnifier
from napari_aam.gui.label.morphometry import MorphometryTools
from napari_aam.gui.label.mouse import MouseGestures
from napari_aam.gui.label.reference import ReferenceImage
from napari_aam.gui.label.search_line import SearchLine
from napari_aam.gui.label.sharing import WorkspaceSharing
from napari_aam.gui.label.tracing import CurveTools
from napari_aam.gui.label.verdicts import model_warning
from napari_aam.gui.status import PlainLabel, StatusLine
from napari_aam.gui.style import ERROR_TEXT, text_style
from napari_aam.gui.workspace import workspace_of
from napari_aam.labelling.session import Session
from napari_aam.project.records import Key
from napari_aam.project.store import Project


class ProjectEditor(QWidget):
    """Joins a session to the canvas, the lists, the keys and the other panels."""

    def __init__(self, viewer: ViewerModel, session: Session, status: StatusLine, main: Project) -> None:
        """`main` holds the main labels. It is the session's project, except during a blind repeat."""
        super().__init__()
        self.viewer, self.session, self.status = viewer, session, status
        workspace = workspace_of(viewer)
        self._sharing = WorkspaceSharing(session, workspace)
        self.layers, self.magnifier = SessionLayers(viewer, session), Magnifier(self)
        self.mouse = MouseGestures(self.layers, self.magnifier, self.perform)
        self.reference, self.landmarks = ReferenceImage(session, main), LandmarkList(session)
        self.images = ImageList(session, self.perform)
        self.frame_strip, self._frame_row = FrameStrip(session, self.perform), QWidget()
        self.bulk = BulkActions(session, self.images, status, workspace)
        self.search_line = SearchLine(session.assistant.searches, status)
        self.gallery: Gallery | None = None
        self.buttons: dict[str, QPushButton] = {}
        self.title, self.details, self.model_state = PlainLabel(), PlainLabel(), PlainLabel()
        self.warning = PlainLabel()
        self.warning.setStyleSheet(text_style(ERROR_TEXT))
        self.curves = CurveTools(self.layers, self.mouse, self, self.perform)
        self.morphometry = MorphometryTools(self, self.layers, self.bulk, self.edit)
        self._menus = commands(
            self.layers,
            self.mouse,
            self.curves,
            self.landmarks,
            self.images,
            self.bulk,
            self.morphometry,
            self.show_keys,
            self.show_gallery,
        )
        self._keys = key_sheet(self, self._menus)
        self._lay_out()
        for source in (session, self.layers):
            source.said.connect(self._say)
            source.failed.connect(status.complain)
        self.search_line.cancel_button.clicked.connect(lambda: self.perform(self._cancel_searches))
        self.layers.made.connect(self._bind)
        self.mouse.measured.connect(lambda ends: self.perform(lambda: self.bulk.set_scale(ends)))
        self.mouse.tool_changed.connect(self._update_texts)
        self.landmarks.doubleClicked.connect(lambda: self.perform(self.landmarks.rename))
        session.changed.connect(self._update_texts)
        session.learned.connect(self._update_texts)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.tick)
        self._timer.start(300)
        viewer.canvas.overlays.text.font_size = hints.FONT_SIZE
        viewer.canvas.overlays.text.position = "bottom_left"
        viewer.canvas.events.size.connect(self._update_texts)
        session.moved.emit()
        session.changed.emit()

    def release(self) -> None:
        """Disconnect from the viewer and close the session. Every edit is already on disk."""
        self._timer.stop()
        self.viewer.canvas.events.size.disconnect(self._update_texts)
        with self.status.reporting():
            self.layers.image.save_contrast()
            self.share_edits()
        self.mouse.close()
        self.layers.close()
        self.session.close()
        self.viewer.canvas.overlays.text.visible = False
        if self.gallery:
            self.gallery.close()
        self.morphometry.close()
        self._keys.close()

    def perform(self, action: Callable[[], Any]) -> None:
        """Run a command or a gesture, and show any error. It is ignored while a worker is writing."""
        if self.bulk.is_writing:
            return
        self.set_hidden(False)  # A key must not change points that cannot be seen.
        if not self.status.busy:
            self.status.say("")
        if self.viewer.layers.selection.active not in self.layers.all:
            self.layers.activate()
        try:
            action()
        except (ValueError, OSError) as error:
            self.status.complain(error)
            # A drag that could not be saved must not stay on screen as if it had been.
            self.layers.draw()
            if not self.isVisible():
                self._show_hint(str(error))

    def edit(self, action: Callable[[], Any]) -> None:
        """Run an action for another panel, which shows any error itself."""
        if self.bulk.is_writing:
            raise ValueError("Wait for the Label panel's job, or cancel it.")
        action()
        self.layers.activate()

    def select_landmark(self, index: int | None) -> None:
        self.session.current.select(index)
        self.layers.activate()

    def set_hidden(self, hidden: bool) -> None:
        """Take the overlays and the hint off the canvas, or bring them back."""
        if hidden != self.layers.hidden:
            self.layers.set_hidden(hidden)
            self._update_texts()

    def share_edits(self) -> None:
        self._sharing.share_now()

    def tick(self) -> None:
        """Show what other windows and workers have written, and update the labels of the other panels."""
        if self.bulk.is_writing:
            return
        with self.status.reporting():
            self.session.navigator.sync()
            self.layers.image.save_contrast()
            self._show_frame_row()
            self.search_line.follow()
            if self.model_state.text() != hints.model_state(self.session):
                self._update_texts()
            self._sharing.share_labels()

    def show_keys(self) -> None:
        self._keys.show()

    def show_gallery(self) -> None:
        def jump(key: Key) -> None:
            self.perform(lambda: self.session.navigator.go(key))
            if self.gallery:
                self.gallery.hide()

        def set_status(keys: list[Key], status: Any) -> None:
            self.perform(lambda: self.bulk.set_status(keys, status))

        self.gallery = self.gallery or Gallery(self, self.session, self.images.model, jump, set_status)
        self.gallery.show()
        self.gallery.raise_()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.landmarks.fit_height()

    def _lay_out(self) -> None:
        self.title.setStyleSheet("font-weight: bold")
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.robust = QCheckBox("Fit through occlusions")
        self.robust.setToolTip("For objects that are partly covered. Slower.")
        self.robust.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.robust.setChecked(self.session.assistant.robust)
        self.robust.toggled.connect(lambda on: self.perform(lambda: self.session.assistant.set_robust(on)))
        by_title = {command.title: command for menu in self._menus.values() for command in menu}

        def button(text: str, title: str = "") -> QPushButton:
            made = self.buttons[text] = QPushButton(text)
            made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            if text in self._menus:
                made.setMenu(menu_of(self, self._menus[text], self.perform))
            else:
                command = by_title[title or text]
                made.setToolTip(f"{command.title} ({command.key_text})")
                made.clicked.connect(lambda: self.perform(command.action))
            return made

        strip = QHBoxLayout(self._frame_row)
        strip.setContentsMargins(0, 0, 0, 0)
        strip.addWidget(self.frame_strip, stretch=1)
        strip.addWidget(button("Track", "Track through the frames"))
        # The list comes last, so that no button moves when a message appears below it.
        rows: list[list[QWidget]] = [
            [self.title, button("Keys", "These keys")],
            [self.details],
            [self.reference, self.landmarks],
            [
                button("Accept", "Accept, and go on"),
                button("Reject", "Reject: this is no object"),
                button("Skip"),
                button("Undo"),
                button("Redo"),
            ],
            [button(name) for name in self._menus if name],
            [button("Fit all"), button("Accept above…", "Accept above a score…"), button("Gallery")],
            [self.model_state, self.robust],
            [self.warning],
            [self._frame_row],
            [self.images],
            [self.search_line],
        ]
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for widgets in rows:
            row = QHBoxLayout()
            for widget in widgets:
                row.addWidget(widget, stretch=widget not in (self.robust, self.buttons["Keys"]))
            column.addLayout(row, stretch=self.images in widgets)
        if self.session.project.labeller:
            for widget in (
                *rows[5],
                *rows[6],
                *(self.buttons[name] for name in ("Scheme", "Track", "Reject")),
            ):
                widget.hide()

    def _bind(self, layer: Any) -> None:
        bind_keys(layer, self._menus, self, self.perform)

    def _say(self, text: str) -> None:
        self.status.say(text)

    def _cancel_searches(self) -> None:
        self.session.assistant.searches.cancel()
        self.search_line.follow()
        self._update_texts()
        self._say("Cancelled the search. Click an object to add it. Fit all searches every image.")

    def _update_texts(self) -> None:
        session = self.session
        self.title.setText(session.project.images.title(session.key))
        self._show_frame_row()
        # Room for five lines in napari's style, so that no button moves from one image to the next.
        self.details.setText("\n" * 4)
        self.details.setMinimumHeight(self.details.heightForWidth(self.details.width()))
        self.details.setText(hints.description(session))
        self.model_state.setText(hints.model_state(session))
        self.warning.setText(warning := model_warning(session))
        self.warning.setVisible(bool(warning))
        self._show_hint("" if self.layers.hidden else hints.next_step(session, self.mouse.tool))

    def _show_frame_row(self) -> None:
        shown = self.frame_strip.has_sequence()
        self._frame_row.setVisible(shown)
        if shown:
            self.frame_strip.follow()

    def _show_hint(self, text: str) -> None:
        overlay = self.viewer.canvas.overlays.text
        overlay.text, overlay.visible = hints.wrapped(text, self.viewer.canvas.size[1]), bool(text)
