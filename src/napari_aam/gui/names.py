"""Landmarks' names on the canvas, on dark tags that keep clear of the points and of one another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.utils.color import ColorValue
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array
from napari_aam.gui.style import MARKED, POINT_SIZES, RIM, RING_SIZES, TAG, TAG_FONT_SIZE, TAG_SIDE

_MOST_NAMED = 30  # More names than this hide the image, unless it is zoomed in
_ROOMY = 32  # so far that neighbours are this many pixels apart on screen.
_LETTER_WIDTH = 0.5 * TAG_SIDE
_LONGEST_NAME = 24
_CLEARANCE = POINT_SIZES[1] / 2
_RGBA = {colour: ColorValue(colour) for colour in (TAG, RIM, MARKED, "transparent")}
_SIDES = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])


def tag_width(name: str) -> float:
    return max(TAG_SIDE, _LETTER_WIDTH * (len(name) + sum(map(name.count, "mwMW")) / 2) + 3)


def place_tags(
    points: Array,
    widths: Array,
    order: Sequence[int],
    marked: int | None,
    frame: Array,
    others: ArrayLike = (),
) -> dict[int, Array]:
    """The centre of the tag of each of `order` for which there is room, in pixels of the screen.

    A tag goes on a free side of its point (landmarks, 2): within the corners of the `frame` if it can, and
    facing away from the object's centre. That of the `marked` point lies outside its ring, and is placed
    even where it covers another point. The `others` (count, 2) are covered only if they must be.
    """
    centres, others = points[np.isfinite(points[:, 0])], np.reshape(others, (-1, 2))
    halves, middle, placed = np.full_like(centres, _CLEARANCE - 1), centres.mean(axis=0), {}
    directions = _SIDES / np.linalg.norm(_SIDES, axis=1, keepdims=True)
    for index in order:
        half = np.array([TAG_SIDE, widths[index]]) / 2
        options = points[index] + _SIDES * (half + (RING_SIZES[1] / 2 + 2 if index == marked else _CLEARANCE))
        free = (abs(options[:, None] - centres) >= half + halves).any(axis=2).all(axis=1)
        if free.any() or index == marked:
            outward = directions @ (points[index] - middle)
            within = ((options - half >= frame.min(axis=0)) & (options + half <= frame.max(axis=0))).all(1)
            covered = (abs(options[:, None] - others) < half + _CLEARANCE).all(axis=2).sum(axis=1)
            placed[index] = options[np.lexsort((outward, within, -covered, free))[-1]]
            centres, halves = np.vstack([centres, placed[index]]), np.vstack([halves, half + 1])
    return placed


def name_markers(
    shape: Array,
    names: Sequence[str],
    to_screen: Array,
    marked: int | None,
    every: bool = True,
    size: Sequence[int] = (0, 0),
    others: ArrayLike = (),
) -> dict[str, Any]:
    """The properties of a Points layer that rings and names the `marked` landmark, and perhaps `every` one.

    `to_screen` (2, 2) takes a step in `shape` (landmarks, 2) to one on the screen, and `size` is the image's.
    Tags keep clear of the `others` (count, 2) too, where they can.
    napari's text has no background, so a tag is a row of square points, one of which carries the name.
    """
    points, present = shape @ to_screen.T, np.flatnonzero(np.isfinite(shape[:, 0])).tolist()
    names = [name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…" for name in names]
    marked = marked if marked in present else None
    order = [] if marked is None else [marked]
    if every and _has_room(points[present]):
        order += [index for index in present if index != marked]
    widths = np.array([tag_width(name) for name in names])
    rows: list[tuple[Array, str, str, float, str, str]] = []
    frame = np.array([(0, 0), size]) @ to_screen.T
    others = np.reshape(others, (-1, 2)) @ to_screen.T
    for index, centre in (place_tags(points, widths, order, marked, frame, others) if order else {}).items():
        spare = (widths[index] - TAG_SIDE) / 2
        count = int(np.ceil(spare / (TAG_SIDE - 2)))
        for step in range(-count, count + 1):
            place = centre + np.array([0, spare * step / max(count, 1)])
            rows.append((place, "" if step else names[index], "square", TAG_SIDE, TAG, TAG))
    if marked is not None:
        for side, colour in ((RING_SIZES[1] + 3, RIM), (RING_SIZES[1], MARKED)):
            rows.append((points[marked], "", "disc", side, "transparent", colour))
    if not rows:
        return {"data": np.empty((0, 2))}
    places, texts, symbols, sizes, faces, borders = zip(*rows, strict=True)
    return {
        "data": np.reshape(places, (-1, 2)) @ np.linalg.inv(to_screen).T,
        "features": {"name": np.array(texts, object)},
        "symbol": list(symbols),
        "size": np.array(sizes) / np.linalg.norm(to_screen[:, 1]),
        "face_color": np.reshape([_RGBA[colour] for colour in faces], (-1, 4)),
        "border_color": np.reshape([_RGBA[colour] for colour in borders], (-1, 4)),
    }


def names_style() -> dict[str, Any]:
    """Options for a new layer of `name_markers`."""
    text = {"string": "{name}", "size": TAG_FONT_SIZE, "color": MARKED, "anchor": "center"}
    return {"text": text, "border_width": 0.1, "antialiasing": 0, "blending": "translucent_no_depth"}


def _has_room(points: Array) -> bool:
    if len(points) <= _MOST_NAMED:
        return True
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return bool(np.median(np.sort(distances, axis=1)[:, 1]) >= _ROOMY)
