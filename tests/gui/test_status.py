import threading

import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

from napari_aam.core.progress import report
from napari_aam.gui.status import StatusLine
from napari_aam.gui.threads import widget_tasks


@pytest.fixture
def status(qtbot):
    widget = StatusLine()
    qtbot.addWidget(widget)
    return widget


def test_work_runs_in_a_thread_and_its_result_arrives_on_the_main_one(qtbot, status):
    seen = []
    status.run(
        "Working", threading.current_thread, lambda ran: seen.append((ran, threading.current_thread()))
    )
    qtbot.waitUntil(lambda: not status.busy)
    [(worker, receiver)] = seen
    assert worker is not threading.main_thread()
    assert receiver is threading.main_thread()


def test_cancel_stops_the_work_at_its_next_report(qtbot, status):
    stopped, results = threading.Event(), []

    def work():
        try:
            while not stopped.wait(0.001):
                report("Counting", 3, 8)
        finally:
            stopped.set()

    status.run("Working", work, results.append)
    qtbot.waitUntil(lambda: status.text.splitlines()[0] == "Counting: 3 of 8")  # Kernels may be loading too.
    status.cancel_button.click()
    qtbot.waitUntil(stopped.is_set)
    assert (status.busy, status.text, results) == (False, "Cancelled.", [])


def test_a_finished_result_is_dropped_if_a_newer_job_has_started(qtbot, status):
    done, results = threading.Event(), []
    status.run("Old", lambda: done.set() or "old", results.append)
    done.wait()
    status.run("New", lambda: "new", results.append)
    qtbot.waitUntil(lambda: not status.busy)
    qtbot.wait(20)
    assert results == ["new"]


def test_an_error_is_shown_as_plain_text(qtbot, status):
    def work():
        raise OSError("Cannot read <b>wing</b>.png")

    status.run("Working", work, print)
    qtbot.waitUntil(lambda: not status.busy)
    assert status.failed
    assert status.text == "Cannot read <b>wing</b>.png"
    assert status.findChild(QLabel).textFormat() == Qt.TextFormat.PlainText


def test_a_slider_skips_the_positions_that_it_passed_while_busy(qtbot, status):
    tasks, results = widget_tasks(status, print), []
    for position in range(10):
        tasks.start_next("draw", lambda position=position: position, results.append)
    qtbot.waitUntil(lambda: not tasks.busy)
    assert results == [0, 9]


def test_quick_work_moves_to_the_main_thread_until_it_is_cancelled(qtbot, status):
    tasks, threads = widget_tasks(status, print), []
    for cancel in (False, True, False):
        tasks.start_next("draw", threading.current_thread, threads.append, inline_seconds=1000)
        qtbot.waitUntil(lambda: not tasks.busy)
        if cancel:
            tasks.cancel()
    assert [thread is threading.main_thread() for thread in threads] == [False, True, False]
