"""Bringing a project's table of images up to date with the files that are in its folder now."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_aam.core.words import listing
from napari_aam.images.listing import natural_key
from napari_aam.project.database import MALFORMED, Database
from napari_aam.project.fingerprints import KNOWN_IMAGES, KnownImage
from napari_aam.project.moved_frames import follow_moved_frames
from napari_aam.project.recognition import Recognition, stem
from napari_aam.project.recording import HAS_WORK, stored_likenesses
from napari_aam.project.records import Record, Status


def reconcile(database: Database, folder: Path, paths: Sequence[str]) -> list[str]:
    """Bring the table of images up to date with `paths`, and say what changed.

    Labels belong to a photograph and not to its name. No row is deleted, so those of a photograph that has
    gone are there when it comes back. A file that has taken its place gets a copy of them, to check.
    """
    known = list(map(KnownImage._make, database.run(f"{KNOWN_IMAGES} ORDER BY present DESC, id DESC")))
    files = Recognition(folder, paths, known)
    files.by_bytes()
    worked: set[int] = set()
    resaved: list[str] = []
    # Only a photograph that has just gone, or a file that has just come, can change anything.
    if files.lost and (any(image.present for image in files.lost) or any(map(files.is_new, files.unclaimed))):
        query = f"SELECT id FROM images WHERE EXISTS (SELECT 1 FROM objects WHERE image = id AND {HAS_WORK})"
        worked = {id for (id,) in database.run(query)}
        resaved = files.by_pixels(stored_likenesses(database, files.lost), worked)
    replaced = _replaced(files, known, worked)
    for path in replaced:
        del files.unclaimed[path]
    files.by_name()

    _store(database, files, known, set(resaved))
    for path, lender in replaced.items():
        _lend(database, files, lender, path)
    # Copies that nobody has looked at are not needed once their own photograph is back.
    database.run(
        "DELETE FROM objects WHERE status = ? AND image IN "
        "(SELECT copy.id FROM images copy JOIN images own ON own.id = copy.lender WHERE own.present)",
        Status.TO_CHECK.value,
    )
    return _news(files, known[::-1], resaved, replaced, worked) + follow_moved_frames(database, folder)


def _replaced(files: Recognition, known: list[KnownImage], worked: set[int]) -> dict[str, KnownImage]:
    """The new files that have the name of a labelled photograph which has gone, each with that one."""
    lent = {image.lender for image in known if image.id in files.found}
    lost = [image for image in files.lost if image.id in worked and (image.present or image.id not in lent)]
    new = {path for path in files.unclaimed if files.is_new(path)} if lost else set()
    by_stem = {stem(path): path for path in sorted(new)}
    replaced: dict[str, KnownImage] = {}
    for image in sorted(lost, key=lambda image: (not image.present, image.path not in new)):
        if path := image.path if image.path in new else by_stem.get(stem(image.path)):
            replaced.setdefault(path, image)
    return replaced


def _store(database: Database, files: Recognition, known: list[KnownImage], resaved: set[str]) -> None:
    moved, gone, rewritten = [], [], []
    for image in known:
        if (path := files.found.get(image.id)) is None:
            gone += [(image.id,)] * bool(image.present)
            continue
        stamp = files.stamps[path] or image.stamp
        if (stamp, path, True) != (image.stamp, image.path, image.present):
            moved.append((path, *stamp, image.id))
            rewritten += [(files.digest(path), image.id)] if path in resaved else []
    database.run_many(
        "UPDATE images SET present = 1, path = ?, size = ?, modified = ?, identity = ? WHERE id = ?", moved
    )
    database.run_many("UPDATE images SET digest = ?, checksum = NULL, unrecorded = 1 WHERE id = ?", rewritten)
    database.run_many("UPDATE images SET present = 0 WHERE id = ?", gone)
    database.run_many(
        "INSERT INTO images (path, size, modified, identity) VALUES (?, ?, ?, ?)",
        [(path, *(files.stamps[path] or (None,) * 3)) for path in files.unclaimed],
    )


def _lend(database: Database, files: Recognition, lender: KnownImage, path: str) -> None:
    """Add the file at `path`, with a copy to check of what people did on `lender`."""
    columns = "labeller, frame, object, status, CAST(record AS BLOB)"
    rows = database.run(f"SELECT {columns} FROM objects WHERE image = ? AND {HAS_WORK}", lender.id)
    passed_on = all(status == Status.TO_CHECK for *_, status, _ in rows)
    database.run(
        "INSERT INTO images (path, frames, size, modified, identity, digest, lender, unrecorded) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, 1)",
        *(path, lender.frames, *(files.stamps[path] or (None,) * 3), files.digest(path)),
        lender.lender if passed_on else lender.id,
    )
    image, copies = database.value("SELECT last_insert_rowid()"), []
    for labeller, frame, number, _, stored in rows:
        with suppress(*MALFORMED):  # A damaged record stays with its own photograph.
            record = Record.from_json(stored.decode())
            former = record.former_status if record.status is Status.TO_CHECK else record.status
            copy = replace(record.unscored(), status=Status.TO_CHECK, former_status=former, tracked=False)
            copies.append((labeller, image, frame, number, copy.status.value, copy.to_json()))
    database.run_many(
        "INSERT INTO objects (labeller, image, frame, object, status, settled, record) "
        "VALUES (?, ?, ?, ?, ?, '', ?)",
        copies,
    )


def _news(
    files: Recognition,
    known: list[KnownImage],
    resaved: list[str],
    replaced: dict[str, KnownImage],
    worked: set[int],
) -> list[str]:
    found, lenders = files.found, {image.id for image in replaced.values()}
    gone = [image for image in known if image.present and image.id not in found and image.id not in lenders]
    back = [found[image.id] for image in known if not image.present and image.id in found]
    renamed = {found[image.id]: None for image in known if found.get(image.id, image.path) != image.path}
    news = {
        "New": [*files.unclaimed, *back] if known else [],
        "Renamed or moved, with their labels": [*renamed.keys() - set(resaved)],
        "Saved again with the same picture, and their labels": resaved,
        "Changed on disk since they were labelled": list(replaced),
        "Gone from the folder (their labels are kept)": [image.path for image in gone if image.id in worked],
        "Gone from the folder": [
            image.path for image in gone if image.id not in worked and image.path not in files.stamps
        ],
    }
    return [f"{what}: {listing(sorted(paths, key=natural_key), 3)}." for what, paths in news.items() if paths]
