import numpy as np
import pytest
from napari.layers import Image, Points

from napari_aam.core.scheme import Scheme
from napari_aam.gui.drawn import labelled_planes, starts_on
from napari_aam.gui.planes import Plane, planes_of

TRIANGLE = np.array([[2.0, 3.0], [9.0, 4.0], [5.0, 12.0]])


@pytest.fixture
def stack():
    return Image(np.zeros((4, 20, 30)), name="stack", scale=(1, 2, 2), translate=(0, 10, 10))


def drawn(shapes, names=None):
    """Points as napari adds them over `stack` in a layer with no scale: in world coordinates."""
    data = [(index, *(point * 2 + 10)) for index, shape in shapes.items() for point in shape]
    return Points(data, name="drawn", features={"landmark": list(names)} if names else None)


def test_points_become_pixel_shapes_and_unlabelled_slices_are_left_out(stack):
    planes, shapes, scheme = labelled_planes(stack, drawn({3: TRIANGLE + 1, 1: TRIANGLE}))
    assert [plane.index for plane in planes] == [(1,), (3,)]
    np.testing.assert_allclose(shapes, [TRIANGLE, TRIANGLE + 1])
    assert scheme.names == ("1", "2", "3")


def test_a_slice_with_another_count_is_named(stack):
    with pytest.raises(ValueError, match=r"2 points on stack \[2\], but there are 3"):
        labelled_planes(stack, drawn({0: TRIANGLE, 1: TRIANGLE, 2: TRIANGLE[:2]}))


def test_named_points_keep_their_identity_when_one_is_deleted(stack):
    _, shapes, scheme = labelled_planes(stack, drawn({0: TRIANGLE[[2, 0]], 1: TRIANGLE}, "xzzyx"))
    assert scheme.names == ("z", "y", "x")
    np.testing.assert_allclose(shapes[0], [TRIANGLE[0], [np.nan] * 2, TRIANGLE[2]])


def test_a_name_that_is_used_twice_is_refused(stack):
    with pytest.raises(ValueError, match=r"'a' twice on stack \[1\]"):
        labelled_planes(stack, drawn({0: TRIANGLE, 1: TRIANGLE}, "abcaba"))


def test_flat_points_cannot_label_a_stack(stack):
    with pytest.raises(ValueError, match="fewer axes"):
        labelled_planes(stack, Points(TRIANGLE))


def test_each_slice_starts_from_what_is_drawn_on_it(stack):
    starts = starts_on(planes_of(stack), drawn({0: TRIANGLE, 2: TRIANGLE[1:]}), Scheme.numbered(3))
    assert [list(start) for start in starts] == [["start"], [], ["box"], []]
    np.testing.assert_allclose(starts[2]["box"], [[5, 4], [9, 12]])


def test_some_named_points_are_pins(stack):
    [start] = starts_on([Plane(stack, (0,))], drawn({0: TRIANGLE[:1]}, "3"), Scheme.numbered(3))
    assert start == {"pins": {2: (2, 3)}}
