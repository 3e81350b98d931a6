"""One step of a fit, as layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from magicgui.widgets import CheckBox, RadioButtons
from napari.components import ViewerModel
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.core.verdicts import score_figure
from napari_aam.core.words import NEEDS_MORE_LABELS
from napari_aam.gui.fit.step_images import Backdrop, StepImages, shape_at, step_images
from napari_aam.gui.fit.truth import mean_error
from napari_aam.gui.planes import Plane
from napari_aam.gui.results import ResultLayers, one_colour
from napari_aam.gui.shapes import draw_shape
from napari_aam.gui.sheets import SheetLayers
from napari_aam.gui.status import StatusLine
from napari_aam.gui.style import FITTER_COLOURS, WRONG, LayerName
from napari_aam.gui.threads import INLINE_SECONDS, widget_tasks

if TYPE_CHECKING:
    from napari_aam.aam.fit import Fit
    from napari_aam.aam.model import Model

IMAGE = "Image"
_OVERLAYS = (LayerName.RECONSTRUCTION, LayerName.RESIDUAL)
_SHAPE = (LayerName.FITTED_EDGES, LayerName.FITTED_LANDMARKS)


@dataclass(frozen=True)
class FitOnPlane:
    """A fit, with the model that made it and the image that it lies on."""

    fit: Fit
    model: Model
    plane: Plane

    def describe(self, truth: Array | None) -> str:
        fit, length = self.fit, self.plane.pixel_length.text
        worst = int(fit.uncertainty.argmax())
        lines = [f"Score {score_figure(fit.score)}, {fit.verdict}."]
        if self.model.needs_more_labels:
            lines.append(NEEDS_MORE_LABELS)
        if fit.mirrored:
            lines.append("The object is a mirror image of those in training.")
        if fit.occlusion is not None:
            lines.append(f"Landmarks that are covered: {fit.hidden.sum()} of {len(fit.shape)}.")
        lines.append(
            f"Expected error {length(fit.uncertainty.mean())}; "
            f"least sure of landmark {self.model.scheme.names[worst]} ({length(fit.uncertainty[worst])})."
        )
        if truth is not None:
            lines.append(f"Error against the true points: {length(mean_error(fit.shape, truth))}.")
        return "\n".join(lines)


class FitDisplay:
    """A picture is computed only while its layer is asked for and visible."""

    # The shape (landmarks, 2) of the step that has just been drawn.
    moved = Signal(object)

    def __init__(self, viewer: ViewerModel, status: StatusLine) -> None:
        self.layers, self.sheets = ResultLayers(viewer), SheetLayers(viewer)
        self.drawing = widget_tasks(status, status.complain)
        self.fitted: FitOnPlane | None = None
        self._step, self._in_view = -1, True
        self.picture = RadioButtons(choices=[IMAGE, *_OVERLAYS], orientation="horizontal")
        self.picture.value = IMAGE
        self.side_by_side = CheckBox(text="All three side by side")
        self.in_frame = CheckBox(
            text="The model's frame",
            tooltip="The image as it is warped onto the mean shape, and the model's match.",
        )
        self.with_features = CheckBox(
            text="Feature channels", tooltip="What the fitter compares, in the model's frame."
        )
        self._sheet_boxes = {
            LayerName.SIDE_BY_SIDE: self.side_by_side,
            LayerName.MODEL_FRAME: self.in_frame,
            LayerName.FEATURES: self.with_features,
        }
        for choice in (self.picture, *self._sheet_boxes.values()):
            choice.changed.connect(self._redraw)

    def show(self, fitted: FitOnPlane) -> None:
        if self.fitted is not None and self.fitted.plane.layer is not fitted.plane.layer:
            self.clear()
        self.drawing.cancel()
        self.fitted = fitted
        if fitted.fit.occlusion is None:
            self.layers.remove(LayerName.COVERED)
        else:
            style = {"opacity": 0.35, "colormap": one_colour(WRONG)}
            self.layers.mask(LayerName.COVERED, fitted.fit.mask, fitted.plane, **style)
        self.show_step(-1)

    def clear(self) -> None:
        self.fitted = None
        self.drawing.cancel()
        self.layers.remove()
        self.sheets.clear()

    def set_in_view(self, in_view: bool) -> None:
        """Sheets are shown only while the panel is in front, as other panels use the same place."""
        self._in_view = in_view
        if any(box.value for box in self._sheet_boxes.values()):
            self._redraw()

    def show_step(self, step: int) -> None:
        """Compute the images of `step`, in a thread if they are large, then move every layer at once."""
        self._step = step
        if (fitted := self.fitted) is None:
            return
        plane = fitted.plane
        backdrop = Backdrop(np.array(plane.size), tuple(plane.layer.contrast_limits), self.sheets.turn(plane))
        wanted = [name for name, box in self._sheet_boxes.items() if box.value and self._in_view]
        if (overlay := self.layers.get(self.picture.value)) is None or overlay.visible:
            wanted.append(self.picture.value)
        if set(wanted) <= {IMAGE}:
            self._draw(fitted, step, backdrop, StepImages([0, 0], {}, {}))
            return
        self.drawing.start_next(
            "draw",
            lambda: step_images(fitted.fit, step, backdrop, wanted),
            lambda images: self._draw(fitted, step, backdrop, images),
            INLINE_SECONDS,
        )

    def _redraw(self) -> None:
        self.drawing.cancel()
        self.show_step(self._step)

    def _draw(self, fitted: FitOnPlane, step: int, backdrop: Backdrop, images: StepImages) -> None:
        fit, plane, layers = fitted.fit, fitted.plane, self.layers
        layers.remove(*(name for name in _OVERLAYS if name != self.picture.value))
        for name, pixels in images.overlays.items():
            if name == LayerName.RESIDUAL:
                layer = layers.residual(name, pixels, plane, images.origin, backdrop.residual_limit)
            else:
                limits = backdrop.limits if pixels.ndim == 2 else None
                layer = layers.image(name, pixels, plane, images.origin, limits)
            layer.events.visible.connect(self._redraw)
        shape, colour = shape_at(fit, step), FITTER_COLOURS[fit.fitter]
        uncertainty = fit.uncertainty * plane.pixel_length.size
        draw_shape(layers, _SHAPE, shape, fitted.model, plane, colour, uncertainty=uncertainty)
        self.sheets.show(images.sheets, plane)
        self.moved.emit(shape)
