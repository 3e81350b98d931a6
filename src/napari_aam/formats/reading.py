"""Annotation files as labels."""

from collections import Counter

import numpy as np

from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.core.scheme import Scheme
from napari_aam.images.listing import list_files, list_images


def read_landmarks(path: PathLike) -> Labels:
    """The labels in a folder of .pts files."""
    files = list_files(path, {".pts"})
    if not files:
        raise ValueError(f"{path} holds no landmark files.")
    images = {image.with_suffix(""): image for image in list_images(path)}
    shapes = [
        np.array(file.read_text().partition("{")[2].partition("}")[0].split(), float).reshape(-1, 2)
        for file in files
    ]
    [(usual, _)] = Counter(map(len, shapes)).most_common(1)
    for file, shape in zip(files, shapes, strict=True):
        if len(shape) != usual:
            raise ValueError(f"{file} has {len(shape)} landmarks where the others have {usual}.")
    found = [images.get(file.with_suffix(""), file.with_suffix("")) for file in files]
    return Labels(found, np.array(shapes)[..., ::-1] - 1, Scheme.numbered(usual))
