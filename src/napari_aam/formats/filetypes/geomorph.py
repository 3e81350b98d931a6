"""A folder with all that geomorph needs, and an R script that reads and aligns it. It is only written."""

from collections.abc import Sequence
from pathlib import Path

from napari_aam.core.curves import sliders
from napari_aam.formats.export import Export
from napari_aam.formats.format import EVERYTHING, Format, Writer
from napari_aam.formats.headings import extra_columns
from napari_aam.formats.measurement_columns import measured_columns
from napari_aam.formats.morphometrics import ComparableShapes
from napari_aam.formats.spreadsheet import write_rows
from napari_aam.formats.tps_writing import tps_text

# The script is the same for every export. Names reach R only as data, so none can run as code.
_SCRIPT = """\
# Reads the files in this folder, and aligns the specimens. Run it from here, with `Rscript analysis.R`,
# or from anywhere in R, with source("path/to/analysis.R", chdir = TRUE).
library(geomorph)

# Text that a spreadsheet would run as a formula has an apostrophe before it.
read_text <- function(file) {
  table <- read.csv(file, colClasses = "character", na.strings = "", check.names = FALSE, encoding = "UTF-8")
  table[] <- lapply(table, sub, pattern = "^'(?='*[-=+@\\\\t\\\\r])", replacement = "", perl = TRUE)
  table
}
read_indices <- function(file) {
  table <- read.csv(file)
  if (nrow(table)) as.matrix(table)
}

specimens <- read_text("specimens.csv")
specimens$reflected <- as.logical(specimens$reflected)
# Any measurements are the columns after left_out.
numbers <- names(specimens) %in% c("score", "corrections", "scale") |
  seq_along(specimens) > match("left_out", names(specimens))
specimens[numbers] <- lapply(specimens[numbers], type.convert, as.is = TRUE)
sliders <- read_indices("sliders.csv")
links <- read_indices("links.csv") # For plotAllSpecimens and plotRefToTarget.
pairs <- read_indices("pairs.csv") # For bilat.symmetry(land.pairs = pairs).

# Missing points are NA in the file, so a negative value is a real one.
coords <- readland.tps("landmarks.tps", specID = "ID", negNA = FALSE, readcurves = TRUE, warnmsg = FALSE)
dimnames(coords) <- list(read_text("landmarks.csv")$name, c("x", "y"), specimens$id)

# To keep the specimens that only lack some landmarks, see ?estimate.missing.
used <- is.na(specimens$left_out)
if (!all(used)) print(specimens[!used, c("id", "left_out")])
coords <- coords[, , used, drop = FALSE]
specimens <- specimens[used, ]

gpa <- gpagen(coords, curves = sliders, print.progress = FALSE)
print(gpa)
if (interactive()) plotAllSpecimens(gpa$coords, links = links)
"""
_FILES = (
    *("analysis.R", "landmarks.tps", "specimens.csv", "landmarks.csv"),
    *("sliders.csv", "links.csv", "pairs.csv"),
)
_OWN_COLUMNS = ("id", "object", "scale", "unit", "reflected", "left_out")


def write(export: Export) -> dict[Path, str]:
    shapes, scheme = ComparableShapes(export), export.scheme
    usable = shapes.usable_rows()
    shapes.drop_partial_scales(usable)
    tables: list[list] = [
        _specimens(export, shapes, set(usable)),
        [["number", "name"], *enumerate(scheme.names, 1)],
        _from_one(("before", "slide", "after"), sliders(scheme.curves, scheme.names)),
        _from_one(("from", "to"), scheme.lines),
        _from_one(("left", "right"), scheme.pairs),
    ]
    texts = [_SCRIPT, tps_text(export, shapes, export.distinct_ids)]
    texts += [write_rows(table, marked=False) for table in tables]  # R would keep a byte-order mark.
    return {export.path / name: text for name, text in zip(_FILES, texts, strict=True)}


def _specimens(export: Export, shapes: ComparableShapes, usable: set[int]) -> list[list]:
    """A row for each record of the TPS file. `unit` is that of the coordinates as geomorph reads them."""
    columns, measured = extra_columns(export, ("reflected", "left_out")), measured_columns(export)
    columns = {name: values for name, values in columns.items() if name not in (*_OWN_COLUMNS, *measured)}
    header = ["id", "image", "object", *columns, "scale", "unit", "reflected", "left_out", *measured]
    body = [
        [
            *(export.distinct_ids[row], export.paths[row], export.objects[row]),
            *(values[row] for values in columns.values()),
            *(scale, shapes.unit if scale > 0 else "pixels", bool(shapes.reflected[row])),
            None if row in usable else export.faults[row] or "missing landmarks",
            *(values[row] for values in measured.values()),
        ]
        for row, scale in enumerate(shapes.scales.tolist())
    ]
    return [header, *body]


def _from_one(header: tuple[str, ...], rows: Sequence[Sequence[int]]) -> list:
    return [header, *([index + 1 for index in row] for row in rows)]


FORMAT = Format(
    "geomorph",
    "geomorph folder",
    (),
    writer=Writer(
        write,
        holds=(*EVERYTHING, "measurements"),
        purpose="TPS, sliders, links, pairs, specimens and an R script",
        file_name="geomorph",
        menu_rank=12,
        uses_scale=True,
        folder_files=_FILES,
    ),
)
