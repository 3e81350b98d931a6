from functools import cache
from pathlib import Path

import numpy as np
import pytest
from model_kit import error, sample, trained, transformed
from PIL import Image
from tray_kit import pixels_of, tray_model

import napari_aam as aam
from napari_aam.fitting import finding, objectness
from napari_aam.images import reading
from napari_aam.images.pyramid import open_image
from napari_aam.model.verifier import Verifier

CELL = 260


def tray(*poses, columns=2, ground=None):
    """Sample wings on a grid, each with an (angle, scale, mirrored) or None; and their shapes."""
    images, shapes = sample("test")
    ground = np.median(images[0]) if ground is None else ground
    canvas, placed = np.full((-(-len(poses) // columns) * CELL, columns * CELL), ground, float), []
    for number, pose in enumerate(poses):
        if pose:
            angle, scale, mirrored = pose
            scale *= CELL / np.hypot(*images[number].shape[:2])
            part, shape = transformed(images[number], shapes[number], angle, scale, mirrored)
            top, left = np.multiply(divmod(number, columns), CELL)
            canvas[top : top + len(part), left : left + len(part)] = part
            placed.append(shape + np.array([top, left]))
    return canvas, np.array(placed)


@cache
def mixed():
    return tray((0, 1, False), (2, 0.8, False), None, (4, 1, True))


def in_order(fits):
    shapes = np.array([fit.shape for fit in fits])
    return shapes[aam.reading_order(shapes)]


@pytest.mark.parametrize("preset", ["default", "classic", "combined", "fast"])
def test_every_preset_finds_objects_of_any_angle_size_and_hand(preset):
    image, truths = mixed()
    fits = trained(preset=preset).find(image)
    assert len(fits) == 3
    assert error(in_order(fits), truths) < 0.04
    assert [fit.score for fit in fits] == sorted((fit.score for fit in fits), reverse=True)
    assert sum(fit.mirrored for fit in fits) == 1


@pytest.mark.parametrize("noise", [0, 20])
def test_an_empty_image_has_none(noise):
    assert trained().find(np.random.default_rng(0).normal(128, noise, (150, 200))) == []


def test_one_object_is_fitted_as_by_a_plain_fit():
    for image in sample("test")[0][:3]:
        (found,) = trained().find(image)
        assert error([found.shape], trained().fit(image).shape[None]) < 0.005
        assert trained().find_another(image, [found]) is None


def test_an_object_a_fortieth_of_the_image_wide_is_found():
    part, truths = tray((1, 0.4, False), columns=1)
    side = int(40 * np.ptp(truths[0], axis=0).mean())
    image = np.full((CELL, side), part[-1, -1])
    image[:, 700 : 700 + CELL] = part
    assert error(in_order(trained().find(image)), truths + np.array([0, 700])) < 0.04


@pytest.mark.parametrize("given", [0, 2])
def test_an_object_far_smaller_than_the_others_is_found(given):
    image, truths = tray((0, 1, False), (2, 1, False), (3.5, 0.4, False), (1, 0.36, True))
    fits = trained().find(image, known=truths[:given])
    assert error(in_order(fits), truths[given:][aam.reading_order(truths[given:])]) < 0.04


def test_a_sure_object_vouches_for_others_of_its_unusual_size():
    image, truths = tray((0, 0.4, False), (2, 0.4, False))
    assert len(trained().find(image)) == 2
    finder = finding.Finder(trained(), open_image(image), truths[:0])
    finder.look_at_every_size()
    lower, higher = sorted(found.signs.size_gap for found in finder.objects())
    assert lower < 0.3 < 0.5 < higher


def test_known_objects_are_not_returned_again():
    (image, truths), model = mixed(), trained()
    partly = np.where(np.arange(15)[:, None] % 3, truths[0], np.nan)
    assert error(in_order(model.find(image, known=[partly])), truths[1:]) < 0.02
    assert model.find(image, known=model.find(image)) == []
    assert error([model.find_another(image, truths[:2]).shape], truths[2:]) < 0.02


def test_a_second_object_is_sought_only_where_there_is_room(monkeypatch):
    scans, scan = [], finding.find_peaks
    monkeypatch.setattr(finding, "find_peaks", lambda *given: scans.append(given) or scan(*given))
    image, truths = tray((0, 1, False), (0, 1, False))
    (top, left), (bottom, right) = truths[0].min(axis=0).astype(int), truths[0].max(axis=0).astype(int)
    assert trained().find_another(image[top:bottom, left:right], [truths[0] - (top, left)]) is None
    assert not scans
    # A strip that holds both objects and little else, with the second one's end cut off.
    strip = image[top - 10 : int(truths[1, :, 0].max()) + 10, : int(truths[1, :, 1].max()) - 15]
    second = trained().find_another(strip, truths[:1] - (top - 10, 0))
    assert error([second.shape], truths[1:] - (top - 10, 0)) < 0.05


def test_a_point_picks_the_object_under_it():
    (image, truths), model = mixed(), trained()
    for truth in truths:
        assert error([model.find_at(image, truth[4:9].mean(axis=0)).shape], truth[None]) < 0.02
    assert model.find_at(np.zeros((100, 100)), (50, 50)).failed


def test_whether_images_hold_several_is_learned_and_stored(tmp_path):
    (image, truths), (images, shapes) = mixed(), sample("train")
    model = aam.train([image, image.copy(), images[0]], [*truths[:2], shapes[0]])
    model.save(tmp_path / "model.aam")
    loaded = aam.load_model(tmp_path / "model.aam")
    assert loaded.several
    # The third wing had no label, and has not been learned as background.
    assert error(in_order(loaded.find(image)), truths) < 0.03
    assert not trained().several
    assert not aam.train([images[0]] * 2, [shapes[0], shapes[0] + 1]).several
    assert aam.train(images[:2], shapes[:2], several=True).several
    assert not aam.train([image] * 2, truths[:2], several=False).several


def test_a_rejected_look_alike_is_not_found_in_other_images():
    images, shapes = sample("train")

    def tinted(image):
        grey = image.mean(axis=2) if image.ndim == 3 else image
        return grey[..., None] * [0.5, 1, 0.5]

    plain = [np.repeat(tinted(image)[..., 1:2], 3, axis=2) * [1, 0.9, 0.8] for image in images[:12]]
    pair = np.hstack([plain[10], tinted(images[11])[: len(plain[10])]])
    assert len(aam.train(plain[:6], shapes[:6]).find(pair)) == 2
    rejected = [(tinted(images[number]), shapes[number]) for number in (7, 8)]
    fits = aam.train(plain[:6], shapes[:6], rejected=rejected).find(pair)
    assert len(fits) == 1
    assert error(in_order(fits), shapes[10:11]) < 0.02


@pytest.mark.parametrize(("verified", "count"), [(8.0, 1), (0.5, 0), (-1.0, 0)])
def test_a_sure_verifier_makes_up_for_a_faint_match(monkeypatch, verified, count):
    monkeypatch.setattr(objectness, "WITH_CONTEXT", objectness.Signs(0, 0, 0, 0, constant=-3))
    monkeypatch.setattr(Verifier, "odds", lambda _, image, mean, pose, match: verified if match > 4 else -9)
    assert len(tray_model().find(pixels_of(2)[:220, :220])) == count


def test_finding_reports_progress_and_can_be_cancelled():
    def cancel(task, done, total):
        if task == "Fitting the objects" and done == 1:
            raise aam.Cancelled

    with pytest.raises(aam.Cancelled), aam.watching(cancel):
        trained().find(mixed()[0])


@pytest.mark.parametrize(
    ("limit", "words"), [("MOST_OBJECTS", "more than 2 objects"), ("MOST_PLACES", "room for")]
)
def test_an_image_past_a_limit_is_refused(monkeypatch, limit, words):
    monkeypatch.setattr(finding, limit, 2)
    with pytest.raises(ValueError, match=words):
        trained().find(mixed()[0])


def test_bad_input_is_named():
    (images, shapes), model = sample("train"), trained()
    with pytest.raises(ValueError, match="Known shape 2 has shape"):
        model.find(images[0], known=[shapes[0], shapes[0][:3]])
    with pytest.raises(ValueError, match="outside the image"):
        model.find_at(images[0], (-20, 5))
    with pytest.raises(ValueError, match="Rejected shape 1 has collapsed"):
        aam.train(images[:1], shapes[:1], rejected=[(images[1], 0 * shapes[0])])
    with pytest.raises(ValueError, match="not a pair"):
        aam.train(images[:1], shapes[:1], rejected=[shapes[0]])


@pytest.mark.parametrize("preset", ["default", "classic", "combined", "fast"])
def test_a_model_of_version_1_finds_every_object(preset):
    files = Path(__file__).parents[1] / "released" / "v1"
    model, image = aam.load_model(files / f"{preset}.aam"), np.load(files / "results.npz")["image"]
    alone = model.fit(image).shape
    turned = np.subtract(image.shape[:2], 1) - alone + np.array([0, image.shape[1]])
    fits = model.find(np.hstack([image, image[::-1, ::-1]]))
    assert error(in_order(fits), np.array([alone, turned])) < 0.02


def test_a_file_is_read_once_for_all_its_objects(tmp_path, monkeypatch):
    model, path, reads = trained(preset="fast"), tmp_path / "tray.png", []
    Image.fromarray(mixed()[0].astype(np.uint8)).save(path)
    monkeypatch.setattr(reading, "read_image", lambda path: reads.append(path) or np.array(Image.open(path)))
    assert len([fit.score for fit in model.find(path)]) == 3
    assert len(reads) == 1
