"""From images and shapes to a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_aam.aam.examples import Examples
from napari_aam.aam.recipe import Modes, Recipe, make_recipe
from napari_aam.aam.trained import Model
from napari_aam.core.arrays import Array
from napari_aam.core.progress import track
from napari_aam.core.scheme import Scheme
from napari_aam.images.reading import ImageSource
from napari_aam.model.features import CELL
from napari_aam.model.level import Level, texture_of
from napari_aam.model.mesh import MeshWarp, triangulate
from napari_aam.model.pca import StreamedPCA
from napari_aam.model.picture import Picture, picture_texture, with_border
from napari_aam.model.procrustes import object_size
from napari_aam.model.shape import ShapeModel, learn_shapes


def train(
    images: Sequence[ImageSource] | Array,
    shapes: Any,
    *,
    preset: str = "default",
    scheme: Scheme | None = None,
    warp: str | None = None,
    features: str | None = None,
    levels: int | None = None,
    size: float | None = None,
    shape_modes: Modes = None,
    appearance_modes: Modes = None,
    names: Sequence[str] | None = None,
) -> Model:
    """Learn a model from `images` (arrays or paths) and `shapes` (images, landmarks, 2), NaN where missing.

    Options left out come from the preset and the data. `size` is the object's at the finest of `levels`,
    in pixels. Modes are a count or a share of variance, one for all levels or one for each, and are capped
    by what the data supports. `names` are what errors call the images.
    """
    examples = Examples.checked(images, shapes, scheme, names)
    native_size = float(np.median([object_size(shape) for shape in examples.shapes]))
    options = (warp, features, levels, size, shape_modes, appearance_modes)
    recipe = make_recipe(preset, len(examples), native_size, *options)
    if not recipe.prior and len(examples) < 2:
        raise ValueError(f"The {preset} preset needs at least two images. The default one works from one.")
    shape_model, completed = learn_shapes(examples.shapes, recipe.prior)
    found, picture = _learn_appearance(examples, completed, shape_model, recipe)
    return Model(examples.scheme, preset, len(examples), shape_model, found, picture)


def _learn_appearance(
    examples: Examples, shapes: Array, shape_model: ShapeModel, recipe: Recipe
) -> tuple[tuple[Level, ...], Picture | None]:
    features = recipe.features
    models = [shape_model.resized(plan.size / CELL[features], plan.shape_modes) for plan in recipe.levels]
    warps = [recipe.warp_over(model.mean) for model in models]
    streams = [
        StreamedPCA(len(warp.places) * warp.channels, plan.appearance_modes, len(examples))
        for warp, plan in zip(warps, recipe.levels, strict=True)
    ]
    pictures = []
    for index, image in examples.read(range(len(examples)), "Reading images"):
        for warp, stream in zip(warps, streams, strict=True):
            stream.add(texture_of(warp, features, image, shapes[index]))
        if recipe.warp != "mesh" or features == "orientation":
            if not index:
                vertices = with_border(shape_model.mean * 96)
                mesh = MeshWarp(vertices, triangulate(vertices), 3 if image.colour else 1)
                pictures.append(StreamedPCA(len(mesh.places) * mesh.channels, 60, len(examples)))
            pictures[0].add(picture_texture(mesh, image, shapes[index]))
    levels = tuple(
        Level(model, warp, features, stream.finish(), 0.5 if recipe.prior else 0.0)
        for model, warp, stream in zip(models, warps, track(streams, "Learning appearance"), strict=True)
    )
    return levels, Picture(mesh, pictures[0].finish()) if pictures else None
