"""Matching the images that a project knows to the files that are in its folder now."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from napari_aam.core.words import listing
from napari_aam.project.database import Database

_SAMPLES, _SAMPLE_BYTES = 16, 16384


class Fingerprint(NamedTuple):
    size: int
    modified: int
    digest: str


def fingerprint(file: Path) -> Fingerprint | None:
    """Enough to know a file under another name, read from pieces spread through it."""
    try:
        with file.open("rb") as stream:
            facts, digest = file.stat(), hashlib.sha256()
            for start in range(0, facts.st_size, max(_SAMPLE_BYTES, facts.st_size // _SAMPLES)):
                stream.seek(start)
                digest.update(stream.read(_SAMPLE_BYTES))
    except OSError:
        return None
    return Fingerprint(facts.st_size, facts.st_mtime_ns, digest.hexdigest()[:32])


def reconcile(database: Database, folder: Path, paths: Sequence[str]) -> list[str]:
    """Bring the table of images up to date with `paths`, and say what changed.

    Labels follow the content of a file before its name, so renumbering a folder does not shift them.
    No row is deleted: the labels of a file that has gone are there when it comes back.
    """
    rows = database.run("SELECT id, path, present, size, modified, digest FROM images ORDER BY present DESC")
    free = dict.fromkeys(paths)
    found: dict[int, str] = {}
    print_of = cache(lambda path: fingerprint(folder / path))

    @cache
    def facts(path: str) -> tuple[int, int]:
        try:
            status = (folder / path).stat()
        except OSError:
            return -1, -1
        return status.st_size, status.st_mtime_ns

    def holds(path: str, digest: str) -> bool:
        return bool((current := print_of(path)) and current.digest == digest)

    def claim(id: int, path: str) -> None:
        found[id] = path
        del free[path]

    for id, path, _, size, modified, digest in rows:
        if digest and path in free and (facts(path) == (size, modified) or holds(path, digest)):
            claim(id, path)
    if lost := [row for row in rows if row[-1] and row[0] not in found]:
        sizes = {row[3] for row in lost}
        by_digest = defaultdict(list)
        for path in free:
            if facts(path)[0] in sizes and (current := print_of(path)):
                by_digest[current.digest].append(path)
        for id, path, *_, digest in lost:
            if copies := [copy for copy in by_digest[digest] if copy in free]:
                claim(id, min(copies, key=lambda copy: PurePosixPath(copy).name != PurePosixPath(path).name))
    renamed = [path for id, path, *_ in rows if found.get(id, path) != path]
    altered = []
    for id, path, _, _, _, digest in sorted(rows, key=lambda row: not row[-1]):
        if id not in found and path in free:
            claim(id, path)
            altered += [path] if digest else []

    gone = [(id, path, digest) for id, path, present, *_, digest in rows if present and id not in found]
    back = [path for id, path, present, *_ in rows if not present and id in found]
    for id, path, present, size, modified, digest in rows:
        if id in found and (found[id] != path or not present):
            database.run("UPDATE images SET path = ?, present = 1 WHERE id = ?", found[id], id)
        if id in found and digest and facts(found[id]) != (size, modified):
            remember(database, id, print_of(found[id]))
    database.run_many("UPDATE images SET present = 0 WHERE id = ?", [(id,) for id, *_ in gone])
    database.run_many("INSERT INTO images (path) VALUES (?)", [(path,) for path in free])

    taken = set(found.values())
    news = {
        "New": [*free, *back] if rows else [],
        "Renamed or moved, with their labels": renamed,
        "Changed on disk since they were labelled, so check them": altered,
        "Gone from the folder (their labels are kept)": [path for _, path, digest in gone if digest],
        "Gone from the folder": [path for _, path, digest in gone if not digest and path not in taken],
    }
    return [f"{what}: {listing(files, 3)}." for what, files in news.items() if files]


def remember(database: Database, image: int, current: Fingerprint | None) -> None:
    if current:
        database.run("UPDATE images SET size = ?, modified = ?, digest = ? WHERE id = ?", *current, image)
