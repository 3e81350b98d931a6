from dataclasses import replace
from itertools import groupby

import imageio.v3 as iio
import numpy as np

from napari_aam.gui.label.verdicts import fit_facts


def test_a_washed_out_image_is_stretched_and_the_next_is_not(person, folder):
    ramp = np.arange(600).reshape(20, 30)
    iio.imwrite(folder / "3.png", np.uint8(236 + ramp % 20))
    iio.imwrite(folder / "4.png", np.uint8(50 + ramp % 100))
    seen = []
    for _ in range(2):
        person.press("D")
        image = person.viewer.layers["Image"]
        seen.append((image.contrast_limits, image.contrast_limits_range))
    assert seen == [([236, 255], [0, 255]), ([0, 255], [0, 255])]


def test_pinned_points_are_not_counted_as_still_to_move(person):
    record = replace(person.session.record, score=0.9, corrections=3.0)
    assert fit_facts(record)[-1] == "about 3 to move"
    pinned = record.with_points((id, point._replace(pinned=True)) for id, point in record.points.items())
    assert "to move" not in fit_facts(pinned)[-1]


def test_no_message_or_long_verdict_moves_the_buttons(make_person, folder):
    person = make_person()
    person.panel.resize(340, 700)
    person.panel.show()
    person.open(folder)
    for column in range(20):
        person.click((10 + 20 * (column % 2), 3 * column))
    person.press("Enter")
    session, button = person.session, person.editor.buttons["Accept"]
    before = button.y()
    person.panel.status.say("One\nTwo\nThree")
    verdict = "fair: the shape is unusual; another place matches nearly as well"
    session.project.commit(None, {session.key: replace(session.record, verdict=verdict, scale=0.5)})
    session.navigator.sync()
    person.qtbot.wait(20)
    assert person.editor.details.text().splitlines()[1:] == [f"F{verdict[1:]}.", "0.5 units/pixel"]
    assert button.y() == before


def test_menus_are_in_short_groups(person):
    for name in ("Points", "Shape", "Curves", "Scheme", "Set"):
        actions = person.editor.buttons[name].menu().actions()
        sizes = [len(list(run)) for line, run in groupby(actions, lambda one: one.isSeparator()) if not line]
        assert max(sizes) <= 6


def test_the_view_of_a_whole_image_stays_for_a_point_at_its_edge(person):
    camera, control = person.viewer.scene.camera, person.editor.layers.camera
    centre = camera.center
    for corner in ((0, 0), (47, 63)):
        control.reveal(np.array(corner))
        assert camera.center == centre
    camera.zoom *= 1.2
    control.reveal(np.zeros(2))
    assert camera.center[-2:] == (0, 0)
