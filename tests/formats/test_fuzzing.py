"""A spoiled file is read, or refused by name. Nothing else may happen."""

import random
import re

import numpy as np
import pytest
from formats_kit import touch_images

from napari_aam import Labels, Scheme, read_landmarks, write_landmarks

pytestmark = pytest.mark.filterwarnings("ignore::napari_aam.formats.options.LabelWarning")

WORDS = [
    *b'-1 0 0.5 1e308 1e999 nan 999999999 null true [] {} [[]] "" " , ; = / #frame=9 <a> &#0; x y'.split(),
    *(b"", b"\n", b"\t", b"\xff", b"\xc2\xb2", b"9" * 5000, b"\nPOINTS=0\n", b'\nCOMMENT={"scale":[1]}\n'),
]


def spoil(data, chance):
    tokens = re.findall(rb"(?s)[\w.\-]+|\s+|.", data)
    for _ in range(chance.choice([1, 1, 3])):
        at = chance.randrange(len(tokens) + 1)
        tokens[at : at + chance.choice([0, 1, 1, 1, 9])] = chance.choice(
            [[chance.choice(WORDS)], [chance.choice(WORDS)], tokens[at : at + 20]]
        )
    return b"".join(tokens)


@pytest.mark.parametrize(
    ("format", "name"),
    [(format, "a.csv") for format in ("csv", "long", "dlc", "napari")]
    + [("tps", "a.tps"), ("pts", "a.pts"), ("ljson", "a.ljson"), ("coco", "a.json"), ("dlib", "a.xml")],
)
def test_spoiled_files(tmp_path, format, name):
    images = touch_images(tmp_path, "a.png", "b.png")[: 1 if format in ("pts", "ljson") else 2]
    shapes = np.random.default_rng(0).uniform(5, 95, (len(images), 3, 2)).round(1)
    path, chance, refused = tmp_path / name, random.Random(0), 0
    write_landmarks(Labels(images, shapes, Scheme(("p", "q", "r"), edges=((0, 1),))), path, format)
    whole = path.read_bytes()
    for _ in range(60):
        path.write_bytes(spoil(whole, chance))
        try:
            assert not np.isinf(read_landmarks(path).shapes).any()
        except ValueError as error:
            assert name in str(error)
            refused += 1
    assert refused


def test_a_number_of_thousands_of_digits_is_refused_by_name(tmp_path):
    (tmp_path / "a.json").write_text(f'{{"images": {"9" * 5000}}}')
    with pytest.raises(ValueError, match=r"a\.json.*digits"):
        read_landmarks(tmp_path / "a.json")


def test_half_a_character_in_a_name_is_refused_and_a_whole_one_is_not(tmp_path):
    path = tmp_path / "a.json"
    text = '{"imagePath": "a.png",\n"shapes": [{"label": "NAME", "points": [[1, 2]], "shape_type": "point"}]}'
    path.write_text(text.replace("NAME", r"\ud83d\ude00 \\ud800"))
    assert read_landmarks(path).names == ("\U0001f600 \\ud800",)
    path.write_text(text.replace("NAME", r"\ud800"))
    with pytest.raises(ValueError, match=r"line 2.*half of a character"):
        read_landmarks(path)
