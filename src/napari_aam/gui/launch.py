"""napari, started with our panels."""

from pathlib import Path

import napari

from napari_aam.gui.workspace import workspace_of


def launch(path: Path | None, *, demo: bool = False) -> None:
    viewer = napari.Viewer(title="napari-aam")
    if path:
        workspace_of(viewer).open_requested.emit(path)
    napari.run()
