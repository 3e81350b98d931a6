import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from outline_kit import circle, off_line

from napari_aam.core.curves import signed_area
from napari_aam.labelling.curve_geometry import respaced
from napari_aam.project.records import Status

TURN = np.linspace(0, 2 * np.pi, 200, endpoint=False)


def radii(shape):
    return np.hypot(*(shape - (24, 32)).T)


def spacings(line):
    return np.linalg.norm(np.diff(line, axis=0), axis=1)


@pytest.fixture
def ring(session):
    session.curves.add("rim", circle(TURN), 20, closed=True)
    return session


def test_a_closed_curve_has_even_points_and_is_one_step(ring):
    assert ring.landmarks.scheme.curves == ((*range(20), 0),)
    assert ring.landmarks.names[::19] == ("rim 1", "rim 20")
    assert_allclose(ring.shape, circle(TURN[::10]), atol=0.01)
    ring.undo()
    assert not len(ring.landmarks)


@pytest.mark.parametrize("closed", [False, True])
def test_landmarks_on_a_curve_never_move(session, closed):
    for point in (marks := circle([0, 1, 3])):
        session.click(point)
    session.curves.add("lip", circle(TURN if closed else np.linspace(0, 3)), 12, closed, through=[0, 1, 2])
    assert len(session.shape) == 12
    assert_allclose(radii(session.shape), 15, atol=0.02)
    session.edit.place_many({4: session.shape[4] + 0.3})
    session.edit.respace()
    session.curves.respace_all("lip", 30)
    assert session.landmarks.names[:4] == ("1", "2", "3", "lip 1")
    assert_array_equal(session.shape[:3], marks)
    steps = spacings(session.shape[list(session.curves.by_name["lip"])])
    assert len(session.shape) == 30
    assert steps.max() < 1.3 * steps.min()


def test_an_open_curve_has_ends_of_its_own_and_is_redrawn_either_way(session):
    session.curves.add("vein", [(10, 10), (10, 50)], 5)
    session.curves.redraw("vein", [(20, 60), (20, 20)])
    assert_allclose(session.shape, [(20, column) for column in range(20, 61, 10)])
    session.curves.respace_all("vein", 3)
    assert session.landmarks.names == ("vein 1", "vein 2", "vein 3")
    assert_allclose(session.shape, [(20, 20), (20, 40), (20, 60)])


def test_respacing_keeps_a_corner_and_a_straight_side():
    corner = np.array([(0, 0), (0, 30), (0, 32), (2, 32), (4, 32), (30, 32.0)])
    assert off_line(respaced(corner, 20), corner).max() < 1e-9


def test_a_closed_curve_is_redrawn_from_its_usual_start_and_way_round(ring):
    area = signed_area(ring.shape)
    ring.accept()
    ring.curves.redraw("rim", circle(2 - TURN, 12))
    assert signed_area(ring.shape) * area > 0
    assert_allclose(ring.shape, circle(TURN[::10], 12), atol=0.3)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("middle", [0, 2])
def test_a_stroke_moves_just_its_stretch(ring, middle, way):
    ring.accept()
    before, angles = ring.shape, np.linspace(-0.8, 0.8)
    stroke = circle(middle + angles, 15 + 5 * np.cos(angles / 1.6 * np.pi))[::way]
    ring.curves.mend(stroke)
    pinned = np.isfinite(ring.record.shape(ring.landmarks.ids, pinned_only=True)[:, 0])
    assert_array_equal(pinned, np.cos(TURN[::10] - middle) > np.cos(0.8))
    assert off_line(ring.shape[pinned], stroke).max() < 1e-6
    ring.undo()
    assert_allclose(ring.shape, before)


def test_a_stroke_right_round_replaces_the_whole_outline(ring):
    ring.curves.mend(circle(np.linspace(1, 7.4, 99), 17))
    assert_allclose(radii(ring.shape), 17, atol=0.05)


def test_a_drag_bends_a_drawn_line_with_no_spike(ring):
    ring.place(0, circle([0], 20)[0])
    rise = radii(ring.shape) - 15
    assert rise[0] == pytest.approx(5)
    assert 5 > rise[1] > 3 > rise[2] > 0.5
    assert_allclose(rise[1:], rise[:0:-1], atol=0.02)
    assert abs(rise[4:-3]).max() < 0.01


def test_the_count_changes_in_every_image_as_one_step(ring):
    first = ring.key
    ring.accept()
    before = {key: ring.project.record(key) for key in (first, ring.key)}
    ring.curves.respace_all("rim", 31)
    assert ring.landmarks.names == tuple(f"rim {n + 1}" for n in range(31))
    confirmed = ring.project.record(first)
    assert (confirmed.status, ring.record.status) == (Status.CONFIRMED, Status.PROPOSED)
    assert confirmed.summary.settled == set(ring.landmarks.ids)
    assert not ring.record.summary.settled
    assert_allclose(confirmed.shape(ring.landmarks.ids), circle(np.arange(31) / 31 * 2 * np.pi), atol=0.05)
    ring.undo()
    assert len(ring.landmarks) == 20
    assert all(ring.project.record(key).points == record.points for key, record in before.items())


@pytest.mark.parametrize("undone", [False, True])
def test_the_count_changes_in_an_image_that_is_out_of_the_folder_too(ring, tmp_path, undone):
    first = ring.key
    ring.accept()
    file = ring.project.folder / first.path
    file.rename(tmp_path / "away.png")
    ring.project.rescan()
    ring.navigator.sync()
    ring.curves.respace_all("rim", 31)
    if undone:
        ring.undo()
    (tmp_path / "away.png").rename(file)
    ring.project.rescan()
    ids = ring.project.landmarks.ids
    assert len(ids) == (20 if undone else 31)
    assert ring.project.summary(first).settled == set(ids)
    assert_allclose(radii(ring.project.record(first).shape(ids)), 15, atol=0.05)


def test_a_curve_is_opened_and_closed_again(ring):
    ring.curves.toggle_closed("rim")
    assert ring.curves.by_name == {"rim": tuple(range(20))}
    ring.curves.toggle_closed("rim")
    assert ring.curves.by_name == {"rim": (*range(20), 0)}


def test_a_gap_stays_a_gap_when_the_count_changes(ring):
    ring.edit.mark_missing(5)
    ring.curves.respace_all("rim", 40)
    assert np.flatnonzero(np.isnan(ring.shape[:, 0])).tolist() == [9, 10, 11]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda curves: curves.add("eight", [(0, 0), (20, 31), (20, 0), (0, 30)], 21, True), "cross itself"),
        (lambda curves: curves.add("rim", circle(TURN, 5), 9, True), "called rim already"),
        (lambda curves: curves.add("dot", [(1, 1), (1, 1)], 9), "two points that are apart"),
        (lambda curves: curves.add("lip", [(1, 1), (9, np.nan)], 9), "a row and a column"),
        (lambda curves: curves.add("lip", [(1, 1), (9, 9)], 10**6), "3 to 500 points"),
        (lambda curves: curves.mend([(200, 200), (210, 220)]), "far from every curve"),
        (lambda curves: curves.mend(circle([0.1, 0.2])), "passes no point"),
        (lambda curves: curves.respace_all("rim", 2), "3 to 500 points"),
        (lambda curves: curves.respace_all("lip"), "rim"),
    ],
)
def test_a_bad_edit_says_why_and_changes_nothing(ring, edit, message):
    revision = ring.project.revision
    with pytest.raises(ValueError, match=message):
        edit(ring.curves)
    assert ring.project.revision == revision
