"""Plots, drawn on matplotlib axes that a panel, a report or a script supplies."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_aam.core.arrays import Array, evenly_spaced
from napari_aam.evaluation.errors import cumulative_curve, mean_known

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Distinct for colour-blind readers, on light and dark backgrounds (after Okabe and Ito).
COLOURS = ("#3a9bdc", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#8c8c8c", "#b5a800", "#7b68ee")
# A fitter has its colour in every plot and table, and on the canvas.
FITTER_COLOURS = {
    "blend": "#3cc4f5",
    "cascade": "#ccaa66",
    "regression": "#aa00ff",
    "fast-sic": "#ff8811",
    "fast-forward": "#3366bb",
    "sic": "#995544",
    "fast-sic-approx": "#aabbaa",
    "fast-forward-approx": "#776688",
    "poic": "#cc3300",
}
_NAMES_PER_INCH, _LONGEST_NAME = 5, 14


def plot_curves(
    axes: Axes, errors: Mapping[str, Array], limit: float, unit: str = "over object size"
) -> None:
    """A cumulative curve up to `limit` for each named set of `errors` (images,)."""
    lines = [
        axes.step(*cumulative_curve(values, limit), where="post", color=colour)[0]
        for colour, values in zip(_colours(errors), errors.values(), strict=True)
    ]
    axes.set(xlim=(0, limit), ylim=(0, 1.02), xlabel=_escape(f"Error, {unit}"), ylabel="Share of images")
    axes.grid(alpha=0.2)
    if len(lines) > 1:
        _legend_above(axes, lines, errors)


def plot_landmarks(axes: Axes, distances: Mapping[str, Array], names: Sequence[str], unit: str) -> None:
    """Bars for the mean, at each landmark, of each named set of `distances` (images, landmarks)."""
    places, width = np.arange(len(names)), 0.8 / len(distances)
    bars = [
        axes.bar(places - 0.4 + (number + 0.5) * width, mean_known(values, 0), width, color=colour)
        for number, (colour, values) in enumerate(zip(_colours(distances), distances.values(), strict=True))
    ]
    room = int(axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi * _NAMES_PER_INCH)
    named = evenly_spaced(places, max(room, 1))
    labels = [_escape(names[place][:_LONGEST_NAME]) for place in named]
    axes.set_xticks(named, labels, rotation=90 if max(map(len, labels)) > 2 else 0)
    axes.set(xlim=(-0.6, len(names) - 0.4), xlabel="Landmark", ylabel=_escape(_y_label("Mean", unit)))
    if len(bars) > 1:
        _legend_above(axes, [bar[0] for bar in bars], distances)


def plot_learning(axes: Axes, counts: Array, errors: Array, unit: str) -> None:
    """The median and middle half of `errors` (counts, images) against the `counts` of labels."""
    low, median, high = np.nanpercentile(errors, [25, 50, 75], axis=1)
    axes.fill_between(counts, low, high, color=COLOURS[0], alpha=0.2, linewidth=0, label="middle half")
    axes.plot(counts, median, "o-", color=COLOURS[0], markersize=4, label="median")
    axes.set_xscale("log")
    axes.set_xticks(counts, list(map(str, counts)))
    axes.minorticks_off()
    axes.set(ylim=(0, None), xlabel="Labelled images", ylabel=_escape(_y_label("Error", unit)))
    _legend_above(axes, *axes.get_legend_handles_labels())


def _y_label(what: str, unit: str) -> str:
    """A label for the y axis, which has no room for a long unit."""
    return f"{what}, {unit}" if len(unit) <= _LONGEST_NAME + 2 else f"{what}, relative"


def _colours(names: Collection[str]) -> list[str]:
    if all(name in FITTER_COLOURS for name in names):
        return [FITTER_COLOURS[name] for name in names]
    return [COLOURS[number % len(COLOURS)] for number in range(len(names))]


def _legend_above(axes: Axes, handles: Sequence[Any], names: Collection[str]) -> None:
    """Outside the axes, where it covers no data."""
    titles = [_escape(name) for name in names]
    axes.legend(handles, titles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)


def _escape(text: str) -> str:
    """`text` with its dollar signs escaped, which matplotlib would otherwise take for a formula."""
    return text.replace("$", r"\$")
