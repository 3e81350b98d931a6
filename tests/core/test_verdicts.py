import pytest

from napari_aam.core.verdicts import score_figure


@pytest.mark.parametrize(("score", "figure"), [(0.9299, "0.92"), (0.93, "0.93"), (0.29, "0.29"), (1, "1.00")])
def test_a_score_never_seems_to_reach_a_threshold_that_it_misses(score, figure):
    assert score_figure(score) == figure
