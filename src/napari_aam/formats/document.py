"""An annotation file as text, numbers, JSON, XML or an archive, with errors that give the line."""

import json
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.words import listing
from napari_aam.formats.options import Options
from napari_aam.formats.workbook import read_sheet

MOST_BYTES = 1 << 30
ZIP_SIGNATURE = b"PK\x03\x04"
MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "?", ".", "\u2014"})
NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?")
DECIMAL_COMMA = re.compile(r",\d\d?(?!\d)|,\d{4}")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_THOUSANDS_POINT = re.compile(r"\s*[1-9]\.\d{3}\s*")
# In JSON: a backslash, a whole surrogate pair, or (the group) half of one.
_ESCAPES = re.compile(r"\\(?i:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")


class Column(NamedTuple):
    """A table's column, with its first value, and the key of `options.ROLES` that it was taken for."""

    heading: str
    example: str
    role: str


class FormatError(ValueError):
    """A file that cannot be read, and where it goes wrong. For a table, other `columns` may mend it.

    `brief`, where there is one, is the message without the file's folder and without advice on options.
    """

    columns: tuple[Column, ...] = ()
    brief = ""


class Document:
    """An annotation file, decoded once for all the formats that try it.

    A workbook's `text` is that of one of its `sheets`. Any other file that is not text `is_binary`: its
    `text` is empty, and formats know it by its `signature`, the first bytes.

    `options` are what the user has said about reading it. `parsed` caches what formats share, such as the
    file's rows. `notes` collects remarks for the user, and `columns` what a table's columns were taken for.
    """

    def __init__(self, path: Path, options: Options | None = None) -> None:
        self.path, self.options = path, options or Options()
        self.parsed: dict[Any, Any] = {}
        self.notes: list[str] = []
        self.columns: tuple[Column, ...] = ()
        self.sheet: str | None = None
        self.sheets: list[str] = []
        if path.stat().st_size > MOST_BYTES:
            raise self.error(f"it is past the limit of {MOST_BYTES >> 30} GB. Split it")
        with path.open("rb") as stream:
            self.signature = stream.read(512)
        text = self._sheet_text() if self._is_workbook() else self._decoded()
        self.is_binary = text is None
        self.text = text or ""

    def _decoded(self) -> str | None:
        if b"\0\0\0\0" in self.signature:  # No need to decode the rest.
            return None
        # A byte order mark decides, or else the first of these that fits. Nothing is guessed from the words.
        from bs4 import UnicodeDammit  # Late, because it is slow to import.

        text = UnicodeDammit(
            self.path.read_bytes(), user_encodings=["utf-8", "cp1252", "latin-1"]
        ).unicode_markup
        if text is None or "\0" in text:
            return None
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def _is_workbook(self) -> bool:
        if not self.signature.startswith(ZIP_SIGNATURE):
            return False
        with self.archive() as archive:
            return "xl/workbook.xml" in archive.namelist()

    def _sheet_text(self) -> str:
        try:
            self.sheet, text, self.sheets = read_sheet(self.path, self.options.sheet)
        except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError, zlib.error) as error:
            raise self.error(f"this workbook cannot be read: {str(error).rstrip('.')}") from error
        if self.options.sheet is None and (others := [name for name in self.sheets if name != self.sheet]):
            self.notes.append(
                f"The sheet {self.sheet!r} was read, and not {listing([*map(repr, others)])} (see --sheet)."
            )
        return text

    def archive(self) -> ZipFile:
        """The file as a ZIP archive, to be closed by the caller. The limit on size holds for its content."""
        try:
            archive = ZipFile(self.path)
        except BadZipFile:
            raise self.error("it is a damaged ZIP archive or workbook, perhaps cut short") from None
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            archive.close()
            raise self.error(f"unpacked, it is past the limit of {MOST_BYTES >> 30} GB. Split it")
        return archive

    def error(self, message: str, line: int | None = None, advice: str = "") -> FormatError:
        """An error to raise, which names the file and the line. `advice` is a sentence on options to give."""
        place = f", {'row' if self.sheet else 'line'} {line}" if line else ""
        error = FormatError(f"{self.path}{place}: {message}. {advice}".rstrip())
        error.columns, error.brief = self.columns, f"{self.path.name}{place}: {message}."
        return error

    def error_3d(self, line: int | None = None) -> FormatError:
        return self.error("these landmarks are 3-D, and only 2-D ones can go on an image", line)

    def starts_with(self, pattern: str) -> bool:
        """Whether a line near the top begins with `pattern`, in either case."""
        return bool(re.search(rf"(?im)^[ \t\"]*(?:{pattern})", self.text[:20_000]))

    def lines(self) -> list[tuple[int, str]]:
        """Each line that is neither blank nor a comment, with its number."""
        lines = enumerate((line.strip() for line in self.text.split("\n")), 1)
        return [(number, line) for number, line in lines if line and not line.startswith(("#", "//"))]

    def numbers(self, cells: Sequence[str], line_of: Callable[[int], int] | None = None) -> Array:
        """`cells` as floats, NaN where missing. `line_of` gives a cell's line, for errors.

        The cells are parsed together, because they share one decimal mark.
        """

        def fault(index: int, message: str) -> FormatError:
            if line_of:
                return self.error(f"{cells[index][:40]!r} {message}", line_of(index))
            found = re.search(rf"(?<![\w.]){re.escape(cells[index])}(?![\w.])", self.text)
            line = self.text.count("\n", 0, found.start()) + 1 if found else None
            return self.error(f"{cells[index][:40]!r} {message}", line)

        try:
            values = np.array(cells, float)
        except ValueError:
            try:
                values = np.array([cell if cell and cell != "NA" else "nan" for cell in cells], float)
            except ValueError:
                values = _parse_localised(cells, fault)
        if np.isinf(values).any():
            raise fault(int(np.isinf(values).argmax()), "is not a finite number")
        if (suspect := suspected_thousands(values)) is not None and _THOUSANDS_POINT.fullmatch(
            cells[suspect]
        ):
            raise fault(suspect, "may mark thousands, as the other numbers are whole. Save it with no marks")
        return values

    def pairs(self, cells: Sequence[str], line_of: Callable[[int], int] | None = None) -> Array:
        """`cells` that alternate between the two axes, as (points, 2)."""
        points = self.numbers(cells, line_of).reshape(-1, 2)
        if (halves := np.isnan(points[:, 0]) != np.isnan(points[:, 1])).any():
            line = line_of(2 * int(halves.argmax())) if line_of else None
            raise self.error("a point has only one of its two coordinates", line)
        return points

    @property
    def json(self) -> dict[str, Any]:
        """The top-level object, or an empty one if the file is something else."""
        return self.json_value if isinstance(self.json_value, dict) else {}

    @cached_property
    def json_value(self) -> Any:
        """The file as JSON, or None if it is something else."""
        if self.is_binary or not (
            self.path.suffix.lower().endswith("json") or re.match(r'\s*(\[\s*)?\{\s*"', self.text)
        ):
            return None
        if half := next((found for found in _ESCAPES.finditer(self.text) if found[1]), None):
            line = self.text.count("\n", 0, half.start()) + 1
            raise self.error(f"{half[0]} is half of a character, so that name is damaged", line)
        try:
            return json.loads(self.text)
        except json.JSONDecodeError as error:
            raise self.error(f"this is not valid JSON ({error.msg})", error.lineno) from None
        except (RecursionError, ValueError):
            raise self.error("it is nested too deeply, or has a number of thousands of digits") from None

    def walk_xml(
        self,
        start: Callable[[str, dict[str, str]], None],
        end: Callable[[str], None] | None = None,
        text: Callable[[str], None] | None = None,
    ) -> None:
        """Call the handlers in document order. No tree is built and no entity is expanded."""

        def refuse(*_: Any) -> None:
            raise ValueError("it declares XML entities or defaults, which are never expanded")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
        parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
        body = re.sub(r"\A(\s*)<\?xml .*?\?>", r"\1", self.text[:1000]) + self.text[1000:]
        try:
            # dlib does not escape the ampersands in file names.
            parser.Parse(_BARE_AMPERSAND.sub("&amp;", body), True)
        except expat.ExpatError as error:
            raise self.error(
                f"this is not valid XML ({expat.ErrorString(error.code)})", error.lineno
            ) from None
        except KeyError as error:
            raise self.error(f"the attribute {error} is missing", parser.CurrentLineNumber) from None
        except ValueError as error:
            raise self.error(str(error), parser.CurrentLineNumber) from None


