"""A folder of images and all that has been said about them."""

import json
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

from napari_aam.core.files import PathLike
from napari_aam.core.progress import track
from napari_aam.images.listing import list_images
from napari_aam.images.reading import ImageFile
from napari_aam.project.database import FILE_NAME, Database, locate
from napari_aam.project.history import History, write_objects
from napari_aam.project.records import Key, Record, Status, Summary
from napari_aam.project.scan import fingerprint, reconcile, remember
from napari_aam.project.slots import Slots

_UNLABELLED = Summary()


class Reverted(NamedTuple):
    """What an undo or a redo changed."""

    title: str
    keys: list[Key]


class Project:
    """Opens the project of `folder`, or makes it. Any thread may use it, and so may several programs.

    `notes` says what has changed in the folder. A named `labeller` has labels and a history of their
    own, under the same scheme.
    """

    def __init__(self, folder: PathLike, labeller: str = "") -> None:
        self.folder = Path(folder).resolve()
        self.labeller = labeller
        self._keys: list[Key] | None = None
        paths = self._list()
        if not paths and not (self.folder / FILE_NAME).exists():
            raise ValueError(f"There are no images in {self.folder}. Choose the folder that holds them.")
        self.file = locate(self.folder)
        self._database = Database(self.file)
        try:
            with self._database.transaction():
                self._database.run("INSERT OR IGNORE INTO settings VALUES ('id', ?)", f'"{uuid.uuid4().hex}"')
                self.notes = reconcile(self._database, self.folder, paths)
            self._history = History(self._database, labeller)
            self._order = {path: rank for rank, path in enumerate(paths)}
            self.revision = 0
            self._load()
        except BaseException:
            self.close()
            raise
        self._database.on_rollback = self._load
        if self.file.parent != self.folder:
            self.notes.append(f"The folder was read-only, so the labels are kept in {self.file}.")

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def keys(self) -> list[Key]:
        """Every object of every image in the folder, in natural order. An image has at least one."""
        with self._database.lock:
            if self._keys is None:
                frames = self._frames.items()
                keys = {Key(path, frame) for path, count in frames for frame in range(count)}
                last = len(self._order)
                self._keys = sorted(
                    keys.union(self._summaries), key=lambda key: (self._order.get(key.path, last), key)
                )
            return self._keys

    def __contains__(self, key: Key) -> bool:
        return key in self._summaries or (key.object == 0 and 0 <= key.frame < self._frames.get(key.path, 0))

    def objects(self, key: Key) -> list[Key]:
        """The objects in the same image as `key`."""
        numbers = self._database.run(
            "SELECT object FROM objects WHERE labeller = ? AND image = ? AND frame = ? AND object > 0",
            *(self.labeller, *self._place(key)[:2]),
        )
        return [key._replace(object=number) for (number,) in [(0,), *sorted(numbers)]]

    def source(self, key: Key) -> PathLike:
        """What `read_image` takes to give the pixels of `key`."""
        path = self.folder / key.path
        frame = key.frame if self._frames.get(key.path, 1) > 1 else None
        return path if self._channel is None and frame is None else ImageFile(path, self._channel, frame)

    def summary(self, key: Key) -> Summary:
        return self._summaries.get(key, _UNLABELLED)

    def census(self) -> Counter[tuple[Status, frozenset[int]]]:
        """How many objects there are of each status and set of settled landmarks."""
        with self._database.lock:
            kinds = Counter(map(itemgetter(0, 2), self._summaries.values()))
            kinds[_UNLABELLED.status, _UNLABELLED.settled] += len(self.keys) - len(self._summaries)
        return kinds

    def record(self, key: Key) -> Record:
        text = self._database.value(
            "SELECT record FROM objects WHERE labeller = ? AND image = ? AND frame = ? AND object = ?",
            *(self.labeller, *self._place(key)),
        )
        with self._decoding():
            return Record() if text is None else Record.from_json(text)

    def setting(self, name: str, default: Any = None) -> Any:
        text = self._setting_text(name)
        with self._decoding():
            return default if text is None else json.loads(text)

    def set_setting(self, name: str, value: Any) -> None:
        """Keep a JSON value, outside the history."""
        with self.transaction():
            self._database.run("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))
            self._channel = self.setting("channel")

    def set_frames(self, path: str, count: int) -> None:
        """State that a file holds `count` frames, each of which is then an image to label."""
        with self.transaction():
            self._database.run("UPDATE images SET frames = ? WHERE id = ?", count, self._place(Key(path))[0])
            self._load()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Read and write with no other program in between, and reach the disk once, at the end."""
        with self._database.transaction():
            self.refresh()
            yield

    def commit(
        self,
        title: str | None,
        records: Mapping[Key, Record | None],
        slots: Slots | None = None,
        extend: int | None = None,
    ) -> int | None:
        """Store `records` (None removes one) and `slots`, as one step that undo calls `title`.

        With no title there is no step. That is for a model's proposals, which are nobody's edit.
        Returns the step's number, which long work passes as `extend` to save in parts and undo as one.
        """
        with self.transaction():
            places = {key: self._place(key) for key in records}
            slots = None if slots == self.slots else slots
            before = None if slots is None else self.slots.to_json()
            step = None if title is None else self._history.add(title, places.values(), before, extend)
            if slots is not None:
                self._write_slots(slots)
            rows = []
            for key, record in track(records.items(), "Saving") if len(records) > 1 else records.items():
                self._note(key, record.summary if record else None)
                rows.append((*places[key], *_columns(record)))
                if key.path not in self._fingerprinted:
                    remember(self._database, places[key][0], fingerprint(self.folder / key.path))
                    self._fingerprinted.add(key.path)
            write_objects(self._database, self.labeller, rows)
            self.revision += 1
        return step

    def undo(self) -> Reverted | None:
        return self._revert(undone=False)

    def redo(self) -> Reverted | None:
        return self._revert(undone=True)

    def step_titles(self) -> tuple[str | None, ...]:
        """What undo and redo would change."""
        return tuple(step and step.title for step in map(self._history.next, (False, True)))

    def step_size(self, undone: bool = False) -> int:
        """How many objects undo would change, or redo if `undone`."""
        step = self._history.next(undone)
        return self._database.value("SELECT count(*) FROM changes WHERE step = ?", step.id) if step else 0

    def refresh(self) -> bool:
        """Take in what other programs have written, and say whether there was anything."""
        with self._database.lock:
            changed = self._database.value("PRAGMA data_version") != self._data_version
            if changed:
                self._load()
            return changed

    def rescan(self) -> list[str]:
        """Look for images added, removed or renamed, and say what was found."""
        paths = self._list()
        with self.transaction():
            notes = reconcile(self._database, self.folder, paths)
            if notes or list(self._order) != paths:
                self._order = {path: rank for rank, path in enumerate(paths)}
                self._load()
        return notes

    def _list(self) -> list[str]:
        start = len(self.folder.as_posix().rstrip("/")) + 1
        paths = (path.as_posix()[start:] for path in list_images(self.folder))
        # SQLite cannot hold a name that is not valid Unicode.
        return [path for path in paths if path.encode(errors="replace").decode() == path]

    def _revert(self, undone: bool) -> Reverted | None:
        with self.transaction():
            if not (step := self._history.next(undone)):
                return None
            places = self._history.exchange(step, self.slots.to_json())
            if step.slots:
                with self._decoding():
                    self._write_slots(Slots.from_json(step.slots))
            paths = {id: path for path, id in self._ids.items()}
            keys = [Key(paths[image], frame, number) for image, frame, number in places if image in paths]
            if len(keys) > 1 or any(key.object for key in keys):
                self._load()
            else:
                self._summaries.update((key, self.record(key).summary) for key in keys)
                self.revision += 1
            return Reverted(step.title, keys)

    def _load(self) -> None:
        run = self._database.run
        with self._database.lock, self._decoding():
            self._data_version = self._database.value("PRAGMA data_version")
            images = run("SELECT id, path, frames, digest FROM images WHERE present")
            self._ids = {path: id for id, path, _, _ in images}
            self._frames = {path: frames for _, path, frames, _ in images}
            self._fingerprinted = {path for _, path, _, digest in images if digest}
            rows = run(
                "SELECT path, frame, object, status, score, settled FROM objects "
                "JOIN images ON id = image WHERE present AND labeller = ?",
                self.labeller,
            )
            self._summaries = {
                Key(*key): Summary(Status(status), score, _parse_ids(settled))
                for *key, status, score, settled in rows
            }
            self._keys = None
            self._channel = self.setting("channel")
            text = self._setting_text("slots")
            self.slots: Slots = Slots() if text is None else Slots.from_json(text)
            self.revision += 1

    def _note(self, key: Key, summary: Summary | None) -> None:
        if key.object and (summary is None) == (key in self._summaries):
            self._keys = None
        if summary is None:
            self._summaries.pop(key, None)
        else:
            self._summaries[key] = summary._replace(settled=_parse_ids(_join_ids(summary.settled)))

    def _write_slots(self, slots: Slots) -> None:
        # Proposals are outside the history, so even an undone landmark may have left points behind.
        self.slots = replace(slots, next_id=max(slots.next_id, self.slots.next_id))
        self._database.run("REPLACE INTO settings VALUES ('slots', ?)", self.slots.to_json())

    def _setting_text(self, name: str) -> str | None:
        return self._database.value("SELECT value FROM settings WHERE name = ?", name)

    def _place(self, key: Key) -> tuple[int, int, int]:
        if not 0 <= key.frame < self._frames.get(key.path, 0):
            raise ValueError(f"{key} is not among the images in {self.folder}.")
        return self._ids[key.path], key.frame, key.object

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (json.JSONDecodeError, LookupError, TypeError, RecursionError) as error:
            raise ValueError(f"{self.file} is damaged ({error!r}). Restore it from a backup.") from error


def _columns(record: Record | None) -> tuple:
    if record is None:
        return None, None, None, None
    return record.status.value, record.score, _join_ids(record.summary.settled), record.to_json()


def _join_ids(ids: frozenset[int]) -> str:
    return " ".join(map(str, sorted(ids)))


# Nearly every object has the same set, so sharing one keeps a large project small in memory.
@lru_cache(maxsize=256)
def _parse_ids(text: str) -> frozenset[int]:
    return frozenset(map(int, text.split()))
