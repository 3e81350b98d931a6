"""The frames of a video, a stack or a tracked folder as a strip, on which a click goes to a frame."""

import posixpath
import time
from collections.abc import Callable

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from qtpy.QtWidgets import QWidget

from napari_aam.core.verdicts import FAIR_SCORE
from napari_aam.gui.style import ERROR_TEXT, STATUS_COLOURS, TRACK
from napari_aam.labelling.sequence import SequenceImages
from napari_aam.labelling.session import Session
from napari_aam.project.records import Key, Status

_MAX_BARS = 300
_SCORED = (Status.PROPOSED, Status.ACCEPTED)


class FrameStrip(QWidget):
    """A bar is as tall as its score. A bar for many frames shows a manual edit, or the worst score."""

    def __init__(self, session: Session, perform: Callable[..., None]) -> None:
        super().__init__()
        self.setFixedHeight(26)
        self.setToolTip("Each frame's score and status. Click, drag or scroll to move through the frames.")
        self.bars: dict[int, tuple[Status, float]] = {}
        self._session, self._perform = session, perform
        self._measured: tuple = ()
        self._not_before = 0.0
        self._tracked_folders: set[str] = set()
        self._stills: dict[str, int] = {}  # The frame that each is, if the sequence is a folder.
        self._count = 1

    def has_sequence(self) -> bool:
        """Whether the image is a frame of a file, or a still in a folder that has been tracked."""
        project, key = self._session.project, self._session.key
        if project.images.frame_count(key.path) > 1:
            return True
        folder = posixpath.dirname(key.path)
        if self._session.record.tracked:
            self._tracked_folders.add(folder)
        return folder in self._tracked_folders

    def follow(self) -> None:
        project, key, started = self._session.project, self._session.key, time.monotonic()
        self._count = len(self._stills) if key.path in self._stills else project.images.frame_count(key.path)
        subject = (key.path, key.object, project.revision)
        if subject != self._measured and (subject[:2] != self._measured[:2] or started >= self._not_before):
            frames = SequenceImages(project, key)
            self._stills = {path: frame for frame, path in enumerate(frames.stills)}
            self._count = len(frames)
            bars = min(self._count, _MAX_BARS)
            self.bars, self._measured = {}, subject
            for status in (
                Status.SKIPPED,
                *_SCORED[::-1],
                Status.IN_PROGRESS,
                Status.CONFIRMED,
                Status.TO_CHECK,
            ):
                for other in project.having(status):
                    if other.object == key.object and (other.path == key.path or other.path in self._stills):
                        score = (project.summary(other).score or 0) if status in _SCORED else 1
                        old, height = self.bars.get(
                            bar := self._frame(other) * bars // self._count, (None, 1)
                        )
                        self.bars[bar] = status, min(score, height) if old is status else score
            # Going through a long video after every edit would slow the window.
            self._not_before = started + 20 * (time.monotonic() - started)
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, height = QPainter(self), self.height()
        painter.fillRect(self.rect(), QColor(TRACK))
        width = self.width() / min(self._count, _MAX_BARS)
        for bar, (status, score) in self.bars.items():
            tall = max(score * height, 5)
            colour = QColor(ERROR_TEXT if score < FAIR_SCORE else STATUS_COLOURS[status])
            painter.fillRect(QRectF(bar * width, height - tall, width, tall), colour)
        middle = (self._frame(self._session.key) + 0.5) * self.width() / self._count
        painter.fillRect(QRectF(middle - 2, 0, 4, height), Qt.GlobalColor.black)
        painter.fillRect(QRectF(middle - 1, 0, 2, height), Qt.GlobalColor.white)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event:
            self._go(int(event.position().x() / self.width() * self._count))

    mouseMoveEvent = mousePressEvent

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            self._go(self._frame(self._session.key) - int(np.sign(event.angleDelta().y())))

    def _frame(self, key: Key) -> int:
        return self._stills.get(key.path, key.frame)

    def _go(self, frame: int) -> None:
        self._perform(lambda: self._session.navigator.go_to_frame(frame))
