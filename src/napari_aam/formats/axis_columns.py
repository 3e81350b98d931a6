"""Which columns of a table hold coordinates: by their headings, or else by their position and values."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.formats.columns import Roles, titles
from napari_aam.formats.document import is_number, is_value
from napari_aam.formats.matching import SUFFIXES
from napari_aam.formats.spreadsheet import Table, key, unescape_formula

_AXES = {"x": "x", "y": "y", "z": "z", "col": "x", "column": "x", "row": "y"}
_AXIS, _UNIT = r"(?P<axis>x|y|z|column|col|row)", r"(?:\s*[(\[][^()\[\]]*[)\]])?"
_PLAIN_AXIS = re.compile(rf"(?i){_AXIS}{_UNIT}")
_STYLES = (
    re.compile(rf"(?is)(?P<name>.+?)[\s_.\-]?{_AXIS}{_UNIT}"),
    re.compile(rf"(?is){_AXIS}[\s_.\-]?(?P<name>.+?){_UNIT}"),
    re.compile(rf"(?is)(?P<name>.+?)[\s_.\-]{_AXIS}[\s_.\-](?:px|pixels?|pos|coords?|coordinates?)"),
)
# Pairs of columns with such names describe the image or a box.
_NOT_A_LANDMARK = re.compile(
    r"(b|bounding|face|head)?box.*|(bb|rect|roi|crop)(\d|min|max|cent(er|re)|)"
    r"|(image|img|pixel)?(size|scale|res|resolution|spacing|dim|offset|dpi)"
)
_LIMITS, _SIDES = (("min", "max"), ("max", "min")), (("w", "h"), ("width", "height"))
# Two pairs with such names are a box if they hold all the other points.
_CORNER = re.compile(r"[12]|tl|br|ul|lr|start|end|(top|upper)left|(bottom|lower)right|lefttop|rightbottom")
_SAMPLED_ROWS = 200

# For each landmark's name, the column of each of its axes.
Pairs = dict[str, dict[str, int]]


@dataclass
class AxisGuess:
    """The `roles` of coordinates and of the numbers among them, and the `doubts` for `columns.settle`.

    `names` are the landmarks' names by their x column, and `depths` are columns of z.
    """

    roles: Roles = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    partners: dict[int, int] = field(default_factory=dict)  # The y column that goes with an x column.
    depths: list[int] = field(default_factory=list)
    doubts: list[tuple[str, list[int]]] = field(default_factory=list)

    def doubt(self, table: Table, columns: Sequence[int], likeness: str) -> None:
        self.roles.update(dict.fromkeys(columns, "info"))
        self.doubts.append((f"{titles(table, columns)} may be {likeness}, not landmarks", list(columns)))


def named_pairs(header: list[str]) -> Pairs:
    """The column of each axis of each landmark, under the style of heading that matches most columns."""
    header = [unescape_formula(heading) if len(heading) < 1000 else "" for heading in header]
    bare = [at for at, heading in enumerate(header) if re.fullmatch(rf"(?i)[xyz](\.\d+)?{_UNIT}", heading)]
    if sum(header[at][0] in "xX" for at in bare) > 1:
        seen: dict[str, int] = defaultdict(int)  # x, y, x, y, which pandas makes x, y, x.1, y.1
        for at in bare:
            seen[axis := header[at][0].lower()] += 1
            header[at] = f"{axis}{seen[axis]}"
    best: Pairs = {}
    for style in _STYLES:
        for fold in (str, str.casefold):
            found: Pairs = defaultdict(dict)
            spelt: dict[str, str] = {}
            for at, heading in enumerate(header):
                if not _PLAIN_AXIS.fullmatch(heading) and (match := style.fullmatch(heading)):
                    name = spelt.setdefault(fold(match["name"]), match["name"])
                    found[name].setdefault(_AXES[match["axis"].lower()], at)
            best = max(best, {name: axes for name, axes in found.items() if {"x", "y"} <= {*axes}}, key=len)
    return best


def plain_pair(keys: list[str]) -> dict[str, int] | None:
    """The columns that are headed just x and y, or row and column, if there is one of each."""
    for x, y in (("x", "y"), ("col", "row"), ("column", "row")):
        if keys.count(x) == keys.count(y) == 1:
            return {"x": keys.index(x), "y": keys.index(y), **({"z": keys.index("z")} if "z" in keys else {})}
    return None


def guess_by_heading(table: Table, pairs: Pairs, chosen: Collection[int], is_ours: bool) -> AxisGuess:
    """Take `pairs` for landmarks, apart from those of a box. In a table that `is_ours`, all are landmarks."""
    guess, keys = AxisGuess(), {name: key(name) for name in pairs}
    for name, axes in pairs.items():
        guess.roles |= {axes["x"]: "x", axes["y"]: "y"}
        guess.names[axes["x"]], guess.partners[axes["x"]] = name, axes["y"]
    others = [name for name in pairs if _is_named_otherwise(keys[name], {*keys.values()}, table.keys)]
    if is_ours or len(others) == len(pairs):
        others = []
    for name in others:
        guess.roles.update(dict.fromkeys(pairs[name].values(), "info"))
    kept = {name: axes for name, axes in pairs.items() if name not in others}
    guess.depths = [axes["z"] for axes in kept.values() if "z" in axes and axes["z"] not in chosen]
    if is_ours or len(kept) < 3:
        return guess

    def columns(names: Collection[str]) -> list[int]:
        return [kept[name][axis] for name in names for axis in "xy"]

    free = [name for name in kept if not {*kept[name].values()} & {*chosen}]
    is_numbered = sum(map(str.isdecimal, kept)) > 2
    corners = [
        name for name in free if _CORNER.fullmatch(keys[name]) and not (is_numbered and name.isdecimal())
    ]
    rest = columns([name for name in kept if name not in corners])
    if len(corners) == 2 and rest and _is_box(_sample(table, columns(corners)), _sample(table, rest)):
        guess.doubt(table, columns(corners), "a box")
    if {"w", "h"} <= {*table.keys} or {"width", "height"} <= {*table.keys}:
        for name in free:
            if re.fullmatch("c|cent(er|re)", keys[name]):
                guess.doubt(table, columns([name]), "a box's centre")
    sample = _sample(table, columns(kept))
    for slot, name in enumerate(kept):
        if name in free and not name.isdecimal() and _are_classes(sample[:, 2 * slot : 2 * slot + 2], sample):
            guess.doubt(table, columns([name]), "flags")
    return guess


def _is_named_otherwise(name: str, names: Collection[str], headings: Collection[str]) -> bool:
    """Whether a pair's name says that it is no landmark, as do bbox, min beside max, or face with a width."""
    return bool(
        _NOT_A_LANDMARK.fullmatch(name)
        or any(name.startswith(one) and other + name[3:] in names for one, other in _LIMITS)
        or any(f"{name}{w}" in headings and f"{name}{h}" in headings for w, h in _SIDES if name)
    )