def fields(line: str) -> list[str]:
    """Split a line at blanks and semicolons or, if it has none, at commas."""
    parts = [part for word in line.replace(";", " ").split() if (part := word.strip(',"'))]
    return parts[0].split(",") if len(parts) == 1 else parts


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.strip()))


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or a word for a missing one."""
    return is_number(cell) or cell.strip().lower() in MISSING


def suspected_thousands(values: Array) -> int | None:
    """The index of a number such as 1.046 among whole numbers, where it may mean 1046."""
    if (values[:1000] % 1 * (values[:1000] >= 10) > 0).any():
        return None
    broken = values % 1 > 0
    if not broken.any() or values[broken].max() >= 10 or not (values >= 100).any():
        return None
    return int(broken.argmax())


def _parse_localised(cells: Sequence[str], fault: Callable[[int, str], FormatError]) -> Array:
    """Parse numbers that have decimal commas, thousands separators, or words for missing values."""
    text = "\0".join(cells)
    if "." not in text and DECIMAL_COMMA.search(text):
        with suppress(ValueError):
            return np.array([cell or "nan" for cell in text.replace(",", ".").split("\0")], float)
    cells = [cell.strip().lstrip("'") for cell in normalize("NFKC", text).replace("\u2212", "-").split("\0")]
    cells = ["nan" if cell.lower() in MISSING else cell for cell in cells]
    commas = [index for index, cell in enumerate(cells) if "," in cell]
    decimal_comma = any(
        cells[index].rfind(",") > cells[index].rfind(".") and not _THOUSANDS.fullmatch(cells[index])
        for index in commas
    )
    if commas and not decimal_comma and not any("." in cell for cell in cells):
        # No image is 100,000 pixels wide, and thousands would be marked in every number that has them.
        decimal_comma = any(cells[index].index(",") > 2 for index in commas) or any(
            cell.isdecimal() and len(cell) > 3 for cell in cells
        )
        if not decimal_comma:
            raise fault(commas[0], "may have a decimal comma or mark thousands. Save it with decimal points")
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        if decimal_comma:
            plain = re.sub(r"\.(?=\d{3},)", "", cell).replace(",", ".")
            if "," not in cell and re.fullmatch(r"[1-9]\d?\.\d{3}", cell):
                raise fault(index, "may mark thousands, as other numbers here have decimal commas")
        else:
            plain = re.sub(r",(?=\d{3}(\.|$))", "", cell) if commas else cell
        try:
            values[index] = float(re.sub(r"(?<=\d)[ '](?=\d{3}(\.|$))", "", plain))
        except ValueError:
            raise fault(index, "is not a number") from None
    return values
