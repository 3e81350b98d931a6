"""The fits of a whole stack, as one read-only Points layer and a plot of their scores."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Points
from napari.utils import Colormap
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_aam.core.arrays import Array
from napari_aam.core.verdicts import GOOD_SCORE, score_figure
from napari_aam.core.words import listing
from napari_aam.gui.drawn import CONFIRMED, NAME, OBJECT, PROPOSED, STATUS
from napari_aam.gui.panel import Panel, lay_out_column, row
from napari_aam.gui.plot import Plot
from napari_aam.gui.results import ResultLayers, marker_size
from napari_aam.gui.slice_files import files_of
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.style import CURVE, FITTED, LABELLED, UNCERTAINTY_RAMP, WRONG, LayerName, point_style
from napari_aam.gui.tags import TAG, tag_position, tag_style, tag_text
from napari_aam.gui.workspace import Review

_MOST_LISTED = 5
_NEXT_DOUBTFUL = "N"
_BY_SCORE = Colormap(list(reversed(UNCERTAINTY_RAMP)), controls=[0, 0.7, 1], name="score")


class StackDisplay(QWidget):
    """Shows the last result of Fit all or Track."""

    correct_requested = Signal()
    export_requested = Signal()

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._viewer, self._workspace, self._status = panel.viewer, panel.workspace, panel.status
        self._layers = ResultLayers(panel.viewer)
        self.stack: Review | None = None
        self.layer: Points | None = None
        self._rows: dict[tuple[int, ...], int] = {}
        self.caption, self.plot = PlainLabel(), Plot(panel.viewer, "Scores", height=120)
        # With word wrap, each new caption would lay out the whole panel again.
        self.caption.setWordWrap(False)
        self.doubtful_button = panel.button(
            f"Next doubtful ({_NEXT_DOUBTFUL})", self.next_doubtful, "Go to the next frame that is not good."
        )
        self.correct_button = panel.button(
            "Correct in the Label panel",
            self.correct_requested.emit,
            "Store these as proposals, and edit them there. Dragging a point does the same.",
        )
        self.export_button = panel.button("Export…", self.export_requested.emit, "TPS, CSV, .pts and more")
        buttons = row(self.correct_button, self.export_button)
        lay_out_column(self, self.plot, self.caption, self.doubtful_button, buttons)
        self.plot.clicked.connect(self._go_to_click)
        self._viewer.dims.events.point.connect(self._describe_frame)
        self._viewer.layers.events.removed.connect(self._hide_if_removed)
        self._workspace.review_opened.connect(self._remove_layers)
        self.hide()

    def show_stack(self, stack: Review) -> None:
        points, features, colours = _layer_data(stack)
        size = float(np.median([marker_size(result.shape) for result in stack.results[:100]]))
        name = f"{stack.planes[0].layer.name} landmarks"
        self.layer = self._layers.points(name, points, stack.planes[0], features, **point_style(size))
        self.layer.face_color = colours
        self._show_tags(stack)
        self._show_tracks(stack)
        with suppress(ValueError):  # The user, or another plugin, has given the key another job.
            self._viewer.bind_key(_NEXT_DOUBTFUL, self._on_key)
        self.doubtful_button.enabled = bool(_doubtful(stack))
        self.stack, self._rows = stack, {plane.index: row for row, plane in enumerate(stack.planes)}
        self._status.say(_summary(stack), failed=any(result.error for result in stack.results))
        self._plot_scores(stack)
        self._describe_frame()
        self.show()

    def next_doubtful(self) -> None:
        """Go to the next frame that needs a look, and after the last to the first."""
        if (stack := self.stack) is None:
            return
        if not (rows := _doubtful(stack)):
            self._status.say("No frame is doubtful.")
            return
        here = self._rows.get(stack.planes[0].index_at(self._viewer.dims.point), -1)
        stack.planes[chosen := next((at for at in rows if at > here), rows[0])].go_to(self._viewer)
        self._status.say(f"Doubtful frame {rows.index(chosen) + 1} of {len(rows)}.")

    def _on_key(self, _: Any) -> None:
        self.next_doubtful()

    def _show_tracks(self, stack: Review) -> None:
        """The path of each object's centre. napari takes the first axis for time."""
        first = stack.planes[0]
        steps = [
            (number, (*plane.index, *np.nanmean(fit.shape, axis=0)), fit.score)
            for plane, found in zip(stack.planes, stack.objects or zip(stack.results), strict=True)
            for number, fit in enumerate(found, 1)
            if stack.tracked and not fit.error
        ]
        if not steps or first.axes[0] == -first.layer.ndim:
            self._layers.remove(LayerName.TRACKS)
            return
        numbers, centres, scores = map(np.array, zip(*steps, strict=True))
        style = {"features": {"score": scores}, "blending": "translucent_no_depth", "tail_width": 3}
        colours = {"color_by": "score", "colormaps_dict": {"score": _BY_SCORE}}
        self._layers.tracks(LayerName.TRACKS, numbers, centres, first, **style, **colours)

    def _show_tags(self, stack: Review) -> None:
        tagged = [
            (
                (*plane.index, *tag_position(fit.shape, False)),
                tag_text(number, score_figure(fit.score), len(found)),
                fit.shape,
            )
            for plane, found in zip(stack.planes, stack.objects, strict=False)
            for number, fit in enumerate(found)
            if not fit.error
        ]
        if not tagged:
            self._layers.remove(LayerName.OBJECT_NUMBERS)
            return
        places, texts, shapes = zip(*tagged, strict=True)
        style = tag_style(shapes[: max(map(len, stack.objects))])
        self._layers.points(
            LayerName.OBJECT_NUMBERS, np.array(places), stack.planes[0], {TAG: texts}, **style
        )

    def _plot_scores(self, stack: Review) -> None:
        scores = np.array([result.score for result in stack.results])
        failed = np.flatnonzero([result.failed for result in stack.results])
        with self.plot.drawing() as figure:
            axes = figure.subplots()
            axes.plot(scores, color=CURVE, linewidth=1)
            for rows, marker, colour in ((failed, "x", WRONG), (sorted(stack.confirmed), "o", LABELLED)):
                axes.plot(rows, scores[rows], marker, color=colour, markersize=4)
            axes.set(ylabel="score", ylim=(-0.05, 1.08))
            axes.locator_params(axis="x", integer=True)

    def _describe_frame(self) -> None:
        if self.stack is None or self.layer is None:
            return
        index = self.stack.planes[0].index_at(self._viewer.dims.point)
        self.plot.mark(row := self._rows.get(index))
        if row is None:
            self.caption.setText("")
        else:
            result = self.stack.results[row]
            self.caption.setText(
                f"Frame {row}: score {score_figure(result.score)}, {result.verdict.partition(':')[0]}"
            )

    def _go_to_click(self, click: Any) -> None:
        if self.stack is not None:
            row = int(np.clip(round(click.xdata), 0, len(self.stack.planes) - 1))
            self.stack.planes[row].go_to(self._viewer)

    def _remove_layers(self) -> None:
        self._layers.remove()

    def _hide_if_removed(self) -> None:
        layers = self._viewer.layers
        if self.stack is not None and not (self.layer in layers and self.stack.planes[0].layer in layers):
            self.stack = self.layer = None
            for key in [key for key, action in self._viewer.keymap.items() if action == self._on_key]:
                del self._viewer.keymap[key]
            self.hide()


