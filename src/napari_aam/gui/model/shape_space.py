"""The labelled specimens, plotted by their shapes."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import CheckBox, Label, SpinBox
from napari.components import ViewerModel
from napari.layers import Image
from natsort import natsorted
from qtpy.QtWidgets import QWidget

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.evaluation.identifiers import PLACE, object_names
from napari_aam.evaluation.plots import COLOURS
from napari_aam.gui.drawn import NAME
from napari_aam.gui.opening import read_for_layer, show_image
from napari_aam.gui.panel import lay_out_column, row
from napari_aam.gui.planes import Plane
from napari_aam.gui.plot import Plot
from napari_aam.gui.results import ResultLayers, look_at, marker_size
from napari_aam.gui.status import PlainLabel, StatusLine
from napari_aam.gui.style import LABELLED, WRONG, LayerName, point_style
from napari_aam.gui.tables import ChoiceTable
from napari_aam.gui.threads import widget_tasks
from napari_aam.gui.timers import single_shot_timer
from napari_aam.gui.workspace import workspace_of
from napari_aam.project.exchange import nearest_object, to_labels
from napari_aam.project.records import FINISHED, Status

if TYPE_CHECKING:
    from napari_aam.evaluation.shape_space import ShapeSpace

_CLICK_RADIUS = 20  # screen pixels
_MOST_LISTED, _MOST_ROWS = 200, 6
_MARKERS = "os^D"  # Each is used with every colour in turn.
_MOST_IN_LEGEND = 12


class ShapeSpacePlot(QWidget):
    def __init__(self, viewer: ViewerModel, labels: Callable[[], Labels], status: StatusLine) -> None:
        super().__init__()
        self._viewer, self._chosen_labels, self._status = viewer, labels, status
        self._open = False
        self.layers = ResultLayers(viewer)
        self.analysis = widget_tasks(self, self._show_error)
        self.across, self.up = SpinBox(min=1, value=1), SpinBox(min=1, value=2)
        self.plot = Plot(viewer, "Shape space", height=230)
        self.caption = PlainLabel()
        self._controls = row(Label(value="Across"), self.across, Label(value="Up"), self.up)
        self._workspace = workspace_of(viewer)
        self.unchecked = CheckBox(text="Include the project's unchecked fits")
        self.table = ChoiceTable(("Specimen", "Procrustes distance"), _MOST_ROWS)
        lay_out_column(self, self.unchecked, self._controls, self.plot, self.caption, self.table)
        self.unchecked.changed.connect(lambda: self.refresh())
        self.table.chosen.connect(lambda line: self.open_specimen(int(self._listed[line])))
        self.across.changed.connect(self._draw)
        self.up.changed.connect(self._draw)
        self.plot.clicked.connect(self._pick)
        self._opened: Image | None = None
        self._after_removal = single_shot_timer(self, self._remove_points_without_image)
        viewer.layers.events.removed.connect(self._on_layer_removed)

    def set_open(self, is_open: bool) -> None:
        self._open = is_open
        self.refresh()

    def refresh(self) -> None:
        if not self._open:
            return
        project = self._workspace.project
        project = None if project and project.labeller else project
        self.unchecked.visible = project is not None
        try:
            chosen = None if project and self.unchecked.value else self._chosen_labels()
        except ValueError as error:
            self.analysis.cancel()
            self._show_error(error)
            return

        def analyse() -> tuple[Labels, "ShapeSpace"]:
            from napari_aam.evaluation.shape_space import shape_space

            labels = chosen
            if labels is None:
                assert project is not None
                labels = to_labels(project, {*FINISHED, Status.PROPOSED, Status.IN_PROGRESS})
                labels = replace(labels, columns={**labels.columns, PLACE: labels.images})
            return labels, shape_space(labels, labels.column(PLACE))

        self.analysis.start_next("analyse", analyse, lambda result: self._show(*result))

    def open_specimen(self, index: int) -> None:
        place, shape = self._labels.column(PLACE)[index], self._labels.shapes[index]
        names = self._labels.names

        def show(read: tuple[Any, bool]) -> None:
            self.layers.remove()
            self._opened = show_image(self._viewer, place, *read)
            plane = Plane.on_screen(self._viewer, self._opened)
            self.layers.points(
                LayerName.LABEL, shape, plane, {NAME: names}, **point_style(marker_size(shape), LABELLED)
            )

        self._draw(chosen=index)
        self.caption.setText(
            f"{self._names[index]} is {self.space.distances[index]:.4f} from the mean shape, most of all at "
            f"landmark {names[self.space.worst[index]]}."
        )
        if isinstance(place, Plane):
            place.go_to(self._viewer)
            look_at(self._viewer, place.layer)
        elif not self._open_in_label_panel(index):
            self._status.run("Opening", lambda: read_for_layer(place), show)

    def _open_in_label_panel(self, index: int) -> bool:
        """Go to a specimen and select its most unusual landmark, if the Label panel has it."""
        session = self._workspace.session
        if not session or session.project.labeller or self._labels.names != session.landmarks.names:
            return False
        if (key := nearest_object(session.project, self._labels.select([index]))) is None:
            return False
        with self._status.reporting():
            self._workspace.edit(lambda: session.navigator.go(key))
            self._workspace.select_landmark(int(self.space.worst[index]))
        return True

    def _on_layer_removed(self) -> None:
        if self._opened is not None:
            self._after_removal.start()

    def _remove_points_without_image(self) -> None:
        if self._opened is not None and self._opened not in self._viewer.layers:
            self._opened = None
            self.layers.remove()

    def _show_error(self, error: Exception) -> None:
        self.plot.hide()
        self._controls.hide()
        self.table.hide()
        self.caption.setText(str(error))

    def _show(self, labels: Labels, space: "ShapeSpace") -> None:
        self._labels, self.space, self._names = labels, space, object_names(labels)
        self.across.max = self.up.max = len(space.shares)
        self.plot.show()
        self._controls.show()
        mirrored, outliers = int(space.mirrored.sum()), space.outliers
        reflection = f" Mirror images are reflected ({mirrored} of {len(labels)})." if mirrored else ""
        ringed = f" Outliers are ringed ({outliers.sum()})." if outliers.any() else " None is an outlier."
        self.caption.setText(f"Each dot is a specimen. Click one, or a row, to open it.{ringed}{reflection}")
        self._listed = np.argsort(-space.distances, kind="stable")[:_MOST_LISTED]
        self.table.set_rows(len(self._listed))
        for line, index in enumerate(self._listed):
            remark = ", an outlier" if outliers[index] else ""
            self.table.write(line, [self._names[index], f"{space.distances[index]:.4f}{remark}"])
        self.table.show()
        self._draw()

    def _plotted(self) -> Array:
        return self.space.scores[:, [self.across.value - 1, self.up.value - 1]]

    def _draw(self, *_: Any, chosen: int | None = None) -> None:
        across, up = (
            f"component {box.value} ({self.space.shares[box.value - 1]:.0%})"
            for box in (self.across, self.up)
        )
        with self.plot.drawing() as figure:
            axes = figure.subplots()
            x, y = self._plotted().T
            self._scatter_groups(axes, x, y)
            outliers = self.space.outliers
            axes.scatter(x[outliers], y[outliers], s=60, facecolors="none", edgecolors=WRONG, linewidths=0.8)
            if chosen is not None:
                axes.scatter(x[chosen], y[chosen], s=150, marker="s", facecolors="none", edgecolors="C1")
            axes.set(xlabel=across, ylabel=up)
            axes.set_aspect("equal", adjustable="datalim")

    def _scatter_groups(self, axes: Any, x: Array, y: Array) -> None:
        groups = np.array([str(group or "no group") for group in self._labels.column("group")])
        names, dots = natsorted({*groups.tolist()}), []
        for number, name in enumerate(names):
            turn, colour = divmod(number, len(COLOURS))
            style = {"color": COLOURS[colour], "marker": _MARKERS[turn % len(_MARKERS)], "linewidths": 0}
            dots.append(axes.scatter(x[groups == name], y[groups == name], s=16, **style))
        if 1 < len(names) <= _MOST_IN_LEGEND:
            legend = axes.figure.legend(
                dots,
                [name[:14] for name in names],
                loc="outside upper center",
                ncols=3,
                columnspacing=0.6,
                handletextpad=0,
            )
            for text in legend.get_texts():
                text.set_parse_math(False)

    def _pick(self, click: Any) -> None:
        distances = np.linalg.norm(
            click.inaxes.transData.transform(self._plotted()) - (click.x, click.y), axis=1
        )
        if distances.min() < _CLICK_RADIUS * self.devicePixelRatioF():
            self.open_specimen(int(distances.argmin()))
