"""Clicks and drags on the canvas."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.gui.label.layers import SessionLayers
from napari_aam.gui.label.magnifier import Magnifier
from napari_aam.gui.label.objects import object_at
from napari_aam.gui.shapes import box_sides
from napari_aam.gui.style import LayerName
from napari_aam.images.orientation import transformed
from napari_aam.labelling.edits import about_centre
from napari_aam.project.finds import looks_empty

GRAB_RADIUS, CLICK_TOLERANCE = 12, 3  # In screen pixels.
_NO_LINES = np.empty((0, 2, 2))


class MouseGestures:
    """Handles the mouse while one of the session's layers is active and in pan/zoom mode.

    `perform(action)` runs an edit and shows any error. `tool` is "box" or "ruler" while one is being drawn.
    It may also name one of the `drawing_tools`, which take over a press and are told whether Shift is down.
    """

    measured = Signal(object)
    tool_changed = Signal()

    def __init__(self, layers: SessionLayers, magnifier: Magnifier, perform: Callable[..., None]) -> None:
        self._layers, self._magnifier, self._perform = layers, magnifier, perform
        self._viewer, self._session = layers.viewer, layers.session
        self.tool: str | None = None
        self.drawing_tools: dict[str, Callable[[Any, bool], Iterator[None]]] = {}
        self._anchor: Array | None = None
        self._viewer.mouse_drag_callbacks.append(self.on_press)
        self._viewer.mouse_move_callbacks.append(self.on_hover)
        self._session.moved.connect(self.cancel_tool)

    def close(self) -> None:
        self._viewer.mouse_drag_callbacks.remove(self.on_press)
        self._viewer.mouse_move_callbacks.remove(self.on_hover)

    def select_tool(self, tool: str | None) -> None:
        self.tool, self._anchor = tool, None
        self._layers.lines(LayerName.GUIDE, _NO_LINES)
        self.tool_changed.emit()

    def cancel_tool(self) -> None:
        if self.tool:
            self.select_tool(None)

    def on_hover(self, _: Any, event: Any) -> None:
        if self._anchor is not None:
            self._show_guide(self._anchor, self.position(event))

    def on_press(self, _: Any, event: Any) -> Iterator[None]:
        active = self._viewer.layers.selection.active
        ours = active is None or (active in self._layers.all and active.mode == "pan_zoom")
        modifiers = {str(getattr(key, "name", key)) for key in event.modifiers}
        if (
            not ours
            or self._layers.hidden
            or event.handled
            or event.button != 1
            or "Alt" in modifiers
            or self._viewer.dims.ndisplay != 2
        ):
            return
        if active is None:
            self._layers.activate()
        mending = modifiers == {"Shift"} and self._session.landmarks.scheme.curves
        if drawing := self.drawing_tools.get(self.tool or ("mend" if mending else "")):
            yield from drawing(event, "Shift" in modifiers)
            return
        session, start, pressed = self._session, self.position(event), np.array(event.pos, float)
        key, shape = session.key, session.shape
        whole = bool(modifiers & {"Control", "Meta"}) and np.isfinite(shape).any()
        held = None if self.tool or modifiers or session.pixels is None else self.nearest(shape, start)
        grabbing = whole or held is not None or self.tool == "box"
        dragged = False
        event.handled = grabbing  # Otherwise napari would pan.
        yield

        def move(points: Array) -> Array:
            if "Shift" not in modifiers:
                return points + self.position(event) - start
            centre = np.nanmean(points, axis=0)
            return about_centre(
                points, complex(*self.position(event) - centre) / (complex(*start - centre) or 1)
            )

        try:
            while event.type == "mouse_move":
                event.handled = grabbing
                dragged = dragged or bool(np.hypot(*event.pos - pressed) > CLICK_TOLERANCE)
                if dragged and grabbing and (session.key, len(session.landmarks)) == (key, len(shape)):
                    if self.tool:
                        self._show_guide(start, self.position(event))
                    elif held is None:
                        self._layers.preview(move(session.shape))
                    else:
                        self._show_point(held, shape[held] + self.position(event) - start)
                yield
        finally:
            self._magnifier.hide()
        if (session.key, len(session.landmarks)) != (key, len(shape)):
            return
        if self.tool:
            self._perform(lambda: self._use_tool(start, self.position(event), dragged))
        elif dragged and held is not None:
            self._perform(lambda: session.place(held, shape[held] + self.position(event) - start))
        elif dragged and whole:
            self._perform(lambda: session.edit.transform(move))
        elif not dragged and not whole:
            self._perform(lambda: self._click(start, held, "Shift" in modifiers))

    def _click(self, position: Array, held: int | None, shift: bool) -> None:
        session = self._session
        waiting = session.selected is not None and np.isnan(session.shape[session.selected, 0])
        # Landmarks may be close together, so while placing them only an exact click selects a point.
        if held is not None and (waiting or session.landmarks.growing):
            held = self.nearest(session.shape, position, reach=CLICK_TOLERANCE + 1)
        others = (
            key for key, shape in self._layers.others.items() if self.nearest(shape, position) is not None
        )
        if shift and session.selected is not None:
            session.edit.place_many({session.selected: position})
        elif held is not None:
            session.current.select(held)
        elif not waiting and (other := next(others, None)):
            session.navigator.go(other)
        elif looks_empty(session.record) and session.proposer:
            session.objects.add_at(position)
        elif waiting or session.current.unplaced or session.landmarks.growing:
            if session.pixels is not None and not _is_inside(position, session.pixels):
                raise ValueError("That is outside the image. To put a point there, place it and drag it out.")
            session.click(position)
        else:
            self._click_beside_points(position)

    def _click_beside_points(self, position: Array) -> None:
        """Go to the object under the pointer, or add one that was missed there."""
        session = self._session
        own = {session.key: session.shape} if np.isfinite(session.shape).any() else {}
        under = object_at(self._layers.others | own, position)
        inside = session.pixels is not None and _is_inside(position, session.pixels)
        if under and under != session.key:
            session.navigator.go(under)
        elif not under and inside and session.proposer and session.objects.several:
            session.objects.add_at(position)
        elif not under and inside and session.selected is None and self._may_hold_another():
            session.objects.add_at(position, if_convincing=True)
        else:
            session.current.select(None)

    def _may_hold_another(self) -> bool:
        """Whether nobody has said that an image has one object, and the model is free to look for more."""
        session = self._session
        undecided = session.project.settings.several is None and not session.project.labeller
        return undecided and session.proposer is not None and "fit" not in session.tasks

    def _use_tool(self, start: Array, end: Array, dragged: bool) -> None:
        if dragged and self.tool == "ruler":
            return
        if not dragged and self._anchor is None:
            self._anchor = start
            return
        tool, ends = self.tool, np.array([start if dragged else self._anchor, end])
        self._show_guide(*ends)
        self._anchor = None
        try:
            if tool == "box":
                self._session.assistant.propose(box=ends)
            else:
                self.measured.emit(ends)
        finally:
            self.select_tool(None)

    def _show_point(self, index: int, position: Array) -> None:
        self._layers.preview(self._session.curves.bent(index, position))
        if (image := self._layers.image.layer) is not None:
            self._magnifier.show_at(image, position, self._viewer.scene.camera.zoom)

    def _show_guide(self, start: Array, end: Array) -> None:
        lines = box_sides(start, end) if self.tool == "box" else np.array([[start, end]])
        self._layers.lines(LayerName.GUIDE, lines)

    def nearest(self, shape: Array, position: Array, reach: float = GRAB_RADIUS) -> int | None:
        distances = np.hypot(*(shape - position).T) * self._viewer.scene.camera.zoom
        return int(np.nanargmin(distances)) if (distances <= reach).any() else None

    def position(self, event: Any) -> Array:
        """Where the pointer is in the stored image."""
        return transformed(event.position[-2:], np.linalg.inv(self._session.current.upright))


def _is_inside(position: Array, pixels: Array) -> bool:
    return bool(((position >= -0.5) & (position <= np.array(pixels.shape[:2]) - 0.5)).all())
