"""Labels as annotation files."""

import csv
import io
import os
from pathlib import Path

import numpy as np

from napari_aam.core.files import PathLike, replacing
from napari_aam.core.labels import Labels
from napari_aam.images.reading import image_info


def write_landmarks(labels: Labels, path: PathLike, format: str | None = None) -> tuple[str, ...]:
    """Write `labels`, and return a sentence for each thing that the format could not hold."""
    path = Path(path)
    format = format or path.suffix.lower().lstrip(".") or "pts"
    names = [Path(os.path.relpath(image, path.parent)).as_posix() for image in labels.images]
    text = io.StringIO()
    if format == "pts":
        path.mkdir(exist_ok=True)
        for image, shape in zip(labels.images, labels.shapes + 1, strict=True):
            points = "".join(f"{x} {y}\n" for y, x in shape)
            with replacing(path / f"{Path(image).stem}.pts") as stream:
                stream.write(f"version: 1\nn_points: {len(shape)}\n{{\n{points}}}\n".encode())
        return ()
    if format == "tps":
        for image, name, shape in zip(labels.images, names, labels.shapes, strict=True):
            height = image_info(image).size[0]
            points = "".join("-1 -1\n" if np.isnan(x) else f"{x} {height - y}\n" for y, x in shape)
            text.write(f"LM={len(shape)}\n{points}IMAGE={name}\nID={Path(name).stem}\n")
    elif format == "csv":
        table = csv.writer(text)
        table.writerow(["image", *labels.columns, *(f"{n}_{axis}" for n in labels.names for axis in "xy")])
        for name, shape, *known in zip(names, labels.shapes, *labels.columns.values(), strict=True):
            table.writerow([name, *known, *shape[:, ::-1].ravel()])
    else:
        raise ValueError(f"There is no format named {format!r}.")
    with replacing(path) as stream:
        stream.write(text.getvalue().encode())
    return ()
