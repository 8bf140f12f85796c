"""JSON files that sweepgate wrote earlier: plans, results and history. Each carries a format version."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sweepgate.base.findings import InputError, Place
from sweepgate.base.text import decode
from sweepgate.config.model import M


def parse_json(data: bytes, file: str) -> Any:
    try:
        return json.loads(decode(data, file))
    except (ValueError, RecursionError) as error:
        place = Place(file, getattr(error, "lineno", 1))
        message = f"invalid JSON: {getattr(error, 'msg', 'it is too deep or too long')}"
        raise InputError(place.error("json", message, "Restore the file, or make it again.")) from None


def read_json(path: Path) -> Any:
    return parse_json(path.read_bytes(), str(path))


def from_stored(model: type[M], data: Any, place: Place) -> M:
    version, known = data.get("version") if isinstance(data, dict) else None, model.model_fields["version"].default
    if isinstance(version, int) and version > known:
        message = f"this file has format version {version}, and this sweepgate reads up to {known}"
        raise InputError(place.error("format-version", message, "Upgrade sweepgate."))
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "top level"
        message = f"not a sweepgate {model.__name__.lower()} ({where}: {first['msg']})"
        raise InputError(place.error("schema", message, "Restore the file, or make it again.")) from None


def read_stored(model: type[M], path: Path) -> M:
    return from_stored(model, read_json(path), Place(str(path), 1))
