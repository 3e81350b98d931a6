"""Another process that runs a function. About half of a fit holds the GIL, so threads gain little.

`multiprocessing` would run the user's script again in each process, and a pool from `concurrent.futures`
would also outlive a killed parent, and give up when one worker dies.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any


class WorkerLost(Exception):
    """The process has ended, so the caller must do the work itself."""


class Worker:
    """A new process, which ends when it is closed or this one ends. One thread may use it at a time."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is ours to handle.
        )

    def prepare(self, function: Callable[..., Any]) -> None:
        """Send `function`, and wait until the process has imported what that needs."""
        self._ask(function)

    def __call__(self, *arguments: Any) -> Any:
        return self._ask(arguments)

    def close(self) -> None:
        """End the process at once. Any thread may do this."""
        with suppress(OSError), self._process:  # What is yet to be written has nowhere to go.
            self._process.kill()

    def _ask(self, message: Any) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        try:
            _send(message, self._process.stdin)
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            raise WorkerLost from error


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions.
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), answers:
        gc.disable()  # Imports make many objects, and no garbage.
        function = pickle.load(questions)
        gc.freeze()
        gc.enable()
        _send("ready", answers)
        while True:
            _send(function(*pickle.load(questions)), answers)


if __name__ == "__main__":
    _serve()
