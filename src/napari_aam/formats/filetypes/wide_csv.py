"""A row for each object, with two columns for each landmark. MorphoJ's text files are such tables."""

from itertools import chain
from pathlib import Path

from napari_aam.formats.axis_columns import named_pairs
from napari_aam.formats.document import Document, is_number
from napari_aam.formats.export import Export
from napari_aam.formats.format import TABLE_SUFFIXES, Format, Reader, Writer
from napari_aam.formats.headings import ORIGIN, TOP_LEFT, extra_columns
from napari_aam.formats.measurement_columns import measured_columns
from napari_aam.formats.raw_labels import RawLabels
from napari_aam.formats.spreadsheet import DelimitedText, Table, write_rows
from napari_aam.formats.tables import read_table


def recognises(document: Document) -> bool:
    return _layout(DelimitedText.of(document), least_numbers=4) is not None


def read(document: Document) -> list[RawLabels]:
    delimited = DelimitedText.of(document)
    if (layout := _layout(delimited, 4) or _layout(delimited, 2)) is None:
        raise document.error("no columns of x and y were found")
    return read_table(Table(delimited, *layout))


def _layout(delimited: DelimitedText, least_numbers: int) -> tuple[int, list[str]] | None:
    """The first row of data, and the header: blank if there is none."""
    for at, row in enumerate(delimited.head):
        numbers = sum(map(is_number, row))
        if 2 * numbers < len(row) and named_pairs(row):
            return at + 1, row
        if numbers >= least_numbers:
            at = delimited.first_of_run(at)
            above = delimited.head[at - 1] if at else []
            headed = len(row) - 1 <= len(above) <= 2 * sum(map(bool, above))
            return at, above if headed else [""] * max(map(len, delimited.head[at:]))
    return None


def write(export: Export) -> dict[Path, str]:
    columns = export.object_column | extra_columns(export, ("x", "y", "z", *export.object_column))
    columns |= measured_columns(export)
    # Information such as box_x and box_y must not be read back as a landmark.
    paired = {at for axes in named_pairs(list(columns)).values() for at in axes.values()}
    columns = {f"{name} info" if at in paired else name: columns[name] for at, name in enumerate(columns)}
    header = ["image", *columns, ORIGIN, *(f"{name}_{axis}" for name in export.scheme.names for axis in "xy")]
    rows = zip(export.xy.reshape(len(export), -1), export.paths, *columns.values(), strict=True)
    body = ([*known, TOP_LEFT, *points.tolist()] for points, *known in rows)
    return {export.path: write_rows(chain([header], body))}


FORMAT = Format(
    "csv",
    "Wide CSV",
    TABLE_SUFFIXES,
    Reader(recognises, read, is_table=True),
    Writer(
        write,
        holds=("names", "gaps", "columns", "measurements"),
        purpose="a row for each object; for R, Python and spreadsheets",
        file_name="landmarks.csv",
        menu_rank=5,
        default_for=(".csv",),
    ),
)
