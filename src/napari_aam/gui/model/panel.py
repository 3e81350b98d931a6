"""The Model dock widget."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import RadioButtons
from napari.components import ViewerModel
from napari.layers import Layer, Points

from napari_aam.core.labels import Labels
from napari_aam.formats.options import Ambiguous
from napari_aam.gui.choosers import LayerChoice, ask_file, ask_folder, ask_new_file
from napari_aam.gui.model.examples import Examples
from napari_aam.gui.model.modes import Modes
from napari_aam.gui.model.settings import Settings
from napari_aam.gui.model.shape_space import ShapeSpace
from napari_aam.gui.panel import Panel, form, row
from napari_aam.gui.results import RESULT, is_input
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.warming import warm_up

if TYPE_CHECKING:
    from napari_aam.aam.trained import Model

FILES, LAYERS = "Files", "Layers"
_MODEL_FILES = "AAM models (*.aam);;All files (*)"


class ModelPanel(Panel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.source = RadioButtons(label="Train on", choices=[FILES, LAYERS], orientation="horizontal")
        self.source.value = FILES
        self.image = LayerChoice(self.viewer, is_input, label="Images", tooltip="An image or a stack.")
        self.points = LayerChoice(
            self.viewer,
            _is_drawn_by_hand,
            label="Landmarks",
            tooltip="The same points, in the same order, on each labelled image.",
        )
        self.settings = Settings()
        self.train_button = self.button("Train", self.train)
        self.save_button = self.button("Save model…", self._ask_to_save)
        self.summary = PlainLabel()
        self.modes = Modes(self.viewer, self.workspace, self.status)
        self.shape_space = ShapeSpace(self.viewer, self.examples, self.status)
        self._labels_summary = PlainLabel()
        self._layer_choices = form(self.image, self.points)
        self._file_choices = row(
            self.button("Open folder…", self._ask_for_folder, "Images with a landmark file each."),
            self.button("Open file…", self._ask_for_file, "One annotation file, such as TPS or CSV."),
        )

        self.add(form(self.source), self._file_choices, self._labels_summary, self._layer_choices)
        self.add(form(self.settings.preset))
        self.fold("Options", self.settings.advanced)
        self.add(self.train_button, row(self.save_button, self.button("Load model…", self._ask_to_load)))
        self.add(self.summary)
        self.modes_section = self.fold("Modes", self.modes)
        self.shape_space_section = self.fold("Shape space", self.shape_space)

        self.modes_section.toggled.connect(self.modes.set_open)
        self.shape_space_section.toggled.connect(self.shape_space.set_open)
        self.in_view_changed.connect(self._set_in_view)
        self.source.changed.connect(self._show_source)
        self.image.changed.connect(self._offer_layers)
        self.points.changed.connect(self._offer_layers)
        self.workspace.labels_changed.connect(self._offer_labels)
        self.workspace.model_changed.connect(self._show_model)
        self._offer_layers()
        self._show_model()
        warm_up()

    def examples(self) -> Examples:
        if self.source.value == LAYERS:
            if self.image.value is None or self.points.value is None:
                raise ValueError("Open an image or a stack, and click its landmarks in a Points layer.")
            return Examples.from_layers(self.image.value, self.points.value)
        if not self.workspace.labels:
            raise ValueError("There are no labelled images yet. Open a folder or an annotation file.")
        return Examples.from_labels(self.workspace.labels, self.workspace.labels_origin)

    def open_labels(self, path: Path) -> None:
        def work() -> Labels | None:
            from napari_aam.project.sources import read_training_labels

            with suppress(Ambiguous):
                return read_training_labels(path)
            return None

        def use(labels: Labels | None) -> None:
            if labels is None:
                self._ask_for_file(path)
            else:
                self._use_labels(labels, path)

        self.status.run("Reading landmarks", work, use)

    def train(self) -> None:
        examples, options = self.examples(), self.settings.options()
        names = list(map(str, examples.places))

        def work() -> Model:
            from napari_aam.aam.training import train

            return train(examples.images, examples.shapes, scheme=examples.scheme, names=names, **options)

        def use(model: Model) -> None:
            self.workspace.set_model(model, examples.origin)
            self.status.say("Trained. Try the model in the Fit panel, or save it.")

        self.status.run("Training", work, use)

    def save(self, path: Path) -> None:
        model = self.workspace.require_model()
        self.status.run("Saving", lambda: model.save(path), lambda _: self.status.say(f"Saved {path}"))

    def load(self, path: Path) -> None:
        def work() -> Model:
            from napari_aam.aam.storage import load_model

            return load_model(path)

        self.status.run("Loading", work, lambda model: self.workspace.set_model(model, path.name))

    def _use_labels(self, labels: Labels, path: Path) -> None:
        self.source.value = FILES
        self.workspace.set_labels(labels, path.name)
        self.status.say("\n".join(labels.notes))

    def _ask_for_folder(self) -> None:
        if path := ask_folder(self, "Open a folder of images and landmarks"):
            self.open_labels(path)

    def _ask_for_file(self, path: Path | None = None) -> None:
        """Show the points on their images, and ask about what the file leaves open."""
        from napari_aam.gui.exchange.importing import ask_import
        from napari_aam.project.sources import confirmed

        path = path or ask_file(self, "Open an annotation file")
        if path and (labels := ask_import(self, path)) is not None:
            self._use_labels(confirmed(labels, path.name), path)

    def _ask_to_save(self) -> None:
        if path := ask_new_file(self, "Save the model", _MODEL_FILES, Path("model.aam")):
            self.save(path)

    def _ask_to_load(self) -> None:
        if path := ask_file(self, "Load a model", _MODEL_FILES):
            self.load(path)

    def _set_in_view(self, in_view: bool) -> None:
        """The instance leaves the canvas to the other panels while they are in front."""
        self.modes.set_open(in_view and self.modes_section.isExpanded())

    def _offer_labels(self) -> None:
        if self.workspace.labels and self.points.value is None:
            self.source.value = FILES
        self._show_source()

    def _offer_layers(self, *_: Any) -> None:
        if not self.workspace.labels and self.image.value is not None and self.points.value is not None:
            self.source.value = LAYERS
        self._show_source()

    def _show_source(self, *_: Any) -> None:
        files, labels = self.source.value == FILES, self.workspace.labels
        self._file_choices.visible = files
        self._layer_choices.visible = not files
        self._labels_summary.setVisible(files)
        self._labels_summary.setText(
            f"{self.workspace.labels_origin}: {len(labels)} labelled, {len(labels.names)} landmarks"
            if labels
            else "No labelled images yet."
        )
        self.shape_space.refresh()

    def _show_model(self) -> None:
        model = self.workspace.model
        self.save_button.enabled = model is not None
        self.modes_section.setEnabled(model is not None)
        origin = self.workspace.model_origin
        self.summary.setText(f"{model.summary()}\nSource: {origin}" if model else "No model yet.")


def _is_drawn_by_hand(layer: Layer) -> bool:
    """Not a result, nor the Label panel's locked layer, which may hold a proposal."""
    return isinstance(layer, Points) and RESULT not in layer.metadata and not layer.locked
