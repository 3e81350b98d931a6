"""A model in a few lines of text."""

from napari_aam.core.words import training_size
from napari_aam.fitting.parts import ModelParts
from napari_aam.model.features import CELL
from napari_aam.model.mesh import MeshWarp
from napari_aam.model.procrustes import object_size


def description(parts: ModelParts, preset: str, image_count: int) -> str:
    """See `Model.summary`."""
    finest, size = parts.levels[-1], training_size(image_count, parts.several)
    lines = [
        f"{preset.capitalize()} model of {len(parts.scheme)} landmarks, from {size}",
        f"{'Mesh' if isinstance(finest.warp, MeshWarp) else 'Patches'}, {finest.features} features",
    ]
    for number, level in enumerate(parts.levels, 1):
        lines.append(
            f"Level {number}: {object_size(level.shape.mean) * CELL[level.features]:.0f} px, "
            f"{len(level.shape.variances)} shape and {len(level.appearance)} appearance modes"
        )
    return "\n".join(lines)
