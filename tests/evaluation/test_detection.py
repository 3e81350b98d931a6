from dataclasses import replace

from tray_kit import tray_model, trays

import napari_aam as aam


def test_missed_and_extra_objects_are_counted():
    labels = trays().select(range(6, 10))
    shapes = labels.shapes.copy()
    shapes[3] = (shapes[3] - shapes[3].mean(axis=0)) / 8 + (220, 220)  # Between four wings.
    evaluation = aam.evaluate(replace(labels, shapes=shapes), tray_model())
    assert evaluation.detections == (("tray_2.jpg", 4, 1, 3),)
    assert "missed 1 of 4 labelled objects, and found 3 extra" in str(report := aam.Report(evaluation))
    assert "missed 1 of 4 labelled objects, and found 3 extra" in report.sections["fitters"].finding
    assert not aam.evaluate(labels, tray_model(), start="box").detections
