import numpy as np
import pytest

from napari_aam.model.drawing import draw
from napari_aam.model.mesh import MeshWarp, cover, triangulate

REFERENCE = np.array([[0.0, 0], [0, 40], [30, 40], [30, 0], [14, 17]])
WARP = MeshWarp(REFERENCE, triangulate(REFERENCE), 2)
LOW, HIGH = np.array([-3, 5]), np.array([70, 90])


@pytest.mark.parametrize("flip", [1, -1])
def test_each_pixel_shows_the_place_in_the_frame_that_it_comes_from(flip):
    vertices = (REFERENCE - 15) @ [[1.7, 0.6 * flip], [-0.5, 1.9 * flip]] + (30, 45)
    vertices[4] += (4.3, -6.1)
    drawn, mask = draw(WARP, WARP.places.ravel(), vertices, LOW, HIGH)
    places, owners, weights = cover(vertices, WARP.triangles, LOW, HIGH)
    assert set(map(tuple, np.argwhere(mask) + LOW)) == set(map(tuple, places))
    sources = np.einsum("kp,pkc->pc", weights, REFERENCE[WARP.triangles[owners]])
    np.testing.assert_allclose(drawn[*(places - LOW).T], sources, atol=1e-3)
    assert not drawn[~mask].any()


@pytest.mark.parametrize("factor", [0, np.nan, np.inf, 1e300, -1e30])
def test_a_wild_shape_draws_only_the_texture_or_nothing(factor):
    drawn, mask = draw(WARP, np.ones(WARP.places.size), (REFERENCE + 1) * factor, LOW, HIGH)
    np.testing.assert_array_equal(drawn[..., 0], mask)
