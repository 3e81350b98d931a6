"""Fitting on the cores of this machine.

This process fits too, and never waits for another to start, so a small job costs no more than on one core.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

from numba import config

from napari_aam.batch.chunks import Chunk, ChunkFitter
from napari_aam.batch.many import Objects
from napari_aam.batch.worker import Worker, WorkerLost

Done = tuple[Chunk, list[Objects]]


def on_cores(
    fitter: ChunkFitter, chunks: Sequence[Chunk], workers: int | None = None
) -> Generator[Done, None, None]:
    """Yield each chunk's results as they come, from `workers` processes or one for each core."""
    workers = workers or config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    waiting, extra = deque(chunks), min(workers, len(chunks)) - 1
    if extra:  # Compile the kernels once, here, and not in every worker.
        fitter.fit(chunks[0]._replace(targets=chunks[0].targets[:1]))
    finished: SimpleQueue[Done | Chunk] = SimpleQueue()
    with ExitStack() as cleanup:
        for _ in range(extra):
            worker = cleanup.enter_context(closing(Worker()))
            Thread(target=_feed, args=(worker, fitter, waiting, finished), daemon=True).start()
        for _ in chunks:
            outcome = (_take(waiting) if finished.empty() else None) or finished.get()
            yield (outcome, fitter.fit(outcome)) if isinstance(outcome, Chunk) else outcome


def _take(waiting: deque[Chunk]) -> Chunk | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _feed(
    worker: Worker, fitter: ChunkFitter, waiting: deque[Chunk], finished: SimpleQueue[Done | Chunk]
) -> None:
    """Keep a worker busy. If it dies, hand back the chunk that it held."""
    chunk = None
    try:
        worker.prepare(fitter.fit)
        while chunk := _take(waiting):
            finished.put((chunk, worker(chunk)))
    except WorkerLost:
        if chunk:
            finished.put(chunk)


class SharedOut:
    """`function`, for several threads to call. It runs in one of `count` workers, or here if none is idle.

    The workers start once a first call has returned, since by then its kernels are compiled and cached.
    """

    def __init__(self, function: Callable[..., Any], count: int) -> None:
        self._function, self._to_start, self._lock = function, count, Lock()
        self._workers: list[Worker] = []
        self._idle: SimpleQueue[Worker] = SimpleQueue()

    def __call__(self, *arguments: Any) -> Any:
        with suppress(Empty, WorkerLost):
            worker = self._idle.get_nowait()
            result = worker(*arguments)
            self._idle.put(worker)
            return result
        result = self._function(*arguments)
        with self._lock:
            while len(self._workers) < self._to_start:
                self._workers.append(Worker())
                Thread(target=self._enlist, args=self._workers[-1:], daemon=True).start()
        return result

    def close(self) -> None:
        """End the workers. Calls that they were answering go on here."""
        with self._lock:
            self._to_start = 0
            for worker in self._workers:
                worker.close()

    def _enlist(self, worker: Worker) -> None:
        with suppress(WorkerLost):
            worker.prepare(self._function)
            self._idle.put(worker)
