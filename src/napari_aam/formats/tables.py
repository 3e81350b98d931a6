"""Reading a table by the roles of its columns. It has a row for each object, or one for each point."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.scheme import Scheme
from napari_aam.core.words import plural
from napari_aam.formats.axis_columns import AxisGuess
from napari_aam.formats.columns import Roles, chosen_roles, only, settle, titles, with_role
from napari_aam.formats.headings import apply_headings, other_columns, states_origin
from napari_aam.formats.long_tables import group_rows
from napari_aam.formats.options import ROLES
from napari_aam.formats.raw_labels import RawLabels, landmark_order, numbered, unpadded
from napari_aam.formats.roles import flagged_name, guess_roles
from napari_aam.formats.spreadsheet import Table, key

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y"), "1"),
    **dict.fromkeys(("false", "f", "no", "n"), "0"),
}
_STATES = {"visible": True, **dict.fromkeys(("hidden", "occluded", "invisible", "missing"), False)}


def read_table(table: Table, video: str | None = None) -> list[RawLabels]:
    """The records of a table whose columns take the roles that the user gave, and otherwise guessed ones.

    With no column of images, points and frames are on the image called `video`, or else like the file.
    """
    if any(heading.startswith("proccoord") for heading in table.keys):
        raise table.document.error("it holds aligned shapes, not pixels, so they cannot go on an image")
    guess, has_origin = guess_roles(table, chosen_roles(table)), states_origin(table)
    roles = guess.roles
    table.refuse_depth(guess.depths)
    xs, ys = with_role(roles, "x"), with_role(roles, "y")
    settle(table, roles, guess.doubts)
    if {guess.partners.get(x) for x in xs} == {*ys}:
        ys = [guess.partners[x] for x in xs]
    names = [guess.names.get(x, "") for x in xs]
    points = table.points([column for pair in zip(xs, ys, strict=True) for column in pair])
    _hide_flagged(table, guess, xs, points)
    image, frame, landmark = (only(roles, role) for role in ("image", "frame", "landmark"))
    images = [video or table.document.path.stem] * len(table) if image is None else table.text(image)
    apart = [table.text(at) for at in with_role(roles, "frame", "object")]
    if len(xs) == 1 and (landmark is not None or not (has_origin or _is_one_each(names, images, apart))):
        if landmark is not None and not has_origin and "" in (named := table.text(landmark)) and any(named):
            raise table.error("this point does not name its landmark", named.index(""))
        raws = []
        for raw, firsts in group_rows(table, points[:, 0], images, apart, landmark, has_origin):
            raw.columns = _information(table, roles, has_origin, firsts)
            raws.append(raw)
    else:
        if "" in images or (image is None and frame is None and len(table) > 1):
            images = [(image is not None and name) or f"row {n}" for n, name in enumerate(images, 1)]
        names = names if all(names) else list(numbered(len(xs)).names)
        if not has_origin and (order := landmark_order(names)) != sorted(order):
            points, names = points[:, order], [names[at] for at in order]
        scheme = Scheme(tuple(names) if has_origin else unpadded(names))
        raws = [RawLabels(images, points, scheme, _information(table, roles, has_origin))]
    for raw in raws:
        raw.by_file_name = image is None and (frame is not None or len(xs) == 1 or len(table) == 1)
        raw.axes = "xy" if guess.names or {*xs} <= {*chosen_roles(table)} else None
        apply_headings(raw, has_origin, table.header[xs[0]])
    if not has_origin:
        _note_roles(table, roles)
    return raws


def visibility(table: Table, column: int) -> Array:
    """A column of flags as numbers, where true is 1, false is 0 and a blank is NaN."""
    cells = table.text(column)
    meaning = {cell: _TRUTHS.get(cell.lower(), cell) for cell in set(cells)}
    return table.document.numbers(list(map(meaning.__getitem__, cells)), table.line)


def _is_one_each(names: list[str], images: list[str], apart: list[list[str]]) -> bool:
    """Whether one named pair of columns, such as tip_x and tip_y, has a single row for each object."""
    return bool(names[0]) and len(set(zip(images, *apart, strict=True))) == len(images)


def _hide_flagged(table: Table, guess: AxisGuess, xs: list[int], points: Array) -> None:
    """Set to NaN the `points` (rows, landmarks, 2) that columns of flags call hidden."""
    names, count = [key(guess.names.get(x, "")) for x in xs], 0
    for role in ("visible", "hidden"):
        flags = with_role(guess.roles, role)
        for column, slot in zip(flags, _flagged_slots(table, flags, xs, names), strict=True):
            cells = table.text(column)
            if (words := {cell.lower() for cell in set(cells)} - {""}) and words <= _STATES.keys():
                hidden = np.array([not _STATES.get(cell.lower(), True) for cell in cells])
            else:
                values = visibility(table, column)
                hidden = values < 0.5 if role == "visible" else values >= 0.5
            count += int((~np.isnan(points[hidden, slot, 0])).sum())
            points[hidden, slot] = np.nan
    if count:
        table.document.notes.append(f"Read as missing: {plural(count, 'point')} marked as hidden.")


def _flagged_slots(table: Table, flags: list[int], xs: list[int], names: list[str]) -> list[int]:
    """The landmark of each flag: the one that it names, or else in order, or else the one before it."""
    by_name = {name: slot for slot, name in enumerate(names) if name}
    named = [by_name.get(flagged_name(table.keys[at], by_name) or "") for at in flags]
    if None not in named:
        return [slot for slot in named if slot is not None]
    if len(flags) == len(xs):
        return list(range(len(xs)))
    return np.maximum(np.searchsorted(xs, flags) - 1, 0).tolist()


def _information(
    table: Table, roles: Roles, is_ours: bool, rows: Sequence[int] | None = None
) -> dict[str, list]:
    """The columns that are kept with each object, from its first row."""
    kept = {at for at in with_role(roles, "info", "object") if (roles[at], table.keys[at]) != ("object",) * 2}
    columns = other_columns(table, roles.keys() - kept, rows)
    if (frame := only(roles, "frame")) is not None:
        columns["frame"] = table.text(frame, rows)
    # In another program's table, a column of this name may count anything.
    if is_ours and (number := table.find(["object"])) is not None:
        numbers = table.text(number, rows)
        if all(map(str.isdecimal, numbers)) and {*numbers} != {"1"}:
            columns["object"] = list(map(int, numbers))
    return columns


def _note_roles(table: Table, roles: Roles) -> None:
    """Say what became of the columns, unless there are only coordinates and the image."""
    columns = defaultdict(list)
    for at, role in sorted(roles.items()):
        if role not in ("x", "y") and any(row[at].strip() for row in table.rows[:20]):
            columns[role].append(at)
    if columns.keys() - {"image", "landmark"}:
        parts = [f"{titles(table, own)} for {ROLES[role]}" for role, own in columns.items()]
        table.document.notes.append(f"Took {'; '.join(parts)} (see --column).")
