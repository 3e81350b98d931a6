"""Copies of a project file, made by SQLite so that each is whole whatever else is going on."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from napari_aam.core.files import draft_in

ROUTINE = "automatic"
_TIME = "%Y-%m-%d %H.%M.%S.%f"
_BETWEEN_ROUTINE = timedelta(minutes=10)
_LATEST_KEPT, _DAYS_KEPT = 5, 5
_FOR_EVER = "format"  # The reason starts so if the copy is for an earlier napari-aam to open.


class Backup(NamedTuple):
    """A copy of a project: its `file`, the `time` at which it was made, and the `reason`."""

    file: Path
    time: datetime
    reason: str

    def __str__(self) -> str:
        return f"{self.time.astimezone():%Y-%m-%d %H:%M:%S}, {self.reason}"


def backup_folder(file: Path) -> Path:
    return file.with_suffix(".backups")


def backups_of(file: Path) -> list[Backup]:
    """The backups of the project file `file`, the newest first."""
    found = []
    for copy in backup_folder(file).glob("*.sqlite"):
        with suppress(ValueError):
            day, time, reason = copy.stem.split(" ", 2)
            found.append(Backup(copy, datetime.strptime(f"{day} {time}", _TIME).replace(tzinfo=UTC), reason))
    return sorted(found, key=lambda backup: backup.time, reverse=True)


def is_due(file: Path) -> bool:
    """Whether the newest backup is old enough for a routine one to follow it."""
    return all(abs(datetime.now(UTC) - backup.time) > _BETWEEN_ROUTINE for backup in backups_of(file)[:1])


def save_backup(file: Path, reason: str) -> Path:
    """Copy what has been committed to `file` into the folder beside it. A damaged file raises an error."""
    backup_folder(file).mkdir(exist_ok=True)
    draft = draft_in(backup_folder(file))
    try:
        copy_database(file, draft)
        with suppress(OSError):  # Some shared disks have no modes.
            shutil.copymode(file, draft)
        return draft.replace(draft.with_name(f"{now()} {reason}.sqlite"))
    finally:
        draft.unlink(missing_ok=True)


def now() -> str:
    """The time, as it starts the name of a backup."""
    return f"{datetime.now(UTC):{_TIME}}"


def copy_database(source: Path, target: Path) -> None:
    """Replace the content of `target` in one transaction, unless `source` is damaged or either is in use."""

    def stop_if_busy(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # Python would go on trying for ever.
            raise OSError(f"Cannot copy {source} to {target}: another program is using it.")

    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        if damage := damage_in(original):
            raise sqlite3.DatabaseError(damage)
        original.backup(copy, progress=stop_if_busy)


def damage_in(connection: sqlite3.Connection) -> str | None:
    """The first fault that SQLite finds in the file's structure."""
    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    return None if verdict == "ok" else str(verdict).splitlines()[-1]


def remove_old_backups(file: Path) -> None:
    """Keep the latest few, and the last of each of a few days, so that a late discovery still finds one."""
    backups = [backup for backup in backups_of(file) if not backup.reason.startswith(_FOR_EVER)]
    daily = {backup.time.date(): backup for backup in reversed(backups)}
    for backup in set(backups[_LATEST_KEPT:]) - set(list(daily.values())[-_DAYS_KEPT:]):
        backup.file.unlink(missing_ok=True)
