"""All the objects that were found in one image: their points, their tags, and a choice of one to inspect."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import ComboBox
from napari.components import ViewerModel

from napari_aam.core.arrays import Array
from napari_aam.core.layout import reading_order
from napari_aam.core.verdicts import score_figure
from napari_aam.core.words import plural
from napari_aam.gui.choosers import narrow
from napari_aam.gui.fit.display import FitOnPlane
from napari_aam.gui.panel import form
from napari_aam.gui.results import ResultLayers, marker_size
from napari_aam.gui.style import FITTED, MARKED, NEUTRAL, WRONG, LayerName, point_style
from napari_aam.gui.tags import TAG, tag_position, tag_style, tag_text

if TYPE_CHECKING:
    from napari_aam.aam.fit import Fit
    from napari_aam.aam.model import Model


def fit_every(model: Model, image: Array, start: dict[str, Any], **options: Any) -> list[Fit]:
    """The fit from `start` or, with none, all objects in reading order, or one and any convincing second."""
    if model.several and not start:
        fits = model.find(image, **options)
        return [fits[index] for index in reading_order(np.array([fit.shape for fit in fits]))]
    fit = model.fit(image, **start, **options)
    another = None if start or fit.failed else model.find_another(image, [fit], **options)
    return [fit, another] if another else [fit]


def finding_text(model: Model, count: int) -> str:
    if not count:
        return "No object was found. If there is one, draw a box round it."
    if not model.several:
        return "There is a second object. To fit them all, set Objects to several, under Options." * (
            count > 1
        )
    return f"Found {plural(count, 'object')}."


class FoundObjects:
    """Draws the objects of an image that has several. `inspect` is called with the one that is chosen."""

    def __init__(self, viewer: ViewerModel, inspect: Callable[[FitOnPlane], None]) -> None:
        self.fits: Sequence[FitOnPlane] = ()
        self._layers, self._inspect = ResultLayers(viewer), inspect
        self.choice = narrow(ComboBox(label="Object", choices=self._choices))
        self.widget = form(self.choice)
        self.choice.changed.connect(self._choose)
        self.show(())

    def show(self, fits: Sequence[FitOnPlane]) -> None:
        self.fits = fits
        with self.choice.changed.blocked():
            self.choice.reset_choices()
            if fits:
                self.choice.value = 0
        self.widget.visible = len(fits) > 1
        if len(fits) < 2:
            self._layers.remove()
        if fits:
            self._choose(0)

    def _choices(self, _: Any) -> list[tuple[str, int]]:
        return [
            (f"{index + 1}: score {score_figure(one.fit.score)}", index)
            for index, one in enumerate(self.fits)
        ]

    def _choose(self, chosen: int) -> None:
        self._inspect(self.fits[chosen])
        if (count := len(self.fits)) < 2:
            return
        fits, plane = [one.fit for one in self.fits], self.fits[0].plane
        shapes = [fit.shape for fit in fits]
        others = np.vstack(shapes[:chosen] + shapes[chosen + 1 :])
        self._layers.points(LayerName.OBJECTS, others, plane, **point_style(marker_size(shapes[0]), NEUTRAL))
        places = np.array([tag_position(shape, index == chosen) for index, shape in enumerate(shapes)])
        texts = [tag_text(index, score_figure(fit.score), count) for index, fit in enumerate(fits)]
        tags = self._layers.points(LayerName.OBJECT_NUMBERS, places, plane, {TAG: texts}, **tag_style(shapes))
        tags.face_color = [
            MARKED if index == chosen else WRONG if fit.failed else FITTED for index, fit in enumerate(fits)
        ]
