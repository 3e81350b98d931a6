"""The Reconstruct dock widget."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, ComboBox, RadioButtons, SpinBox
from napari.components import ViewerModel

from napari_aam.core.arrays import Array
from napari_aam.gui.choosers import LayerChoice, ask_file, ask_folder, ask_new_file
from napari_aam.gui.image_panel import ImagePanel
from napari_aam.gui.panel import form, row
from napari_aam.gui.planes import LazyPlanes, Plane, displayed_axes, plane_count, planes_of
from napari_aam.gui.reconstruct.display import PICTURES, ReconstructionImages, ReconstructionLayers
from napari_aam.gui.reconstruct.painter import FILLS, OcclusionPainter, covered
from napari_aam.gui.results import is_input
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.timers import single_shot_timer
from napari_aam.gui.warming import warm_up
from napari_aam.images.listing import folder_contents
from napari_aam.images.reading import ImageFile
from napari_aam.occlusion.pca.settings import FAST_ROBUST, METHODS, SUFFIX

if TYPE_CHECKING:
    from napari_aam.occlusion.pca.fast_robust import FastRobustPCA

STACK, PROJECT, FOLDER = "Stack", "Project", "Folder"
_HINTS = {
    STACK: "A stack of aligned images with nothing in the way.",
    PROJECT: "The labelled images, aligned by their landmarks.",
    FOLDER: "A folder of aligned images of one size.",
}
_FILES = f"Subspaces (*{SUFFIX});;All files (*)"
_LAST_STAGE = "final"


class ReconstructPanel(ImagePanel):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.subspace: FastRobustPCA | None = None
        # Deferred: napari signals a stroke before writing it, and a removal before it has finished.
        self._after_stroke = single_shot_timer(self, self._refresh)
        self._after_move = single_shot_timer(self, self._follow_image)
        self.display, self.painter = (
            ReconstructionLayers(self.viewer),
            OcclusionPainter(self.viewer, self._painted),
        )
        self._shown_plane: Plane | None = None
        self._pixels_replaced = False
        self._stages: list[str] = []

        self.source = RadioButtons(label="Train on", choices=list(_HINTS), orientation="horizontal")
        self.stack = LayerChoice(self.viewer, lambda layer: is_input(layer) and layer.ndim > 2, label="Stack")
        self.settings = ComboBox(label="Settings", choices=list(FAST_ROBUST), tooltip="Ours, or the paper's.")
        self.seed = SpinBox(label="Seed", max=1_000_000, tooltip="Chooses the random pixels.")
        self.summary, self._hint = PlainLabel("Nothing is trained yet."), PlainLabel()
        self.method = ComboBox(label="Method", choices=[(title, name) for name, title in METHODS.items()])
        self.picture = ComboBox(label="Show", choices=list(PICTURES), tooltip="What lies on the image.")
        self.side_by_side = CheckBox(
            text="Input, reconstruction and residual", value=True, tooltip="Side by side."
        )
        self.stage = ComboBox(
            label="Inliers", choices=self._stage_choices, tooltip="The pixels kept at a stage."
        )
        self.outline = CheckBox(text="Outline the occlusion that was found", value=True)
        self.fill = ComboBox(choices=FILLS, tooltip="What the occlusion is filled with.")
        shares = [(f"{percent}%", percent) for percent in range(10, 101, 10)]
        self.share = ComboBox(choices=shares, value=30, tooltip="How much of the object a block covers.")
        self.train_button = self.button("Train", self.train)
        self.save_button = self.button("Save…", self._ask_to_save)
        self.reconstruct_button = self.button("Reconstruct", self.reconstruct)
        self.paint_button = self.button("Paint", self.paint, "Draw an occlusion. The image is not changed.")
        self.drop_button = self.button("Drop block", self.drop_block, "Cover a random place.")
        self.clear_button = self.button("Clear", self.clear_occlusion)
        self._stack_choice = form(self.stack)

        self.add(form(self.source), self._hint, self._stack_choice)
        self.fold("Options", form(self.settings, self.seed))
        self.add(
            row(self.train_button, self.save_button, self.button("Load…", self._ask_to_load)), self.summary
        )
        self.add(form(self.image_row, self.method), self.reconstruct_button)
        self.add(
            form(self.picture, self.stage), self.side_by_side, self.outline, PlainLabel("Try an occlusion")
        )
        self.add(row(self.fill, self.share), row(self.paint_button, self.drop_button, self.clear_button))

        self.source.value = PROJECT if self.workspace.labels and self.stack.value is None else STACK
        self.source.changed.connect(self._show_source)
        self.workspace.labels_changed.connect(self._offer_project)
        for choice in (self.picture, self.stage, self.outline, self.side_by_side):
            choice.changed.connect(self._choose)
        self.method.changed.connect(self._refresh)
        self.fill.changed.connect(self._refresh)
        self.image.changed.connect(self._moved)
        self.in_view_changed.connect(lambda in_view: self._choose() if in_view else self.display.hide())
        events = self.viewer.dims.events.point, self.viewer.layers.events.removed
        for event in events:
            event.connect(self._moved)
        self.destroyed.connect(lambda: [event.disconnect(self._moved) for event in events])
        self._show_source()
        warm_up()

    def train(self, folder: Path | None = None) -> None:
        images: Any
        shapes = None
        if self.source.value == PROJECT:
            if not (labels := self.workspace.labels):
                raise ValueError("There are no labelled images yet. Open some in the Label or Model panel.")
            images, shapes, origin = labels.images, labels.shapes, self.workspace.labels_origin
        elif self.source.value == FOLDER:
            if not (folder := folder or ask_folder(self, "Choose a folder of aligned images")):
                return
            images, origin = None, folder.name
        elif (stack := self.stack.value) is None or plane_count(stack) < 2:
            raise ValueError(
                "Open a stack of at least 2 aligned images, or train on a folder or the project."
            )
        else:
            images, origin = LazyPlanes(planes_of(stack, displayed_axes(self.viewer))), stack.name
        settings, seed = self.settings.value, self.seed.value

        def work() -> tuple[FastRobustPCA, list[str]]:
            from napari_aam.occlusion.pca.fast_robust import FastRobustPCA

            contents = folder_contents(folder) if images is None and folder else None
            found = contents.require_images(origin) if contents else images
            return FastRobustPCA.train(
                found, settings, seed=seed, shapes=shapes
            ), contents.notes if contents else []

        self._clear_result()
        self.status.run("Training", work, lambda trained: self._use(trained[0], origin, *trained[1]))

    def save(self, path: Path) -> None:
        subspace = self._require_subspace()
        self.status.run("Saving", lambda: subspace.save(path), lambda _: self.status.say(f"Saved {path}"))

    def load(self, path: Path) -> None:
        def work() -> FastRobustPCA:
            from napari_aam.occlusion.pca.fast_robust import FastRobustPCA

            return FastRobustPCA.load(path)

        self._clear_result()
        self.status.run("Loading", work, lambda subspace: self._use(subspace, path.name))

    def reconstruct(self) -> None:
        method, plane = self._require_subspace().baseline(self.method.value), self._plane()
        find_shape = self._shape_finder(plane) if method.alignment else None
        pixels, mask, fill = LazyPlanes([plane]), self.painter.mask_on(plane), self.fill.value
        title = METHODS[self.method.value]

        def work() -> ReconstructionImages:
            clean = pixels[0]
            image = covered(clean, mask, fill)
            return ReconstructionImages.compute(
                method, clean, image, find_shape(image) if find_shape else None
            )

        def show(images: ReconstructionImages) -> None:
            self.display.show(images, plane)
            self._stages = list(images.stages)
            self.stage.reset_choices()
            self._choose()
            doubt = f"\nUnreliable. {images.doubt}" if images.doubt else ""
            self.status.say(f"{title}: {images.report}{doubt}", failed=bool(doubt))

        self._shown_plane, self._pixels_replaced = plane, False
        plane.layer.events.data.connect(self._data_changed)
        self.status.run("Reconstructing", work, show)

    def paint(self) -> None:
        self.painter.start_painting(self._plane())
        self.status.say("Paint on the image. It is reconstructed after each stroke.")

    def drop_block(self) -> None:
        self.picture.value = "input"
        plane, share = self._plane(), self.share.value / 100

        def drop(shape: Array | None) -> None:
            self.painter.drop_block(plane, share, shape)
            self.reconstruct()

        if self.subspace is not None and self.subspace.alignment:
            find_shape, pixels = self._shape_finder(plane), LazyPlanes([plane])
            self.status.run("Finding the object", lambda: find_shape(pixels[0]), drop)
        else:
            drop(None)

    def clear_occlusion(self) -> None:
        self.painter.clear()
        self._refresh()

    def _shape_finder(self, plane: Plane) -> Callable[[Array], Array]:
        """How to find the landmarks that align an image: from its label, or else with the model."""
        labels, model = self.workspace.labels, self.workspace.model
        if labels and plane.path:
            for source, shape in zip(labels.images, labels.shapes, strict=True):
                if ImageFile(source) == ImageFile(plane.path):
                    return lambda _, shape=shape: plane.from_layer_pixels(shape)  # type: ignore[misc]
        if model is None:
            raise ValueError(
                f"{plane} has no landmarks to align it by. Label it, or train a model to find them."
            )
        return lambda image: model.fit(image, robust=True).shape

    def _plane(self) -> Plane:
        if self.image.value is None:
            raise ValueError("Open an image to reconstruct.")
        return Plane.on_screen(self.viewer, self.image.value)

    def _require_subspace(self) -> FastRobustPCA:
        if self.subspace is None:
            raise ValueError("Train or load a subspace first.")
        return self.subspace

    def _use(self, subspace: FastRobustPCA, origin: str, *notes: str) -> None:
        self.subspace = subspace
        rows, columns = subspace.space.layout.region.shape
        self.summary.setText(
            f"From {origin}: {subspace.modes} modes and {len(subspace.sub_subspaces.points)} sub-subspaces, "
            f"for {rows} by {columns} pixels."
        )
        self._show_source()
        self.status.say(" ".join([*notes, "Ready. Reconstruct an image, or drop a block on it first."]))

    def _painted(self, _: Any) -> None:
        self._after_stroke.start()

    def _refresh(self, *_: Any) -> None:
        if self.subspace is not None and (self._shown_plane or self.painter.layer is not None):
            with self.status.reporting():
                self.reconstruct()

    def _moved(self, *_: Any) -> None:
        self._after_move.start()

    def _data_changed(self, event: Any) -> None:
        """The Label panel shows each image in the same layer, where an old result would lie over it."""
        if self._shown_plane and event.source is self._shown_plane.layer:
            self._pixels_replaced = True
            self._moved()

    def _follow_image(self) -> None:
        """Reconstruct each slice that comes on screen, and drop the results of an image that was left."""
        if self._shown_plane and (self._pixels_replaced or self._shown_plane.layer is not self.image.value):
            self.status.cancel()
            self.painter.clear()
            self._clear_result()
        with self.status.reporting():
            if self._shown_plane and self._shown_plane.index and self._plane() != self._shown_plane:
                self.reconstruct()

    def _clear_result(self) -> None:
        self._shown_plane = None
        self.display.clear()

    def _stage_choices(self, _: Any) -> list[tuple[str, str | None]]:
        return [
            ("not shown", None),
            *((name, name) for name in self._stages[:-1]),
            (_LAST_STAGE, _LAST_STAGE),
        ]

    def _choose(self, *_: Any) -> None:
        stage = self._stages[-1] if self._stages and self.stage.value == _LAST_STAGE else self.stage.value
        self.display.choose(self.picture.value, stage, self.outline.value, self.side_by_side.value)

    def _offer_project(self) -> None:
        if self.workspace.labels and self.source.value == STACK and self.stack.value is None:
            self.source.value = PROJECT

    def _show_source(self, *_: Any) -> None:
        self._hint.setText(_HINTS[self.source.value])
        self._stack_choice.visible = self.source.value == STACK
        self.train_button.text = "Train…" if self.source.value == FOLDER else "Train"
        self.save_button.enabled = self.reconstruct_button.enabled = self.subspace is not None

    def _ask_to_save(self) -> None:
        if path := ask_new_file(self, "Save the subspace", _FILES, Path(f"subspace{SUFFIX}")):
            self.save(path)

    def _ask_to_load(self) -> None:
        if path := ask_file(self, "Load a subspace", _FILES):
            self.load(path)
