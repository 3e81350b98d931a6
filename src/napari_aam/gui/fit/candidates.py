"""The places that the search tried, as a table whose chosen row is drawn."""

from napari.components import ViewerModel

from napari_aam.core.verdicts import score_figure
from napari_aam.gui.fit.display import FitOnPlane
from napari_aam.gui.results import ResultLayers
from napari_aam.gui.shapes import model_segments
from napari_aam.gui.style import GUIDE, LayerName
from napari_aam.gui.tables import ChoiceTable


class CandidateTable(ChoiceTable):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(["Candidate", "Match", "Mirrored"], most_rows=6)
        self.setToolTip("A match of 1 is that of a usual object. The arrow keys move through the rows.")
        self.layers = ResultLayers(viewer)
        self._fitted: FitOnPlane | None = None
        self._open = False
        self.chosen.connect(self._draw)
        self.show_fit(None)

    def set_open(self, is_open: bool) -> None:
        self._open = is_open
        self._draw()

    def show_fit(self, fitted: FitOnPlane | None) -> None:
        self._fitted, candidates = fitted, fitted.fit.candidates if fitted else ()
        self.set_rows(len(candidates) or 1)
        self.write(0, ["None: no search has run", "", ""])
        for row, each in enumerate(candidates):
            self.write(row, [str(row + 1), score_figure(each.score), "yes" if each.mirrored else "no"])
        if candidates:
            self.selectRow(0)
        else:
            self.layers.remove()

    def _draw(self) -> None:
        fitted, row = self._fitted, self.chosen_row
        if fitted is None or row is None or not (self._open and fitted.fit.candidates):
            self.layers.remove()
            return
        outline = model_segments(fitted.fit.candidates[row].shape, fitted.model)
        self.layers.lines(LayerName.CANDIDATE, outline, fitted.plane, edge_color=GUIDE, opacity=1)
