"""Writing labels as annotation files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from napari_aam.core.files import PathLike, replacing_all, writing_to
from napari_aam.core.labels import Labels
from napari_aam.core.progress import report
from napari_aam.core.words import listing, plural
from napari_aam.formats.earlier_exports import RECORD, EarlierExports
from napari_aam.formats.export import Export
from napari_aam.formats.raw_labels import numbered
from napari_aam.formats.registry import WRITERS, format_to_write


def write_landmarks(
    labels: Labels, path: PathLike, format: str | None = None, *, overwrite: bool = True, reflect: bool = True
) -> tuple[str, ...]:
    """Write labels as an annotation file, or as a folder of them.

    Nothing is written until every file is ready, and no file is ever left half written. If an earlier export
    to the same folder had files for objects that are now gone, ".old" is added to their names.

    Parameters
    ----------
    labels : Labels
        The objects to write. Their images must be files, not arrays.
    path : path-like
        The file to write, or the folder for a format that has a file for each object.
    format : str, optional
        The format's name, such as "tps" or "procrustes". By default the suffix of `path` decides, and a
        path with no suffix is a folder of .pts files.
    overwrite : bool, default True
        Whether existing files may be replaced.
    reflect : bool, default True
        Whether the formats for statistics (TPS, MorphoJ, Procrustes and geomorph) reflect the objects that
        are mirror images of the others. False keeps the points of a TPS file on their images in tpsDig.

    Returns
    -------
    tuple of str
        A sentence for each thing that the format could not hold, or that was changed to suit it.

    Raises
    ------
    ValueError
        If the format is unknown, there are no landmarks, or the format needs something that the labels
        lack, such as the size of an image.
    FileExistsError
        If a file exists and `overwrite` is False.
    OSError
        If a file cannot be written.

    Examples
    --------
    >>> labels = aam.read_landmarks("wings/train")
    >>> aam.write_landmarks(labels, "wings.json")
    ()
    """
    prepared = prepare_export(labels, Path(path), format, reflect=reflect)
    prepared.write(overwrite)
    return prepared.notes


@dataclass(frozen=True)
class PreparedExport:
    """The contents of an export's files, and notes on what they could not hold.

    The `outdated` files of an earlier export are renamed. The `records` are our own hidden files.
    """

    contents: dict[Path, bytes | Callable[[], bytes]]
    notes: tuple[str, ...]
    mirror_images: int = 0
    unscaled: int = 0  # Objects that have no scale, in a format that uses one.
    outdated: tuple[Path, ...] = ()
    records: dict[Path, bytes] = field(default_factory=dict)

    def existing(self) -> list[Path]:
        """The files that writing would replace or rename."""
        return [file for file in (*self.contents, *self.outdated) if file.exists()]

    def write(self, overwrite: bool) -> None:
        if not overwrite and (taken := self.existing()):
            raise FileExistsError(f"This would replace {listing([str(file) for file in taken], 3)}.")
        report("Writing")  # The last chance to cancel.
        # Every file is written in full before the first takes its place, so a full disk spoils none.
        with replacing_all() as open_draft:
            for file, content in (self.contents | self.records).items():
                with writing_to(file):
                    file.parent.mkdir(parents=True, exist_ok=True)
                with open_draft(file) as stream:
                    stream.write(content if isinstance(content, bytes) else content())
        for file in self.outdated:
            with writing_to(file):
                file.replace(file.with_name(f"{file.name}.old"))


def prepare_export(
    labels: Labels, path: Path, format: str | None = None, *, reflect: bool = True, partial: bool = False
) -> PreparedExport:
    """Encode `labels` in memory, so that losses can be shown before anything is written.

    `partial` labels add to those in a folder, whose files for other images therefore stay.
    """
    chosen = format_to_write(path, format)
    writer = WRITERS[chosen.name]
    path = path.parent if path.name == writer.index_file else path
    if not len(labels) or not labels.names:
        raise ValueError("There are no landmarks to write.")
    export = Export(labels, path, chosen.is_folder(path), reflect)
    if not (writer.uses_scale or writer.scheme_only):
        export.state_aspects()
    try:
        "\n".join(export.paths).encode()  # JSON would escape such a name, and be unreadable.
        written = writer.write(export).items()
        contents = {file: one.encode() if isinstance(one, str) else one for file, one in written}
    except UnicodeEncodeError as error:
        around = error.object[max(error.start - 30, 0) : error.end + 15]
        raise ValueError(f"A name is not valid Unicode, in {around!a}. Rename it.") from error
    notes = [*export.notes, *_losses(export, chosen.title, writer.holds)]
    unscaled = sum(not scale for scale, _ in export.scales) if writer.uses_scale else 0
    if not export.is_folder:
        return PreparedExport(contents, tuple(notes), export.mirror_images, unscaled)
    earlier = EarlierExports(path, contents, export.files, partial)
    if earlier.outdated:
        names = listing([file.name for file in earlier.outdated], 3)
        notes.append(f"These files of an earlier export are out of date, and now end in .old: {names}.")
    if earlier.others and chosen.file_each:
        others = f"{plural(len(earlier.others), 'file')} ({listing(earlier.others, 3)})"
        notes.append(f"The folder also holds {others} that this export leaves as they are.")
    records = {path / RECORD: earlier.record}
    return PreparedExport(
        contents, tuple(notes), export.mirror_images, unscaled, tuple(earlier.outdated), records
    )


def _losses(export: Export, title: str, holds: tuple[str, ...]) -> list[str]:
    """Sentences on what the labels have and a format that `holds` only some things cannot keep."""
    scheme, notes = export.scheme, []
    present = {
        "names": ("the landmarks' names", scheme.names != numbered(len(scheme)).names),
        "edges": ("the edges", scheme.edges),
        "pairs": ("the left-right pairs", scheme.pairs),
        "curves": ("which points form curves", scheme.curves),
        "measurements": ("the measurements", scheme.measurements),
    }
    lost = [words for part, (words, there) in present.items() if there and part not in holds]
    if "columns" not in holds:
        kept = ("frame", "status", "failed", *holds)
        columns = [name for name, values in export.columns.items() if name not in kept and any(values)]
        lost += [f"the column{'s' * (len(columns) > 1)} {listing(columns)}"] if columns else []
        unchecked = sum(status not in (None, "confirmed") for status in export.labels.column("status"))
        if unchecked:
            notes.append(f"{title} cannot say which {unchecked} of the objects nobody has confirmed.")
        if "failed" in export.faults and "failed" not in holds:
            failed = [name for name, one in zip(export.titles, export.faults, strict=True) if one == "failed"]
            notes.append(f"{title} cannot mark the fits that probably failed: {listing(failed)}.")
    if lost:
        notes.append(f"{title} cannot hold {', '.join(lost)}.")
    unused = [scheme.names[at] for at in np.flatnonzero(np.isnan(export.xy).all(axis=(0, 2)))]
    if unused and "gaps" not in holds:
        notes.append(f"{title} cannot hold landmarks that are missing everywhere: {listing(unused)}.")
    return notes
