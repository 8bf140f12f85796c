"""Reads chosen fields of a YAML mapping whose scalars are still text, and passes over the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sweepgate.base.findings import did_you_mean

# As pydantic has them, so that a switch is spelt here as anywhere else.
_TRUE = ("true", "yes", "on", "y", "t", "1")
_FALSE = ("false", "no", "off", "n", "f", "0")
_MOST_DIGITS = 12


class RecordError(ValueError):
    """A mistake, with its remedy and the keys that lead to it from the top of the file."""

    def __init__(self, message: str, remedy: str, *path: str) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.path = path


@dataclass(frozen=True)
class Record:
    """An absent field, and one with no value, reads as None or as empty."""

    fields: dict[str, Any]
    path: tuple[str, ...]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def has(self, name: str) -> bool:
        return self._value(name) is not None

    def error(self, name: str, message: str, remedy: str) -> RecordError:
        return RecordError(message, remedy, *self.path, name)

    def record(self, name: str) -> "Record":
        value = self._value(name) if self.has(name) else {}
        if not isinstance(value, dict):
            raise self.error(name, "expected a mapping", "Write `name: value` pairs under it.")
        return Record(value, (*self.path, name))

    def text(self, name: str) -> str | None:
        value = self._value(name)
        if value is None:
            return None
        if not isinstance(value, str) or "\0" in value:
            raise self.error(name, "expected text", "Write one value, in quotes if it holds `: ` or starts with `{`.")
        return value

    def required_text(self, name: str) -> str:
        value = self.text(name)
        if not value:
            raise self.error(name, "this field is missing or empty", "Add it, with a value, or correct its spelling.")
        return value

    def texts(self, name: str) -> list[str]:
        """A single text stands for a list of one."""
        value = self._value(name) if self.has(name) else []
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self.error(name, "expected a list of texts", "Write it like `[first, second]`.")
        return list(items)

    def size(self, name: str) -> int | None:
        text = self.text(name)
        if text is None:
            return None
        digits = text.replace("_", "")
        if not digits.isascii() or not digits.isdigit() or digits.startswith("0") or len(digits) > _MOST_DIGITS:
            remedy = "Write digits, with no leading zero. `_` may group them."
            raise self.error(name, f"expected a whole number above 0, found {text!r}", remedy)
        return int(digits)

    def switch(self, name: str, *, default: bool) -> bool:
        text = self.text(name)
        if text is None:
            return default
        if text.lower() not in _TRUE + _FALSE:
            raise self.error(name, f"expected true or false, found {text!r}", "Write true or false.")
        return text.lower() in _TRUE

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The first choice is the default."""
        text = self.text(name) or choices[0]
        if text not in choices:
            remedy = did_you_mean(text, choices, f"Use {' or '.join(choices)}.")
            raise self.error(name, f"{text!r} is not a known value", remedy)
        return text

    def absolute_path(self, name: str) -> str:
        path = self.required_text(name)
        if not path.startswith(("/", "~")):
            raise self.error(name, f"`{path}` is not an absolute path", "Start it with `/` or `~`.")
        return path

    def relative_path(self, name: str, *, inside: str) -> str:
        path = self.required_text(name)
        if path.startswith("/") or ".." in path.split("/"):
            raise self.error(name, f"`{path}` is not a path inside {inside}", "Write it with no leading `/` or `..`.")
        return path

    def _value(self, name: str) -> Any:
        """A name in `dash-case` may be written with underscores."""
        return self.fields.get(name, self.fields.get(name.replace("-", "_")))
