from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from model_kit import SAMPLE, trained
from napari.utils.colormaps.standardize_color import rgb_to_hex
from panel_kit import distance, in_world, press_and_draw, wait, wing_model, wings
from qtpy.QtCore import Qt

from napari_aam.core.verdicts import score_figure
from napari_aam.gui.fit.comparison import run_fitters
from napari_aam.gui.fit.overlays import ellipses

IMAGES, SHAPES = wings("test")
TRUTH = SHAPES[0]


@pytest.fixture
def fitted(qtbot, panel):
    panel.open_image(SAMPLE / "test" / "wing_31.jpg")
    wait(qtbot, panel.status)
    press_and_draw(qtbot, panel, panel.fit_button)
    return panel


def test_a_scaled_layer_is_fitted_from_points_in_another_scale(qtbot, panel):
    layers, panel.display.picture.value = panel.viewer.layers, "Residual"
    panel.viewer.add_image(IMAGES[0], scale=(0.25, 0.25), translate=(30, 900))
    truth = TRUTH / 4 + (30, 900)
    panel.start.value = panel.viewer.add_points((truth + 1) / 2, scale=(2, 2))
    press_and_draw(qtbot, panel, panel.fit_button)
    before = list(layers)
    press_and_draw(qtbot, panel, panel.fit_button)
    assert list(layers) == before
    assert distance(in_world(layers["Fitted landmarks"]), truth) < 0.5
    for point in truth:
        assert np.isfinite(
            layers["Residual"].data[tuple(np.round(layers["Residual"].world_to_data(point)).astype(int))]
        )


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_a_dragged_box_starts_a_fit(qtbot, panel, preset):
    panel.workspace.set_model(wing_model(preset))
    image = panel.viewer.add_image(IMAGES[0], translate=(5, 5))
    panel.box_button.native.click()
    event = SimpleNamespace()
    drag = image.mouse_drag_callbacks[-1](image, event)
    for kind, position in [
        ("mouse_press", TRUTH.max(axis=0) + 5),
        ("mouse_move", TRUTH.min(axis=0) + 5),
        ("mouse_release", TRUTH.min(axis=0) + 5),
    ]:
        event.type, event.position = kind, position
        next(drag, None)
    wait(qtbot, panel.status, panel.display.drawing)
    expected = wing_model(preset).fit(IMAGES[0], box=[TRUTH.min(axis=0), TRUTH.max(axis=0)])
    np.testing.assert_allclose(panel.viewer.layers["Fitted landmarks"].data, expected.shape, atol=0.05)
    assert image.mouse_pan


def test_a_lazy_stack_fits_into_one_layer_past_a_bad_image(qtbot, panel):
    pixels = IMAGES[:4].astype(np.float32)
    pixels[1] = np.nan
    panel.viewer.add_image(
        da.from_array(pixels, chunks=(1, -1, -1, -1)), name="stack", contrast_limits=(0, 255)
    )
    panel.stack_button.native.click()
    wait(qtbot, panel.status)
    points = panel.viewer.layers["stack landmarks"].data.reshape(3, 15, 3)
    assert points[:, 0, 0].tolist() == [0, 2, 3]
    assert distance(points[..., 1:], SHAPES[[0, 2, 3]]) < 3
    assert "stack [1]" in panel.status.text


def test_a_fit_does_not_land_on_an_image_that_has_changed(qtbot, fitted):
    fitted.fit()
    fitted.image.value.data = IMAGES[1]
    qtbot.waitUntil(lambda: len(fitted.viewer.layers) == 1)
    qtbot.wait(100)
    assert (len(fitted.viewer.layers), fitted.verdict.text()) == (1, "")


