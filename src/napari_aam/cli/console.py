"""Progress, warnings and errors on the terminal. They go to stderr, and results to stdout."""

import io
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from napari_aam.core.folders import is_writable
from napari_aam.core.progress import watching

LOG_EVERY = 15  # Seconds.

Channel = Annotated[int | None, typer.Option(min=0, help="Use one channel of the images, counted from 0.")]


def escape_unprintable() -> None:
    """Print a character that the terminal's encoding lacks as an escape, rather than fail after the work."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def tell(message: str) -> None:
    """Print a message to stderr."""
    print(message, file=sys.stderr)  # Unlike typer.echo, this goes above a progress bar and not through it.


def warn(*messages: object) -> None:
    for message in messages:
        tell(f"Warning: {message}")


def check_writable(output: Path) -> None:
    """Refuse before the work, rather than after it, a path that cannot be written."""
    folder = output if output.is_dir() else output.parent
    if not folder.is_dir():
        raise OSError(f"Cannot write {output}: there is no folder {folder}.")
    if not is_writable(folder):
        raise OSError(f"Cannot write {output}: the folder is read-only.")


@contextmanager
def reporting_errors() -> Iterator[None]:
    """End with one line and status 1 on bad input, rather than with a traceback."""
    try:
        yield
    except (ValueError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.strerror:  # Without "[Errno 2]".
            message = f"{error.filename}: {error.strerror}." if error.filename else error.strerror
        tell(f"Error: {message}")
        sys.exit(1)


def showing_progress() -> AbstractContextManager[None]:
    """Show the block's progress as a bar or, if stderr is not a terminal, as an occasional line."""
    return _showing_bar() if sys.stderr.isatty() else _logging_progress()


@contextmanager
def _showing_bar() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    count, left = TaskProgressColumn("{task.completed:.0f} of {task.total:.0f}"), TimeRemainingColumn()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), count, left
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4)

    def watch(name: str, done: int, total: int) -> None:
        if bar.tasks and bar.tasks[0].description != name:
            bar.remove_task(bar.task_ids[0])
        if not bar.tasks:
            bar.add_task(name, total=None, completed=done)
        bar.update(bar.task_ids[0], completed=done, total=total or None)

    with bar, watching(watch):
        yield


def _logging_progress() -> AbstractContextManager[None]:
    task, first = "", 0  # A job that resumes does not count from 0.
    began = logged = time.monotonic()

    def watch(name: str, done: int, total: int) -> None:
        nonlocal task, first, began, logged
        now = time.monotonic()
        if name != task or done < first:
            task, first, began = name, done, now
        if now - logged >= LOG_EVERY and first < done <= total:
            logged, left = now, (now - began) * (total - done) / (done - first)
            tell(f"{name}: {done} of {total}, {timedelta(seconds=round(left))} left")

    return watching(watch)
