import dataclasses

import numpy as np
import pytest
from occlusion_kit import SIZE, cover, rms, scenes
from PIL import Image

from napari_aam import Cancelled, FastRobustPCA, PlainPCA, RobustPCA, watching

CLEAN = scenes(1, seed=1)[0]


@pytest.fixture(scope="module")
def cleaner():
    return FastRobustPCA.train(scenes(30))


def test_plain_pca_is_equation_1():
    images = scenes(30).reshape(30, -1).astype(float)
    _, singular, directions = np.linalg.svd(images - images.mean(axis=0), full_matrices=False)
    basis = directions[: np.searchsorted(np.cumsum(singular**2) / np.sum(singular**2), 0.98) + 1]
    expected = images.mean(axis=0) + basis.T @ basis @ (CLEAN.ravel() - images.mean(axis=0))
    np.testing.assert_allclose(
        PlainPCA.train(scenes(30)).reconstruct(CLEAN).image.ravel(), expected, atol=0.01
    )


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("method", "settings"), [(FastRobustPCA, "default"), (FastRobustPCA, "paper"), (RobustPCA, "paper")]
)
def test_an_occluder_that_ruins_pca_is_seen_through(method, settings, colour):
    train, clean = scenes(30, colour), scenes(1, colour, seed=1)[0]
    covered, mask = cover(clean, where=np.s_[6:30, 10:34])
    plain, result = PlainPCA.train(train), method.train(train, settings).reconstruct(covered)
    best = rms(plain.reconstruct(clean).image, clean)
    assert rms(plain.reconstruct(covered).image, clean) > 4 * best
    assert rms(result.image, clean) < 1.2 * best
    assert np.mean(result.mask != mask) < 0.02
    assert not (result.inliers & mask).any()
    assert result.reliable


@pytest.mark.parametrize("value", [0, 120, 255])
def test_half_the_image_may_be_flat(cleaner, value):
    covered, _ = cover(CLEAN, value, np.s_[:, :30])
    assert rms(cleaner.reconstruct(covered).image, CLEAN) < 1.3 * rms(cleaner.reconstruct(CLEAN).image, CLEAN)


def test_scattered_outliers_are_found(cleaner):
    specks = np.random.default_rng(0).random(SIZE) < 0.15
    result = cleaner.reconstruct(np.where(specks, 255, CLEAN))
    assert np.mean(result.mask != specks) < 0.01


def test_a_clean_image_loses_nothing_to_robustness(cleaner):
    result = cleaner.reconstruct(CLEAN)
    np.testing.assert_allclose(result.image, cleaner.baseline("pca").reconstruct(CLEAN).image, atol=0.01)
    np.testing.assert_array_equal(result.repaired, CLEAN)


def test_the_papers_stages_narrow_the_inliers():
    paper = FastRobustPCA.train(scenes(30), "paper")
    sampled, detected, refined = paper.reconstruct(cover(CLEAN)[0]).stages.values()
    assert paper.sub_subspaces.points.shape == (1000, round(0.01 * CLEAN.size))
    assert (sampled >= detected).all() and (detected >= refined).all()
    assert detected.sum() == 130 * paper.modes
    assert refined.sum() == round(0.9 * detected.sum())


def test_only_outliers_are_repaired_and_alpha_is_kept():
    clean = scenes(1, True, seed=1)[0]
    covered = np.dstack([cover(clean)[0], np.full(SIZE, 77, np.uint8)])
    result = FastRobustPCA.train(scenes(30, True)).reconstruct(covered)
    assert result.repaired.dtype == np.uint8
    np.testing.assert_array_equal(result.repaired[~result.mask], covered[~result.mask])
    assert (result.repaired[..., 3] == 77).all()
    assert rms(result.repaired[..., :3], clean) < 3
    np.testing.assert_allclose(result.image + result.residual, covered[..., :3], atol=1e-3)


@pytest.mark.parametrize(("dtype", "gain", "offset"), [("u2", 257, 0), ("f8", 1 / 255, 0), ("i2", 4, -1000)])
@pytest.mark.parametrize("method", ["fr-pca", "r-pca"])
def test_units_do_not_matter(cleaner, method, dtype, gain, offset):
    covered = cover(CLEAN)[0]
    other = FastRobustPCA.train(scenes(30).astype(dtype) * gain + offset).baseline(method)
    result = other.reconstruct(covered.astype(dtype) * gain + offset)
    assert rms((result.image - offset) / gain, cleaner.baseline(method).reconstruct(covered).image) < 0.1


def test_pixels_outside_the_region_are_ignored():
    region = np.hypot(*(np.indices(SIZE).T - (24, 30)).T) < 23
    images = np.where(region, scenes(30), np.random.default_rng(0).integers(0, 256, (30, *SIZE)))
    covered, mask = cover(CLEAN, where=np.s_[:20, :30])
    result = FastRobustPCA.train(images, region=region).reconstruct(covered)
    assert rms(result.image[region], CLEAN[region]) < 3
    assert np.mean(result.mask != (mask & region)) < 0.01