def _doubtful(stack: Review) -> list[int]:
    return [
        at
        for at, result in enumerate(stack.results)
        if at not in stack.confirmed and (result.failed or result.score < GOOD_SCORE)
    ]


def _summary(stack: Review) -> str:
    pairs = list(zip(stack.planes, stack.results, strict=True))
    errors = [f"{plane}: {result.error}" for plane, result in pairs if result.error]
    done = f"{len(pairs) - len(errors)} of {len(pairs)}"
    lines = [f"Tracked {done} frames." if stack.tracked else f"Fitted {done} images."]
    if stack.objects and stack.model.several:
        lines.append(
            f"There are up to {max(map(len, stack.objects))} objects in each. The plot has the worst."
        )
    elif seconds := [
        str(plane) for plane, found in zip(stack.planes, stack.objects, strict=False) if found[1:]
    ]:
        lines.append(f"There is a second object in {listing(seconds, _MOST_LISTED)}.")
    failed = [
        ":".join(map(str, plane.index)) for plane, result in pairs if result.failed and not result.error
    ]
    if failed:
        lines.append(f"Probably failed, shown in red: {listing(failed, _MOST_LISTED)}.")
    return "\n".join(lines + errors[:_MOST_LISTED])


def _layer_data(stack: Review) -> tuple[Array, dict[str, Array], list[str]]:
    """The layer's points, features and colours, without the landmarks that are missing."""
    objects = stack.objects or [[result] for result in stack.results]
    results = [fit for found in objects for fit in found]
    planes, numbers = np.array([(row, n) for row, found in enumerate(objects) for n in range(len(found))]).T
    shapes = np.array([result.shape for result in results])
    rows, landmarks = np.nonzero(np.isfinite(shapes).all(axis=2))
    failed = np.array([result.failed for result in results])[rows]
    confirmed = np.isin(planes[rows], list(stack.confirmed))
    features = {
        NAME: np.array(stack.model.scheme.names)[landmarks],
        "uncertainty": np.array([result.uncertainty for result in results])[rows, landmarks]
        * stack.planes[0].pixel_length.size,
        "score": np.array([result.score for result in results])[rows],
        "failed": failed,
        STATUS: np.where(confirmed, CONFIRMED, PROPOSED),
    }
    if stack.tracked and (video := files_of(stack.planes[:1], search=False)[0]) and video.frame is not None:
        # napari's own CSV has nothing else to say which video these are the frames of.
        features["image"] = np.full(len(rows), Path(video).name, object)
        features["frame"] = planes[rows]
    if stack.objects:
        features[OBJECT] = numbers[rows] + 1
    indices = np.array([plane.index for plane in stack.planes])[planes[rows]]
    colours = np.select([confirmed, failed], [LABELLED, WRONG], FITTED).tolist()
    return np.column_stack([indices, shapes[rows, landmarks]]), features, colours
