"""Several fitters from one start, side by side."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.components import ViewerModel
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QTableWidgetItem, QWidget

from napari_aam.core.arrays import Array
from napari_aam.core.progress import with_progress
from napari_aam.fitting.fitters import FITTERS, GAUSS_NEWTON
from napari_aam.gui.fit.curves import legend_above, step_axes, true_errors
from napari_aam.gui.fit.display import FitOnPlane
from napari_aam.gui.fit.step_images import precomputed
from napari_aam.gui.fit.truth import mean_error
from napari_aam.gui.panel import lay_out_column
from napari_aam.gui.planes import Plane
from napari_aam.gui.plot import Plot
from napari_aam.gui.proportions import PixelLength
from napari_aam.gui.results import ResultLayers
from napari_aam.gui.shapes import model_segments
from napari_aam.gui.style import FAINT, FITTER_COLOURS, LayerName
from napari_aam.gui.tables import ChoiceTable

if TYPE_CHECKING:
    from napari_aam.aam.fit import Fit
    from napari_aam.aam.model import Model


@dataclass(frozen=True)
class TimedFit:
    """A fit, its duration, and the `costs` of each step and then of the result.

    Those are the appearance costs at the finest level, which all fitters can share.
    """

    fit: Fit
    seconds: float
    costs: list[float]


def run_fitters(
    model: Model, image: Array, fitters: Sequence[str], start: dict[str, Any], **options: Any
) -> list[TimedFit]:
    """Run each of `fitters` from the same shape: the one in `start`, or that of a box or a search."""
    from napari_aam.fitting.state import Run

    unit_steps = options.pop("unit_steps", False)
    shared: dict[str, Any] = {
        "pins": start.get("pins"),
        "start": model.fit(image, **start, **options).steps[0].shape,
    }
    timed_fits = []
    for fitter in with_progress(fitters, "Running fitters"):
        # What a fitter prepares on its first use is not part of a fit's time.
        model.fit(image, fitter=fitter, **shared, iterations=1)
        options["unit_steps"] = unit_steps and fitter in GAUSS_NEWTON
        began = time.perf_counter()
        fit = model.fit(image, fitter=fitter, **shared, **options)
        seconds = time.perf_counter() - began
        shapes = [*np.concatenate([run.shapes for run in fit.runs]), fit.shape]
        steps = replace(fit, runs=(Run.unmeasured(len(model.levels) - 1, shapes),)).steps
        timed_fits.append(TimedFit(precomputed(fit), seconds, [step.cost for step in steps]))
    return timed_fits


class FitterComparison(QWidget):
    """A row for each fitter, ticked if it is to be run and shown, and the curves of those.

    Choosing a row calls `chosen` with that fit. The other ticked ones are drawn faintly.
    """

    def __init__(self, viewer: ViewerModel, chosen: Callable[[FitOnPlane], None], run_button: Any) -> None:
        super().__init__()
        self.layers = ResultLayers(viewer)
        self.table = ChoiceTable(["Fitter", "Error", "Cost", "ms"], most_rows=len(FITTERS))
        self.table.setToolTip("The error is in the layer's units, where the true points are known.")
        self.table.setIconSize(QSize(10, 10))
        self.plot = Plot(viewer, "Fitters", height=240)
        self._chosen, self._open = chosen, False
        self._fitters: tuple[str, ...] = ()
        self._results: dict[str, tuple[FitOnPlane, list[float]]] = {}
        self._truth: Array | None = None
        self._length = PixelLength()
        lay_out_column(self, self.table, run_button, self.plot)
        self.table.chosen.connect(self._choose)
        self.table.itemChanged.connect(self._on_ticked)
        self.plot.hide()

    def set_open(self, is_open: bool) -> None:
        self._open = is_open
        self._draw_others()

    def set_fitters(self, fitters: Sequence[str]) -> None:
        if tuple(fitters) == self._fitters:
            return
        self.clear_results()
        self._fitters = tuple(fitters)
        self.table.set_rows(len(fitters))
        for row, fitter in enumerate(fitters):
            item = QTableWidgetItem(fitter)
            item.setCheckState(Qt.CheckState.Unchecked if FITTERS[fitter].slow else Qt.CheckState.Checked)
            item.setData(Qt.ItemDataRole.DecorationRole, QColor(FITTER_COLOURS[fitter]))
            self.table.setItem(row, 0, item)

    def ticked(self) -> list[str]:
        items = filter(None, (self.table.item(row, 0) for row in range(self.table.rowCount())))
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]

    def clear_results(self) -> None:
        self._results = {}
        self.layers.remove()
        self.plot.hide()
        self.table.clearSelection()
        for row, column in np.ndindex(self.table.rowCount(), 3):
            self.table.takeItem(row, column + 1)

    def show_fits(
        self, timed_fits: Sequence[TimedFit], model: Model, plane: Plane, truth: Array | None
    ) -> None:
        self.clear_results()
        self._length = plane.pixel_length
        timed_fits = [timed for timed in timed_fits if timed.fit.fitter in self._fitters]
        for timed in timed_fits:
            error = "?" if truth is None else f"{self._length.size * mean_error(timed.fit.shape, truth):.4g}"
            cells = [error, f"{timed.costs[-1]:.3g}", f"{1000 * timed.seconds:.0f}"]
            self.table.write(self._fitters.index(timed.fit.fitter), cells, first_column=1)
        self._truth = truth
        self._results = {
            timed.fit.fitter: (FitOnPlane(timed.fit, model, plane), timed.costs) for timed in timed_fits
        }
        self._update()

    def _shown(self) -> list[str]:
        return [fitter for fitter in self.ticked() if fitter in self._results]

    def _chosen_fitter(self) -> str | None:
        return None if self.table.chosen_row is None else self._fitters[self.table.chosen_row]

    def _on_ticked(self, item: QTableWidgetItem) -> None:
        if item.column() == 0 and self._results:
            self._update()

    def _update(self) -> None:
        if (shown := self._shown()) and self._chosen_fitter() not in shown:
            self.table.selectRow(self._fitters.index(shown[0]))
        self._draw_others()
        self._draw_curves()

    def _choose(self, row: int) -> None:
        if self._fitters[row] in self._shown():
            self._chosen(self._results[self._fitters[row]][0])
            self._draw_others()

    def _draw_others(self) -> None:
        others = [self._results[fitter][0] for fitter in self._shown() if fitter != self._chosen_fitter()]
        if not (others and self._open):
            self.layers.remove()
            return
        meshes = np.array([model_segments(other.fit.shape, other.model) for other in others])
        layer = self.layers.lines(LayerName.FITTERS, meshes, others[0].plane, width=1, opacity=FAINT)
        if meshes.size:
            colours = [FITTER_COLOURS[other.fit.fitter] for other in others]
            layer.edge_color = np.repeat(colours, meshes.shape[1]).tolist()

    def _draw_curves(self) -> None:
        self.plot.setVisible(bool(shown := self._shown()))
        if not shown:
            return
        with self.plot.drawing() as figure:
            rows = step_axes(figure, self._truth, self._length)
            for fitter in shown:
                (fitted, costs), colour = self._results[fitter], FITTER_COLOURS[fitter]
                rows[0].plot(costs[:-1], color=colour, label=fitter)
                if self._truth is not None:
                    rows[1].plot(true_errors(fitted.fit, self._truth, self._length), color=colour)
            legend_above(figure, columns=3)
