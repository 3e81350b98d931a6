import numpy as np
import pytest
from tray_kit import assert_on, moving_wings, tray_model

import napari_aam as aam
from napari_aam.aam.summary import FitSummary
from napari_aam.tracking.crossings import Crossings


def test_a_hidden_object_does_not_take_another_and_is_found_again():
    first = [None if 2 <= frame < 5 else (10, 10) if frame < 2 else (30, 200) for frame in range(8)]
    frames, truths = moving_wings([first, [(10, 470 - 2 * frame) for frame in range(8)]])
    hidden, steady = trackings = aam.track_objects(tray_model(), frames)
    assert np.flatnonzero(hidden.failed).tolist() == [2, 3, 4]
    assert_on(hidden.shapes[~hidden.failed], truths[0][~hidden.failed])
    assert_on(steady.shapes, truths[1])
    assert trackings.labels().columns["object"] == [1] * 8 + [2] * 8
    hidden.correct(1, truths[0][1])
    assert np.flatnonzero(hidden.failed).tolist() == [2, 3, 4]


def test_objects_that_cross_keep_their_numbers():
    steps = range(0, 300, 15)
    frames, truths = moving_wings(
        [[(10, 10 + at) for at in steps], [(25, 300 - at) for at in steps]], (250, 530)
    )
    trackings = aam.track_objects(tray_model(), frames)
    assert_on([tracking.shapes[[0, -1]] for tracking in trackings], truths[:, [0, -1]])


@pytest.mark.parametrize("bounce", [False, True])
@pytest.mark.parametrize("fixed", [0, 19])
def test_tracks_that_come_out_on_the_wrong_objects_are_exchanged(bounce, fixed):
    steps = [15 * (min(frame, 19 - frame) if bounce else frame) for frame in range(20)]
    paths = [[(10, 10 + at) for at in steps], [(25, 300 - at) for at in steps]]
    frames, truths = moving_wings(paths, (250, 530))
    right = [[FitSummary.confirmed(shape) for shape in truth] for truth in truths]
    right[0][8:12] = [fit.doubted(0.0, "hidden") for fit in right[0][8:12]]
    # The second object is in the wrong track once more within the crossing, in frame 8.
    wrong = [(frame > 9) != (fixed > 9) or frame == 8 for frame in range(20)]
    tracks = [{frame: right[number ^ wrong[frame]][frame] for frame in range(20)} for number in (0, 1)]
    Crossings(tracks, [{fixed}] * 2, frames, tray_model().detector.shape.mean).mend()
    assert [frame for frame in range(20) if tracks[0][frame].failed] == [8, 9, 10, 11]
    assert all(tracks[1][frame] is right[1][frame] for frame in range(20))


def test_an_object_that_passes_under_another_keeps_its_number_unless_a_person_says_otherwise():
    steps = range(0, 300, 12)
    paths = [[(10, 10 + at) for at in steps], [(15, 300 - at) for at in steps]]
    frames, truths = moving_wings(paths, (250, 530), opaque=True)
    under, over = aam.track_objects(tray_model(), frames)
    assert under.failed.any()
    assert_on([under.shapes[[0, -1]], over.shapes[[0, -1]]], truths[:, [0, -1]])
    swapped = [{0: truths[number, 0], 24: truths[1 - number, 24]} for number in (0, 1)]
    first, _ = aam.track_objects(tray_model(), frames, swapped)
    assert_on(first.shapes[[1, 23]], [truths[0, 1], truths[1, 23]])


def test_a_confirmed_object_comes_first_and_a_newcomer_gets_a_track():
    frames, truths = moving_wings([[None, None, (10, 10), (10, 12)], [(10, 300)] * 4], (240, 530))
    known, newcomer = aam.track_objects(tray_model(), frames, [{1: truths[1][1]}])
    assert (list(known.confirmed), newcomer.failed.tolist()) == ([1], [True, True, False, False])
    assert_on(newcomer.shapes[2:], truths[0][2:])


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="No object was found"):
        aam.track_objects(tray_model(), np.full((2, 60, 60), 200, np.uint8))
    with pytest.raises(ValueError, match="for each object"):
        aam.track_objects(tray_model(), np.zeros((2, 60, 60)), {0: np.zeros((15, 2))})
    with pytest.raises(ValueError, match="no frame 5"):
        aam.track_objects(tray_model(), np.zeros((2, 60, 60)), [{5: tray_model().mean_shape}])
