import pytest
from model_kit import sample

import napari_aam as aam


@pytest.mark.parametrize(("modes", "spared"), [(3, True), (8, False), (0.9, False)])
def test_only_levels_that_the_blend_skips_learn_from_fewer_images(monkeypatch, modes, spared):
    images, shapes = (part[:20] for part in sample("train"))
    whole = aam.train(images, shapes, levels=4, appearance_modes=modes)
    monkeypatch.setattr("napari_aam.training.pipeline._VIEWS", 6)
    model = aam.train(images, shapes, levels=4, appearance_modes=modes)
    pairs = zip(whole.levels, model.levels, strict=True)
    gaps = [abs(first.appearance.mean - second.appearance.mean).mean() for first, second in pairs]
    # Any level changes a little, since an image's octaves are aligned with the first window that is read.
    assert [gap > 0.005 for gap in gaps] == [spared, False, False, False], gaps
    assert len(model.levels[0].appearance) == len(whole.levels[0].appearance)
