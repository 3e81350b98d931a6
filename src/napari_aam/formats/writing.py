"""Labels as annotation files."""

from pathlib import Path

import numpy as np

from napari_aam.core.files import PathLike, replacing
from napari_aam.core.labels import Labels
from napari_aam.core.progress import report
from napari_aam.formats.export import Export
from napari_aam.formats.sheet import listing, numbered
from napari_aam.formats.table import Format, format_for, format_named


def write_landmarks(
    labels: Labels, path: PathLike, format: str | None = None, *, overwrite: bool = True
) -> tuple[str, ...]:
    """Write `labels`, and return a sentence for each thing that the format could not hold.

    `format` is a key of `FORMATS`; left out, the suffix decides, and a path with none is a folder of
    .pts files. Nothing is written until everything is ready, and no file is ever left half written.
    """
    path = Path(path)
    chosen = format_named(format, "write") if format else format_for(path)
    assert chosen.write
    if not len(labels):
        raise ValueError("There are no labels to write.")
    export = Export(labels, path)
    contents = {file: text.encode() for file, text in chosen.write(export).items()}
    if not overwrite and (taken := [str(file) for file in contents if file.exists()]):
        raise FileExistsError(f"This would replace {listing(taken, 3)}.")
    report("Writing")  # The last chance to cancel: a folder must not be left half old and half new.
    for file, content in contents.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as stream:
            stream.write(content)
    return (*export.notes, *losses(export, chosen))


def losses(export: Export, format: Format) -> list[str]:
    """What `format` has no place for."""
    scheme, notes = export.scheme, []
    present = {
        "names": ("the landmarks' names", scheme.names != numbered(len(scheme)).names),
        "edges": ("the edges", scheme.edges),
        "pairs": ("the left-right pairs", scheme.pairs),
        "curves": ("which points form curves", scheme.curves),
    }
    lost = [words for part, (words, there) in present.items() if there and part not in format.holds]
    if "columns" not in format.holds:
        kept = ("frame", "status", *format.holds)
        lost += [f"the {name}" for name, values in export.columns.items() if name not in kept and any(values)]
        unchecked = sum(status not in (None, "confirmed") for status in export.labels.column("status"))
        if unchecked:
            notes.append(f"{format.title} cannot say which {unchecked} of the objects nobody has confirmed.")
    if lost:
        notes.append(f"{format.title} cannot hold {', '.join(lost)}.")
    unused = [scheme.names[at] for at in np.flatnonzero(np.isnan(export.xy).all(axis=(0, 2)))]
    if unused and "gaps" not in format.holds:
        notes.append(f"{format.title} cannot hold landmarks that are missing everywhere: {listing(unused)}.")
    return notes
