"""What a file states of an object besides its points, such as its ID, scale and status."""

import json
import math
from typing import Any

from napari_aam.formats.document import MISSING
from napari_aam.formats.raw_labels import SIZE

# Exports set this to "stored" for a photograph with an EXIF tag, so that reading need not ask.
PIXELS = "pixels"
# Those of a project. Any other word is taken for another program's, and its object counts as confirmed.
STATUSES = (
    *("confirmed", "accepted", "proposed", "in progress"),
    *("skipped", "no object", "unlabelled", "to check"),
)


def typed_columns(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Columns with blanks as None, and the known ones converted to their types. Empty ones are dropped."""
    result = {}
    for name, values in columns.items():
        if name == SIZE:
            result[name] = values
            continue
        if not {*map(type, values)} <= {str, int, float, bool, type(None)}:
            continue
        distinct = set(values)
        if distinct <= {"", None}:
            continue
        if name in _TYPES or "" in distinct:
            meaning = {value: _TYPES.get(name, _same)(value) for value in distinct - {"", None}}
            if any(meant is None and str(value).lower() not in MISSING for value, meant in meaning.items()):
                # Another tool's column has the name of a known one, with another meaning.
                result[f"{name} (imported)"] = values
            values = list(map(meaning.get, values))
        result[name] = values
    return result


def pack(metadata: dict[str, Any]) -> str:
    """Metadata as one line of JSON, with "=" escaped so that no TPS reader takes it for a key."""
    return json.dumps(metadata).replace("=", "\\u003d")


def unpack(text: str) -> dict[str, Any]:
    """The metadata that `pack` wrote. Any other text is a comment."""
    try:
        metadata = json.loads(text) if text.startswith("{") else None
    except ValueError:
        metadata = None
    return without_size(metadata) if isinstance(metadata, dict) else {"comment": text}


def without_size(metadata: dict[str, Any]) -> dict[str, Any]:
    """`metadata` without the entry that is reserved for the image's size."""
    return {name: value for name, value in metadata.items() if name != SIZE}


def _number(value: Any) -> float | None:
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _scale(value: Any) -> float | None:
    return number if (number := _number(value)) and number > 0 else None


def _frame(value: Any) -> int | None:
    return int(number) if (number := _number(value)) is not None and number.is_integer() else None


def _same(value: Any) -> Any:
    return value


_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TYPES = {
    "scale": _scale,
    "score": _number,
    "corrections": _number,
    "frame": _frame,
    **dict.fromkeys(("mirrored", "failed"), lambda value: _TRUTHS.get(str(value).lower())),
    "status": lambda value: word if (word := str(value).strip().lower()) in STATUSES else None,
}
KNOWN_COLUMNS = ("id", "group", "unit", PIXELS, *_TYPES)
