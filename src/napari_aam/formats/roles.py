"""Guessing the role of every column in a table that has no fixed layout."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby

from napari_aam.formats.axis_columns import (
    AxisGuess,
    guess_by_heading,
    guess_by_position,
    named_pairs,
    plain_pair,
)
from napari_aam.formats.columns import Roles, only, title, titles, with_role
from napari_aam.formats.headings import FRAME, OBJECT, image_column, landmark_column, states_origin
from napari_aam.formats.metadata import KNOWN_COLUMNS
from napari_aam.formats.spreadsheet import Table, key

_FLAGS = {
    "visible": "visibility|visible|isvisible|vis|valid|present|labell?ed|v",
    "hidden": "invisible|hidden|ishidden|occluded|isoccluded|occlusion|occ|missing|ismissing|outside",
}
_SAMPLED_ROWS = 5000


def guess_roles(table: Table, chosen: Roles) -> AxisGuess:
    """A role for each column. The `chosen` ones are kept, and the rest are guessed around them."""
    is_ours = states_origin(table)
    guess = _guess_axes(table, chosen, is_ours)
    roles = guess.roles
    for role in {*chosen.values()} & {"image", "frame", "landmark"}:
        roles.update(dict.fromkeys(with_role(roles, role), "info"))
    roles |= dict.fromkeys(guess.depths, "ignore") | chosen
    is_single = len(with_role(roles, "x")) == 1

    def assign(role: str, column: int | None) -> None:
        if column is not None and role not in roles.values():
            roles[column] = role

    assign("frame", table.find(FRAME, but=roles))
    if is_single:
        assign("landmark", landmark_column(table, roles))
    if not is_ours:
        _assign_flags(table, guess, is_single)
    assign("image", image_column(table, roles))
    if is_single and not (is_ours and "landmark" not in roles.values()):
        assign("object", table.find(OBJECT, but=roles))
        assign("landmark", table.find(("name", "label", "number"), but=roles))
        guess_within_objects(table, guess)
    for at, heading in enumerate(table.keys):
        roles.setdefault(at, "info" if heading else "ignore")
    return guess


def guess_within_objects(table: Table, guess: AxisGuess) -> None:
    """In a table with a row for each point, account for the columns that vary within an object."""
    roles, objects = guess.roles, defaultdict(list)
    apart = with_role(roles, "image", "frame", "object")
    for row in table.rows[:_SAMPLED_ROWS]:
        objects[tuple(row[at].strip() for at in apart)].append(row)
    most = max(map(len, objects.values()), default=0)
    for at, heading in enumerate(table.keys):
        if at in roles or (heading in KNOWN_COLUMNS and heading != "id"):
            continue
        cells = [[row[at].strip() for row in rows] for rows in objects.values()]
        if all(len(set(own)) == 1 for own in cells):
            continue
        roles[at] = "ignore"
        # A flag that is the same in every object, such as "is a semilandmark", hides nothing.
        is_uneven = len({tuple(sorted(own)) for own in cells}) > 1
        if is_uneven and _are_flags(cell for own in cells for cell in own):
            _doubt_flags(table, guess, [at])
            continue
        if only(roles, "landmark") is not None or not heading:
            continue
        runs = [[len(list(run)) for _, run in groupby(own)] for own in cells]
        lengths = {length for own in runs for length in own}
        if all(len(set(own)) == len(own) for own in cells):
            # The same names in each of several objects.
            if len(cells) > 1 and len({cell for own in cells for cell in own}) == most:
                roles[at] = "landmark"
        elif len(lengths) == 1 and min(lengths) > 2 and "object" not in roles.values():
            roles[at] = "object"
            guess.doubts.append((f"column {title(table, at)} may tell objects apart", [at]))


def _guess_axes(table: Table, chosen: Roles, is_ours: bool) -> AxisGuess:
    pairs, plain = named_pairs(table.header), plain_pair(table.keys)
    has_landmark = "landmark" in chosen.values() or landmark_column(table, chosen) is not None
    if plain and (has_landmark or len(pairs) < 2) and not (is_ours and pairs and not has_landmark):
        return guess_by_heading(table, {"": plain}, chosen, is_ours)
    if not pairs:
        if {"x", "y"} <= {*chosen.values()} and len(with_role(chosen, "x")) == 1 and any(table.keys):
            return AxisGuess()
        return _unnamed_axes(table, chosen)
    guess = guess_by_heading(table, pairs, chosen, is_ours)
    xs = [at for at in with_role(guess.roles | chosen, "x") if at in guess.partners]
    if has_landmark and len(xs) > 1 and not is_ours and _images_repeat(table, guess):
        # Such as x_px, y_px, x_mm, y_mm.
        guess.doubt(table, [at for x in xs[1:] for at in (x, guess.partners[x])], "other measures")
    elif plain and not is_ours and not {*plain.values()} & {*chosen}:
        if _images_repeat(table, guess) and not {"w", "width"} & {*table.keys}:
            return guess_by_heading(table, {"": plain}, chosen, is_ours)
        guess.roles.update(dict.fromkeys(plain.values(), "info"))
    if not is_ours:
        _doubt_lone_axes(table, guess, chosen)
    return guess


def _unnamed_axes(table: Table, chosen: Roles) -> AxisGuess:
    guess = guess_by_position(table, chosen)
    paired = [at for at in with_role(guess.roles, "x", "y") if at not in chosen]
    words = {table.keys[at].rstrip("0123456789") for at in paired}
    if len(paired) == 2 or (len(words) > 2 and "" not in words):
        guess.doubts.append((f"no heading names an axis, but {titles(table, paired)} may be x and y", paired))
    return guess


def _images_repeat(table: Table, guess: AxisGuess) -> bool:
    """Whether an image has three rows or more on average, as in a table with a row for each point."""
    if (image := image_column(table, guess.roles)) is None:
        return True
    names = [row[image] for row in table.rows[:_SAMPLED_ROWS]]
    return 3 * len(set(names)) <= len(names)


def _doubt_lone_axes(table: Table, guess: AxisGuess, chosen: Roles) -> None:
    taken = {table.keys[at] for at in with_role(guess.roles, "x", "y")}
    lone = [
        at
        for at, heading in enumerate(table.keys)
        if at not in guess.roles
        and at not in chosen
        and (heading in taken or re.fullmatch(r"[xy]\d+|.*\d[xy]", heading))
    ]
    if lone:
        guess.roles.update(dict.fromkeys(lone, "info"))
        fault = "is repeated, or lacks its" if len(lone) == 1 else "are repeated, or lack their"
        guess.doubts.append((f"{titles(table, lone)} {fault} other axis, and may be no landmark", lone))


def _assign_flags(table: Table, guess: AxisGuess, is_single: bool) -> None:
    """Columns such as tip_visible and v3. A bare "visible" counts if there is one for each landmark."""
    names = {key(name) for name in guess.names.values()}
    count = len(with_role(guess.roles, "x"))
    for role, words in _FLAGS.items():
        free = [(at, heading) for at, heading in enumerate(table.keys) if at not in guess.roles]
        bare = [at for at, heading in free if re.fullmatch(rf"({words})\d*", heading)]
        named = [at for at, heading in free if flagged_name(heading, names, words)]
        guess.roles.update(dict.fromkeys(bare if len(bare) == count or (is_single and bare) else named, role))
    after = [y + 1 for y in with_role(guess.roles, "y")]
    if not is_single and all(at < len(table.keys) and at not in guess.roles for at in after):
        cells = [row[at] for at in after for row in table.rows[:100]]
        if after and _are_flags(cells):
            _doubt_flags(table, guess, after)


def flagged_name(heading: str, names: Collection[str], words: str = "|".join(_FLAGS.values())) -> str | None:
    """The one of `names` that a flag's `heading` holds, before or after one of the `words`."""
    matches = (re.fullmatch(rf"(?:{words})(.+)", heading), re.fullmatch(rf"(.+?)(?:{words})", heading))
    return next((match[1] for match in matches if match and match[1] in names), None)


def _are_flags(cells: Iterable[str]) -> bool:
    values = {cell.strip().lower().removesuffix(".0") for cell in cells} - {""}
    return values in ({"0", "1"}, {"0", "2"}, {"0", "1", "2"}, {"true", "false"}, {"yes", "no"})


def _doubt_flags(table: Table, guess: AxisGuess, columns: list[int]) -> None:
    guess.roles.update(dict.fromkeys(columns, "visible"))
    guess.doubts.append((f"{titles(table, columns)} may say whether a point is visible", columns))
