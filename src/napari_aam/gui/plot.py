"""A matplotlib figure inside a panel."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from napari.components import ViewerModel
from napari.utils.theme import get_theme
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFrame, QVBoxLayout, QWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plot(QWidget):
    """A figure in the viewer's colours. matplotlib is slow to import, so it loads at the first drawing."""

    # A matplotlib MouseEvent inside some axes.
    clicked = Signal(object)

    def __init__(self, viewer: ViewerModel, height: int = 170) -> None:
        super().__init__()
        self._viewer = viewer
        self.canvas: Any = None
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self.setFixedHeight(height)
        self._marked: float | None = None

    @contextmanager
    def drawing(self) -> Iterator[Figure]:
        """An empty figure, which is shown when the block ends."""
        import matplotlib

        theme = get_theme(self._viewer.theme)
        ink, paper = theme.text.as_hex(), theme.background.as_hex()
        style: Any = {
            **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], ink),
            **dict.fromkeys(["xtick.color", "ytick.color"], ink),
            **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
            "axes.facecolor": paper,
            "font.size": 8,
        }
        with matplotlib.rc_context(style):
            if self.canvas is None:
                self._add_canvas()
            self.canvas.figure.clear()
            self.canvas.figure.set_facecolor(paper)
            yield self.canvas.figure
            # Ticks take their style when they are first made, which must be inside this block.
            for axes in self.canvas.figure.axes:
                axes.get_xticklabels(), axes.get_yticklabels()
        self.canvas.draw_idle()

    def mark(self, x: float | None) -> None:
        """Put a vertical line at `x` on the first axes. It is a widget, so moving it redraws no figure."""
        self._marked = x
        if self.canvas is None or not self.canvas.figure.axes:
            return
        self._mark.setVisible(x is not None)
        if x is not None:
            axes, ratio = self.canvas.figure.axes[0], self.canvas.device_pixel_ratio
            left = axes.transData.transform((x, axes.get_ylim()[0]))[0] / ratio
            top = self.canvas.height() - axes.bbox.y1 / ratio
            self._mark.setGeometry(round(left) - 1, round(top), 2, round(axes.bbox.height / ratio))

    def _add_canvas(self) -> None:
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
        from matplotlib.figure import Figure

        self.canvas = FigureCanvasQTAgg(Figure(figsize=(2.6, 1.7), layout="constrained"))
        self.canvas.mpl_connect("button_press_event", self._on_press)
        # The wheel scrolls the panel, as it does over every other widget.
        self.canvas.wheelEvent = lambda event: event.ignore()
        self._layout.addWidget(self.canvas)
        self._mark = QFrame(self.canvas)
        self._mark.setStyleSheet("background: #ffb000")
        self._mark.hide()
        self.canvas.mpl_connect("draw_event", lambda _: self.mark(self._marked))

    def _on_press(self, event: Any) -> None:
        if event.inaxes is not None:
            self.clicked.emit(event)
