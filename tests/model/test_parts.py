import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_kit import sample
from scipy import ndimage, signal

from napari_aam.images.pyramid import Pyramid
from napari_aam.model.experts import correlate
from napari_aam.model.features import feature_windows
from napari_aam.model.pca import StreamedPCA, principal_components
from napari_aam.model.procrustes import Similarity, align_shapes, fit_similarity
from napari_aam.model.shape import POSE, learn_shapes
from napari_aam.model.symmetry import find_mirror_order, mirrored_minority, reflections

similarities = st.builds(
    lambda scale, angle, shift, mirrored: Similarity(scale * np.exp(1j * angle), shift, mirrored),
    st.floats(0.1, 10),
    st.floats(-3.14, 3.14),
    st.complex_numbers(max_magnitude=1000),
    st.booleans(),
)


@given(similarities)
def test_a_similarity_is_found_from_points_and_undone(move):
    points = sample("train")[1][0]
    moved = move(points)
    moved[3] = np.nan
    found = fit_similarity(points, moved, move.mirrored)
    np.testing.assert_allclose(found.inverse(move(points)), points, atol=1e-6)
    np.testing.assert_allclose(points @ found.matrix[:, :2].T + found.matrix[:, 2], move(points), atol=1e-6)


@given(similarities)
def test_procrustes_removes_each_shapes_pose(move):
    shapes = sample("train")[1][:6]
    moved = np.array([move._replace(mirrored=False)(shapes[0]), *shapes[1:]])
    (aligned, mean), (again, other) = align_shapes(shapes), align_shapes(moved)
    np.testing.assert_allclose(fit_similarity(other, mean)(again), aligned, atol=1e-7)


@pytest.mark.parametrize("smooth", [False, True])
def test_the_shape_basis_is_orthonormal_and_holds_poses_and_training_shapes(smooth):
    shapes = sample("train")[1][:5]
    model, _ = learn_shapes(shapes, smooth)
    assert len(model.variances) == (model.mean.size - POSE if smooth else 4)
    np.testing.assert_allclose(model.basis @ model.basis.T, np.eye(len(model.basis)), atol=1e-9)
    posed = Similarity(2 * np.exp(0.7j), 3 + 1j)(model.mean)
    for shape in (posed, fit_similarity(model.mean, shapes[2]).inverse(shapes[2])):
        np.testing.assert_allclose(model.instance(model.project(shape)), shape, atol=1e-7)
    np.testing.assert_allclose(model.project(posed)[POSE:], 0, atol=1e-9)


def test_a_missing_point_is_estimated_from_the_other_shapes():
    truth = sample("train")[1]
    shapes = truth.copy()
    shapes[:5, 4] = np.nan
    _, completed = learn_shapes(shapes, smooth=True)
    assert np.linalg.norm(completed - truth, axis=2)[:5, 4].mean() < 0.025 * np.ptp(truth[0], axis=0).mean()
    assert (completed[:, :4] == truth[:, :4]).all()


@pytest.mark.parametrize("block", [200, 40])
def test_streamed_pca_agrees_with_the_singular_value_decomposition(block):
    random = np.random.default_rng(0)
    samples = random.normal(size=(200, 30)) * 0.6 ** np.arange(30) @ random.normal(size=(30, 500)) + 7
    stream = StreamedPCA(500, 5, 200, np.float64, block)
    for row in samples:
        stream.add(row)
    found, (_, values, modes) = stream.finish(), np.linalg.svd(samples - samples.mean(axis=0))
    np.testing.assert_allclose(found.variances, values[:5] ** 2 / 199, rtol=1e-4)
    np.testing.assert_allclose(abs(found.basis @ modes[:5].T), np.eye(5), atol=1e-3)


