import numpy as np
import pytest
from panel_kit import wing_model

from napari_aam import Labels
from napari_aam.gui.evaluate.panel import EvaluatePanel
from napari_aam.gui.model.panel import ModelPanel
from napari_aam.gui.workspace import workspace_of


def edit_first(person):
    """Move a confirmed point, with no turn of the event loop afterwards. Returns the new shape."""
    session = person.session
    session.navigator.go(session.project.keys[0])
    person.wait()
    session.place(0, session.shape[0] + 3)
    return session.shape.copy()


@pytest.mark.parametrize("closing", [False, True])
@pytest.mark.parametrize("kind", [ModelPanel, EvaluatePanel])
def test_training_and_evaluation_see_the_last_edit(qtbot, person, kind, closing):
    workspace_of(person.viewer).set_model(wing_model())  # The panels cannot show the stand-in model.
    qtbot.addWidget(panel := kind(person.viewer))
    source = panel.source if kind is ModelPanel else panel.form.source
    person.editor.tick()
    shape = edit_first(person)
    if closing:
        person.panel.close_project()
    np.testing.assert_allclose(source.labels().shapes, [shape], atol=0.01)


def test_a_waiting_edit_does_not_replace_labels_that_were_opened_since(person, tmp_path):
    workspace, shape = workspace_of(person.viewer), edit_first(person)
    workspace.set_labels(
        other := Labels(["other.png"], [shape], person.session.landmarks.scheme), "other", tmp_path / "other"
    )
    workspace.update_labels()
    assert workspace.labels is other


def test_a_project_without_labels_closes_beside_the_model_panel(qtbot, make_person, folder):
    person, offers = make_person(), []
    qtbot.addWidget(ModelPanel(person.viewer))
    person.open(folder)
    workspace_of(person.viewer).labels_changed.connect(lambda: offers.append(None))
    person.session.click((20, 20))
    person.panel.close_project()
    assert len(offers) == 1
