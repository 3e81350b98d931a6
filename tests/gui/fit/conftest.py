import pytest
from napari.components import ViewerModel
from panel_kit import wing_model

from napari_aam.gui.fit.panel import FitPanel


@pytest.fixture
def panel(qtbot):
    panel = FitPanel(ViewerModel())
    qtbot.addWidget(panel)
    panel.workspace.set_model(wing_model())
    return panel
