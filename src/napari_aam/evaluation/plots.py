"""Plots, drawn on matplotlib axes that a panel, a report or a script supplies."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from napari_aam.core.arrays import Array
from napari_aam.evaluation.errors import cumulative_curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Told apart with any colour vision, on light and dark paper (Okabe and Ito).
COLOURS = ("#3a9bdc", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#8c8c8c", "#b5a800", "#7b68ee")


def plot_curves(
    axes: Axes, errors: Mapping[str, Array], limit: float, unit: str = "over object size"
) -> None:
    """A cumulative curve up to `limit` for each named set of `errors` (images,)."""
    lines = [
        axes.step(*cumulative_curve(values, limit), where="post", color=_colour(number))[0]
        for number, values in enumerate(errors.values())
    ]
    axes.set(xlim=(0, limit), ylim=(0, 1.02), xlabel=_plain(f"Error, {unit}"), ylabel="Share of images")
    axes.grid(alpha=0.2)
    if len(lines) > 1:
        axes.legend(lines, [_plain(name) for name in errors], loc="lower right")


def _colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def _plain(text: str) -> str:
    """`text` as it is, where matplotlib would read a formula between dollar signs."""
    return text.replace("$", r"\$")
