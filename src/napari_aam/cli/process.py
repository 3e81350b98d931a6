"""Settings for a process that runs one command. Starting and ending are most of a short command's time."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def own_process(arguments: list[str]) -> Iterator[None]:
    """Run the command of `arguments` in this block, which must be the last thing that the program does."""
    # Imports make a million lasting objects. Searching them for garbage takes a third of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if arguments[:1] != ["fit"]:
        yield
        return
    # A fit uses one BLAS thread. The others would only spin while they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _defer_numpy_tools()
    atexit.register(_skip_teardown)  # Before the command's libraries register theirs, so it runs after them.
    try:
        yield
    except BaseException as ending:
        if not isinstance(ending, SystemExit) or ending.code:
            atexit.unregister(_skip_teardown)
        raise


def _defer_numpy_tools() -> None:
    """SciPy touches every name in NumPy, which would import these."""
    import lazy_loader
    import numpy as np

    for name in ("f2py", "testing"):
        setattr(np, name, lazy_loader.load(f"numpy.{name}", suppress_warning=True))


def _skip_teardown() -> None:
    """End with status 0, without freeing each module and kernel first."""
    with suppress(OSError):  # Python then reports it, as it ends in the usual way.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