@pytest.mark.parametrize("method", [FastRobustPCA, RobustPCA, PlainPCA])
def test_saved_and_seeded(method, tmp_path):
    covered, first = cover(CLEAN)[0], method.train(scenes(12), seed=3)
    first.save(tmp_path / "saved")
    for other in (method.load(tmp_path / "saved"), method.train(scenes(12), seed=3)):
        np.testing.assert_array_equal(other.reconstruct(covered).image, first.reconstruct(covered).image)


def test_the_seed_chooses_the_points(cleaner):
    assert not np.array_equal(
        FastRobustPCA.train(scenes(30), seed=1).sub_subspaces.points, cleaner.sub_subspaces.points
    )


def test_points_outside_the_image_cannot_reach_a_kernel(cleaner):
    outside = dataclasses.replace(cleaner.sub_subspaces, points=cleaner.sub_subspaces.points + 5000)
    with pytest.raises(ValueError, match="outside the image"):
        dataclasses.replace(cleaner, sub_subspaces=outside)


@pytest.mark.parametrize("method", ["fr-pca", "r-pca", "pca"])
@pytest.mark.parametrize(
    "image",
    [np.full(SIZE, 120), np.zeros(SIZE), np.random.default_rng(0).integers(0, 256, SIZE), CLEAN / 255],
    ids=["constant", "black", "covered", "other units"],
)
def test_an_image_with_no_object_is_unreliable(cleaner, method, image):
    result = cleaner.baseline(method).reconstruct(image)
    assert not result.reliable and result.doubt
    assert np.isfinite(result.image).all()


@pytest.mark.parametrize("settings", ["default", "paper"])
@pytest.mark.parametrize("size", [(2, 2), (3, 40), SIZE])
def test_two_small_images_are_enough(settings, size):
    images = scenes(2)[:, : size[0], : size[1]]
    result = FastRobustPCA.train(images, settings).reconstruct(images[0])
    assert rms(result.image, images[0]) < 3 or (size == (2, 2) and not result.reliable)


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (scenes(1), {}, "at least 2"),
        (CLEAN, {}, "one image"),
        ([CLEAN, CLEAN, CLEAN], {}, "all the same"),
        ([CLEAN, CLEAN[:40]], {}, "Image 2 is 40 by 60"),
        ([CLEAN, scenes(1, True)[0]], {}, "in colour"),
        ([CLEAN, CLEAN * np.nan], {}, "Image 2 has NaN"),
        ([np.broadcast_to(0, (9000, 9000))] * 9, {}, "past the limit"),
        ("folder", {}, "list of images"),
        (scenes(3), {"settings": "best"}, "paper-faces"),
        (scenes(3), {"reduction": 1}, "reduction must be"),
        (scenes(3), {"alpha": 1}, "no setting 'alpha'"),
    ],
)
def test_bad_training_input_is_named(images, options, message):
    with pytest.raises(ValueError, match=message):
        FastRobustPCA.train(images, **options)


def test_a_file_of_another_size_is_named(cleaner, tmp_path):
    Image.fromarray(CLEAN[:30]).save(tmp_path / "short.png")
    with pytest.raises(ValueError, match=r"short\.png is 30 by 60"):
        cleaner.reconstruct(tmp_path / "short.png")


def test_training_can_be_cancelled():
    def watcher(task, done, total):
        if "sub-subspaces" in task:
            raise Cancelled

    with watching(watcher), pytest.raises(Cancelled):
        FastRobustPCA.train(scenes(5))


@pytest.mark.parametrize("mirrored", [3, 10, 17])
def test_left_and_right_specimens_are_aligned_as_if_all_were_of_one_hand(mirrored):
    shape, images = np.array([[8.0, 8], [8, 50], [40, 50], [30, 20]]), list(scenes(20))
    shapes = np.array([shape] * 20)
    images[:mirrored] = [image[:, ::-1] for image in images[:mirrored]]
    shapes[:mirrored, :, 1] = SIZE[1] - 1 - shape[:, 1]
    frame = PlainPCA.train(images, shapes=shapes).alignment
    for own in shapes:
        assert frame.pose(own)(frame.reference) == pytest.approx(own)


def test_landmarks_align_images_of_any_size_and_pose(tmp_path):
    shape = np.array([[8.0, 8], [8, 50], [40, 50], [36, 12]])
    images = [np.pad(image, ((number, 0), (3, number))) for number, image in enumerate(scenes(20))]
    FastRobustPCA.train(images, shapes=[shape + np.array([n, 3]) for n in range(20)]).save(tmp_path / "saved")
    cleaner, (covered, mask) = FastRobustPCA.load(tmp_path / "saved"), cover(CLEAN, where=np.s_[10:25, 20:40])
    result, pose = cleaner.reconstruct(covered.T, shape[:, ::-1]), cleaner.alignment.pose(shape[:, ::-1])
    assert rms(cleaner.alignment.put_back(result.image, pose, SIZE[::-1]).T[mask], CLEAN[mask]) < 3
    with pytest.raises(ValueError, match="needs the image's landmarks"):
        cleaner.reconstruct(covered)