def guess_by_position(table: Table, chosen: Roles) -> AxisGuess:
    """Pair the longest run of numeric columns, apart from flags, a box, a size and an identifier."""
    guess, run = AxisGuess(), _longest_run(table, chosen)
    values = dict(zip(run, _sample(table, run).T, strict=True))
    # Beside pixels, a column that never passes 2 is a flag or a confidence.
    in_pixels = any((column > 20).any() for column in values.values())
    small = {at for at, column in values.items() if in_pixels and not (abs(column) > 2).any()}
    start = len(run) % 3
    if len(run) >= 6 and {*run[start + 2 :: 3]} == small & {*run[start:]} and len(table) + len(run) > 7:
        thirds = run[start + 2 :: 3]
        is_padding = not any((values[at] > 0).any() for at in thirds)
        guess.roles.update(dict.fromkeys(thirds, "ignore" if is_padding else "visible"))
        run = [at for at in run[start:] if at not in small]
    if run and _is_count(values[run[0]]) and (run[0] == 0 or len(run) % 2):
        run = run[1:]
    flags = {at for at in small if len(table) > 2 and not (values[at] % 1 > 0).any()}
    if run and run[-1] in flags:  # Classes often come just before flags.
        flags |= {at for at in run[4:] if np.isin(values[at], range(10)).all()}
    inner = [at for at in run if at not in flags]
    ends = [at for at in run if inner and not inner[0] <= at <= inner[-1]]
    # The first or last landmark may be at (0, 0) in every row, which marks it as missing.
    if len(ends) % 2 or any((values[at] > 0).any() for at in ends):
        guess.doubt(table, ends, "flags")
        run = [at for at in run if at not in ends]
    if len(run) % 2 and run[0] == 0 and 0 not in chosen:
        # An odd first column is the identifier, unless another column names the images.
        if table.rows and any(cell.strip().lower().endswith(SUFFIXES) for cell in table.rows[0]):
            guess.doubt(table, run[:1], "an identifier")
        run = run[1:]
    if len(run) % 2 == 0:
        run = _without_box(table, run, chosen, guess)
    guess.roles |= dict(zip(run, "xy" * len(run), strict=False))
    return guess


