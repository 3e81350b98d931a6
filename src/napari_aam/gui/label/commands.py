"""Everything that a person can ask for, once: the menus, the keys and the sheet of keys come from here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from napari.layers import Layer
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QDialog,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMenu,
    QWidget,
)

from napari_aam.gui.panel import Panel

if TYPE_CHECKING:
    from napari_aam.gui.label.bench import Bench

_GESTURES = {
    "Click": "Place the next landmark, or select a point",
    "Drag a point": "Move it, and pin it",
    "Shift+click": "Put the selected point here",
    "Ctrl+drag": "Move the whole shape",
    "Ctrl+Shift+drag": "Turn and scale the whole shape",
    "Drag, wheel": "Pan, zoom",
    "Arrows": "Nudge by a pixel; with Shift, by a fifth",
    "Ctrl+arrows": "Move the whole shape",
}
_ARROWS = {"Up": (-1, 0), "Down": (1, 0), "Left": (0, -1), "Right": (0, 1)}


class Command(NamedTuple):
    """`keys` are as napari names them. Holding one down does nothing more unless it `repeats`."""

    title: str
    action: Callable[[], Any]
    keys: tuple[str, ...] = ()
    repeats: bool = False

    @property
    def key_text(self) -> str:
        return " or ".join(
            key.replace("Control-", "Ctrl+").replace("Shift-", "Shift+") for key in self.keys[:2]
        )


def commands(bench: Bench) -> dict[str, list[Command]]:
    """By menu. Those under "" are in none."""
    session, landmarks, work = bench.session, bench.landmarks, bench.work
    arrows = [
        command
        for key, (down, across) in _ARROWS.items()
        for command in (
            Command("", partial(session.nudge, (down, across)), (key,), True),
            Command("", partial(session.nudge, (down / 5, across / 5)), (f"Shift-{key}",), True),
            Command("", partial(bench.push, down, across), (f"Control-{key}",), True),
        )
    ]
    return {
        "": [
            Command("Accept, and go on", session.accept, ("Enter",)),
            Command("Skip", session.skip, ("S",)),
            Command("Next image", partial(session.step, 1), ("D", "PageDown"), True),
            Command("Previous image", partial(session.step, -1), ("A", "PageUp"), True),
            Command("Next frame", partial(bench.step_frame, 1), ("Shift-D",), True),
            Command("Previous frame", partial(bench.step_frame, -1), ("Shift-A",), True),
            Command("Undo", work.undo, ("Control-Z",), True),
            Command("Redo", work.redo, ("Control-Shift-Z", "Control-Y"), True),
            Command("Put down the box or ruler; deselect", bench.escape, ("Escape",)),
            Command("These keys", bench.show_keys, ("K",)),
            *arrows,
        ],
        "Points": [
            Command("Zoom to the next least certain", bench.next_doubtful, ("N",)),
            Command("Select the next", partial(bench.select_beside, 1), ("E",), True),
            Command("Select the previous", partial(bench.select_beside, -1), ("Q",), True),
            Command("Mark missing", bench.mark_missing, ("M", "Delete", "Backspace")),
            Command("Unpin", session.unpin, ("U",)),
            Command("Respace the curve evenly", session.respace, ("Shift-R",)),
            Command("Show the whole image, or the object", bench.layers.view.toggle, ("H",)),
            Command("Larger markers", partial(bench.layers.scale_markers, 1.25), ("]",)),
            Command("Smaller markers", partial(bench.layers.scale_markers, 0.8), ("[",)),
            Command("Reset the contrast", bench.layers.picture.reset_contrast),
        ],
        "Shape": [
            Command("Propose again, from here", session.propose, ("P",)),
            Command("Propose within a box", partial(bench.mouse.take_up, "box"), ("B",)),
            Command("Copy from the previous image", session.copy_previous, ("C",)),
            Command("Mirror", session.mirror, ("F",)),
            Command("Turn left", partial(session.adjust, degrees=5), (",",), True),
            Command("Turn right", partial(session.adjust, degrees=-5), (".",), True),
            Command("Enlarge", partial(session.adjust, scale=1.03), ("=",), True),
            Command("Shrink", partial(session.adjust, scale=1 / 1.03), ("-",), True),
            Command("Clear, and start again", session.clear, ("Shift-Delete",)),
            Command("Add another object", bench.add_object, ("O",)),
            Command("Go to the next object", session.next_object, ("X",)),
            Command("Remove this object", session.remove_object, ("Shift-O",)),
        ],
        "Scheme": [
            Command("Add a landmark…", landmarks.add),
            Command("Rename…", landmarks.rename, ("F2",)),
            Command("Remove from every image", landmarks.remove),
            Command("Move up the list", partial(landmarks.shift, -1), ("Shift-Q",), True),
            Command("Move down the list", partial(landmarks.shift, 1), ("Shift-E",), True),
            Command("Join or unjoin the selected", partial(landmarks.link, "edges")),
            Command("Pair or unpair as left and right", partial(landmarks.link, "pairs")),
            Command("Make or unmake a curve", partial(landmarks.link, "curves")),
            Command("Take from another project…", landmarks.take_from_project),
        ],
        "Set": [
            Command("Fit all", work.fit_all, ("Shift-P",)),
            Command("Track through the frames", work.track, ("T",)),
            Command("Review worst first", partial(bench.images.arrange, "worst first"), ("W",)),
            Command("Accept above a score…", work.accept_above, ("Shift-Enter",)),
            Command("Gallery", bench.show_gallery, ("G",)),
            Command("Set the scale from a ruler", partial(bench.mouse.take_up, "ruler"), ("R",)),
            Command("Set the scale from a pixel's length…", work.set_scale),
            Command("Set the specimen ID…", partial(work.describe, "specimen"), ("I",)),
            Command("Set the group…", partial(work.describe, "group"), ("Shift-I",)),
            Command("Choose a channel…", work.choose_channel),
            Command("Use the Model panel's model", work.use_model),
            Command("Look for new images", work.rescan, ("F5",)),
        ],
    }


def _is_typing_elsewhere(bench: QWidget) -> bool:
    """napari passes on the keys that a field or another panel ignores. Enter there must accept nothing."""
    widget = QApplication.focusWidget()
    while widget is not None and not isinstance(widget, QLineEdit | QAbstractSpinBox | Panel):
        widget = widget.parentWidget()
    return widget is not None and not widget.isAncestorOf(bench)


def bind_keys(layer: Layer, menus: dict[str, list[Command]], bench: Bench) -> None:
    def handler(command: Command) -> Callable:
        def press(_: Layer) -> None:
            if not _is_typing_elsewhere(bench):
                bench.perform(command.action)

        # napari does not repeat a generator while its key is down.
        def press_once(layer: Layer) -> Iterator[None]:
            press(layer)
            yield

        return press if command.repeats else press_once

    for command in (command for menu in menus.values() for command in menu):
        for key in command.keys:
            layer.bind_key(key, handler(command), overwrite=True)


def menu_of(parent: QWidget, entries: list[Command], perform: Callable[..., None]) -> QMenu:
    menu = QMenu(parent)
    for command in entries:
        if action := menu.addAction(f"{command.title}\t{command.key_text}"):
            action.triggered.connect(lambda *_, command=command: perform(command.action))
    return menu


def key_sheet(parent: QWidget, menus: dict[str, list[Command]]) -> QDialog:
    sections = {"Mouse and arrows": _GESTURES} | {
        name or "The loop": {c.key_text: c.title.rstrip("…") for c in menu if c.keys and c.title}
        for name, menu in menus.items()
    }
    tables = [
        f"<tr><td colspan=2><h3><br>{name}</h3></td></tr>"
        + "".join(
            f"<tr><td><b>{escape(key)}&nbsp;&nbsp;</b></td><td>{what}</td></tr>" for key, what in rows.items()
        )
        for name, rows in sections.items()
    ]
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keys")
    layout = QHBoxLayout(dialog)
    for column in (tables[:3], tables[3:]):
        layout.addWidget(QLabel(f"<table>{''.join(column)}</table>"))
    return dialog
