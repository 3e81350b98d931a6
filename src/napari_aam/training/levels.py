"""Learning the appearance model of each level."""

from collections.abc import Collection

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.progress import with_progress
from napari_aam.fitting import blend
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.features import CELL
from napari_aam.model.level import Level, texture_of
from napari_aam.model.patches import PatchWarp
from napari_aam.model.pca import StreamedPCA
from napari_aam.model.shape import ShapeModel
from napari_aam.training.recipe import Recipe
from napari_aam.training.specimens import Specimen

# How many neighbouring samples of a texture tell as much as one independent one. More gives the shape prior
# more weight against the image.
_CORRELATED_SAMPLES = 25.0
# The variance between textures starts from this share of that within one. More leans on the shape prior for
# longer while there are few images.
_PRIOR_VARIANCE = 0.5
_ENOUGH_IMAGES_PER_MODE = 1.5  # For a level that the blend does not use. More take longer to learn from.


class LevelLearner:
    """The appearance of each level. It keeps the textures of the `kept` images, to learn again from fewer.

    Images are kept for a blend, which never uses the coarsest levels. Those learn from the kept images
    alone, if they are enough.
    """

    def __init__(self, recipe: Recipe, shape: ShapeModel, count: int, kept: Collection[int]) -> None:
        self._recipe, self._kept = recipe, kept
        self._warps = [recipe.warp_over(model.mean) for model in self._shape_models(shape)]
        self._streams = [self._stream(number, count) for number in range(len(self._warps))]
        self._textures: list[tuple[int, list[Array]]] = []
        self._shape = shape
        self._sparing = {
            number
            for number, plan in enumerate(recipe.levels[: -blend.LEVELS])
            if 1 < plan.appearance_modes <= len(kept) / _ENOUGH_IMAGES_PER_MODE
        }

    def add(self, image: Pyramid, specimen: Specimen) -> None:
        kept, textures = specimen.image in self._kept, []
        for number, (warp, stream) in enumerate(zip(self._warps, self._streams, strict=True)):
            if kept or number not in self._sparing:
                texture = texture_of(warp, self._recipe.features, image, specimen.shape, specimen.mirrored)
                if isinstance(warp, PatchWarp):
                    texture.reshape(len(specimen.known), -1)[~specimen.known] = np.nan
                stream.add(texture)
                textures.append(texture)
        if kept:
            self._textures.append((specimen.image, textures))

    def finish(self) -> tuple[Level, ...]:
        models = self._shape_models(self._shape)
        numbers = with_progress(range(len(models)), "Learning appearance")
        return tuple(self._level(number, models[number], self._streams.pop(0)) for number in numbers)

    def without(self, images: Collection[int], shape: ShapeModel, finest: int) -> tuple[Level, ...]:
        """The `finest` levels as they would be had these `images` not been seen."""
        seen = [textures for image, textures in self._textures if image not in images]
        levels = []
        for number, model in list(enumerate(self._shape_models(shape)))[-finest:]:
            stream = self._stream(number, len(seen), len(seen) / len(self._textures))
            for textures in seen:
                stream.add(textures[number])
            levels.append(self._level(number, model, stream))
        return tuple(levels)

    def _shape_models(self, shape: ShapeModel) -> list[ShapeModel]:
        cell = CELL[self._recipe.features]
        return [shape.resized(plan.size / cell, plan.shape_modes) for plan in self._recipe.levels]

    def _stream(self, number: int, count: int, share: float = 1.0) -> StreamedPCA:
        warp, keep = self._warps[number], self._recipe.levels[number].appearance_modes
        return StreamedPCA(len(warp.places) * warp.channels, int(keep * share) if keep > 1 else keep, count)

    def _level(self, number: int, shape: ShapeModel, stream: StreamedPCA) -> Level:
        appearance = stream.finish()
        variance = (
            stream.scatter / appearance.mean.size + appearance.mean.var() * _PRIOR_VARIANCE
        ) / stream.count
        noise = _CORRELATED_SAMPLES * float(variance) if self._recipe.prior else 0.0
        return Level(shape, self._warps[number], self._recipe.features, appearance, noise)
