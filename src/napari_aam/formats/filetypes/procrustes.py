"""A table of Procrustes-aligned shapes and centroid sizes, for statistics. It is only written."""

from pathlib import Path

import numpy as np

from napari_aam.formats.export import Export
from napari_aam.formats.format import Format, Writer
from napari_aam.formats.headings import extra_columns
from napari_aam.formats.measurement_columns import measured_columns
from napari_aam.formats.morphometrics import ComparableShapes
from napari_aam.formats.spreadsheet import write_rows
from napari_aam.model.procrustes import align_shapes


def write(export: Export) -> dict[Path, str]:
    """Centroid size, aligned coordinates with y up, and scores on their principal components."""
    shapes = ComparableShapes(export)
    rows = shapes.usable_rows()
    points, scales = shapes.xy[rows], shapes.scales
    sizes = np.linalg.norm(points - points.mean(axis=1, keepdims=True), axis=(1, 2))
    if not sizes.all():
        raise ValueError(f"All the landmarks of {export.titles[rows[sizes.argmin()]]} are at one place.")
    aligned = align_shapes(points)[0].reshape(len(rows), -1)
    left, spread, right = np.linalg.svd(aligned - aligned.mean(axis=0), full_matrices=False)
    # A component's sign is arbitrary; this one is the same on every machine.
    signs = np.sign(right[np.arange(len(right)), abs(right).argmax(axis=1)])
    scores = (left * spread * signs)[:, spread > 1e-9]
    if unscaled := int(np.isnan(scales[rows]).sum()):
        export.notes.append(f"{unscaled} of the objects have no scale, so their size is in pixels alone.")
    own = ("scale", "unit", "object", "failed")
    columns = {name: values for name, values in extra_columns(export, ()).items() if name not in own}
    columns = export.object_column | columns | measured_columns(export)
    if export.mirror_images and export.reflect:
        columns["mirrored"] = shapes.reflected.tolist()
    header = [
        *("image", *columns, "centroid_size", "unit", "centroid_size_pixels"),
        *(f"{name}_{axis}" for name in export.scheme.names for axis in "xy"),
        *(f"PC{number + 1}" for number in range(scores.shape[1])),
    ]
    body = (
        [
            export.paths[row],
            *(values[row] for values in columns.values()),
            size * scales[row].item(),
            shapes.unit if scales[row] > 0 else None,
            size,
            *rest,
        ]
        for row, size, rest in zip(rows, sizes.tolist(), np.hstack([aligned, scores]).tolist(), strict=True)
    )
    return {export.path: write_rows([header, *body])}


FORMAT = Format(
    "procrustes",
    "Procrustes table",
    (".csv",),
    writer=Writer(
        write,
        holds=("names", "gaps", "columns", "measurements"),
        purpose="aligned shapes, centroid size and shape scores",
        file_name="procrustes.csv",
        menu_rank=20,
        uses_scale=True,
    ),
)
