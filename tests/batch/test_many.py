from model_kit import SAMPLE, trained

import napari_aam as aam
from napari_aam.batch.many import fit_objects, fit_summaries
from napari_aam.images import pyramid


def test_a_score_that_is_computed_afterwards_does_not_decode_the_file_again(monkeypatch):
    labels, model, reads = aam.read_landmarks(SAMPLE / "test"), trained(preset="fast"), []
    read = pyramid.pixels_of
    monkeypatch.setattr(pyramid, "pixels_of", lambda source: reads.append(source) or read(source))
    hints = [{"start": shape} for shape in labels.shapes[:3]]
    first, _, missing = fit_summaries(model, [*labels.images[:2], "missing.png"], hints)
    assert len(reads) == 3 and "missing.png" in missing.error
    assert abs(first.score - model.fit(labels.images[0], **hints[0]).score) < 0.01


def test_the_look_for_a_second_object_does_not_decode_the_file_again(monkeypatch):
    images, model, reads = aam.read_landmarks(SAMPLE / "test").images[:2], trained(), []
    read = pyramid.pixels_of
    monkeypatch.setattr(pyramid, "pixels_of", lambda source: reads.append(source) or read(source))
    assert [len(objects) for objects in fit_objects(model, images, [{}, {}])] == [1, 1]
    assert len(reads) == 2
