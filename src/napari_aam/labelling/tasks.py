"""Slow work of the loop, which a script runs at once and a window runs in threads."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

Then: TypeAlias = Callable[[Any], None]
Failed: TypeAlias = Callable[[Exception], None]


class Running(Protocol):
    def cancel(self) -> None: ...


# Runs the work, then calls one of the other two on the caller's thread, unless cancelled first.
Runner: TypeAlias = Callable[[Callable[[], Any], Then, Failed], Running | None]


_AWAITED = frozenset({"read", "fit", "gallery"})


def run_now(work: Callable[[], Any], then: Then, failed: Failed) -> None:
    try:
        result = work()
    except (ValueError, OSError) as error:
        failed(error)
    else:
        then(result)


class Tasks:
    """At most one task of each name: starting another drops the result of the last.

    Tasks that nobody is waiting for go to the `patient` runner, if there is one.
    """

    def __init__(self, runner: Runner, failed: Failed, patient: Runner | None = None) -> None:
        self._runner, self._failed, self._patient = runner, failed, patient or runner
        self._running: dict[str, list[Running]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._running

    def __len__(self) -> int:
        return len(self._running)

    def start(self, name: str, work: Callable[[], Any], then: Then, failed: Failed | None = None) -> None:
        def ending(callback: Then) -> Then:
            def end(outcome: Any) -> None:
                del self._running[name]
                try:
                    callback(outcome)
                except (ValueError, OSError) as error:
                    self._failed(error)

            return end

        self.cancel(name)
        handles = self._running[name] = []
        runner = self._runner if name in _AWAITED else self._patient
        if handle := runner(work, ending(then), ending(failed or self._failed)):
            handles.append(handle)

    def cancel(self, *names: str) -> None:
        """Drop these tasks, or all of them."""
        for name in names or list(self._running):
            for handle in self._running.pop(name, ()):
                handle.cancel()
