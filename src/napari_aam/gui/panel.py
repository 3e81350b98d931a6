"""What every dock widget has in common."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import Container, FloatSpinBox, PushButton, Widget
from magicgui.widgets.bases import ButtonWidget
from napari.components import ViewerModel
from qtpy.QtCore import QObject, QSize, QTimer, Signal
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDockWidget,
    QFrame,
    QLineEdit,
    QOpenGLWidget,
    QRadioButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from napari_aam.gui.plot import Plot
from napari_aam.gui.status import StatusLine
from napari_aam.gui.workspace import unproxied, workspace_of

_GUARDED = "napari-aam guarded"
_REVEAL_DELAYS = (100, 400)  # milliseconds


class Panel(QWidget):
    """A scrolling column of widgets above a status line. A subclass calls its parameter `napari_viewer`."""

    # Whether the panel's dock is open and, if it is a tab, in front.
    in_view_changed = Signal(bool)

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer = unproxied(napari_viewer)
        self.workspace = workspace_of(self.viewer)
        self.status = StatusLine()
        self._dock: QDockWidget | None = None
        body = QWidget()
        self._column = QVBoxLayout(body)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addStretch()
        self._scroll = scroll = QScrollArea()
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidgetResizable(True)
        scroll.setWidget(body)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.addWidget(scroll, stretch=1)
        layout.addWidget(self.status)
        self._refused = ""
        self.workspace.model_changed.connect(self._withdraw_refusal)
        self.workspace.labels_changed.connect(self._withdraw_refusal)
        inserted, withdraw = self.viewer.layers.events.inserted, self._withdraw_refusal
        inserted.connect(withdraw)
        self.destroyed.connect(lambda: inserted.disconnect(withdraw))

    def sizeHint(self) -> QSize:
        return QSize(340, 560)

    def minimumSizeHint(self) -> QSize:
        # A new dock takes the width of the one before it, however narrow, and would cut off the buttons.
        return QSize(self.sizeHint().width(), super().minimumSizeHint().height())

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        dock = self.parent()
        if isinstance(dock, QDockWidget) and dock is not self._dock:
            self._dock = dock
            # With the plugin's name after it, a tab has no room for the panel's.
            dock.setWindowTitle(dock.windowTitle().removesuffix(" (napari-aam)"))
            dock.visibilityChanged.connect(self.in_view_changed)
            if window := dock.parent():
                _guard_removals(self.viewer, window)

    def bring_to_front(self) -> None:
        if dock := self.parentWidget():
            dock.show()
            dock.raise_()

    def add(self, *widgets: QWidget | Widget, stretch: int = 0) -> None:
        for widget in widgets:
            self._column.insertWidget(self._column.count() - 1, _native(widget), stretch)
            self._watch(_native(widget))

    def _watch(self, widget: QWidget) -> None:
        """Let a change of any setting in `widget` withdraw an error, and look after its plots."""
        for child in (widget, *widget.findChildren(QWidget)):
            if isinstance(child, QComboBox):
                child.currentIndexChanged.connect(self.status.withdraw)
            elif isinstance(child, QLineEdit):
                child.textChanged.connect(self.status.withdraw)
            elif isinstance(child, QCheckBox | QRadioButton):
                child.toggled.connect(self.status.withdraw)
            elif isinstance(child, Plot):
                child.failed.connect(self.status.complain)
                self.in_view_changed.connect(child.set_in_view)

    def _withdraw_refusal(self) -> None:
        """A button may have lacked a layer, the model or the labels. Other errors outlast those."""
        if self.status.text == self._refused:
            self.status.withdraw()

    def fold(self, title: str, *widgets: QWidget | Widget) -> QCollapsible:
        """Add `widgets` under a heading that starts closed."""
        # superqt draws its arrows in a colour that napari's dark theme hides, so ours are text.
        section = QCollapsible(f"▸ {title}", expandedIcon=" ", collapsedIcon=" ")
        section.toggleButton().setIconSize(QSize(0, 0))
        section.toggled.connect(lambda is_open: section.setText(f"{'▾' if is_open else '▸'} {title}"))
        section.toggled.connect(lambda is_open: self.reveal(section) if is_open else None)
        section.setDuration(0)
        for layout in (section.layout(), section.content().layout()):
            if layout is not None:
                layout.setContentsMargins(0, 0, 0, 0)
        for widget in widgets:
            section.addWidget(_native(widget))
        self.add(section)
        return section

    def reveal(self, section: QWidget) -> None:
        """Scroll to a section, and keep it in sight for the moment in which it takes its size."""
        for delay in _REVEAL_DELAYS:
            timer = QTimer(section)
            timer.timeout.connect(lambda: self._scroll.ensureWidgetVisible(section, 0, 0))
            timer.timeout.connect(timer.deleteLater)
            timer.start(delay)

    def button(self, text: str, action: Callable[[], Any], tooltip: str = "") -> PushButton:
        """A button whose action shows bad input on the status line."""

        def act() -> None:
            with self.status.reporting():
                action()
                return
            self._refused = self.status.text

        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(act)
        return button


def form(*widgets: Widget) -> Container:
    """Widgets in a column, each beside its label."""
    container = Container(widgets=widgets)
    # magicgui measures its labels before napari's larger font applies, and so fails to line them up.
    longest = max(
        (len(widget.label) for widget in widgets if not isinstance(widget, ButtonWidget)), default=0
    )
    container.native.setStyleSheet(f"QLabel {{ min-width: {longest + 1}ex; }}")
    container.margins = (0, 0, 0, 0)
    return container


def row(*widgets: Widget, label: str = "") -> Container:
    container = Container(widgets=widgets, layout="horizontal", labels=False, label=label)
    container.margins = (0, 0, 0, 0)
    return container


def lay_out_column(parent: QWidget, *widgets: QWidget | Widget) -> None:
    """Fill `parent` with `widgets`, from top to bottom and with no margins."""
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(_native(widget))


class _AutomaticNumber(FloatSpinBox):
    """magicgui's box for whole numbers is not Qt's, and ignores the text for its least value."""

    def get_value(self) -> int:
        return round(super().get_value())


def automatic_number(label: str, largest: int, tooltip: str = "") -> FloatSpinBox:
    """A whole number, where 0 reads "automatic"."""
    box = _AutomaticNumber(label=label, min=0, max=largest, step=1, tooltip=tooltip)
    box.native.setDecimals(0)
    box.native.setSpecialValueText("automatic")
    return box


def _guard_removals(viewer: ViewerModel, window: QObject) -> None:
    """napari frees a removed layer in whichever OpenGL context is current, and can crash in a wrong one."""
    canvas = window.findChild(QOpenGLWidget)
    if canvas is None or canvas.property(_GUARDED):
        return
    canvas.setProperty(_GUARDED, True)
    removing = viewer.layers.events.removing
    make_current = removing.connect(lambda _: canvas.makeCurrent())
    canvas.destroyed.connect(lambda: removing.disconnect(make_current))


def _native(widget: QWidget | Widget) -> QWidget:
    return widget.native if isinstance(widget, Widget) else widget
