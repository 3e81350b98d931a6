"""The Label panel's windows for measurements and for the review by landmark."""

from collections.abc import Callable
from functools import cached_property

from qtpy.QtWidgets import QWidget

from napari_aam.gui.label.bulk_actions import BulkActions
from napari_aam.gui.label.landmark_grid import LandmarkGrid
from napari_aam.gui.label.layers import SessionLayers
from napari_aam.gui.label.measurement_drawing import MeasurementDrawing
from napari_aam.gui.label.measurement_list import MeasurementList


class MorphometryTools:
    """Each window is made when it is first asked for. `edit(action)` runs a change, or raises ValueError."""

    def __init__(
        self, parent: QWidget, layers: SessionLayers, bulk: BulkActions, edit: Callable[..., None]
    ) -> None:
        self._parent, self._session, self._bulk, self._edit = parent, layers.session, bulk, edit
        self.drawing = MeasurementDrawing(layers)

    @cached_property
    def measurements(self) -> MeasurementList:
        return MeasurementList(self._parent, self._session, self.drawing, self._edit)

    @cached_property
    def grid(self) -> LandmarkGrid:
        return LandmarkGrid(self._parent, self._session, self._edit, self._bulk.undo)

    def close(self) -> None:
        for kind in (MeasurementList, LandmarkGrid):  # PySide6 takes one type at a time.
            for window in self._parent.findChildren(kind):
                window.close()
