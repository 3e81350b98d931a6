"""Commands as key bindings, menus and a sheet that lists the keys."""

import sys
from collections.abc import Callable, Iterator
from html import escape
from typing import Any, NamedTuple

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

_GESTURES = {
    "Click": "Place the next landmark, or select a point",
    "Drag a point": "Move it, and pin it",
    "Shift+click": "Put the selected point here",
    "Shift+drag": "Mend a curve by drawing over it",
    "Ctrl+drag": "Move the whole shape",
    "Ctrl+Shift+drag": "Turn and scale the whole shape",
    "Drag, wheel": "Pan, zoom",
    "Arrows": "Nudge by a pixel; with Shift, by a fifth",
    "Ctrl+arrows": "Move the whole shape",
}


class Command(NamedTuple):
    """`keys` are as napari names them. Holding one down does nothing more unless it `repeats`."""

    title: str
    action: Callable[[], Any]
    keys: tuple[str, ...] = ()
    repeats: bool = False
    is_on: Callable[[], bool] | None = None  # For a setting, which its menu shows with a tick.

    @property
    def key_text(self) -> str:
        keys = (key.replace("Control-", "Ctrl+").replace("Shift-", "Shift+") for key in self.keys[:2])
        return for_this_system(" or ".join(keys))


SEPARATOR = Command("", lambda: None)  # A line between the groups of a menu.


def for_this_system(text: str) -> str:
    """Keys, or a text that names them, with Command in place of Control on macOS.

    napari reads "Control" as that very key, which macOS keeps for itself with the arrows and the mouse.
    """
    return text.replace("Control-", "Meta-").replace("Ctrl", "Cmd") if sys.platform == "darwin" else text


def _is_typing_elsewhere(owner: QWidget) -> bool:
    """napari passes on the keys that a field or another panel ignores. Enter there must accept nothing."""
    widget = QApplication.focusWidget()
    while widget is not None and not isinstance(widget, QLineEdit | QAbstractSpinBox | Panel):
        widget = widget.parentWidget()
    return widget is not None and not widget.isAncestorOf(owner)


def bind_keys(
    layer: Layer, menus: dict[str, list[Command]], owner: QWidget, perform: Callable[..., None]
) -> None:
    def handler(command: Command) -> Callable:
        def press(_: Layer) -> None:
            if not _is_typing_elsewhere(owner):
                perform(command.action)

        # napari does not repeat a generator while its key is down.
        def press_once(layer: Layer) -> Iterator[None]:
            press(layer)
            yield

        return press if command.repeats else press_once

    for command in (command for menu in menus.values() for command in menu):
        for key in command.keys:
            layer.bind_key(for_this_system(key), handler(command), overwrite=True)


def menu_of(parent: QWidget, entries: list[Command], perform: Callable[..., None]) -> QMenu:
    menu = QMenu(parent)
    for command in entries:
        if command is SEPARATOR:
            menu.addSeparator()
        elif action := menu.addAction(f"{command.title}\t{command.key_text}"):
            action.triggered.connect(lambda *_, command=command: perform(command.action))
            if is_on := command.is_on:
                action.setCheckable(True)
                menu.aboutToShow.connect(lambda action=action, is_on=is_on: action.setChecked(is_on()))
    return menu


def key_sheet(parent: QWidget, menus: dict[str, list[Command]]) -> QDialog:
    sections = {"Mouse and arrows": _GESTURES} | {
        name or "Labelling": {c.key_text: c.title.rstrip("…") for c in menu if c.keys and c.title}
        for name, menu in menus.items()
    }
    tables = [
        f"<tr><td colspan=2><h3><br>{name}</h3></td></tr>"
        + "".join(
            f"<tr><td><b>{escape(for_this_system(key))}&nbsp;&nbsp;</b></td><td>{what}</td></tr>"
            for key, what in rows.items()
        )
        for name, rows in sections.items()
    ]
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keys")
    layout = QHBoxLayout(dialog)
    for column in (tables[:3], tables[3:]):
        layout.addWidget(QLabel(f"<table>{''.join(column)}</table>"))
    return dialog
