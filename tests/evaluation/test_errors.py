import numpy as np
import pytest
from matplotlib.figure import Figure

from napari_aam.evaluation import errors
from napari_aam.evaluation.plots import plot_curves


def test_distances_are_over_the_box_of_the_true_points_that_are_placed():
    truth = np.array([[0, 0], [10, 30], [np.nan, np.nan]])
    found = np.array([[3, 4], [10, 30], [500, 500]])
    np.testing.assert_allclose(errors.relative_distances(found, truth), [0.25, 0, np.nan])
    assert errors.mean_known(errors.distances(found, truth)) == 2.5
    with pytest.raises(ValueError, match="cannot be compared"):
        errors.distances(found[:2], truth)


def test_me17_ignores_the_jaw_and_is_over_the_distance_between_pupils():
    truth = np.random.default_rng(0).uniform(0, 100, (68, 2))
    truth[36:42] += (20, 10) - truth[36:42].mean(axis=0)
    truth[42:48] += (20, 60) - truth[42:48].mean(axis=0)
    found = truth + np.array([3, 4])
    found[:17] += 40
    np.testing.assert_allclose(errors.me17_distances(found, truth), np.full(17, 0.1))
    with pytest.raises(ValueError, match="68 landmarks, and these have 12"):
        errors.me17_distances(found[:12], truth[:12])


def test_the_area_is_that_under_the_curve_and_failures_lie_beyond_it():
    values = np.array([0.06, 0.02, np.nan, np.inf, 0.3])
    at, shares = errors.cumulative_curve(values, 0.1)
    assert (at.tolist(), shares.tolist()) == ([0, 0.02, 0.06, 0.1], [0, 0.25, 0.5, 0.5])
    assert errors.area_under_curve(values, 0.1) == pytest.approx(np.diff(at) @ shares[:-1] / 0.1)
    assert errors.failure_rate(values, 0.1) == 0.5


def test_names_in_a_plot_stay_text():
    axes = Figure().subplots()
    plot_curves(axes, {"_first": np.array([0.01]), r"$\oops$": np.array([0.02])}, 0.05)
    axes.figure.draw_without_rendering()
    assert len(axes.get_legend().get_texts()) == 2
