"""A versioned zip of arrays and JSON, which holds a tree of dataclasses. Never pickle."""

import dataclasses
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike, replacing

MOST_BYTES = 4 << 30
MOST_INDEX_BYTES = 16 << 20
_INDEX = "index.json"

Root = TypeVar("Root")
_hints_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def write_archive(path: PathLike, root: Any, version: int) -> None:
    """Store a dataclass whose fields are arrays, JSON values, tuples or further such dataclasses."""
    arrays: list[Array] = []

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"array": f"{len(arrays) - 1}.npy"}
        if dataclasses.is_dataclass(value):
            fields = {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
            return {"type": type(value).__name__, "fields": fields}
        if isinstance(value, tuple | list):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    index = json.dumps({"version": version, **encode(root)}, indent=1)
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(_INDEX, index)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


def read_archive(path: PathLike, root: type[Root], parts: Iterable[type], version: int) -> Root:
    """Rebuild what `write_archive` stored, making no class but `root` and `parts`."""
    classes = {part.__name__: part for part in (root, *parts)}

    def decode(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(decode(item) for item in value)
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return _read_array(archive, value["array"])
        made, fields = classes[value["type"]], {name: decode(item) for name, item in value["fields"].items()}
        for name, field in fields.items():
            if not _is_a(field, _hints_of(made)[name]):
                raise ValueError(f"its {made.__name__}.{name} is of the wrong kind")
        return made(**fields)

    with Path(path).open("rb") as stream:
        try:
            archive = zipfile.ZipFile(stream)
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > MOST_BYTES or archive.getinfo(_INDEX).file_size > MOST_INDEX_BYTES:
                raise ValueError(f"it is past the limit of {MOST_BYTES >> 30} GB, or 16 MB of index")
            index = json.loads(archive.read(_INDEX))
            if index["type"] != root.__name__:
                raise ValueError(f"it holds a {index['type']}")
            if index["version"] <= version:
                return decode(index)
        except (
            zipfile.BadZipFile,
            zlib.error,
            ArithmeticError,
            AttributeError,
            EOFError,
            LookupError,
            OSError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(f"{path} is damaged, or is not a {root.__name__} file: {error}") from error
    raise ValueError(
        f"{path} was saved by a newer napari-aam (format {index['version']}; this one reads up to "
        f"{version}). Upgrade napari-aam to open it."
    )


def _is_a(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_is_a(value, part) for part in parts)
    if kind is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(parts) == len(value) and all(map(_is_a, value, parts))
    if kind is float:
        return type(value) in (int, float) and math.isfinite(value)
    return type(value) is kind


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        # The header alone must not be able to claim memory.
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - member.tell():
            raise ValueError(f"{name} is not of the size that it states")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds values that are not numbers")
    return np.asarray(array, order="C")
