"""A panel that works on one Image layer."""

from pathlib import Path

from napari.components import ViewerModel

from napari_aam.gui.choosers import LayerChoice, ask_file
from napari_aam.gui.opening import read_for_layer, show_image
from napari_aam.gui.panel import Panel, row
from napari_aam.gui.planes import Plane
from napari_aam.gui.results import is_input


class ImagePanel(Panel):
    """`image` follows the layer that is selected or newly opened. A subclass adds `image_row`."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.image = LayerChoice(self.viewer, is_input, label="Image")
        self.open_button = self.button("Open…", self._ask_for_image, "Open an image, a stack or a video.")
        self.open_button.max_width = self.open_button.min_width = 76
        self.image_row = row(self.image, self.open_button, label="Image")
        active = self.viewer.layers.selection.events.active
        active.connect(self._follow_selection)
        self.destroyed.connect(lambda: active.disconnect(self._follow_selection))

    def open_image(self, path: Path) -> None:
        self.status.run(
            "Opening", lambda: read_for_layer(path), lambda read: show_image(self.viewer, path, *read)
        )

    def _follow_selection(self) -> None:
        active = self.viewer.layers.selection.active
        if active is not None and is_input(active):
            self.image.reset_choices()
            self.image.value = active

    def _ask_for_image(self) -> None:
        last = self.image.value and Plane(self.image.value).path
        if path := ask_file(self, "Open an image", start=Path(last).parent if last else None):
            self.open_image(path)
