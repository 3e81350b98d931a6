"""What a module of `filetypes` declares about its format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from napari_aam.formats.document import Document
from napari_aam.formats.export import Content, Export
from napari_aam.formats.raw_labels import RawLabels
from napari_aam.formats.workbook import WORKBOOK_SUFFIXES

EVERYTHING = ("names", "edges", "pairs", "curves", "gaps", "columns")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)


@dataclass(frozen=True)
class Reader:
    """How a format is recognised and parsed."""

    recognises: Callable[[Document], bool]
    read: Callable[[Document], list[RawLabels]]
    is_table: bool = False  # Delimited text, so never tried on JSON or XML.
    is_binary: bool = False  # It is tried on binary files, and on no others.
    own_suffix: str | None = None  # A suffix that no other kind of annotation file has.
    uses_base: bool = False  # The file does not say whether it counts from 0 or from 1.
    imported_unasked: bool = False  # A new project imports the files with `own_suffix` in its folder.
    index_suffixes: tuple[str, ...] = ()  # In a folder, a file with one of these stands for all the others.


@dataclass(frozen=True)
class Writer:
    """How a format is written, and how the Export dialog offers it."""

    write: Callable[[Export], Mapping[Path, Content]]
    # What the file keeps: entries of EVERYTHING ("gaps" are missing landmarks), names of single columns, or
    # "measurements".
    holds: tuple[str, ...]
    purpose: str
    file_name: str  # The name that the dialog suggests.
    menu_rank: int = 100  # Lower ranks come first in the dialog.
    default_for: tuple[str, ...] = ()  # Suffixes that choose this format; "" is a folder.
    uses_scale: bool = False  # Sizes are analysed from it, so objects should have a scale.
    scheme_only: bool = False  # It is made from the scheme's curves, and holds no points.
    # The fixed names of its files, if it writes a folder. With `suffixes`, it may be one file instead.
    folder_files: tuple[str, ...] = ()
    index_file: str | None = None  # Naming this file names its folder.


@dataclass(frozen=True)
class Format:
    """An annotation format. `name` is what users type, and `title` what they read in messages."""

    name: str
    title: str
    suffixes: tuple[str, ...]
    reader: Reader | None = None
    writer: Writer | None = None
    file_each: bool = False  # There is a file for each object or image.

    @property
    def may_be_folder(self) -> bool:
        return self.file_each or bool(self.writer and self.writer.folder_files)

    def is_folder(self, path: Path) -> bool:
        """Whether writing to `path` fills a folder. Raises IsADirectoryError if it is one and cannot be."""
        if path.is_dir() and not self.may_be_folder:
            raise IsADirectoryError(f"{path} is a folder, and {self.title} is one file. Name the file.")
        return path.is_dir() or (self.may_be_folder and path.suffix.lower() not in self.suffixes[:1])