def test_the_slider_moves_every_layer_and_ends_on_the_result(qtbot, fitted):
    layers, fit = fitted.viewer.layers, fitted.display.fitted.fit
    fitted.steps_section.expand()
    fitted.display.in_frame.value = fitted.display.with_features.value = True
    fitted.display.side_by_side.value = fitted.overlays.arrows.value = True
    fitted.display.picture.value = "Reconstruction"
    wait(qtbot, fitted.display.drawing)
    names = [
        "Fitted landmarks",
        "Fitted edges",
        "Reconstruction",
        "Side by side",
        "Model's frame",
        "Feature channels",
        "Errors",
        "Names",
    ]
    final = [layers[name].data for name in names]
    fitted.steps.slider.setValue(0)
    wait(qtbot, fitted.display.drawing)
    np.testing.assert_allclose(layers["Fitted landmarks"].data, fit.steps[0].shape)
    np.testing.assert_allclose(layers["Errors"].data[:, 0], fit.steps[0].shape, atol=1e-3)
    assert f"error {distance(fit.steps[0].shape, TRUTH):.1f} px" in fitted.steps.caption.text()
    for name, data in zip(names, final, strict=True):
        assert not np.array_equal(layers[name].data, data, equal_nan=True), name
    fitted.steps_section.collapse()
    wait(qtbot, fitted.display.drawing)
    np.testing.assert_allclose(layers["Fitted landmarks"].data, fit.shape)


def test_a_picture_is_drawn_only_while_it_is_shown(qtbot, fitted):
    layers, fit = fitted.viewer.layers, fitted.display.fitted.fit
    assert [layer.name for layer in layers][1:] == ["Fitted edges", "Fitted landmarks", "Names"]
    assert "_final" not in vars(fit)
    fitted.display.picture.value = "Residual"
    wait(qtbot, fitted.display.drawing)
    np.testing.assert_array_equal(np.nan_to_num(final := layers["Residual"].data), fit.residual)
    layers["Residual"].visible = False
    fitted.steps.slider.setValue(0)
    wait(qtbot, fitted.display.drawing)
    assert layers["Residual"].data is final
    layers["Residual"].visible = True
    wait(qtbot, fitted.display.drawing)
    assert np.nansum(layers["Residual"].data) == pytest.approx(fit.view(0).residual.sum(), rel=1e-3)


def test_the_landmark_that_is_named_is_ringed_and_its_likelihood_peaks_on_it(qtbot, fitted):
    layers, fit = fitted.viewer.layers, fitted.display.fitted.fit
    np.testing.assert_allclose(layers["Names"].data[-1], fit.shape[fit.uncertainty.argmax()])
    fitted.overlays.likelihood.value, misses = True, []
    for landmark, point in enumerate(TRUTH):
        fitted.overlays.landmark.value = landmark
        wait(qtbot, fitted.overlays.drawing)
        assert "".join(layers["Names"].features["name"]) == wing_model().scheme.names[landmark]
        layer = layers["Likelihood map"]
        peak = np.unravel_index(np.nanargmax(layer.data), layer.data.shape)
        misses.append(distance(np.array(layer.data_to_world(peak)), point))
    assert np.median(misses) < 2


def test_arrows_reach_the_points_in_the_file_beside_the_image(fitted):
    fitted.overlays.arrows.value = True
    np.testing.assert_allclose(fitted.viewer.layers["Errors"].data.sum(axis=1), TRUTH, atol=1e-3)
    assert f"{distance(fitted.display.fitted.fit.shape, TRUTH):.1f} px" in fitted.verdict.text()


def test_only_the_chosen_candidate_is_drawn(fitted):
    fitted.candidates_section.expand()
    candidates, edges = fitted.display.fitted.fit.candidates, np.array(wing_model().edges)
    for row in (0, len(candidates) - 1):
        fitted.candidates.selectRow(row)
        starts = fitted.viewer.layers["Search candidate"].data[:, 0]
        np.testing.assert_allclose(starts, candidates[row].shape[edges[:, 0]], atol=1e-3)
        assert fitted.candidates.item(row, 1).text() == score_figure(candidates[row].score)


def test_an_ellipse_holds_95_percent_of_its_normal():
    covariance = np.array([[9.0, 3], [3, 4]])
    outline = ellipses(np.array([[5.0, 7]]), covariance[None])[0, :, 0] - (5, 7)
    squared = (outline @ np.linalg.inv(covariance) * outline).sum(axis=1)
    np.testing.assert_allclose(squared, 5.991, atol=1e-3)


