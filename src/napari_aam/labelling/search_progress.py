"""How far the searches of whole images have come, for a person who waits and may want to stop them."""

import time
from contextvars import copy_context
from typing import Any, NamedTuple

from napari_aam.core.progress import report, watching
from napari_aam.labelling.tasks import Failed, Tasks, Then, Work


class SearchState(NamedTuple):
    """The search of an `image` that `began` at a monotonic time, and the last report of its work."""

    image: str
    began: float
    step: str = "Reading the image"
    done: int = 0
    total: int = 0


class Searches:
    """Runs searches as `tasks`, and keeps the state of each under its task's name."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        # A list for each, so that a search that has been replaced cannot write over its successor's state.
        self._states: dict[str, list[SearchState]] = {}

    @property
    def running(self) -> dict[str, SearchState]:
        return {name: held[0] for name, held in self._states.items() if held and name in self._tasks}

    def start(
        self,
        name: str,
        image: str,
        work: Work,
        then: Then,
        failed: Failed | None = None,
        urgent: bool = False,
    ) -> None:
        """As `Tasks.start`, for the search of the `image` with that title."""
        held = self._states[name] = [SearchState(image, time.monotonic())]

        def watched() -> Any:
            outside = copy_context()

            def note(step: str, done: int, total: int) -> None:
                outside.run(report, step, done, total)
                held[0] = held[0]._replace(step=step, done=done, total=total)

            try:
                with watching(note):
                    return work()
            finally:
                held.clear()

        self._tasks.start(name, watched, then, failed, urgent=urgent)

    def cancel(self, *spared: str) -> None:
        """Stop every search but the `spared`. Nothing that they have found is stored."""
        for name in self.running.keys() - spared:
            self._tasks.cancel(name)
