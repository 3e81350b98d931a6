"""Long work, off the main thread."""

import math
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, Qt, Signal

from napari_aam.core.progress import Cancelled, watching

_SECONDS_BETWEEN_REPORTS = 0.25  # Each repaints the window, which is slow without a graphics card.
_SECONDS_WITHIN_A_COUNT = 2.0

# Seconds for which the main thread can work without the window seeming to freeze.
UNNOTICED = 0.06


class _Mailbox(QObject):
    """Runs what is posted from any thread on the main one. It outlives every panel."""

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self, call: Callable[[], None]) -> None:
        call()


_mailbox = cache(_Mailbox)


class Job:
    """Starts `work()` in a thread, then calls `then(result)` or `failed(error)` on the main thread.

    `progressed(task, done, total)` follows what the work reports through `core.progress`.
    Nothing at all is called after `cancel`, so a result that is no longer wanted never lands.
    """

    def __init__(
        self,
        work: Callable[[], Any],
        then: Callable[[Any], None],
        failed: Callable[[Exception], None],
        progressed: Callable[[str, int, int], None] = lambda *_: None,
    ) -> None:
        self._cancelled = False
        self._reported = ("", 0, 0), 0.0
        self._counted = -math.inf
        self._progressed = progressed
        self._mailbox = _mailbox()
        self._thread = threading.Thread(target=self._run, args=(work, then, failed), name="napari-aam")
        _running.add(self)
        _cancel_all_on_quit()
        self._thread.start()

    def cancel(self) -> None:
        """Drop the result now. The work itself stops at its next report."""
        self._cancelled = True

    def _run(self, work: Callable[[], Any], then: Callable[..., None], failed: Callable[..., None]) -> None:
        try:
            with watching(self._watch):
                result = work()
        except Cancelled:
            pass
        except Exception as error:
            self._post(failed, error)
        else:
            self._post(then, result)
        finally:
            _running.discard(self)

    def _watch(self, task: str, done: int, total: int) -> None:
        if self._cancelled:
            raise Cancelled
        if total:
            self._counted = time.monotonic()
        elif time.monotonic() - self._counted < _SECONDS_WITHIN_A_COUNT:
            return  # A part of one counted item, such as the search on one image of many.
        last, last_time = self._reported
        due = task != last[0] or time.monotonic() - last_time > _SECONDS_BETWEEN_REPORTS
        if due and (task, done, total) != last:
            self._reported = (task, done, total), time.monotonic()
            self._post(self._progressed, task, done, total)

    def _post(self, callback: Callable[..., None], *arguments: Any) -> None:
        def deliver() -> None:
            if not self._cancelled:
                callback(*arguments)

        if not self._cancelled:
            self._mailbox.posted.emit(deliver)


class Latest:
    """For a slider: one job at a time, and of the requests that come meanwhile only the last is run.

    Work that was quicker than `at_once` seconds runs on the main thread next time, so that the slider
    and what it moves are painted together. Call `cancel` before work of another kind or size.
    Nothing lands once Qt has destroyed the `owner`.
    """

    def __init__(
        self, failed: Callable[[Exception], None], at_once: float = 0, owner: QObject | None = None
    ) -> None:
        if owner is not None:
            owner.destroyed.connect(lambda: self.cancel())
        self._failed, self._at_once = failed, at_once
        self._seconds = math.inf
        self._job: Job | None = None
        self._waiting: tuple[Callable[[], Any], Callable[[Any], None]] | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def run(self, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        if self.busy:
            self._waiting = work, then
        elif self._seconds < self._at_once:
            try:
                outcome = _timed(work)
            except Exception as error:
                self._fail(error)
            else:
                self._finish(then, outcome)
        else:
            self._job = Job(partial(_timed, work), partial(self._finish, then), self._fail)

    def cancel(self) -> None:
        if self._job is not None:
            self._job.cancel()
        self._job = self._waiting = None
        self._seconds = math.inf

    def _fail(self, error: Exception) -> None:
        self._finish(self._failed, (error, math.inf))

    def _finish(self, callback: Callable[[Any], None], outcome: tuple[Any, float]) -> None:
        result, self._seconds = outcome
        waiting, self._waiting, self._job = self._waiting, None, None
        callback(result)
        if waiting:
            self.run(*waiting)


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


_running: set[Job] = set()


def cancel_all() -> None:
    for job in _running.copy():
        job.cancel()


@cache
def _cancel_all_on_quit() -> None:
    if application := QCoreApplication.instance():
        application.aboutToQuit.connect(cancel_all)
