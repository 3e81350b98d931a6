"""Doing something once, soon, however often it is asked for meanwhile."""

from collections.abc import Callable

from qtpy.QtCore import QObject, QTimer


def single_shot_timer(owner: QObject, action: Callable[[], object]) -> QTimer:
    """Each `start` calls `action` from the event loop. Nothing is called once `owner` is destroyed."""
    timer = QTimer(owner)
    timer.setSingleShot(True)
    timer.timeout.connect(action)
    return timer