def test_modes_are_a_count_or_a_share_and_capped_by_the_rank():
    samples = np.vstack([np.diag([8.0, 4, 2, 1]), -np.diag([8.0, 4, 2, 1])])
    assert [len(principal_components(samples, keep)) for keep in (2, 99, 0.7, 0.95, 1.0)] == [2, 4, 1, 3, 4]


def test_hands_and_twins_are_found():
    shapes = sample("train")[1][:5].copy()
    shapes[0, :, 1] *= -1
    assert mirrored_minority(shapes).tolist() == [True, False, False, False, False]
    assert find_mirror_order(learn_shapes(shapes[1:], True)[0].mean) is None
    face = np.array([[0, -0.3], [0, 0.3], [0.3, 0], [0.7, -0.2], [0.7, 0.2], [1, 0]])
    assert find_mirror_order(Similarity(np.exp(0.4j), 0)(face)).tolist() == [1, 0, 2, 4, 3, 5]


@pytest.mark.parametrize("yaw", [0, 0.25, -0.35])
def test_twins_are_found_on_a_turned_head(yaw):
    angles = np.linspace(0.1, 0.9, 5)
    half = np.array([[height, np.sin(a), np.cos(a)] for height in (-1, -0.8, -0.5, 0.5, 1) for a in angles])
    half[:, 1:] *= 0.9 + 0.5 * half[:, :1]
    head = np.vstack([half, half * (1, -1, 1)])
    seen = np.column_stack([head[:, 0], head[:, 1:] @ (np.cos(yaw), np.sin(yaw))]) / 2
    assert find_mirror_order(seen).tolist() == [*range(25, 50), *range(25)]


def test_a_nose_that_points_to_one_side_leaves_the_right_pairing_among_the_reflections():
    face = np.array([[0, -0.45], [0, 0.45], [0.45, 0.4], [0.8, -0.2], [0.8, 0.35]])
    found = reflections(face - face.mean(axis=0))
    orders = [reflection.order.tolist() for reflection in found]
    assert orders[0] != [1, 0, 2, 4, 3] and [1, 0, 2, 4, 3] in orders
    assert [reflection.gap for reflection in found] == sorted(reflection.gap for reflection in found)


def test_correlation_equals_scipys():
    random = np.random.default_rng(0)
    windows, filters = random.random((2, 11, 13, 8), np.float32), random.random((2, 3, 5, 4, 8), np.float32)
    expected = [
        [signal.correlate(w, f, "valid")[..., 0] for f in own]
        for w, own in zip(windows, filters, strict=True)
    ]
    np.testing.assert_allclose(correlate(windows, filters), expected, rtol=1e-5)


@pytest.mark.parametrize("scale", [0.5, 1, 2.2, 7])
def test_windows_sample_the_right_places_at_every_octave(scale):
    rows, columns = np.indices((400, 500))
    image, move = Pyramid(rows + 2.0 * columns), Similarity(scale * np.exp(0.6j), 200 + 200j)
    found = image.windows(move.matrix, np.array([[-3.5, 1.0]]), (6, 7))[0, 0]
    places = move(np.stack(np.indices((6, 7)), axis=-1) + np.array([-3.5, 1.0]))
    np.testing.assert_allclose(found * (image.high - image.low) + image.low, places @ (1, 2), atol=0.01)


def test_orientations_turn_with_the_frame_and_ignore_exposure():
    pixels = ndimage.gaussian_filter(np.random.default_rng(0).random((81, 81)), 2)

    def features(image, angle):
        matrix = Similarity(2 * np.exp(1j * angle), 40 + 40j).matrix
        return feature_windows(Pyramid(image), "orientation", matrix, np.array([[-4.0, -4]]), (9, 9))[0]

    np.testing.assert_allclose(
        features(np.rot90(pixels) * 900 - 5, np.pi / 2), features(pixels, 0), atol=0.02
    )
    ramp = features(np.indices((81, 81))[0], 0)
    assert (ramp[..., 0] > 0.5).all() and abs(ramp[..., 1:]).max() < 0.01
