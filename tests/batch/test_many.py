import pytest
from model_kit import SAMPLE, trained

import napari_aam as aam
from napari_aam.batch.many import fit_objects, fit_summaries
from napari_aam.core.files import is_path
from napari_aam.images import pyramid


@pytest.fixture
def decoded(monkeypatch):
    """The files that are decoded. An earlier test's panel may still be warming up on arrays."""
    files, read = [], pyramid.pixels_of

    def spy(source):
        if is_path(source):
            files.append(source)
        return read(source)

    monkeypatch.setattr(pyramid, "pixels_of", spy)
    return files


def test_a_score_that_is_computed_afterwards_does_not_decode_the_file_again(decoded):
    labels, model = aam.read_landmarks(SAMPLE / "test"), trained(preset="fast")
    decoded.clear()
    hints = [{"start": shape} for shape in labels.shapes[:3]]
    first, _, missing = fit_summaries(model, [*labels.images[:2], "missing.png"], hints)
    assert len(decoded) == 3 and "missing.png" in missing.error
    assert abs(first.score - model.fit(labels.images[0], **hints[0]).score) < 0.01


def test_the_look_for_a_second_object_does_not_decode_the_file_again(decoded):
    images, model = aam.read_landmarks(SAMPLE / "test").images[:2], trained()
    decoded.clear()
    assert [len(objects) for objects in fit_objects(model, images, [{}, {}])] == [1, 1]
    assert len(decoded) == 2
