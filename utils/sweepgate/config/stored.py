"""JSON files that sweepgate wrote earlier: plans, results and history.

Two releases may share one history branch, so a reader skips the fields that it does not know. A change that older
readers cannot skip raises the file's format version, and they refuse the file.
"""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sweepgate.base.findings import InputError, Place
from sweepgate.base.text import decode
from sweepgate.config.model import M

_RESTORE = "Restore the file, or make it again."


def parse_json(data: bytes, file: str) -> Any:
    text = decode(data, file)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = error.lineno
        cause = error.msg
    except (ValueError, RecursionError):  # Python limits the digits of a number, and the depth of nesting
        line = 1
        cause = "it is too deep or too long"
    raise InputError(Place(file, line).error("json", f"invalid JSON: {cause}", _RESTORE))


def read_json(path: Path) -> Any:
    return parse_json(path.read_bytes(), str(path))


def require_known_version(data: Any, known: int, place: Place) -> None:
    """Refuse stored JSON whose `version` is above `known`. Data that states no version passes.

    Call this before looking at anything else, because a newer format may differ in any way.
    """
    if not isinstance(data, dict):
        return
    version = data.get("version")
    if isinstance(version, int) and version > known:
        message = f"this file has format version {version}, and this sweepgate reads up to {known}"
        raise InputError(place.error("format-version", message, "Upgrade sweepgate."))


def from_stored(model: type[M], data: Any, place: Place) -> M:
    """Validate stored JSON. The default of the model's `version` field is the highest version that is read."""
    require_known_version(data, model.model_fields["version"].default, place)
    try:
        return model.model_validate(data, extra="ignore")
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(step) for step in first["loc"]) or "top level"
        message = f"not a sweepgate {model.__name__.lower()} ({where}: {first['msg']})"
        raise InputError(place.error("schema", message, _RESTORE)) from None


def read_stored(model: type[M], path: Path) -> M:
    return from_stored(model, read_json(path), Place(str(path), 1))