def _longest_run(table: Table, chosen: Roles) -> list[int]:
    """Columns that the user set apart do not break a run. Headings that share a word narrow it."""
    runs: list[list[int]] = [[]]
    for at, heading in enumerate(table.keys):
        cells = [row[at] for row in table.rows[:20]]
        numeric = 2 * sum(map(is_value, cells)) > len(cells) and (heading or any(cells))
        if chosen.get(at) in ("x", "y") or (numeric and at not in chosen):
            runs[-1].append(at)
        elif at not in chosen:
            runs.append([])
    run = max(runs, key=len)
    words = [table.keys[at].rstrip("0123456789") for at in run]
    usual = max(dict.fromkeys(words), key=words.count, default="") if len(set(words)) < 50 else ""
    if usual and words.count(usual) >= 4:  # Such as Age, Size, RawCoord1, RawCoord2 ...
        return [at for at, word in zip(run, words, strict=True) if word == usual or at in chosen]
    return run


def _without_box(table: Table, run: list[int], chosen: Roles, guess: AxisGuess) -> list[int]:
    """`run` without classes, a size or a box at either end, which become doubts."""
    tests = [*[(2, "classes", _are_classes)] * 4, (2, "the image's size", _is_size), (4, "a box", _is_box)]
    for count, likeness, test in tests:
        for end, rest in ((run[:count], run[count:]), (run[-count:], run[:-count])):
            if len(rest) >= 6 and not {*end} & {*chosen} and test(_sample(table, end), _sample(table, rest)):
                guess.doubt(table, end, likeness)
                run = rest
                break
    return run


def _sample(table: Table, columns: Sequence[int]) -> Array:
    """(rows, columns) from the first rows, with NaN for all that is not plainly a number."""
    values = np.full((min(len(table), _SAMPLED_ROWS, 20_000 // (len(columns) + 1) + 3), len(columns)), np.nan)
    for numbers, row in zip(values, table.rows, strict=False):
        for slot, at in enumerate(columns):
            cell = row[at].strip().replace(",", ".").replace("\u2212", "-")
            if is_number(cell) and cell.count(".") < 2:
                numbers[slot] = min(max(float(cell), -1e12), 1e12)
    return values


def _is_count(column: Array) -> bool:
    return len(column) > 2 and column[0] in (0, 1) and bool((np.diff(column) == 1).all())


def _are_classes(pair: Array, others: Array) -> bool:
    """Whether two columns hold single digits, not all zero, in every row, among numbers that are larger."""
    are_digits = len(pair) > 2 and np.isin(pair, range(-1, 10)).all() and (pair > 0).any()
    return bool(are_digits and (others > 20).mean() > 0.4)


def _is_size(pair: Array, others: Array) -> bool:
    """Whether two columns are the same in every row, and above every other number, which do vary."""
    points = others.reshape(len(others), -1, 2)
    is_constant = len(pair) > 2 and (pair == pair[0]).all() and (others != others[0]).any()
    return bool(is_constant and not ((points > pair[0]).any() and (points > pair[0, ::-1]).any()))


def _is_box(box: Array, others: Array) -> bool:
    """Whether four columns, as two corners or as a corner and a size, hold the other points in every row."""
    points = others.reshape(len(others), -1, 2)
    low, placed = box[:, None, :2], (points > 0).all(axis=2)
    if len(box) < 2 or not placed.any():
        return False
    for high in (box[:, None, 2:], low + box[:, None, 2:]):
        margin = 0.05 * (high - low)
        if ((points >= low - margin) & (points <= high + margin)).all(axis=2)[placed].mean() > 0.95:
            return True
    return False
