"""Choosing the labelled images: files, or an Image and a Points layer."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, RadioButtons
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_aam.core.labels import Labels
from napari_aam.evaluation.identifiers import PLACE
from napari_aam.formats.options import Ambiguous
from napari_aam.gui.choosers import LayerChoice, ask_file, ask_folder
from napari_aam.gui.drawn import labelled_planes
from napari_aam.gui.exchange.import_preview import for_the_window
from napari_aam.gui.model.drawing_aids import is_drawn_by_hand
from napari_aam.gui.panel import Panel, form, lay_out_column, row
from napari_aam.gui.planes import LazyPlanes, displayed_axes
from napari_aam.gui.results import is_input
from napari_aam.gui.status import PlainLabel
from napari_aam.images.reading import ImageFile, image_info

FILES, LAYERS = "Files", "Layers"


class LabelChooser(QWidget):
    """`label` is the form's caption.

    Files that are opened here become the workspace's labels, unless they are kept `apart` from those.
    """

    changed = Signal()

    def __init__(self, panel: Panel, label: str, apart: bool = False) -> None:
        super().__init__()
        self._workspace, self._status = panel.workspace, panel.status
        self._viewer, self._apart, self._channels = panel.viewer, apart, 0
        self._own: tuple[Labels, str] | None = None
        self.kind = RadioButtons(label=label, choices=[FILES, LAYERS], orientation="horizontal")
        self.kind.value = FILES
        self.image = LayerChoice(panel.viewer, is_input, label="Images", tooltip="An image or a stack.")
        self.points = LayerChoice(
            panel.viewer,
            is_drawn_by_hand,
            label="Landmarks",
            tooltip="The same points, in the same order, on each labelled image.",
        )
        self.channel = ComboBox(
            label="Channel", choices=lambda _: [(f"channel {at}", at) for at in range(self._channels)]
        )
        self._summary = PlainLabel()
        self._layer_choices, self._channel_choice = form(self.image, self.points), form(self.channel)
        self._file_choices = row(
            panel.button("Open folder…", self._ask_for_folder, "Images with a landmark file each."),
            panel.button("Open file…", self._ask_for_file, "One annotation file, such as TPS or CSV."),
        )
        self.back_button = panel.button("Use the training set again", self._drop_own)
        lay_out_column(
            self,
            form(self.kind),
            self._file_choices,
            self._summary,
            self.back_button,
            self._layer_choices,
            self._channel_choice,
        )

        self.kind.changed.connect(self._show)
        self.channel.changed.connect(self._show)
        self.image.changed.connect(self._offer_layers)
        self.points.changed.connect(self._offer_layers)
        self._workspace.labels_changed.connect(self._offer_labels)
        self._offer_labels()
        self._offer_layers()

    @property
    def file_labels(self) -> Labels | None:
        return self._own[0] if self._own else self._workspace.labels

    @property
    def origin(self) -> str:
        """The name of the file, folder or layer that `labels` come from."""
        if self.kind.value == LAYERS:
            return self.image.value.name
        return self._own[1] if self._own else self._workspace.labels_origin

    def labels(self) -> Labels:
        """The chosen labels. Their column `PLACE` holds the path or the `Plane` of each image."""
        if self.kind.value == LAYERS:
            if self.image.value is None or self.points.value is None:
                raise ValueError("Open an image or a stack, and click its landmarks in a Points layer.")
            planes, shapes, scheme = labelled_planes(
                self.image.value, self.points.value, displayed_axes(self._viewer)
            )
            lengths = planes[0].pixel_length.columns(len(planes))
            return Labels(LazyPlanes(planes), shapes, scheme, {PLACE: planes, **lengths})
        self._workspace.update_labels()
        if not (labels := self.file_labels):
            raise ValueError("There are no labelled images yet. Open a folder or an annotation file.")
        images = labels.images
        if self._channels:
            images = [ImageFile(image, self.channel.value) for image in images]
        return Labels(images, labels.shapes, labels.scheme, {**labels.columns, PLACE: images})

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

        self._status.run("Reading landmarks", work, use)

    def _use_labels(self, labels: Labels, path: Path) -> None:
        self.kind.value = FILES
        if self._apart:
            self._own = labels, path.name
            self._offer_labels()
        else:
            self._workspace.set_labels(labels, path.name, path)
        self._status.say("\n".join(for_the_window(labels.notes)))

    def _drop_own(self) -> None:
        self._own = None
        self._offer_labels()

    def _ask_for_folder(self) -> None:
        if path := ask_folder(self, "Open a folder of images and landmarks"):
            self.open_labels(path)

    def _ask_for_file(self, path: Path | None = None) -> None:
        """Show the points on their images, and ask about what the file leaves open."""
        from napari_aam.gui.exchange.importing import ask_import
        from napari_aam.project.sources import only_confirmed

        path = path or ask_file(self, "Open an annotation file")
        if path and (labels := ask_import(self, path)) is not None:
            self._use_labels(only_confirmed(labels, path.name), path)

    def _offer_labels(self) -> None:
        labels = self.file_labels
        self._channels = _channels_to_choose_from(labels.images[0]) if labels else 0
        self.channel.reset_choices()
        if labels and self.points.value is None:
            self.kind.value = FILES
        self._show()

    def _offer_layers(self, *_: Any) -> None:
        if not self.file_labels and self.image.value is not None and self.points.value is not None:
            self.kind.value = LAYERS
        self._show()

    def _show(self, *_: Any) -> None:
        files, labels = self.kind.value == FILES, self.file_labels
        self._file_choices.visible = files
        self._layer_choices.visible = not files
        self._channel_choice.visible = files and bool(self._channels)
        self._summary.setVisible(files)
        self.back_button.visible = files and bool(self._own and self._workspace.labels)
        self._summary.setText(
            f"{self.origin}: {len(labels)} labelled, {len(labels.names)} landmarks"
            if labels and files
            else "No labelled images yet."
        )
        self.changed.emit()


def _channels_to_choose_from(image: Any) -> int:
    """0 for a grey, colour or unreadable image, or if its channel has been chosen already."""
    with suppress(OSError, ValueError):
        if ImageFile(image).channel is None and (count := image_info(image).channels) not in (1, 3, 4):
            return count
    return 0
