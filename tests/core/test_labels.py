import numpy as np
import pytest

from napari_aam import Labels, Scheme

SHAPES = np.arange(12.0).reshape(3, 2, 2)
LABELS = Labels(["a", "b", "c"], SHAPES, Scheme(("tip", "base")), {"id": ["x", "y", "z"]}, unmatched=(1,))


def test_rows_are_selected_with_all_that_is_known_of_them():
    assert LABELS.select([1, 2]).unmatched == (0,)
    found = LABELS.with_images()
    assert (found.images, found.column("id"), found.column("scale")) == (["a", "c"], ["x", "z"], [None] * 2)
    np.testing.assert_array_equal(found.shapes, SHAPES[::2])


def test_landmarks_follow_their_names_into_another_scheme():
    moved = LABELS.to_scheme(Scheme(("base", "new", "tip")))
    np.testing.assert_array_equal(moved.shapes[0], [[2, 3], [np.nan] * 2, [0, 1]])
    np.testing.assert_array_equal(LABELS.to_scheme(Scheme.numbered(2)).shapes, SHAPES)
    with pytest.raises(ValueError, match="not in the scheme: tip"):
        LABELS.to_scheme(Scheme(("base", "other")))


def test_parts_that_disagree_are_refused():
    with pytest.raises(ValueError, match=r"ask for \(2, 2, 2\)"):
        Labels(["a", "b"], SHAPES, LABELS.scheme)
