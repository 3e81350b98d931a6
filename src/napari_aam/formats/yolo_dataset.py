"""A YOLO set's data.yaml: what it says of the keypoints, and where the label files and images are."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from napari_aam.core.scheme import Scheme
from napari_aam.formats.document import Document, FormatError
from napari_aam.formats.matching import SUFFIXES
from napari_aam.formats.raw_labels import numbered
from napari_aam.images.listing import list_files

YAML_SUFFIXES = (".yaml", ".yml")
_MOST_CHARACTERS = 1_000_000
_MOST_KEYPOINTS = 25_000
_FOLDERS_ABOVE = 4


def describes_keypoints(document: Document) -> bool:
    is_yaml = document.path.suffix.lower() in YAML_SUFFIXES
    return is_yaml and bool(re.search(r"kpt_shape[\"']?\s*:", document.text))


@dataclass(frozen=True)
class YoloDataset:
    """Each object has `count` keypoints of `numbers` numbers. `settings` are all the file's, as text."""

    path: Path
    count: int
    numbers: int
    settings: dict[str, Any]

    @classmethod
    def read(cls, document: Document) -> "YoloDataset":
        if len(document.text) > _MOST_CHARACTERS:
            raise document.error(f"it is past the limit of {_MOST_CHARACTERS:,} characters")
        try:
            # This loader makes only text, lists and mappings. The key "download" holds code, and is unused.
            settings = yaml.load(document.text, yaml.BaseLoader)
            count, numbers = map(int, settings["kpt_shape"])
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            raise document.error(f"this is not valid YAML ({error.problem})", line) from None
        except (KeyError, RecursionError, TypeError, ValueError, yaml.YAMLError):
            raise document.error("it needs a line such as kpt_shape: [17, 3]") from None
        if numbers not in (2, 3) or not 0 < count <= _MOST_KEYPOINTS:
            raise document.error(f"kpt_shape must be up to {_MOST_KEYPOINTS:,} keypoints, then 2 or 3")
        return cls(document.path, count, numbers, settings)

    def class_name(self, number: int) -> str:
        name = _entry(self.settings.get("names"), number)
        return name if isinstance(name, str) else f"class {number}"

    def scheme(self, number: int) -> Scheme:
        """The landmarks of a class. "edges" and "curves" are our own keys, which YOLO passes over."""
        names: Any = self.settings.get("kpt_names")
        if not _are_texts(names):
            names = _entry(names, number) or (isinstance(names, dict) and names.get(self.class_name(number)))
        is_named = _are_texts(names) and len(set(names)) == len(names) == self.count
        flips = [*map(int, self.settings.get("flip_idx") or ())]
        pairs = [(a, b) for a, b in enumerate(flips) if a < b < len(flips) == self.count and flips[b] == a]
        edges, curves = (self.settings.get(key) or () for key in ("edges", "curves"))
        if sum(map(len, (*edges, *curves))) > _MOST_CHARACTERS:  # Aliases can repeat a list many times.
            raise ValueError("its edges and curves are too many")
        return Scheme(names if is_named else numbered(self.count).names, edges, tuple(pairs), curves)

    def label_files(self) -> list[Path]:
        """The label files of all splits. If the paths are another computer's, those below the file."""
        home, stated = self.path.parent, self.settings.get("path")
        roots = [home / stated, home, home / Path(stated).name] if isinstance(stated, str) else [home]
        files: list[Path] = []
        for split in ("train", "val", "test"):
            entries: Any = self.settings.get(split)
            for entry in entries if _are_texts(entries) else [entries] if isinstance(entries, str) else ():
                # Roboflow writes ../train/images for a folder that is beside the file.
                places = [root / name for name in (entry.removeprefix("../"), entry) for root in roots]
                files += next(filter(None, map(_labels_of, places)), [])
        if not files:
            files = [one for one in list_files(home, {".txt"}) if "labels" in one.relative_to(home).parts]
        return [one for one in dict.fromkeys(files) if one.name != "classes.txt"]


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(one, str) for one in value)


def _entry(entries: Any, number: int) -> Any:
    """Classes are given as a list, or as a mapping from their numbers."""
    if isinstance(entries, list):
        return entries[number] if number < len(entries) else None
    return entries.get(str(number)) if isinstance(entries, dict) else None


def _swapped(folder: Path, old: str, new: str) -> Path:
    """`folder` with its last part called `old` renamed, which is how YOLO pairs images with labels."""
    parts = list(Path(os.path.abspath(folder)).parts)  # noqa: PTH100, since links must stay
    if old in parts:
        parts[-1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _labels_of(images: Path) -> list[Path]:
    """The label files for a folder of images, or for a text file that lists images."""
    if images.suffix == ".txt" and images.is_file():
        listed = [images.parent / line for _, line in Document(images).lines()]
        files = [_swapped(image.parent, "images", "labels") / f"{image.stem}.txt" for image in listed]
        return [file for file in files if file.is_file()]
    folder = _swapped(images, "images", "labels")
    return list_files(folder, {".txt"}) if folder.is_dir() else []


def images_of_labels(label_files: list[Path], start: Path) -> list[str]:
    """The image of each label file, as a path from the folder `start`. Its suffix is not known."""
    folders = {}
    for labels in {file.parent for file in label_files}:
        images = _swapped(labels, "labels", "images")
        folders[labels] = Path(os.path.relpath(images if images.is_dir() else labels, start))
    # The end of a stem such as a.png would be taken for the suffix, so it is doubled.
    stems = [
        re.sub(r"\.\w+$", lambda end: end[0] * (1 + (end[0].lower() in SUFFIXES)), f.stem)
        for f in label_files
    ]
    return [(folders[file.parent] / stem).as_posix() for file, stem in zip(label_files, stems, strict=True)]


def dataset_above(label_file: Path) -> YoloDataset | None:
    """The nearest data.yaml, under any name, in the folders above a label file."""
    for folder in label_file.absolute().parents[:_FOLDERS_ABOVE]:
        with suppress(OSError):
            for file in _yaml_files(folder, folder.stat().st_mtime_ns):
                if dataset := _dataset_in(file, file.stat().st_mtime_ns):
                    return dataset
    return None


# Each of a set's label files asks for these. The time of the last change keeps the answers fresh.
@lru_cache(maxsize=64)
def _yaml_files(folder: Path, _changed: int) -> list[Path]:
    return sorted(list_files(folder, YAML_SUFFIXES, nested=False), key=lambda file: file.stem != "data")


@lru_cache(maxsize=16)
def _dataset_in(file: Path, _changed: int) -> YoloDataset | None:
    try:
        document = Document(file)
    except FormatError:
        return None
    return YoloDataset.read(document) if describes_keypoints(document) else None
