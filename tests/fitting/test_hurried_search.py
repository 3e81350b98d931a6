import numpy as np
import pytest
from model_kit import error, sample, trained, transformed

from napari_aam.aam.objects import expecting
from napari_aam.batch.many import fit_objects
from napari_aam.fitting.poses import PosePrior


def test_the_sparse_stage_only_changes_the_order_of_the_poses():
    prior = PosePrior(trained().detector, sample("test")[0][0].shape[:2], None)
    (first, turned, last), (sparse, rest, half, later) = prior.stages(), prior.stages(sparse=True)
    assert 0 < len(sparse) <= len(first) / 2 and {*sparse, *rest} == {*first}
    assert 0.4 < len(half) / len(turned) < 0.6 and {*half, *later} == {*turned, *last}


def test_the_fast_preset_has_light_experts():
    scales = trained(preset="fast").detector.scales
    assert [scale.filters.shape[1] for scale in scales] == [1, 1, 1]


@pytest.mark.parametrize("change", [{}, {"angle": 2.0}, {"mirrored": True}, {"scale": 0.6}], ids=str)
def test_the_fast_preset_goes_on_searching_for_an_object_in_a_new_pose(change):
    images, shapes = sample("test")
    image, truth = transformed(images[0], shapes[0], **change)
    fit = trained(preset="fast").fit(image)
    assert error([fit.shape], truth[None]) < 0.03
    assert not fit.failed and np.isfinite(fit.uncertainty).all()


@pytest.mark.parametrize(("several", "count"), [(False, 1), (True, 2)])
def test_a_fast_batch_looks_for_more_objects_only_if_it_expects_them(several, count):
    pair = np.hstack(sample("test")[0][:1] * 2)
    (objects,) = fit_objects(expecting(trained(preset="fast"), several), [pair], [{}])
    assert len(objects) == count
