"""The Fit dock widget."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from napari.layers import Image, Layer, Points, Shapes, Vectors
from qtpy.QtCore import QTimer

from napari_aam.core.arrays import Array, lent
from napari_aam.core.words import training_size
from napari_aam.gui.choosers import LayerChoice, narrow, or_automatic
from napari_aam.gui.drawn import NAME, shape_on, starts_on, track_starts_on
from napari_aam.gui.fit.box import BoxTool
from napari_aam.gui.fit.candidates import CandidateTable
from napari_aam.gui.fit.comparison import FitterComparison, TimedFit, run_fitters
from napari_aam.gui.fit.display import FitDisplay, FitOnPlane
from napari_aam.gui.fit.handover import Handover
from napari_aam.gui.fit.objects import FoundObjects, finding_text, fit_every
from napari_aam.gui.fit.options import FitOptionsForm
from napari_aam.gui.fit.overlays import FitOverlays
from napari_aam.gui.fit.stack import fit_stack, track_stack
from napari_aam.gui.fit.stack_display import StackDisplay
from napari_aam.gui.fit.step_images import precomputed
from napari_aam.gui.fit.steps import IterationSlider
from napari_aam.gui.fit.truth import true_shape
from napari_aam.gui.image_panel import ImagePanel
from napari_aam.gui.opening import close_image
from napari_aam.gui.panel import form, row
from napari_aam.gui.planes import LazyPlanes, Plane, plane_count
from napari_aam.gui.results import RESULT, is_input
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.style import ERROR_TEXT, LayerName, text_style
from napari_aam.gui.warming import warm_up
from napari_aam.gui.workspace import Review

if TYPE_CHECKING:
    from napari_aam.aam.fit import Fit
    from napari_aam.aam.model import Model


class FitPanel(ImagePanel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.start = LayerChoice(
            self.viewer,
            _can_start,
            "find the object",
            label="Start",
            tooltip="A Points layer with every landmark or with two corners, or a box in a Shapes layer.",
        )
        self.truth = LayerChoice(self.viewer, _can_be_true, "from the labels", label="True points")
        self.fitter = narrow(
            ComboBox(label="Fitter", choices=lambda _: or_automatic(self._fitters(), "best"))
        )
        self.options = FitOptionsForm()
        self.fit_button = self.button("Fit", self.fit)
        self.stack_button = self.button("Fit all", self.fit_stack, "Fit each image of the stack on its own.")
        self.track_button = self.button("Track", self.track, "Follow the object from frame to frame.")
        self.compare_button = self.button("Run the ticked fitters", self.compare)
        self.model_summary, self.verdict = PlainLabel(), PlainLabel()
        self.display = FitDisplay(self.viewer, self.status)
        self.overlays = FitOverlays(self.viewer, self.status)
        self.candidates = CandidateTable(self.viewer)
        self.steps = IterationSlider(self.viewer, self.display.show_step)
        self.comparison = FitterComparison(self.viewer, self._show, self.compare_button)
        self.objects = FoundObjects(self.viewer, self._show)
        self.stack_display = StackDisplay(self)
        self.handover = Handover(self, self.display, self.objects, self.stack_display)
        self.box_tool = BoxTool(self.viewer, self._start_from_box)
        self._followed: Image | None = None
        self._in_view = True
        self._clearing = QTimer(self)
        self._clearing.timeout.connect(self._clear_all)

        self.box_button = self.button("Draw box", self.draw_box, "Drag a box round the object.")
        self.box_button.max_width = self.box_button.min_width = self.open_button.min_width
        start = row(self.start, self.box_button, label="Start")
        self.add(self.model_summary, form(self.image_row, start, self.fitter))
        self.fold("Options", self.options.widget)
        self.add(row(self.fit_button, self.stack_button, self.track_button), self.stack_display)
        self.add(
            self.objects.widget,
            self.verdict,
            self.display.picture,
            self.display.side_by_side,
            self.handover.buttons,
        )
        self.steps_section = self.fold("Iterations", self.steps)
        overlays, display = self.overlays, self.display
        marks = form(overlays.landmark), overlays.likelihood, overlays.names, overlays.uncertainty
        errors = overlays.arrows, form(self.truth)
        self.inspect_section = self.fold("Inspect", *marks, *errors, display.in_frame, display.with_features)
        self.candidates_section = self.fold("Search candidates", self.candidates)
        self.compare_section = self.fold("Compare fitters", self.comparison)

        self.steps_section.toggled.connect(self.steps.set_open)
        self.candidates_section.toggled.connect(self.candidates.set_open)
        self.compare_section.toggled.connect(self.comparison.set_open)
        display.moved.connect(overlays.follow)
        self.in_view_changed.connect(self._set_in_view)
        self.image.changed.connect(self._follow_image)
        self.truth.changed.connect(self._describe)
        self.workspace.review_opened.connect(self._hand_over)
        self.workspace.model_changed.connect(self._show_model)
        self._show_model()
        self._follow_image()
        self._clear()
        warm_up()

    def draw_box(self) -> None:
        self.box_tool.activate(self._plane())
        self.status.say("Drag a box round the object, just enclosing its landmarks.")

    def fit(self) -> None:
        model, plane = self._model(), self._plane()
        pixels, start = LazyPlanes([plane]), self._start_on(plane)
        options = {"fitter": self.fitter.value, **self.options.keywords()}

        def work() -> list[Fit]:
            # A copy of a large image would take longer than the fit, which goes when the data changes.
            fits = fit_every(model, lent(pixels[0]), start, **options)
            return [*map(precomputed, fits[:1]), *fits[1:]]

        def show(fits: list[Fit]) -> None:
            if not fits:
                self._clear()
            self.comparison.clear_results()
            self.objects.show([FitOnPlane(fit, model, plane) for fit in fits])
            if not start:
                self.status.say(finding_text(model, len(fits)))

        self.status.run("Fitting", work, show)

    def fit_stack(self) -> None:
        planes = self._plane().whole_stack()
        self._run_stack("Fitting", fit_stack, planes, starts_on)

    def track(self) -> None:
        plane = self._plane()
        self._run_stack("Tracking", track_stack, plane.through_time(), partial(track_starts_on, shown=plane))

    def compare(self) -> None:
        model, plane = self.workspace.require_model(), self._plane()
        pixels, start, options = LazyPlanes([plane]), self._start_on(plane), self.options.keywords()
        if not (fitters := self.comparison.ticked()):
            raise ValueError("Tick the fitters to compare.")

        def show(timed_fits: list[TimedFit]) -> None:
            self._clear()
            self.comparison.show_fits(
                timed_fits, model, plane, self._true_shape(FitOnPlane(timed_fits[0].fit, model, plane))
            )
            self.status.say("Click a row to inspect that fit. Untick one to hide it.")
            self.reveal(self.compare_section)

        self.status.run(
            "Running fitters", lambda: run_fitters(model, pixels[0], fitters, start, **options), show
        )

    def _run_stack(self, task: str, run: Callable[..., Review], planes: list[Plane], read: Callable) -> None:
        model, pixels = self._model(), LazyPlanes(planes)
        options = {"fitter": self.fitter.value, **self.options.keywords()}
        start = self.start.value
        starts = [{}] * len(planes) if start is None else read(planes, start, model.scheme)

        def show(stack: Review) -> None:
            self._clear()
            self.stack_display.show_stack(stack)

        self.status.run(task, lambda: run(model, planes, pixels, starts, **options), show)

    def _model(self) -> Model:
        from napari_aam.aam.objects import expecting

        return expecting(self.workspace.require_model(), self.options.several.value)

    def _fitters(self) -> tuple[str, ...]:
        return tuple(self.workspace.model.fitters) if self.workspace.model else ()

    def _plane(self) -> Plane:
        if self._clearing.isActive():
            self._clear_all()
        if self.image.value is None:
            raise ValueError("Open an image to fit.")
        plane = Plane.on_screen(self.viewer, self.image.value)
        plane.go_to(self.viewer)  # The sliders may be past the end of this stack, on a longer one.
        return plane

    def _start_on(self, plane: Plane) -> dict[str, Any]:
        if self.start.value is None:
            return {}
        [start] = starts_on([plane], self.start.value, self.workspace.require_model().scheme)
        if not start:
            raise ValueError(
                f"{self.start.value.name} has nothing on {plane}. Draw there, or choose another start."
            )
        return start

    def _true_shape(self, fitted: FitOnPlane) -> Array | None:
        if self.truth.value is not None:
            return shape_on(fitted.plane, self.truth.value, fitted.model.scheme)
        return true_shape(
            fitted.plane, self.workspace.labels, fitted.model.scheme, fitted.fit.shape, fitted.model.several
        )

    def _show(self, fitted: FitOnPlane) -> None:
        self.display.show(fitted)
        self._claim_canvas()
        self.display.picture.visible = self.display.side_by_side.visible = True
        self.handover.buttons.visible = True
        self.candidates.show_fit(fitted)
        self._describe()

    def _describe(self) -> None:
        if (fitted := self.display.fitted) is None:
            return
        truth = None
        with self.status.reporting():
            truth = self._true_shape(fitted)
        self.verdict.setText(fitted.describe(truth))
        self.verdict.show()
        self.verdict.setStyleSheet(text_style(ERROR_TEXT) if fitted.fit.failed else "")
        self.overlays.show(fitted, truth)
        self.steps.set_fit(fitted.fit, truth, fitted.plane.pixel_length)

    def _clear(self) -> None:
        self.display.clear()
        self._claim_canvas()
        self.objects.show(())
        self.display.picture.visible = self.display.side_by_side.visible = False
        self.handover.buttons.visible = False
        self.overlays.show(None)
        self.candidates.show_fit(None)
        self.steps.set_fit(None)
        self.comparison.clear_results()
        self.verdict.hide()
        self.verdict.setText("")

    def _show_model(self) -> None:
        model = self.workspace.model
        self.fitter.reset_choices()
        self.options.offer_for(model)
        self.comparison.set_fitters(self._fitters())
        self.model_summary.setText(
            f"Model: {model.preset}, {training_size(model.image_count, model.several)} "
            f"({self.workspace.model_origin})"
            if model
            else "No model yet. Train or load one in the Model panel."
        )

    def _claim_canvas(self) -> None:
        self.workspace.set_showing(self, self._in_view and self.display.fitted is not None)

    def _set_in_view(self, in_view: bool) -> None:
        self._in_view = in_view
        self._claim_canvas()
        self.display.set_in_view(in_view)
        # A locked image belongs to the Label panel, where a reconstruction must not hide the real pixels.
        if not in_view and self.image.value is not None and self.image.value.locked:
            self._clearing.start()

    def _follow_selection(self) -> None:
        super()._follow_selection()
        active = self.viewer.layers.selection.active
        if active is not None and not is_input(active) and RESULT not in active.metadata:
            self.box_tool.deactivate()

    def _follow_image(self) -> None:
        layer = self.image.value
        self.stack_button.visible = self.track_button.visible = layer is not None and plane_count(layer) > 1
        if layer is self._followed:
            return
        if self._followed is not None:
            self._followed.events.data.disconnect(self._leave_image)
        if layer is not None:
            layer.events.data.connect(self._leave_image)
        self._followed = layer
        self._leave_image()

    def _leave_image(self) -> None:
        """Drop the result and any running fit, since they belong to the previous image."""
        self.status.cancel("Cancelled, because the image changed.")
        self.display.drawing.cancel()
        # napari may be in the middle of changing the list of layers.
        self._clearing.start()

    def _clear_all(self) -> None:
        self._clearing.stop()
        self._clear()
        self.box_tool.clear()

    def _hand_over(self) -> None:
        """Leave the canvas to the Label panel. A hidden stack would leave a slider that does nothing."""
        self._clear_all()
        self.status.say("")
        close_image(self.viewer)

    def _start_from_box(self, box: Layer) -> None:
        self.start.value = box
        self.status.say("")
        if self.workspace.model is not None:
            with self.status.reporting():
                self.fit()


def _can_start(layer: Layer) -> bool:
    if isinstance(layer, Points):
        return RESULT not in layer.metadata or NAME in layer.features
    return isinstance(layer, Shapes) or (
        isinstance(layer, Vectors) and layer.name.startswith(LayerName.START_BOX)
    )


def _can_be_true(layer: Layer) -> bool:
    return isinstance(layer, Points) and RESULT not in layer.metadata
