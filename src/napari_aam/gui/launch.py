"""Starting napari with the panels docked."""

import gc
import tempfile
from pathlib import Path

import napari

from napari_aam.gui.system_libraries import require_qt
from napari_aam.gui.workspace import workspace_of

_PANELS = ("Label", "Model", "Fit", "Reconstruct", "Evaluate")


def launch(path: Path | None, *, demo: bool = False) -> None:
    require_qt()
    from napari_aam.gui.warming import compile_early

    compile_early()
    if demo:
        from napari_aam.gui.samples import copy_part, copy_sample

        # The copy is never deleted, since the user may have labelled in it.
        path = Path(tempfile.mkdtemp(prefix="napari-aam-")) / "wings"
        copy_sample(path)
        copy_part("trays", path.parent)
        print(f"The demo works on a copy of the sample set in {path}")
    from qtpy.QtWidgets import QApplication, QMainWindow

    open_panels(napari.Viewer(title="napari-aam"), path)
    # At napari's usual size, the docks leave the image a third of the window.
    for window in QApplication.topLevelWidgets():
        if isinstance(window, QMainWindow):
            window.showMaximized()
    # napari collects garbage whenever a layer is removed. Freezing what is loaded keeps that quick.
    gc.freeze()
    napari.run()


def open_panels(viewer: napari.Viewer, path: Path | None = None) -> None:
    """Dock the panels as tabs, with the first in front, and open `path` in them."""
    from qtpy.QtCore import Qt, QTimer
    from qtpy.QtWidgets import QTabWidget

    docks = []
    for name in _PANELS:
        dock, _ = viewer.window.add_plugin_dock_widget("napari-aam", name, tabify=True)
        docks.append(dock)
    docks[0].parent().setTabPosition(Qt.DockWidgetArea.RightDockWidgetArea, QTabWidget.TabPosition.North)
    QTimer.singleShot(0, docks[0].raise_)
    if path:
        workspace_of(viewer).open_in_label_panel(path.resolve())
