"""Paths, and writing a file so that a failure leaves the old one whole."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, TypeAlias, TypeGuard

PathLike: TypeAlias = str | os.PathLike[str]


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def name_of(source: object, otherwise: str) -> str:
    """What to call an image in a message: its path, if it has one."""
    return str(source) if is_path(source) else otherwise


def in_real_folders(paths: Iterable[PathLike]) -> list[Path]:
    """`paths` with the links among their folders resolved. A file that is itself a link keeps its name."""
    real = cache(Path.resolve)
    return [real(path.parent) / path.name for path in map(Path, paths)]


def size_and_time(path: PathLike) -> tuple[int, int]:
    """A file's bytes and its time of change in nanoseconds, or (-1, -1) if it cannot be reached."""
    try:
        status = Path(path).stat()
    except OSError:
        return -1, -1
    return status.st_size, status.st_mtime_ns


def draft_in(folder: Path) -> Path:
    """A new name for a hidden file that is still being written."""
    return folder / f".{uuid.uuid4().hex[:12]}.part"


@contextmanager
def writing_to(target: Path) -> Iterator[None]:
    """Name `target` in any OSError of the block, which may be about a draft or a folder."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"Cannot write {target}: {error.strerror or error}.") from error


@contextmanager
def replacing_all() -> Iterator[Callable[[Path], AbstractContextManager[IO[bytes]]]]:
    """Gives a function that opens files to write. None is replaced unless the block ends without error."""
    drafts: dict[Path, Path] = {}

    @contextmanager
    def open_draft(target: Path) -> Iterator[IO[bytes]]:
        draft = draft_in(target.parent)
        drafts[draft] = target
        with writing_to(target), draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())

    try:
        yield open_draft
        for draft, target in drafts.items():
            with writing_to(target):
                draft.replace(target)
    finally:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A binary stream whose content replaces `path` only if the block ends without error."""
    with replacing_all() as open_draft, open_draft(Path(path)) as stream:
        yield stream


def replace_file(path: PathLike, content: bytes) -> None:
    """Write all of `content` to `path`, as `replacing` does."""
    with replacing(path) as stream:
        stream.write(content)


def stamp(source: PathLike) -> tuple:
    """What differs if the pixels do, as when files are renumbered or replaced."""
    try:
        facts = Path(source).stat()
    except OSError:
        return (source,)
    return source, facts.st_ino, facts.st_size, facts.st_mtime_ns