def test_fitters_are_compared_from_one_start(qtbot, fitted):
    table, ticked, starts = fitted.comparison.table, fitted.comparison.ticked(), []
    press_and_draw(qtbot, fitted, fitted.compare_button)
    for row, name in enumerate(wing_model().fitters):
        if name in ticked:
            table.selectRow(row)
            fit = fitted.display.fitted.fit
            assert fit.fitter == name
            assert float(table.item(row, 1).text()) == pytest.approx(distance(fit.shape, TRUTH), abs=0.01)
            starts.append(fit.steps[0].shape)
    assert np.ptp(starts, axis=0).max() < 1e-3


def test_an_unticked_fitter_is_hidden_and_results_survive_folding(qtbot, fitted):
    comparison, layers = fitted.comparison, fitted.viewer.layers
    fitted.compare_section.expand()
    press_and_draw(qtbot, fitted, fitted.compare_button)
    comparison.table.item(0, 0).setCheckState(Qt.CheckState.Unchecked)
    fitted.compare_section.collapse()
    assert "Other fitters" not in layers
    fitted.compare_section.expand()
    curves = comparison.plot.canvas.figure.axes[0].lines
    assert [curve.get_label() for curve in curves] == comparison.ticked()
    assert len(layers["Other fitters"].data) == (len(curves) - 1) * len(wing_model().edges)
    assert fitted.display.fitted.fit.fitter == curves[0].get_label()
    assert rgb_to_hex(layers["Fitted landmarks"].face_color[0])[0][:7] == curves[0].get_color()


def test_costs_in_the_table_are_in_one_unit():
    fitters = ["regression", "fast-sic"]
    regression, newton = run_fitters(wing_model("combined"), IMAGES[0], fitters, {"start": TRUTH})
    assert newton.costs[-1] == pytest.approx(newton.fit.cost, rel=0.2)
    assert regression.costs[-1] == pytest.approx(newton.costs[-1], rel=1)


def test_the_panel_says_what_is_missing_until_it_is_there(qtbot, panel):
    panel.fit_button.native.click()
    assert panel.status.text == "Open an image to fit."
    qtbot.wait(5)
    panel.viewer.add_image(IMAGES[0])
    assert panel.status.text == ""
    panel.workspace.set_model(None)
    panel.fit_button.native.click()
    assert "no model yet" in panel.status.text
    qtbot.wait(5)
    panel.workspace.set_model(wing_model())
    assert panel.status.text == ""


def test_a_robust_fit_shows_what_is_covered_and_a_plain_one_takes_that_away(qtbot, panel):
    pixels = IMAGES[0].copy()
    row, column = TRUTH[7].astype(int)
    pixels[row - 20 : row + 20, column - 20 : column + 20] = 0
    panel.viewer.add_image(pixels)
    panel.options.robust.value = True
    press_and_draw(qtbot, panel, panel.fit_button)
    assert panel.viewer.layers["Covered pixels"].data[row, column]
    panel.options.robust.value = False
    press_and_draw(qtbot, panel, panel.fit_button)
    assert "Covered pixels" not in panel.viewer.layers


def test_both_papers_run_as_published(qtbot, panel):
    assert not panel.options.paper_chain.enabled
    panel.workspace.set_model(model := trained(preset="combined"))
    panel.viewer.add_image(IMAGES[0])
    panel.start.value = panel.viewer.add_points(TRUTH + 2)
    panel.fitter.value, panel.options.unit_steps.value, panel.options.paper_chain.value = "poic", True, True
    press_and_draw(qtbot, panel, panel.fit_button)
    expected = model.fit(IMAGES[0], start=TRUTH + 2, fitter="poic", unit_steps=True, robust="paper")
    np.testing.assert_allclose(panel.display.fitted.fit.shape, expected.shape)
    assert len(run_fitters(model, IMAGES[0], ["regression", "poic"], {"start": TRUTH}, unit_steps=True)) == 2
