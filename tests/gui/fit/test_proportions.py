import numpy as np
import pytest
from napari.components import ViewerModel
from panel_kit import distance, in_world, press_and_draw, wait, wings

from napari_aam.gui.drawn import labelled_planes
from napari_aam.gui.planes import LazyPlanes, Plane

IMAGES, SHAPES = wings("test")


def squashed(image):
    return image.reshape(-1, 2, *image.shape[1:]).mean(axis=1).astype(np.uint8)


def test_unequal_scale_is_fitted_in_true_proportions_and_errors_have_the_units(qtbot, panel):
    image = panel.viewer.add_image(squashed(IMAGES[0]), scale=(0.2, 0.1), units="mm")
    truth = (SHAPES[0] - (0.5, 0)) / 10
    panel.truth.value = panel.viewer.add_points(truth, units="mm")
    panel.display.picture.value = "Reconstruction"
    press_and_draw(qtbot, panel, panel.fit_button)
    layers = panel.viewer.layers
    error = distance(in_world(layers["Fitted landmarks"]), truth)
    assert error < 0.15
    assert f"true points: {error:.3g} mm" in panel.verdict.text()
    assert layers["Reconstruction"].data.shape[:2] == image.data.shape[:2]
    np.testing.assert_allclose(layers["Reconstruction"].extent.world, image.extent.world)
    panel.display.side_by_side.value = True
    wait(qtbot, panel.display.drawing)
    assert layers["Side by side"].units == image.units


def test_the_displayed_axes_are_fitted(qtbot, panel):
    viewer = panel.viewer
    viewer.add_image(np.stack(IMAGES[:3], axis=2), rgb=True)
    viewer.dims.order = (2, 0, 1)
    viewer.dims.set_point(2, 1)
    panel.display.picture.value, panel.display.side_by_side.value = "Residual", True
    press_and_draw(qtbot, panel, panel.fit_button)
    points = viewer.layers["Fitted landmarks"].data
    assert distance(points[:, :2], SHAPES[1]) < 2 and (points[:, 2] == 1).all()
    np.testing.assert_allclose(viewer.layers["Residual"].extent.world, [(0, 0, 1), (299, 399, 1)])
    assert viewer.layers["Side by side"].data.shape[2] == 1
    press_and_draw(qtbot, panel, panel.stack_button)
    points = panel.stack_display.layer.data
    assert distance(points[points[:, 2] == 2, :2], SHAPES[2]) < 2


def test_drawn_points_and_pixels_are_stretched_alike():
    viewer, stack = ViewerModel(), np.zeros((2, 9, 9))
    stack[1, 4, 6] = 1
    image = viewer.add_image(stack, scale=(1, 1, 3))
    planes, [shape], _ = labelled_planes(image, viewer.add_points([(1, 4, 18)]))
    for pixels in (LazyPlanes(planes)[0], np.asarray(next(iter(LazyPlanes(planes))))):
        assert pixels.shape == (9, 27)
        assert np.argwhere(pixels == 1).tolist() == shape.tolist() == [[4, 19]]


def test_an_absurd_scale_is_refused():
    with pytest.raises(ValueError, match="Check the layer's scale"):
        Plane.first(ViewerModel().add_image(np.zeros((100, 100)), scale=(1e6, 1)))
