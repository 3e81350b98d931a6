import time

import pytest

import napari_aam as aam
from napari_aam.batch.many import on_threads
from napari_aam.core.progress import report


def test_a_lone_job_shows_its_own_progress_and_is_cancelled_midway():
    def endless():
        while True:
            report("Searching", 1, 9)
            time.sleep(0.01)

    def cancel_once_seen(*progress):
        if progress == ("Searching", 1, 9):
            raise aam.Cancelled

    with pytest.raises(aam.Cancelled), aam.watching(cancel_once_seen):
        list(on_threads([endless], "Fitting", 1))


def test_the_job_that_is_waited_for_shows_its_progress_beside_the_count(monkeypatch):
    monkeypatch.setattr("napari_aam.batch.many._SLOW_SECONDS", 0)
    seen = []

    def slow():
        while True:
            report("Looking for objects", 3, 40)
            time.sleep(0.01)

    def cancel_at_a_detail(*progress):
        seen.append(progress)
        if progress[0] != "Fitting":
            raise aam.Cancelled

    with pytest.raises(aam.Cancelled), aam.watching(cancel_at_a_detail):
        list(on_threads([int, slow, lambda: report("Other")], "Fitting", 3))
    assert seen[-1][0].endswith("looking for objects, 3 of 40)") and seen[-1][1:] == (1, 3)
