"""The progress of a long search for objects, with Cancel."""

import time

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QProgressBar, QPushButton, QWidget

from napari_aam.gui.status import PlainLabel, StatusLine
from napari_aam.labelling.search_progress import Searches

QUIET_SECONDS = 1.5  # Most searches are over by then, and would only make the line flicker.


class SearchLine(QWidget):
    """Unlike the status line's job, these searches start unasked, and a person works on meanwhile."""

    def __init__(self, searches: Searches, status: StatusLine) -> None:
        super().__init__()
        self._searches, self._status = searches, status
        self.message, self.bar, self.cancel_button = PlainLabel(), QProgressBar(), QPushButton("Cancel")
        self.bar.setTextVisible(False)
        self.cancel_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message, 0, 0, 1, 2)
        layout.addWidget(self.bar, 1, 0)
        layout.addWidget(self.cancel_button, 1, 1)
        self.hide()

    def follow(self) -> None:
        """Show the search of the image on screen, or else the one that began first."""
        running = self._searches.running
        state = running.get("fit") or min(running.values(), key=lambda one: one.began, default=None)
        seconds = time.monotonic() - state.began if state else 0
        # A small screen has no room for two bars.
        self.setVisible(state is not None and seconds >= QUIET_SECONDS and not self._status.busy)
        if state:
            count = f": {state.done} of {state.total}" if state.total else "…"
            self.message.setText(f"Searching {state.image} ({seconds:.0f} s)\n{state.step}{count}")
            self.bar.setRange(0, state.total)
            self.bar.setValue(state.done)
