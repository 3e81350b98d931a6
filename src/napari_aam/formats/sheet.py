"""What a file says, before its images are found and its conventions are undone."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count, islice
from typing import Any
from unicodedata import normalize

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.scheme import Scheme
from napari_aam.core.words import listing, plural
from napari_aam.images.listing import natural_key

MOST_POINTS = 50_000_000
# The column of the (rows, columns) that a file states for an image.
SIZE = "_size"

numbered = lru_cache(maxsize=8)(Scheme.numbered)


@dataclass
class Sheet:
    """Records of one `kind`. `points` is (records, landmarks, 2), x then y as far as the format knows.

    `y`, `axes`, `exif` and `units` are as in `options.CHOICES`, or None where the file cannot say.
    """

    images: list[str]
    points: Array
    scheme: Scheme
    columns: dict[str, list[Any]] = field(default_factory=dict)
    kind: str = ""
    notes: list[str] = field(default_factory=list)
    y: str | None = "down"
    axes: str | None = "xy"
    exif: str | None = None
    units: str | None = "pixels"
    fractions: bool = False  # Of the image's width and height.
    maybe_aligned: bool = False  # The format is also used for shapes that are not pixels.
    by_file_name: bool = False  # The image is known only from the name of the annotation file.


def counted(images: list[str], points: Array, **rest: Any) -> Sheet:
    """Records whose landmarks are known only by their order, so that another count is another kind."""
    return Sheet(images, points, numbered(points.shape[1]), kind=f"{points.shape[1]} landmarks", **rest)


def codes(values: Iterable[Hashable]) -> tuple[list[Any], Array]:
    """The distinct values in order of appearance, and each value's index among them."""
    index: dict[Hashable, int] = defaultdict(count().__next__)
    found = np.fromiter(map(index.__getitem__, values), np.intp)
    return list(index), found


def blank(records: int, landmarks: int) -> Array:
    if records * landmarks > MOST_POINTS:
        raise ValueError(f"{records} records of {landmarks} landmarks are past the limit of {MOST_POINTS:,}")
    return np.full((records, landmarks, 2), np.nan)


def first_repeat(records: Array, slots: Array) -> int | None:
    """The first point whose record already has a point in its slot."""
    places = records * (slots.max(initial=0) + 1) + slots
    order = np.argsort(places, kind="stable")
    repeats = order[1:][np.diff(places[order]) == 0]
    return int(repeats.min()) if len(repeats) else None


def in_order(names: Sequence[str]) -> list[int]:
    """Natural order where the names are one word and a number, and otherwise the order given."""
    if len({name.rstrip("0123456789") for name in names}) > 1:
        return list(range(len(names)))
    return sorted(range(len(names)), key=lambda at: natural_key(names[at]))


def unpadded(names: Sequence[str]) -> tuple[str, ...]:
    """01, 02 ... as 1, 2 ..."""
    bare = tuple(name.lstrip("0") or "0" for name in names)
    return bare if all(map(str.isdecimal, names)) and len(set(bare)) == len(bare) else tuple(names)


def from_clicks(image: str, labels: Sequence[str], points: Array, **rest: Any) -> Sheet:
    """One object from single points: by label, or in order where all have the same label."""
    if len(labels) > 1 and len(set(labels)) == 1:
        return counted([image], points[None], **rest)
    names, slots = codes(labels)
    shape, repeated = blank(1, len(names)), np.bincount(slots, minlength=len(names)) > 1
    shape[0, slots] = points
    shape[0, repeated] = np.nan
    order = in_order(names)
    sheet = Sheet([image], shape[:, order], Scheme(tuple(names[at] for at in order)), kind="named", **rest)
    if repeated.any():
        twice = listing([names[at] for at in np.flatnonzero(repeated)])
        sheet.notes.append(f"{image} has more than one point for {twice}, read as missing.")
    return sheet


def combine(sheets: Sequence[Sheet], kind: str | None) -> tuple[Sheet, list[str], list[str]]:
    """One sheet of `kind`, or of the commonest; all the kinds; and a sentence on each that is left out."""
    kinds: dict[str, list[Sheet]] = defaultdict(list)
    for sheet in sheets:
        kinds[sheet.kind].append(sheet)
    counts = {name: sum(len(sheet.images) for sheet in group) for name, group in kinds.items()}
    ranked = sorted(
        kinds, key=lambda name: (-counts[name] * bool(kinds[name][0].scheme), -len(kinds[name][0].scheme))
    )
    if kind is not None and kind not in kinds:
        raise ValueError(f"There is no kind {kind!r} here, only {listing([repr(name) for name in ranked])}.")
    kind = ranked[0] if kind is None else kind
    left_out = [
        f"Left out {plural(counts[name], 'record')} of kind {name!r}, as the rest are {kind!r}: "
        f"{listing([image for sheet in kinds[name] for image in sheet.images])}. "
        "Choose the kind to read them."
        for name in ranked
        if name != kind
    ]
    return _one_spelling(_join(kinds[kind])), ranked, left_out


def _one_spelling(sheet: Sheet) -> Sheet:
    """Typed names such as Tip and tip are one landmark, unless some object has both."""
    names, spellings = sheet.scheme.names, defaultdict(list)
    for slot, name in enumerate(names):
        spellings[normalize("NFKC", name).casefold().rstrip(". ")].append(slot)
    if len(spellings) == len(names) or sheet.scheme != Scheme(names):
        return sheet
    kept = dict(enumerate(names))
    for slots in spellings.values():
        present = ~np.isnan(sheet.points[:, slots, 0])
        if len(slots) > 1 and present.sum(axis=1).max() == 1 and present.any(axis=0).all():
            sheet.points[:, slots[0]] = np.fmax.reduce(sheet.points[:, slots], axis=1)
            sheet.notes.append(f"{' and '.join(names[slot] for slot in slots)} are read as one landmark.")
            kept[slots[0]] = names[slots[present.sum(axis=0).argmax()]]
            for slot in slots[1:]:
                del kept[slot]
    return replace(sheet, points=sheet.points[:, list(kept)], scheme=Scheme(tuple(kept.values())))


def _join(sheets: list[Sheet]) -> Sheet:
    if len(sheets) == 1:
        return sheets[0]
    fullest = max(sheets, key=lambda sheet: len(sheet.scheme))
    orders = dict.fromkeys(sheet.scheme.names for sheet in (fullest, *sheets))
    names = list(dict.fromkeys(name for order in orders for name in order))
    scheme = fullest.scheme
    if len(names) > len(scheme):
        scheme = Scheme(tuple(names[at] for at in in_order(names)))
    slot = {name: at for at, name in enumerate(scheme.names)}
    slots = {order: np.array([slot[name] for name in order], np.intp) for order in orders}
    images = [image for sheet in sheets for image in sheet.images]
    points, row = blank(len(images), len(scheme)), 0
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(images))
    for sheet in sheets:
        rows = slice(row, row := row + len(sheet.images))
        points[rows, slots[sheet.scheme.names]] = sheet.points
        for name, values in sheet.columns.items():
            columns[name][rows] = values
    notes = list(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    joined = replace(fullest, images=images, points=points, scheme=scheme, columns=dict(columns), notes=notes)
    for option in ("y", "axes", "exif", "units"):
        if len({getattr(sheet, option) for sheet in sheets}) > 1:
            setattr(joined, option, None)
    return joined


def as_columns(records: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in islice(names, 200)}
