from dataclasses import replace

from tray_kit import assert_on, tray_model, trays, wings_of

import napari_aam as aam


def test_missed_and_extra_objects_are_counted():
    labels = trays().select(range(6, 10))
    shapes = labels.shapes.copy()
    shapes[3] = (shapes[3] - shapes[3].mean(axis=0)) / 8 + (220, 220)  # Between four wings.
    evaluation = aam.evaluate(replace(labels, shapes=shapes), tray_model())
    [found] = evaluation.detections
    assert (found.image, found.labelled, found.missed, found.extra) == ("tray_2.jpg", 4, 1, 3)
    assert found.rows[0] == 3
    assert_on(sorted(found.extras, key=lambda shape: shape[:, 1].mean()), wings_of(2)[3:])
    assert "missed 1 of 4 labelled objects, and found 3 extra" in str(report := aam.Report(evaluation))
    assert "missed 1 of 4 labelled objects, and found 3 extra" in report.sections["fitters"].finding
    assert not aam.evaluate(labels, tray_model(), start="box").detections


def test_a_lone_label_is_not_compared_with_the_fit_of_its_unlabelled_neighbour():
    for row in (6, 11):
        evaluation = aam.evaluate(trays().select([row]), tray_model())
        assert_on(evaluation.shapes(), trays().shapes[[row]])
        assert evaluation.detections[0].extra == 5
