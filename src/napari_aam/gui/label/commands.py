"""The table of the Label panel's commands, from which its menus, buttons and keys are made."""

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.gui.label import filling
from napari_aam.gui.label.bulk_actions import BulkActions
from napari_aam.gui.label.image_list import ImageList
from napari_aam.gui.label.keys import SEPARATOR, Command
from napari_aam.gui.label.landmark_list import LandmarkList
from napari_aam.gui.label.layers import SessionLayers
from napari_aam.gui.label.morphometry import MorphometryTools
from napari_aam.gui.label.mouse import MouseGestures
from napari_aam.gui.label.objects import count_commands, object_commands
from napari_aam.gui.label.tracing import CurveTools
from napari_aam.labelling.sequence import SequenceImages
from napari_aam.model.procrustes import object_size

_ARROWS = {"Up": (-1, 0), "Down": (1, 0), "Left": (0, -1), "Right": (0, 1)}
_SHIFT_STEP = 8  # Screen pixels by which Ctrl and an arrow move the shape.


def commands(
    layers: SessionLayers,
    mouse: MouseGestures,
    curves: CurveTools,
    landmarks: LandmarkList,
    images: ImageList,
    bulk: BulkActions,
    morphometry: MorphometryTools,
    show_keys: Callable[[], None],
    show_gallery: Callable[[], None],
) -> dict[str, list[Command]]:
    """The commands of each menu. Those under "" have only keys or buttons."""
    session, drawing, fill = layers.session, morphometry.drawing, bulk.fill_details

    def zoom_to_least_certain() -> None:
        if (index := session.current.select_doubtful()) is None:
            layers.camera.frame()
            layers.said.emit("That was every point that is not pinned. Enter accepts.")
        else:
            layers.camera.look(session.shape[index], max(object_size(session.shape) / 2.5, 24))

    def select_beside(by: int) -> None:
        if not len(session.landmarks):
            return
        index = min(by, 0) if session.selected is None else session.selected + by
        session.current.select(index % len(session.landmarks))
        layers.camera.reveal(session.shape[session.selected])

    def is_of_one_hand() -> bool:
        return session.landmarks.scheme.one_hand

    def toggle_hand() -> None:
        session.edit.set_one_hand(not is_of_one_hand())
        state = "No fit will be mirrored" if is_of_one_hand() else "Fits may be mirrored again"
        layers.said.emit(f"{state}. Fit all renews the proposals.")

    def step_frame(by: int) -> None:
        session.navigator.go_to_frame(SequenceImages(session.project, session.key).here + by)

    def stored_step(down: float, across: float) -> Array:
        """A step on the screen as one in the image, which may be shown turned."""
        return np.array([down, across]) @ session.current.upright[:2, :2]

    def nudge(down: float, across: float) -> None:
        session.edit.nudge(stored_step(down, across))

    def turn_left(degrees: float) -> None:
        session.edit.adjust(degrees=degrees * np.linalg.det(session.current.upright))

    def shift_shape(down: int, across: int) -> None:
        session.edit.adjust(shift=stored_step(down, across) * _SHIFT_STEP / layers.viewer.scene.camera.zoom)

    def mark_missing() -> None:
        chosen = [int(layers.rows[row]) for row in layers.points.selected_data]
        if chosen:
            session.edit.place_many(dict.fromkeys(chosen))
        else:
            chosen = [session.selected] if session.selected is not None else []
            session.edit.mark_missing()
        names = ", ".join(session.landmarks.names[index] for index in chosen)
        layers.said.emit(
            f"Marked {names} missing in this image. To place it again, choose it in the list and click."
        )

    def add_object() -> None:
        session.edit.add_object()
        if session.proposer:
            mouse.select_tool("box")

    def deselect() -> None:
        mouse.cancel_tool()
        if "fit" in session.assistant.searches.running:
            session.tasks.cancel("fit")
        session.current.select(next(iter(session.current.unplaced), None))

    arrows = [
        command
        for key, (down, across) in _ARROWS.items()
        for command in (
            Command("", partial(nudge, down, across), (key,), True),
            Command("", partial(nudge, down / 5, across / 5), (f"Shift-{key}",), True),
            Command("", partial(shift_shape, down, across), (f"Control-{key}",), True),
        )
    ]
    return {
        "": [
            Command("Accept, and go on", curves.finish_or(session.accept), ("Enter",)),
            Command("Skip", session.skip, ("S",)),
            Command("Next image", partial(session.navigator.step, 1), ("D", "PageDown"), True),
            Command("Previous image", partial(session.navigator.step, -1), ("A", "PageUp"), True),
            Command("Next frame", partial(step_frame, 1), ("Shift-D",), True),
            Command("Previous frame", partial(step_frame, -1), ("Shift-A",), True),
            Command("Undo", curves.step_back_or(bulk.undo), ("Control-Z",), True),
            Command("Redo", bulk.redo, ("Control-Shift-Z", "Control-Y"), True),
            Command("Cancel the tool; deselect", deselect, ("Escape",)),
            Command("These keys", show_keys, ("K",)),
            *arrows,
        ],
        "Points": [
            Command("Zoom to the next least certain", zoom_to_least_certain, ("N",)),
            Command("Select the next", partial(select_beside, 1), ("E",), True),
            Command("Select the previous", partial(select_beside, -1), ("Q",), True),
            SEPARATOR,
            Command("Mark missing", curves.step_back_or(mark_missing), ("M", "Delete", "Backspace")),
            Command("Unpin", session.edit.unpin, ("U",)),
            SEPARATOR,
            Command("Show the whole image, or the object", layers.camera.toggle, ("H",)),
            Command("Larger markers", partial(layers.scale_markers, 1.25), ("]",)),
            Command("Smaller markers", partial(layers.scale_markers, 0.8), ("[",)),
            Command("Reset the contrast", layers.image.reset_contrast),
        ],
        "Shape": [
            Command("Propose again, from here", session.assistant.propose, ("P",)),
            Command("Propose within a box", partial(mouse.select_tool, "box"), ("B",)),
            Command("Copy from the previous image", session.edit.copy_previous, ("C",)),
            Command("Clear, and start again", session.edit.clear, ("Shift-Delete",)),
            SEPARATOR,
            Command("Mirror", session.edit.mirror, ("F",)),
            Command("Turn left", partial(turn_left, 5), (",",), True),
            Command("Turn right", partial(turn_left, -5), (".",), True),
            Command("Enlarge", partial(session.edit.adjust, scale=1.03), ("=",), True),
            Command("Shrink", partial(session.edit.adjust, scale=1 / 1.03), ("-",), True),
            SEPARATOR,
            Command("Add another object", add_object, ("O",)),
            Command("Go to the next object", session.navigator.next_object, ("X",)),
            Command("Remove this object", session.edit.remove_object, ("Shift-O",)),
            *object_commands(session, images),
        ],
        "Curves": curves.commands(),
        "Scheme": [
            Command("Add a landmark…", landmarks.add),
            Command("Rename…", landmarks.rename, ("F2",)),
            Command("Remove from every image", landmarks.remove),
            Command("Move up the list", partial(landmarks.shift, -1), ("Shift-Q",), True),
            Command("Move down the list", partial(landmarks.shift, 1), ("Shift-E",), True),
            SEPARATOR,
            Command("Join or unjoin the selected", partial(landmarks.link, "edges")),
            Command("Pair or unpair as left and right", partial(landmarks.link, "pairs")),
            Command("Make or unmake a curve", partial(landmarks.link, "curves")),
            Command("One hand: no object is a mirror image", toggle_hand, is_on=is_of_one_hand),
            SEPARATOR,
            Command("Take from another project…", landmarks.take_from_project),
            Command("Paste a list of names…", partial(filling.paste_names, landmarks, session)),
            SEPARATOR,
            Command("Measurements…", lambda: morphometry.measurements.begin(), ("Shift-M",)),
            Command("Draw the measurements", drawing.toggle, is_on=lambda: drawing.is_shown),
        ],
        "Set": [
            Command("Fit all", bulk.fit_all, ("Shift-P",)),
            Command("Track through the frames", bulk.track, ("T",)),
            Command("Review worst first", partial(images.arrange, "worst first"), ("W",)),
            Command("Review by landmark", lambda: morphometry.grid.begin(), ("Shift-G",)),
            Command("Gallery", show_gallery, ("G",)),
            Command("Accept above a score…", bulk.accept_above, ("Shift-Enter",)),
            SEPARATOR,
            Command("Set the scale from a ruler", partial(mouse.select_tool, "ruler"), ("R",)),
            Command("Set the scale from a pixel's length…", bulk.set_scale),
            SEPARATOR,
            Command("Set the specimen ID…", partial(bulk.describe, "specimen"), ("I",)),
            Command("Set the group…", partial(bulk.describe, "group"), ("Shift-I",)),
            Command("Fill IDs and groups from file names…", partial(fill, filling.ask_details_from_names)),
            Command("Fill IDs and groups from a table…", partial(fill, filling.ask_details_from_table)),
            SEPARATOR,
            *count_commands(session),
            SEPARATOR,
            Command("Choose a channel…", bulk.choose_channel),
            Command("Use the Model panel's model", bulk.use_model),
            SEPARATOR,
            Command("Look for new images", bulk.rescan, ("F5",)),
            Command("Keep the labels of changed images…", bulk.keep_labels),
            Command("Restore a backup…", bulk.restore_requested.emit),
        ],
    }
