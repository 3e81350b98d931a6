"""The stored record of each object, and a summary of each in memory."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter

from napari_aam.project.database import MALFORMED, Database
from napari_aam.project.history import ObjectRow, write_objects
from napari_aam.project.images import ImageIndex
from napari_aam.project.records import DAMAGED, Key, Record, Status, Summary

_IN_IMAGE = "FROM objects WHERE labeller = ? AND image = ? AND frame = ?"
UNLABELLED = Summary()  # That of an object that is not stored.


class ObjectTable:
    """One labeller's objects. `summaries` has those that are stored; the others are unlabelled."""

    def __init__(self, database: Database, images: ImageIndex, labeller: str) -> None:
        self._database, self._images, self._labeller = database, images, labeller
        self.summaries: dict[Key, Summary] = {}
        self._keys: list[Key] | None = None

    def load(self) -> None:
        summaries = {}
        for path, frame, number, status, score, settled, corrections, mirrored in self._database.run(
            "SELECT path, frame, object, status, score, settled, corrections, mirrored "
            "FROM objects JOIN images ON id = image "
            "WHERE present AND labeller = ? AND frame BETWEEN 0 AND frames - 1",
            self._labeller,
        ):
            key = Key(path, int(frame), int(number))
            try:
                score = None if score is None else float(score)
                corrections = None if corrections is None else float(corrections)
                summaries[key] = Summary(
                    Status(status), score, _parse_ids(settled), corrections, bool(mirrored)
                )
            except MALFORMED:
                summaries[key] = self.read(key).summary
        self.summaries, self._keys = summaries, None

    @property
    def keys(self) -> list[Key]:
        with self._database.lock:
            if self._keys is None:
                firsts = set() if self._labeller else self._images.first_objects()
                self._keys = self._images.in_order(firsts.union(self.summaries))
            return self._keys

    def having(self, status: Status) -> list[Key]:
        with self._database.lock:
            return [key for key, summary in self.summaries.items() if summary.status is status]

    def counts(self) -> Counter[tuple[Status, frozenset[int]]]:
        with self._database.lock:
            kinds = Counter(map(attrgetter("status", "settled"), self.summaries.values()))
            kinds[UNLABELLED.status, UNLABELLED.settled] += len(self.keys) - len(self.summaries)
        return kinds

    def labellers(self) -> list[str]:
        rows = self._database.run("SELECT DISTINCT labeller FROM objects WHERE labeller > ''")
        return [str(name) for (name,) in rows]

    def in_image(self, key: Key) -> list[Key]:
        """The first object of `key`'s image, and any others that are stored."""
        image, frame, _ = self._images.row_of(key)
        numbers = self._database.run(
            f"SELECT object {_IN_IMAGE} AND object > 0", self._labeller, image, frame
        )
        return [key._replace(object=number) for (number,) in [(0,), *sorted(numbers)]]

    def read(self, key: Key) -> Record:
        query = f"SELECT CAST(record AS BLOB) {_IN_IMAGE} AND object = ?"
        stored = self._database.value(query, self._labeller, *self._images.row_of(key))
        if stored is None:
            # Whoever adds an object starts from this, so it has its image's scale and group.
            return self.read(key.first).sibling() if key.object else Record()
        try:
            return Record.from_json(stored.decode())
        except MALFORMED:
            return DAMAGED

    def write(self, records: Iterable[tuple[Key, Record | None]]) -> None:
        """Store each record, or remove the object where it is None."""
        rows, paths, worked = [], set(), set()
        for key, record in records:
            if (key.object or self._labeller) and (record is None) == (key in self.summaries):
                self._keys = None  # An object has been added or removed.
            if record is None:
                self.summaries.pop(key, None)
            else:
                self.summaries[key] = record.summary._replace(settled=_parse_ids(_settled(record)))
            rows.append((*self._images.row_of(key), *_columns(record)))
            paths.add(key.path)
            if record and record.status is not Status.PROPOSED:
                worked.add(key.path)
        self._images.fingerprint(paths, worked)
        write_objects(self._database, self._labeller, rows)

    def absent(self) -> dict[ObjectRow, Record]:
        """The readable records that have no key now, since their file or their frame has gone."""
        records = {}
        for image, frame, number, stored in self._database.run(
            "SELECT image, frame, object, CAST(record AS BLOB) FROM objects JOIN images ON id = image "
            "WHERE labeller = ? AND NOT (present AND frame < frames)",
            self._labeller,
        ):
            with suppress(*MALFORMED):
                records[image, frame, number] = Record.from_json(stored.decode())
        return records

    def write_absent(self, records: Mapping[ObjectRow, Record]) -> None:
        write_objects(
            self._database, self._labeller, [(*row, *_columns(one)) for row, one in records.items()]
        )


def _columns(record: Record | None) -> tuple:
    """What `write_objects` stores of a record."""
    if record is None:
        return (None,) * 6
    status, text = record.status.value, record.to_json()
    return status, record.score, _settled(record), text, record.corrections, record.mirrored


def _settled(record: Record) -> str:
    return " ".join(map(str, sorted(record.summary.settled)))


# Nearly every object has the same set, so sharing one keeps a large project small in memory.
@lru_cache(maxsize=256)
def _parse_ids(text: str) -> frozenset[int]:
    return frozenset(map(int, text.split()))
